"""A session's groups in its HDF5 file: the schedule, the phases, the trials and any samples that it shows."""

from bisect import bisect_right
from typing import Any

import numpy as np

from ..instruments import CABINETS
from ..study.steps import SCORED, Step
from . import events
from .columns import SINCE_START, attribute_columns, column
from .journal import Journal
from .long_tables import write_conditions, write_first_and_second, write_long_tables
from .playlist import Playlist
from .setting_tables import write_adjustments
from .showing import from_the_left, lights_in_order, material_of, partners_of, samples_in_order

_STEP_FIELDS = {
    "kind": "adaptation, exhibit, preview, practice, trial, repeat, catch (a null trial), break or adaptive",
    "exhibit": "What the cabinets hold; empty if the study has no exhibits",
    "block": "From 1 for each exhibit; 0 outside the scored blocks",
    "trial": "From 1 over the run, one for each question, practice included; 0 if nothing is asked",
    "again_of": "The missed or repeated trial that this one stands in for, or 0",
    "condition": "The light, sample or pair; empty where the adaptation light shows",
    "against": "The condition that it is compared with, or planckian; empty if it is shown alone",
    "swapped": "Whether the condition is in the reference cabinet or comes second, or samples are the other way round",
    "showing": "Shared by the questions about one showing; 0 for a light with one question",
    "scale": "The scale's name, or choice; empty for a study's one [scale]",
    "label": "A procedure's own word for the trial",
    "test_copy": "The print in the test cabinet",
    "reference_copy": "The print in the reference cabinet",
}


def write_session(file: Any, journal: Journal, scheduled: events.Scheduled, started: events.RunStarted) -> None:
    """Write the groups that only a session has. Those that would have no rows are left out."""
    file.attrs.update(latin_square_place=scheduled.place, visit=scheduled.visit, pilot=not scheduled.visit)
    if scheduled.screening:
        _write_screening(file, scheduled.screening)
    playlist = Playlist.replay_ratings(scheduled, journal)
    playlist.doubt_unchecked_silent()
    stimuli = journal.first(events.StimuliPinned)
    if stimuli:
        _write_stimuli(file, stimuli)
    else:
        write_conditions(file, material_of(journal.all(events.LightsPinned)[0].lights).conditions)
    attribute_columns(file.create_group("schedule"), playlist.steps, **_STEP_FIELDS, duration_s="Planned length")
    phases = journal.all(events.Phase)
    if phases:
        _write_phases(file, phases)
    write_adjustments(file, journal, playlist, started.study)

    # By step, when its rating window opened. A break-off may cut a window short, and the last one then counts.
    onsets_s = {phase.step: phase.actual_s for phase in phases if phase.phase == "rate"}
    onsets_s = dict(sorted(onsets_s.items(), key=lambda item: item[1]))
    if not onsets_s:
        return
    trials = file.create_group("trials")
    steps = [playlist.steps[index] for index in onsets_s]
    attribute_columns(trials, steps, **_STEP_FIELDS)
    column(trials, "step", list(onsets_s), "Row of /schedule, from 0")
    _write_what_counts(trials, steps, playlist)
    _write_measurement_ids(trials, steps, _lights_shown_at(journal, list(onsets_s.values())))
    _write_levels(trials, journal)
    _write_answers(trials, steps, journal, started.study["scale"])
    _write_what_was_judged(trials, steps, journal, stimuli, started)
    write_long_tables(file, started.study, started.rig)


def _write_screening(file: Any, screening: dict[str, str]) -> None:
    group = file.create_group("screening")
    column(group, "field", list(screening), "From [screening] in study.toml")
    column(group, "answer", list(screening.values()), "As the operator noted it")


def _write_stimuli(file: Any, pinned: events.StimuliPinned) -> None:
    """Write the samples or pairs that are rated, and the colour of each sample in them."""
    group = file.create_group("stimuli")
    members = pinned.conditions.values()
    column(group, "condition", list(pinned.conditions), "As in /trials")
    column(group, "first", [names[0] for names in members], "As in /shown_samples. With roles, the larger part.")
    column(group, "second", ["".join(names[1:]) for names in members], "Likewise; empty for a single sample")
    attribute_columns(
        file.create_group("shown_samples"),
        pinned.samples,
        name="As in the library",
        lab="L*, a* and b* under D65, for the 10-degree observer, when the stimuli were drawn",
        set_name="The library's set, by specular mode and geometry",
        srgb="Its swatch",
        out_of_gamut="Whether the colour is outside sRGB, so that a swatch or photograph cannot show it truly",
        photograph_sha256="Of its file, where photographs are shown",
    )


def _write_phases(file: Any, phases: list[events.Phase]) -> None:
    attribute_columns(
        file.create_group("phases"),
        phases,
        phase="warm_up, adaptation, exhibit, preview, rest, adapt, view, rate or break",
        step="Row of /schedule, from 0; -1 for a warm-up or a repeated adaptation",
        trial="As in /schedule",
        interval="In a sequence of two lights, 1 or 2; otherwise 0",
        planned_s=f"Planned onset, {SINCE_START}",
        actual_s=f"Actual onset, {SINCE_START}",
        cue="What the observer was told",
        late="Whether the onset missed its plan by over 50 ms",
    )


def _write_what_counts(trials: Any, steps: list[Step], playlist: Playlist) -> None:
    column(trials, "scored", [step.kind in SCORED for step in steps], "False for practice and catch trials")
    voided = [step.trial in playlist.voided or step.trial in playlist.doubts for step in steps]
    column(trials, "voided", voided, "Whether the rating is left out: voided by the operator, or in doubt")
    column(trials, "doubt", [playlist.doubts.get(step.trial, "") for step in steps], "Why it is in doubt, if it is")


def _lights_shown_at(journal: Journal, times_s: list[float]) -> list[list[str]]:
    """Find the measurement IDs of the lights last shown at each of these times, by cabinet or by interval."""
    change_times_s = []
    shown: list[list[str]] = []
    for time_s, change in journal.timed(events.Shown):
        if change.interval:
            earlier = shown[-1] if change.interval > 1 else []
            change_times_s.append(time_s)
            shown.append(earlier + [change.measurements[name] for name in CABINETS if name in change.measurements])
    return [shown[bisect_right(change_times_s, time_s) - 1] for time_s in times_s]


def _write_measurement_ids(trials: Any, steps: list[Step], shown: list[list[str]]) -> None:
    """Name each trial's lights by role, whichever cabinet or interval showed them."""
    by_role = [ids[::-1] if step.swapped else ids for step, ids in zip(steps, shown, strict=True)]
    descriptions = {"test": "the condition, or the samples' light", "reference": "the light that it is against"}
    for role, ids in zip(descriptions, zip(*by_role, strict=True), strict=False):
        column(trials, f"{role}_measurement_id", ids, f"Finds {descriptions[role]} in /lights")


def _write_levels(trials: Any, journal: Journal) -> None:
    """Write the measured level of each trial's step, if the study has ladders."""
    lights = [light for pinned in journal.all(events.LightsPinned) for light in pinned.lights]
    if levels := {light.measurement_id: light.values["level"] for light in lights if light.role == "step"}:
        shown = [levels.get(each, np.nan) for each in trials["test_measurement_id"].asstr()[()]]
        column(trials, "level", shown, "As measured: the difference from the standard, or ratio of lux; NaN if null")


def _write_answers(trials: Any, steps: list[Step], journal: Journal, scale: dict[str, Any]) -> None:
    """Write each trial's answer, with its source and response time. `scale` is the study's [scale]."""
    by_trial = {answer.trial: answer for answer in journal.all(events.Answer)}
    answers = [by_trial.get(step.trial) for step in steps]
    sources = [answer.source if answer else "" for answer in answers]
    column(trials, "source", sources, "keyboard, pad, pad (unconfirmed), client or simulation")
    if steps[0].scale:
        question = "On the scale of this row. A choice is 1 for the left or first, and 2 for the other. A setting is 0."
        unit = ""
    else:
        question = scale["question"]
        unit = f"scale {scale['low']:g} to {scale['high']:g}"
    ratings = [answer.rating if answer else np.nan for answer in answers]
    column(trials, "rating", ratings, f"{question} NaN if unanswered", unit)
    column(trials, "chosen", [answer.chosen if answer else "" for answer in answers], "What won a choice")
    responses_s = [answer.response_s if answer else np.nan for answer in answers]
    column(trials, "response_s", responses_s, "From the cue to rate", "s")


def _write_what_was_judged(
    trials: Any, steps: list[Step], journal: Journal, stimuli: events.StimuliPinned | None, started: events.RunStarted
) -> None:
    """Name each trial's lights or samples in the order that the observer saw."""
    if stimuli:
        names = [samples_in_order(step, stimuli.conditions) for step in steps]
    else:
        partners = partners_of(journal.all(events.LightsPinned)[0].lights)
        names = [lights_in_order(step, partners) for step in steps]
        if started.study["trial"]["show"] == "side_by_side":
            names = [from_the_left(each, started.rig["left_cabinet"]) for each in names]
    write_first_and_second(trials, names)
