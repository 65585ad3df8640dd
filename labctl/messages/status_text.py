"""Events, forecasts and fits in words, the same in the commands and the terminal UI."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .difference_text import difference_lines
from .question_text import answer_text, questions_of
from .replies import Json

_EVENTS = {
    "answer_rejected": "Not counted ({entry}): {reason}.",
    "missed": "NO ANSWER for trial {trial}.",
    "requeued": "Trial {step[again_of]} will come again, as trial {step[trial]}.",
    "voided": "Trial {trial} is void.",
    "unvoided": "Trial {trial} counts again.",
    "unattended": "{text}",
    "note": "Noted: {text}",
    "waiting": "{text}",
}
_RELIABILITY_LINES = {
    "Between observers": {
        "alpha": "Cronbach's alpha {:z.3f}",
        "icc2_1": "ICC(2,1) {:z.3f}",
        "icc2_k": "ICC(2,k) {:z.3f}",
        "stress_between": "STRESS {:.1f}",
    },
    "Within observers": {
        "alpha_within": "alpha {:z.3f}",
        "stress_within": "STRESS {:.1f}",
        "repeatability": "SD of one rating {:.2f}",
    },
    "Between exhibits": {"exhibit_r": "mean r {:.2f}"},
}
"""Each line's title, and the key and the form of each figure on it."""
_HALF_BLOCKS = {(0, 0): " ", (1, 0): "▀", (0, 1): "▄", (1, 1): "█"}
"""By whether the upper half and the lower half are dark."""
_MOST_NAMES_LISTED = 5


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a name from a file cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(duration_s: float) -> str:
    """Write a duration in hours and minutes, rounded up."""
    hours, minutes = divmod(math.ceil(duration_s / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min"


def time_left(remaining_s: float | None) -> str:
    """Write the end of a progress line, which is empty if the time is not known."""
    return "" if remaining_s is None else f", {duration(remaining_s)} left"


def qr_lines(url: str) -> list[str]:
    """Draw a QR code as text, two modules to a character. It should be shown dark on light."""
    import segno

    rows = list(segno.make_qr(url, error="L").matrix_iter(border=2))
    if len(rows) % 2:
        rows.append([0] * len(rows))
    lines = []
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        lines.append("".join(_HALF_BLOCKS[halves] for halves in zip(upper, lower, strict=True)))
    return lines


def event_text(event: Json, study: Json) -> str:
    """Describe an event of this study's run to the operator, and name no condition. It is empty for most events."""
    if event["type"] == "answer":
        question = questions_of(study)[event["scale"]]
        return f"Trial {event['trial']}: stored {answer_text(question, event['rating'])}."
    if event["type"] == "phase" and event["late"]:
        return f"LATE: the {event['phase']} began {event['actual_s'] - event['planned_s']:.2f} s after its time."
    if event["type"] == "voided" and event.get("in_doubt"):
        return "Trial {trial} is IN DOUBT, since {reason}.".format(**event)
    if event["type"] == "requeued" and not event["step"]["trial"]:
        return ""
    if event["type"] == "sample_kept":
        return sample_text(event)
    return _EVENTS.get(event["type"], "").format(**event)


def choices_text(choices: Mapping[str, str]) -> str:
    """List a prompt's other answers, each by the first letter of its word."""
    if not choices:
        return ""
    listed = "; ".join(f"{word[0]} to {meaning}" for word, meaning in choices.items())
    return f" Or {listed}."


def sample_text(kept: Json) -> str:
    """Describe a sample's reading that has just been kept."""
    line = "{name} ({set_name}): L* {lab[0]:.2f}, a* {lab[1]:z.2f}, b* {lab[2]:z.2f}"
    if kept["spots"] > 1:
        line += "; {spots} spots, spread {spread_de00:.2f}"
    if kept["change_de00"] is not None:
        line += "; {change_de00:.2f} from the reading that it replaces"
    if kept["warning"]:
        line += ". WARNING: {warning}."
    return line.format(**kept)


def forecast_text(forecast: Json) -> Iterator[str]:
    """Describe a study's problems, and what one of its sessions will take."""
    for problem in forecast["problems"]:
        yield f"WARNING: {problem}"
    if "session_s" not in forecast:
        return
    if "scales" in forecast:
        yield from _forecast_of_samples(forecast)
    else:
        yield from _forecast_of_lights(forecast)


def _forecast_of_lights(forecast: Json) -> Iterator[str]:
    """Describe a session's trials, and then each exhibit's dose of light."""
    shown = counted(forecast["conditions_judged"], "condition")
    if forecast["conditions_each"] < forecast["conditions_judged"]:
        shown = f"{forecast['conditions_each']} of the {shown}"
    shown += _how_shown(forecast)
    if forecast["exhibits_each"] < len(forecast["exhibits"]):
        shown += f" on {forecast['exhibits_each']} of the exhibits"
    if forecast["catch_trials"]:
        shown += f" and {forecast['catch_trials']} catch trials"
    questions = forecast["questions"]
    count = forecast["trials"] // len(questions)
    length = duration(forecast["session_s"])
    if forecast["self_paced"] or forecast["is_adaptive"]:
        length = f"about {length}"
    yield (
        f"A session has {'about ' if forecast['is_adaptive'] else ''}{count:,} scored trials of {shown}, "
        f"and takes {length} after a warm-up of {forecast['warm_up_s'] / 60:g} min."
    )
    for axis, ladder in forecast["ladders"].items():
        low, high = ladder["ends"]
        yield f"Each condition has a ladder of {ladder['steps']} steps in {axis}, from {low:g} to {high:g}."
    if len(questions) > 1:
        yield f"Each trial has {len(questions)} questions: {', '.join(questions)}."
    if forecast["adjustment"]:
        yield _range_text(**forecast["adjustment"])
    for exhibit in forecast["exhibits"]:
        line = (
            "  {name}: {session_lux_hours:.1f} lx h a showing; so far {lux_hours_so_far:.1f} lx h, "
            "and damage of at least {damage_j_m2_so_far:.0f} J/m2"
        )
        if exhibit["lux_hours_estimated"]:
            line += ", with {lux_hours_estimated:.1f} lx h estimated after a crash"
        yield line.format(**exhibit)


def _range_text(axes: list[str], ends: list[list[float]], steps: int) -> str:
    ranges = [
        f"lux by a factor of {low:g} to {high:g}" if axis == "lux" else f"{axis} by {low:+g} to {high:+g}"
        for axis, (low, high) in zip(axes, ends, strict=True)
    ]
    return f"Observers can change each condition's {' and '.join(ranges)}, among {steps} levels."


def _how_shown(forecast: Json) -> str:
    """Say how the lights are shown, unless each is beside its Planckian."""
    other = {"each_other": "each other", "planckian": "a Planckian", "standard": "itself"}.get(
        forecast["against"], forecast["against"]
    )
    if forecast["show"] == "single":
        return " (each alone)"
    if forecast["ladders"]:
        other = "a changed light"
    if forecast["show"] == "sequential":
        return f" (against {other}, one after the other)"
    return "" if forecast["against"] == "planckian" else f" (against {other}, side by side)"


def _forecast_of_samples(forecast: Json) -> Iterator[str]:
    """Describe a session's ratings, and then the samples that the pad cannot show truly."""
    shown = f"{forecast['conditions']:,} {forecast['kind']}"
    if forecast["conditions_each"] < forecast["conditions"]:
        shown = f"{forecast['conditions_each']:,} of the {shown}"
    length = duration(forecast["session_s"])
    if forecast["self_paced"]:
        length = f"about {length}"
    if forecast["warm_up_s"]:
        length += f" after a warm-up of {forecast['warm_up_s'] / 60:g} min"
    if forecast["shown_as"] == "sample":
        length += ", and the time to change the samples"
    yield f"A session has {_answers_about_samples(forecast, shown)}. It takes {length}."
    if outside := forecast["out_of_gamut"]:
        listed = ", ".join(outside[:_MOST_NAMES_LISTED])
        if len(outside) > _MOST_NAMES_LISTED:
            listed += " and others"
        yield f"Outside sRGB, and so shown duller on the pad ({len(outside)}): {listed}."


def _answers_about_samples(forecast: Json, shown: str) -> str:
    """Count a session's scored answers, and say what they are about."""
    count = f"{'about ' if forecast['is_adaptive'] else ''}{forecast['trials']:,}"
    samples = f"{forecast['samples']:,} samples"
    scales = len(set(forecast["scales"]) - {"choice"})
    on_scales = "on 1 scale" if scales == 1 else f"on {scales} scales"
    if "choice" not in forecast["scales"]:
        return f"{count} scored ratings: {shown} of {samples}, {on_scales}"
    if scales:
        return f"{count} scored answers: {shown} of {samples}, in a choice and {on_scales}"
    return f"{count} scored choices: {shown} of {samples}"


def broker_text(broker: Mapping[str, Any] | None) -> list[str]:
    """Describe the connection to the MQTT broker, in one line, or in none if the rig has no broker."""
    if not broker:
        return []
    if broker["problem"]:
        state = broker["problem"]
    elif broker["connected"]:
        state = f"under {broker['prefix']}/, with commands {'on' if broker['commands'] else 'off'}"
    else:
        state = "no answer yet. Check port and tls."
    return [f"MQTT: {state}"]


def darkness_text(result: Mapping[str, Any]) -> str:
    """Say that the lamps are dark, or which of them cannot confirm it."""
    if silent := " and the ".join(result["unconfirmed"]):
        return f"Darkness was sent to every lamp. No reply can come from the {silent} lamp, so LOOK that it is dark."
    return "Every lamp is dark."


def reliability_text(reliability: Json) -> Iterator[str]:
    """Give the figures of reliability, and then their notes."""
    yield from reliability_figures(reliability)
    yield from reliability["notes"]


def fit_text(fit: Json) -> Iterator[str]:
    """Give a fit in brief, of lights or of samples: its findings, its main figures, and then its notes."""
    yield from fit.get("findings", ())
    if "stimuli" in fit:
        yield from _semantic_figures(fit)
    elif "trials" in fit:  # as a fit of one scale has
        yield from reliability_figures(fit)
    else:
        yield f"Observers: {fit['observers']}."
    yield from model_errors_text(fit)
    yield from fit["notes"]


def model_errors_text(fit: Json) -> Iterator[str]:
    """Give the held-out errors of each spectral fit that has models. A fit of several names the scale of each."""
    several = fit.get("spectral", {})
    titled = {f" on {name}": each for name, each in several.items()} if len(several) > 1 else {"": fit}
    for title, each in titled.items():
        if not each.get("models"):
            continue
        errors = [f"{name} {model['rmse']:.2f}" for name, model in each["models"].items()]
        line = f"Held-out RMSE{title}: {', '.join(errors)}."
        if each.get("noise_floor") is not None:
            line += f" The noise floor is {each['noise_floor']:.2f}."
        yield line


def _count_of_ratings(total: int, repeats: int | None) -> str:
    if not repeats:
        return f"Ratings: {total:,}."
    return f"Ratings: {total - repeats:,} in the scores, and {repeats:,} repeats that only judge consistency."


def reliability_figures(figures: Json) -> Iterator[str]:
    """Give the counts of a scale's ratings, and how well observers agree."""
    ratings = _count_of_ratings(figures["trials"], figures.get("repeats_only"))
    yield f"Observers: {figures['observers']}. {ratings} Conditions: {figures['conditions']}."
    for title, forms in _RELIABILITY_LINES.items():
        if known := [form.format(figures[key]) for key, form in forms.items() if figures.get(key) is not None]:
            yield f"{title}: {', '.join(known)}."


def _semantic_figures(fit: Json) -> Iterator[str]:
    """Give the counts, and then a line for each scale that has any figure."""
    ratings = _count_of_ratings(fit["ratings"], fit.get("repeats_only"))
    yield f"Observers: {fit['observers']}. {ratings} Stimuli: {fit['stimuli']:,}."
    for name, scale in fit["scales"].items():
        figures = {
            "held-out RMSE {:.3g}": scale["rmse"],
            "noise floor {:.3g}": scale["reliability"]["noise_floor"],
            "Cronbach's alpha {:z.3f}": scale["reliability"]["alpha"],
        }
        if known := [form.format(value) for form, value in figures.items() if value is not None]:
            yield f"{name}: {', '.join(known)}."
    yield from difference_lines(fit)
