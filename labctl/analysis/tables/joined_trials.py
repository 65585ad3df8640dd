"""A session's trials, each joined to its question, its factors and what it showed. The stored tables decide which."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ...formats.ratings_factors import EXPORTED_FACTOR
from ...instruments import CABINETS
from ...light.targets import HEADLINE
from ...records.columns import rows_of
from ...records.runs import Run
from ...study.stimuli import JOINER
from ...trials.questions import ADJUST, CHOICE, ONE_SCALE
from ..pool import VERSUS, doubts_of, rated_conditions, scales_of, unswapped_ratings
from ..psychometric.sessions import has_ladders, ladder_columns

Row = dict[str, Any]
_MEASURED = {"cct_k": "cct_k", "duv": "duv", "lux": "lux", "rf": "rf", "rg": "standard_rg", "red_shift": "red_shift"}
"""A column, and where /lights has it. The Rg that tuning holds has its hue bins fixed, and this one is TM-30's."""
_TARGETS = [f"target_{name}" for name in HEADLINE]
_OTHER = "reference_"
"""Begins the columns of the light that a condition is against."""
_WHEN = ["run", "observer", "visit", "trial", "block", "showing", "kind"]
_WHAT = ["exhibit", "condition", "against", "first", "second"]
_ANSWER = ["scale", "rating", "chosen", "response_s", "swapped", "source", "scale_low", "scale_high"]
_SETTING = ["axis", "setting", "is_measured", "predicted", "standard", "start", "from_above", "at_end", "moves"]
_OF_SET_LIGHT = ["cabinet", "lux", "u_prime", "v_prime"]
_OF_EACH_LIGHT = {
    "test_measurement_id": [*_MEASURED, *_TARGETS],
    "reference_measurement_id": [_OTHER + name for name in _MEASURED],
}


def trial_columns(runs: Sequence[Run]) -> list[str]:
    """List the columns that these sessions' trials have between them. With no session, list those of two lights."""
    stored = {name for run in runs for name in run.tables["trials"]} or _OF_EACH_LIGHT.keys()
    ids = [name for name in _OF_EACH_LIGHT if name in stored]
    columns = [*_WHEN, *_WHAT]
    if any("stimuli" in run.tables for run in runs):
        columns.append("roles")
    if any((run.tables["trials"]["label"] != "").any() for run in runs):
        columns.append("label")
    columns += _factor_columns(runs)
    if any(run.study["adjustment"] for run in runs):  # the tuned lights were not what was seen, so they are left out
        answer = ["scale", *_SETTING, "response_s", "swapped", "source"]
        return [*columns, *answer, *_OF_SET_LIGHT, "simulated", "left_out"]
    if any(map(has_ladders, runs)):
        columns += ["axis", "level", "correct"]
    measured = [column for name in ids for column in _OF_EACH_LIGHT[name]]
    return [*columns, *_ANSWER, *measured, *ids, "simulated", "left_out"]


def _factor_columns(runs: Sequence[Run]) -> list[str]:
    """List a column for each factor, and another if conditions are shown against each other."""
    factors = dict.fromkeys(name for run in runs for name in run.tables.get("conditions", ()) if name != "name")
    columns = [EXPORTED_FACTOR + name for name in factors]
    if any(map(_compares_conditions, runs)):
        return [*columns, *(_OTHER + name for name in columns)]
    return columns


def _compares_conditions(run: Run) -> bool:
    return not set(run.tables["trials"]["against"]).isdisjoint(run.tables.get("conditions", {}).get("name", ()))


def joined_trials(run: Run) -> Iterator[Row]:
    """Yield a row for each question that was put. `left_out` says why its answer does not count, if it does not."""
    about_run = {key: run.attrs[key] for key in ("run", "observer", "visit", "simulated")}
    ends = {name: {"scale_low": scale.low, "scale_high": scale.high} for name, scale in scales_of(run).items()}
    levels = _levels(run)
    lights = _lights(run)
    samples = _samples(run)
    settings = _settings(run)
    derived = {"doubt": doubts_of(run), "rating": unswapped_ratings(run), "rated": rated_conditions(run)}
    for row in rows_of(run.tables["trials"] | derived | ladder_columns(run)):
        if row["scale"] not in (CHOICE, ADJUST):
            _name_what_is_rated(row)
            row |= ends[row["scale"]] | samples.get(row["condition"], {})
        if row["condition"] in levels:
            row |= levels[row["condition"]]
            row |= {_OTHER + name: level for name, level in levels.get(row["against"], {}).items()}
        row |= lights.get(row.get("test_measurement_id", ""), {})
        row |= {_OTHER + name: value for name, value in lights.get(row.get("reference_measurement_id", ""), {}).items()}
        row |= {name: row[name] or math.nan for name in ("against", "chosen")}
        row |= about_run | {"scale": row["scale"] or ONE_SCALE, "left_out": _why_left_out(row)}
        for on_axis in settings.get(row["trial"], [{}]):
            yield row | on_axis


def _name_what_is_rated(row: Row) -> None:
    """Name a rated pair as the fit does, "A vs B". A is then the test light, and B the one that it is against."""
    if row["rated"] != row["condition"] and row["rated"] != row["condition"] + VERSUS + row["against"]:
        row["against"] = row["condition"]
        row["swapped"] = not row["swapped"]
        if "reference_measurement_id" in row:
            ids = [row[name] for name in _OF_EACH_LIGHT]
            row.update(zip(_OF_EACH_LIGHT, reversed(ids), strict=True))
    row["condition"] = row["rated"]


def _why_left_out(trial: Row) -> str:
    """Say why an answer does not count. The text is empty if it does."""
    if trial["doubt"]:
        return "in doubt"
    if trial["voided"]:
        return "voided"
    if math.isnan(trial["rating"]):
        return "missed"
    measures_side_bias = trial["kind"] == "catch" and trial["scale"] == CHOICE
    if trial["scored"] or measures_side_bias:
        return ""
    return str(trial["kind"])


def _levels(run: Run) -> dict[str, Row]:
    """Give each condition's columns of factors. A ladder's steps have those of their standard."""
    levels = {}
    for row in rows_of(run.tables.get("conditions", {})):
        name = row.pop("name")
        levels[name] = {EXPORTED_FACTOR + factor: level for factor, level in row.items()}
    for step in rows_of(run.tables.get("ladders", {})):
        levels[step["name"]] = levels[step["condition"]]
    return levels


def _lights(run: Run) -> dict[str, Row]:
    """Give each tuned light's measured values and targets, by its measurement ID."""
    stored_names = _MEASURED | {name: name for name in _TARGETS}
    lights = {}
    for cabinet in CABINETS:
        if table := run.tables.get(f"lights/{cabinet}"):
            for light in rows_of(table, ["measurement_id", *stored_names.values()]):
                lights[light["measurement_id"]] = {name: light[key] for name, key in stored_names.items()}
    return lights


def _settings(run: Run) -> dict[int, list[Row]]:
    """Give each adjusted trial's columns, once for each axis."""
    settings: dict[int, list[Row]] = {}
    for row in rows_of(run.tables.get("settings", {})):
        settings.setdefault(row["trial"], []).append(row | {"setting": row["value"]})
    return settings


def _samples(run: Run) -> dict[str, Row]:
    """Give each rated stimulus's one or two samples in its own order, with their roles."""
    roles = JOINER.join((run.study["stimuli"] or {}).get("roles") or [])
    return {row["condition"]: row | {"roles": roles} for row in rows_of(run.tables.get("stimuli", {}))}
