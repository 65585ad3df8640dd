"""Events, outlooks and fits in words, the same in the commands and the terminal UI."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .replies import Json

_EVENTS = {
    "answer": "Trial {trial}: stored {rating:g}.",
    "answer_rejected": "Not counted ({entry}): {reason}.",
    "missed": "NO RATING for trial {trial}.",
    "requeued": "Trial {step[again_of]} will come again, as trial {step[trial]}.",
    "voided": "Trial {trial} is void.",
    "unvoided": "Trial {trial} counts again.",
    "unattended": "{text}",
    "note": "Noted: {text}",
    "waiting": "{text}",
}


def printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def duration(duration_s: float) -> str:
    hours, minutes = divmod(math.ceil(duration_s / 60), 60)
    return f"{hours} h " * bool(hours) + f"{minutes} min"


def time_left(remaining_s: float | None) -> str:
    return "" if remaining_s is None else f", {duration(remaining_s)} left"


def qr_lines(url: str) -> list[str]:
    """Two modules a character, to be drawn dark on light."""
    import segno

    rows = [*segno.make_qr(url, error="L").matrix_iter(border=2)]
    pairs = zip(rows[::2], [*rows[1::2], [0] * len(rows)], strict=False)
    return ["".join(" ▀▄█"[upper + 2 * lower] for upper, lower in zip(*pair, strict=True)) for pair in pairs]


def event_text(event: Json) -> str:
    """Empty for most."""
    if event["type"] == "phase" and event["late"]:
        return f"LATE: the {event['phase']} began {event['actual_s'] - event['planned_s']:.2f} s after its time."
    if event["type"] == "voided" and event.get("in_doubt"):
        return "Trial {trial} is IN DOUBT, since {reason}.".format(**event)
    if event["type"] == "requeued" and not event["step"]["trial"]:
        return ""
    return sample_text(event) if event["type"] == "sample_kept" else _EVENTS.get(event["type"], "").format(**event)


def choices_text(choices: Mapping[str, str]) -> str:
    return f" Or {'; '.join(f'{word[0]} to {meaning}' for word, meaning in choices.items())}." * bool(choices)


def sample_text(kept: Json) -> str:
    line = "{name} ({set_name}): L* {lab[0]:.2f}, a* {lab[1]:z.2f}, b* {lab[2]:z.2f}"
    line += "; {spots} spots, spread {spread_de00:.2f}" * (kept["spots"] > 1)
    line += "; {change_de00:.2f} from the reading that it replaces" * (kept["change_de00"] is not None)
    line += ". WARNING: {warning}." * bool(kept["warning"])
    return str(line.format(**kept))


def scale_text(study: Json, name: str) -> str:
    named = (each for each in study["scales"] if name == "{low_label}-{high_label}".format(**each))
    scale = next(named, study["scale"])
    return "{question}\nType {low:g} ({low_label}) to {high:g} ({high_label}), and Enter.".format(**scale).lstrip()


def forecast_text(outlook: Json) -> Iterator[str]:
    yield from (f"WARNING: {problem}" for problem in outlook["problems"])
    if "session_s" not in outlook:
        return
    if "scales" in outlook:
        yield from _forecast_of_samples(outlook)
        return
    catches = f" and {outlook['catch_trials']} catch trials" * bool(outlook["catch_trials"])
    part = f"{outlook['conditions_each']} of the " * (outlook["conditions_each"] < outlook["conditions"])
    shown = f" on {outlook['exhibits_each']} of the exhibits" * (outlook["exhibits_each"] < len(outlook["exhibits"]))
    yield (
        f"A session has {outlook['trials']} scored trials of {part}{outlook['conditions']} conditions{shown}{catches}, "
        f"and takes {duration(outlook['session_s'])} after a warm-up of {outlook['warm_up_s'] / 60:g} min."
    )
    for each in outlook["exhibits"]:
        yield (
            "  {name}: {session_lux_hours:.1f} lx h a showing; so far {lux_hours_so_far:.1f} lx h, "
            "and damage of at least {damage_j_m2_so_far:.0f} J/m2"
            + ", with {lux_hours_estimated:.1f} lx h estimated after a crash"
            * bool(each["lux_hours_estimated"])
        ).format(**each)


def _forecast_of_samples(outlook: Json) -> Iterator[str]:
    part = f"{outlook['conditions_each']:,} of the " * (outlook["conditions_each"] < outlook["conditions"])
    warm_up = f" after a warm-up of {outlook['warm_up_s'] / 60:g} min" * bool(outlook["warm_up_s"])
    yield (
        f"A session has {outlook['trials']:,} scored ratings: {part}{outlook['conditions']:,} {outlook['kind']} of "
        f"{outlook['samples']:,} samples, on {len(outlook['scales'])} scales. It takes "
        f"{'about ' * outlook['self_paced']}{duration(outlook['session_s'])}{warm_up}"
        + ", and the time to change the samples." * (outlook["shown_as"] == "sample")
        + "." * (outlook["shown_as"] != "sample")
    )
    if outside := outlook["out_of_gamut"]:
        yield f"Outside sRGB, and so shown duller on the pad ({len(outside)}): {_first_of(outside)}."


def _first_of(names: list[str]) -> str:
    return ", ".join(names[:5]) + " and others" * (len(names) > 5)


def broker_text(broker: Mapping[str, Any] | None) -> list[str]:
    if not broker:
        return []
    connected = f"under {broker['prefix']}/, with commands {'on' if broker['commands'] else 'off'}"
    return [
        f"MQTT: {broker['problem'] or (connected if broker['connected'] else 'no answer yet. Check port and tls.')}"
    ]


def darkness_text(result: Mapping[str, Any]) -> str:
    if silent := " and the ".join(result["unconfirmed"]):
        return f"Darkness was sent to every lamp. No reply can come from the {silent} lamp, so LOOK that it is dark."
    return "Every lamp is dark."


def reliability_text(found: Json) -> Iterator[str]:
    yield from _figures(found)
    yield from found["notes"]


def _ratings(found: Json, total: int) -> str:
    if not (repeats := found.get("repeats_only")):
        return f"Ratings: {total:,}."
    return f"Ratings: {total - repeats:,} in the scores, and {repeats:,} repeats that only judge consistency."


def _figures(found: Json) -> Iterator[str]:
    yield f"Observers: {found['observers']}. {_ratings(found, found['trials'])} Conditions: {found['conditions']}."
    lines = {
        "Between observers": {
            "alpha": "Cronbach's alpha {:z.3f}",
            "icc2_1": "ICC(2,1) {:z.3f}",
            "icc2_k": "ICC(2,k) {:z.3f}",
        }
        | {"stress_between": "STRESS {:.1f}"},
        "Within observers": {"alpha_within": "alpha {:z.3f}", "stress_within": "STRESS {:.1f}"}
        | {"repeatability": "SD of one rating {:.2f}"},
        "Between exhibits": {"exhibit_r": "mean r {:.2f}"},
    }
    for title, forms in lines.items():
        if known := [form.format(found[key]) for key, form in forms.items() if found.get(key) is not None]:
            yield f"{title}: {', '.join(known)}."


def _scales(fit: Json) -> Iterator[str]:
    yield f"Observers: {fit['observers']}. {_ratings(fit, fit['ratings'])} Stimuli: {fit['stimuli']:,}."
    for name, scale in fit["scales"].items():
        figures = {"held-out RMSE {:.3g}": scale["rmse"], "noise floor {:.3g}": scale["reliability"]["noise_floor"]}
        figures["Cronbach's alpha {:z.3f}"] = scale["reliability"]["alpha"]
        if known := [form.format(value) for form, value in figures.items() if value is not None]:
            yield f"{name}: {', '.join(known)}."


def fit_text(fit: Json) -> Iterator[str]:
    yield from (_scales if "scales" in fit else _figures)(fit)
    if fit.get("models"):
        errors = [f"{name} {model['rmse']:.2f}" for name, model in fit["models"].items()]
        floor = f" The noise floor is {fit['noise_floor']:.2f}." if fit.get("noise_floor") is not None else ""
        yield f"Held-out RMSE: {', '.join(errors)}.{floor}"
    yield from fit["notes"]
