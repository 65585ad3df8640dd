"""The steps from version 1 of the journal, the ledger and the HDF5 file to version 2.

In version 1, a session showed either samples, or each light beside its Planckian with one scale. Version 2 says so.
"""

import json
from typing import Any

import numpy as np

from ..trials.trial import PLANCKIAN, in_order

Json = dict[str, Any]
_AS_IN_VERSION_2 = "As in version 2"
_NEW_STEP_COLUMNS = {"showing": 0, "scale": "", "label": "", "test_copy": "", "reference_copy": ""}
_NEW_COLUMNS: dict[str, Json] = {
    "schedule": _NEW_STEP_COLUMNS,
    "trials": _NEW_STEP_COLUMNS | {"chosen": ""},
    "phases": {"interval": 0},
    "lights/test": {"corrects": ""},
    "lights/reference": {"corrects": ""},
}


def upgrade_run_event(event: Json) -> None:
    match event["type"]:
        case "run_started" | "run_resumed":
            _upgrade_setup(event["study"], event["rig"])
        case "scheduled":
            for step in event["steps"]:
                _upgrade_step(step)
        case "requeued":
            _upgrade_step(event["step"])
        case "lights":
            _upgrade_lights(event["lights"])


def upgrade_ledger_entry(entry: Json) -> None:
    if entry["type"] in ("design", "tuning"):
        _upgrade_lights(entry["lights"])
    if entry["type"] == "design":
        lights = entry.pop("settings")
        if lights["cct_k"]:
            entry["plan"] = {"lights": lights, "show": "side_by_side", "against": PLANCKIAN}
        else:
            entry["plan"] = {"samples_lux": lights["lux"]}


def _upgrade_setup(study: Json, rig: Json) -> None:
    """Add the keys that a study and a rig have gained, with the values that they had in effect."""
    trial = {"show": "side_by_side", "against": PLANCKIAN} if study["lights"] else {"show": "single", "against": ""}
    study["trial"] = trial | {"adapt_to": "D65"}
    study["procedure"] = {"kind": "fixed", "trials": None, "vary": {}, "steps": None, "options": {}, "source": ""}
    study.update(conditions=[], choice=None, adjustment=None)
    study["session"]["top_up_s"] = 0
    for scale in (study["scale"], *study["scales"]):
        scale.update(name=f"{scale['low_label']}-{scale['high_label']}", labels=[], sided=None, visual_difference=None)
    rig["left_cabinet"] = "test"


def _upgrade_step(step: Json) -> None:
    if step["condition"] and not step["showing"]:
        step["against"] = PLANCKIAN


def _upgrade_lights(lights: list[Json]) -> None:
    for light in lights:
        if light["role"] == "condition":
            light["factors"] = _factors(light["partner"])


def _factors(reference: str) -> dict[str, float | str]:
    """Read a condition's CCT from its reference's name, such as 2650K-reference."""
    return {"cct_k": float(reference.partition("K")[0])}


def upgrade_hdf5(file: Any) -> None:
    from .columns import column, read_columns
    from .long_tables import write_conditions, write_first_and_second, write_long_tables

    setup = {name: json.loads(file[f"setup/{name}_json"][()]) for name in ("study", "rig")}
    _upgrade_setup(**setup)
    for name, table in setup.items():
        file[f"setup/{name}_json"][()] = json.dumps(table)
    for name, defaults in _NEW_COLUMNS.items():
        if name in file:
            _add_columns(file[name], defaults)
    if "schedule" not in file:
        return

    if "stimuli" in file:
        stimuli = read_columns(file["stimuli"])
        shown = dict(zip(stimuli["condition"], zip(stimuli["first"], stimuli["second"], strict=True), strict=True))
    else:
        lights = read_columns(file["lights/test"])
        shown = {name: (name, partner) for name, partner in zip(lights["name"], lights["partner"], strict=True)}
        write_conditions(
            file, {name: _factors(shown[name][1]) for name in lights["name"][lights["role"] == "condition"]}
        )
    for name in {"schedule", "trials"} & file.keys():
        steps = read_columns(file[name])
        is_of_a_light = (steps["condition"] != "") & (steps["showing"] == 0)
        column(file[name], "against", np.where(is_of_a_light, PLANCKIAN, ""), _AS_IN_VERSION_2)
    if "trials" in file:
        trials = read_columns(file["trials"])
        names = []
        for condition, swapped in zip(trials["condition"], trials["swapped"], strict=True):
            one, other = shown[condition]
            names.append(in_order(one, other, swapped))
        write_first_and_second(file["trials"], names)
        write_long_tables(file, **setup)


def _add_columns(group: Any, defaults: Json) -> None:
    """Give a table each of these columns that it lacks, with one value throughout."""
    from .columns import column

    rows = len(next(dataset for name, dataset in group.items() if name != "wavelength_nm"))
    for name, value in defaults.items():
        if name not in group:
            column(group, name, [value] * rows, _AS_IN_VERSION_2)
