"""The methods' paragraphs on the observers and on what they did, from the sessions' own records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..analysis.pool import counted_mask, first_spellings, scales_of, worst_drift
from ..analysis.selection import Selection
from ..records.runs import Run
from ..study.session_settings import ADAPT_AGAIN_S
from ..trials.questions import Scale
from ..trials.trial import EACH_OTHER, PLANCKIAN
from . import conduct, settings, threshold_methods
from . import wording as say

Json = dict[str, Any]
_EXHIBIT_ORDERS = {"latin_square": "Latin-square", "random": "random", "listed": "fixed"}
_PHASES = {"rest": "with the eyes shut", "adapt": "of adaptation", "view": "of viewing"}


def of_observers(selection: Selection, withdrawn: int) -> Iterator[str]:
    """Say who took part, and account for every session and answer that is not analysed."""
    sessions = selection.sessions
    count = len(set(first_spellings(sessions)))
    noun = "simulated observer" if all(run.attrs["simulated_observer"] for run in sessions) else "observer"
    rows = [conduct.session_row(run) for run in sessions]
    answers = say.counted(sum(row["ratings"] for row in rows), "scored answer")
    yield (
        f"The analysis has {answers} from {say.counted(count, noun)}{_screened(sessions)}, in "
        f"{say.counted(len(sessions), 'session')} of {say.span([row['minutes'] for row in rows])} min."
    )
    if unfinished := [row["ratings"] for row in rows if row["outcome"] != "done"]:
        yield f"Of those sessions, {len(unfinished)} ended early, after {say.span(unfinished)} scored answers."
    yield from _of_what_is_left_out(selection, rows, withdrawn)
    yield from _of_changed_settings(sessions)


def _of_changed_settings(sessions: Sequence[Run]) -> Iterator[str]:
    """Give each setting that differed between the sessions, with the number that had each value."""
    changes = []
    for key in sessions[-1].study["session"]:
        values = Counter(str(run.study["session"][key]) for run in sessions)
        if len(values) > 1:
            changes.append(f"{key} was {say.joined(f'{value} in {count}' for value, count in values.items())}")
    if any(run.study["procedure"] != sessions[-1].study["procedure"] for run in sessions):
        changes.append("the procedure changed")
    if changes:
        yield f"The settings of the last session are given here, but the sessions differed: {'; '.join(changes)}."


def _screened(sessions: list[Run]) -> str:
    text = "; ".join(f"{key.replace('_', ' ')}: {summary}" for key, summary in conduct.screening(sessions).items())
    return f" ({text})" if text else ""


def _of_what_is_left_out(selection: Selection, rows: list[Json], withdrawn: int) -> Iterator[str]:
    """Count the sessions and answers that are not analysed. `rows` sum up the sessions that are."""
    same_kind = {run.attrs["run"] for run in selection.runs}
    reasons = Counter(reason for name, reason in selection.left_out.items() if name in same_kind)
    if reasons:
        left_out = say.joined(f"{say.counted(number, 'session')} ({reason})" for reason, number in reasons.items())
        yield f"The analysis leaves out {left_out}."
    if withdrawn:
        yield f"The records of {say.counted(withdrawn, 'session')} were deleted, because the observer withdrew."
    if voided := sum(row["voided"] for row in rows):
        yield f"The operator voided, or a fault put in doubt, {say.counted(voided, 'further answer')}."
    if missed := sum(row["missed"] for row in rows):
        yield f"No answer was given in {say.counted(missed, 'scored trial')}."


def of_procedure(sessions: Sequence[Run]) -> Iterator[str]:
    """Say what an observer went through: the adaptation, the exhibits, the order of trials and their timing."""
    run = sessions[-1]
    study = run.study
    yield from _of_adaptation(study)
    yield from _of_exhibits(run)
    yield from _of_order(run)
    yield from _of_sides(run)
    yield _of_extra_trials(run)
    yield from _of_timing(study)
    if misses := [miss for miss in map(worst_drift, sessions) if np.isfinite(miss)]:
        yield (
            "Some of the lights were measured again before and after a session. The largest error in those checks "
            f"was {max(misses):.1f} times its tolerance."
        )


def _adaptation_light(study: Json) -> str:
    light = study["trial"]["adapt_to"]
    if isinstance(light, dict):
        colour = f"{light['cct_k']:g} K" if light["cct_k"] else f"x = {light['x']:.4f}, y = {light['y']:.4f}"
        return f"a light of {colour} and {light['lux']:g} lx"
    if study["stimuli"]:
        return "the viewing conditions"
    return {"D65": "a D65 white", "dark": "the unlit cabinet", "condition": "the first condition"}[light]


def _of_adaptation(study: Json) -> Iterator[str]:
    plan = study["session"]
    if plan["adaptation_s"]:
        yield f"A session began with {say.duration(plan['adaptation_s'])} of adaptation to {_adaptation_light(study)}."
    if plan["top_up_s"]:
        yield f"Adaptation was topped up for {say.duration(plan['top_up_s'])} before each trial."


def _of_exhibits(run: Run) -> Iterator[str]:
    """Say which exhibits an observer saw, if any, and in what order."""
    study = run.study
    plan = study["session"]
    seen = len(set(run.tables["schedule"]["exhibit"]) - {""})
    if not seen:
        return
    names = [exhibit["name"] for exhibit in study["exhibits"]]
    text = f"{say.counted(len(names), 'exhibit')} ({say.joined(names)})"
    if seen < len(names):
        text = f"{seen} of {text}"
    is_side_by_side = study["trial"]["show"] == "side_by_side"
    order = f", in {_EXHIBIT_ORDERS[plan['exhibit_order']]} order" if seen > 1 else ""
    yield f"Each observer {'compared two copies of' if is_side_by_side else 'viewed'} {text}{order}."
    if seen > 1 and plan["exhibit_break_s"]:
        yield f"There was a break of {say.duration(plan['exhibit_break_s'])} between exhibits."
    if is_side_by_side and plan["swap_copies"]:
        yield "The copies changed cabinets between observers."


def _of_order(run: Run) -> Iterator[str]:
    """Say what chose the scored trials."""
    study = run.study
    procedure = study["procedure"]
    if study["adjustment"]:
        yield from settings.of_procedure(run)
        return
    if procedure["source"]:
        yield f"The trials were chosen by the lab's own procedure, {procedure['kind']}, whose text each run records."
    elif "ladders" in run.tables:
        yield from threshold_methods.of_tracks(run)
        return
    elif procedure["kind"] == "active":
        yield (
            "Each pair was chosen from the answers so far, as the one expected to lower the scores' uncertainty most, "
            "under a Gaussian prior over the conditions' colorimetry."
        )
    elif procedure["kind"] != "fixed":
        yield f"The trials were chosen by labctl's {procedure['kind']} procedure."
    elif procedure["trials"]:
        yield "Observers took their turns from a balanced rotation of all possible trials, each in random order."
    else:
        each = study["session"]["conditions_each"]
        total = len(run.tables["conditions"]["name"] if "conditions" in run.tables else run.tables["stimuli"]["first"])
        conditions = (
            f"a balanced set of {each} of the {total} conditions" if each and each < total else "the conditions"
        )
        what = "every pair of" if study["trial"]["against"] == EACH_OTHER else "each of"
        on_each = " on each exhibit" if run.tables["schedule"]["exhibit"][-1] else ""
        yield f"A full session showed {what} {conditions}{on_each}, in random order."
    if procedure["trials"]:
        yield f"A full session had {say.counted(procedure['trials'], 'scored trial')}."


def _of_sides(run: Run) -> Iterator[str]:
    """Say whether the sides, or the order of two lights, were counterbalanced."""
    study = run.study
    trials = run.tables["trials"]
    if (trials["second"] == "").all() or (study["stimuli"] and study["stimuli"]["roles"]):
        return
    is_sequence = study["trial"]["show"] == "sequential"
    if study["session"]["swap_sides"] or study["stimuli"]:
        what = "The order within a trial was" if is_sequence else "Sides were"
        how = "balanced over trials and observers"
        if study["procedure"]["source"]:
            swapped = trials["swapped"][counted_mask(run)].mean()
            how = f"reversed in {swapped:.0%} of the last session's scored trials"
        yield f"{what} {how}."
    elif is_sequence:
        yield "The order within a trial was not counterbalanced: the condition came first."
    else:
        side = "left" if run.rig["left_cabinet"] == "test" else "right"
        yield f"Sides were not counterbalanced: the condition was on the {side}."


def _of_extra_trials(run: Run) -> str:
    """Count the previews, practice, repeats and null trials that were really scheduled, and the breaks."""
    study = run.study
    plan = study["session"]
    steps = run.tables["schedule"]
    extras = []
    if plan["preview_s"]:
        extras.append(f"a preview of {plan['preview_s']:g} s for each light")
    extras.append(say.counted(plan["practice_trials"], "practice trial"))
    if plan["repeats"] and (steps["kind"] == "repeat").any():
        extras.append(say.counted(plan["repeats"], "hidden repeat"))
    if plan["catch_trials"]:
        twice = "the Planckian" if study["trial"]["against"] == PLANCKIAN else "one stimulus"
        extras.append(f"{say.counted(plan['catch_trials'], 'null trial')}, which showed {twice} twice")
    text = f"{'Each exhibit' if steps['exhibit'][-1] else 'A session'} also had {say.joined(extras)}."
    if steps["block"].max() > 1:
        every = say.counted(plan["block_size"], "trial")
        text += f" There was a break of {say.duration(plan['block_break_s'])} after every {every}."
    breaks_s = steps["duration_s"][steps["kind"] == "break"]
    if own_s := breaks_s[breaks_s != plan["block_break_s"]].tolist():
        text += f" The procedure added {say.counted(len(own_s), 'break')} of {say.span(own_s)} s."
    return text


def _of_timing(study: Json) -> Iterator[str]:
    """Give a trial's phases, and the time to answer."""
    plan = study["session"]
    is_sequence = study["trial"]["show"] == "sequential"
    names = _PHASES
    if study["stimuli"] and study["stimuli"]["shown_as"] != "sample":
        names = _PHASES | {"rest": "of a blank screen"}
    elif is_sequence:
        names = _PHASES | {"rest": "of a blank"}
    phases = say.joined(f"{plan[f'{phase}_s']:g} s {names[phase]}" for phase in plan["phases"][:-1])
    pace = "at the observer's own pace" if plan["self_paced"] else f"within {plan['rate_s']:g} s"
    if is_sequence:
        blank = "dark" if study["trial"]["adapt_to"] == "dark" else "the adaptation light"
        yield f"Each of a trial's two lights had {phases}. The blank was {blank}."
        yield f"Each question was then answered under the blank, {pace}."
    else:
        yield f"A trial had {phases}. Each question was then answered {pace}, with the stimulus still in view."
    if "adapt" in plan["phases"] and study["trial"]["show"] == "single" and plan["adapt_s"] > ADAPT_AGAIN_S:
        yield f"If the white and the illuminance had not changed, a trial's adaptation was {ADAPT_AGAIN_S} s."


def of_questions(sessions: Sequence[Run]) -> Iterator[str]:
    """Give each question, with its labels, as the observer had it."""
    run = sessions[-1]
    if adjustment := run.study["adjustment"]:
        keys = say.joined(f"“{word}”" for pair in adjustment["directions"].values() for word in pair)
        yield f"The instruction was “{adjustment['question']}”, and the keys were labelled {keys}."
    if choice := run.study["choice"]:
        first, second = choice["labels"]
        yield f"The forced choice was “{choice['question']}”, answered with “{first}” or “{second}”."
    kinds: dict[str, list[str]] = {}
    for scale in scales_of(run).values():
        kinds.setdefault(_kind_of(scale), []).append(_words_of(scale))
    for kind, words in kinds.items():
        scales = "a scale" if len(words) == 1 else f"{len(words)} scales"
        yield f"Ratings were given on {scales} {kind}: {'; '.join(words)}."
    if run.study["session"]["scale_order"] == "random" and len(run.study["scales"]) > 1:
        yield "The order of the scales was drawn for each observer."


def _kind_of(scale: Scale) -> str:
    steps = f"in steps of {scale.step:g}" if scale.step else "with no steps"
    return f"from {scale.low:g} to {scale.high:g}, {steps}"


def _words_of(scale: Scale) -> str:
    labels = f"“{scale.low_label}” to “{scale.high_label}”"
    if scale.labels:
        labels = ", ".join(f"“{label}”" for label in scale.labels)
    return f"“{scale.question}” ({labels})" if scale.question else labels
