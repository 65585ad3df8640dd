"""What must stay as it was once observers have rated, so that their ratings can be pooled."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import InputError
from ..study.folder import Setup
from ..trials.questions import Differential, Scale
from .events import RunStarted
from .inventory import Inventory, StoredRun
from .revisions import Design, StimulusSet

_LONGEST_VALUE_QUOTED = 300


class Change(NamedTuple):
    """A table of settings that is no longer as a run had it."""

    table: str
    """With its file, like "[scale] in study.toml"."""
    was: str
    """The keys that differ, with their earlier values."""


def _tables(study: dict[str, Any], rig: dict[str, Any], *, with_session: bool) -> dict[str, dict[str, Any]]:
    tables = {
        "[scale] in study.toml": Scale(**study["scale"]).frozen,
        "[[scales]] in study.toml": {"names": sorted(each["name"] for each in study["scales"])},
        **{f"The scale {each['name']} in study.toml": Differential(**each).frozen for each in study["scales"]},
        "[choice] in study.toml": study["choice"] or {},
        "[adjustment] in study.toml": study["adjustment"] or {},
        "[trial] in study.toml": study["trial"],
        "rig.toml": {"left_cabinet": rig["left_cabinet"]},
        "[[exhibits]] in study.toml": {"names": sorted(each["name"] for each in study["exhibits"])},
        "[[room_lights]] in rig.toml": {"room_lights": sorted(rig["room_lights"], key=lambda light: light["name"])},
    }
    if with_session:
        tables["[session] in study.toml"] = study["session"]
        tables["[procedure] in study.toml, or its file,"] = study["procedure"]
    return tables


def changes_since(start: RunStarted, setup: Setup, *, with_session: bool = False) -> Iterator[Change]:
    """Yield each table that differs from what a run began with."""
    now = _tables(setup.study.model_dump(mode="json"), setup.rig.model_dump(mode="json"), with_session=with_session)
    for table, then in _tables(start.study, start.rig, with_session=with_session).items():
        if table not in now:  # a scale that has gone, as its table's names have shown
            continue
        keys = then | now[table]
        if changed := [_as_toml(key, then.get(key)) for key in keys if now[table].get(key) != then.get(key)]:
            yield Change(table, ", ".join(changed))


def _as_toml(key: str, value: object) -> str:
    if value is None or value == []:
        return f"it with no {key}"
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _LONGEST_VALUE_QUOTED:
        return f"its {key}, which `labctl.load(RUN).study` has"
    return f"{key} = {text}"


def shows_design(run: StoredRun, design: Design | StimulusSet) -> bool:
    """Say whether a run showed this design's lights, or this set's stimuli."""
    return design.id in run.start.revisions.values() and run.simulated == design.stamp.simulated


def first_real_session(inventory: Inventory) -> StoredRun | None:
    """Find the first in which a real observer rated in earnest. It froze the lights or the stimuli."""
    return next((run for run in inventory.of_kind(simulated=False) if run.has_scored_visit()), None)


def check_can_be_pooled(setup: Setup, inventory: Inventory, design: Design | StimulusSet) -> None:
    """Refuse a new session whose ratings could not be analysed with those so far."""
    if setup.rig.simulated:
        first = next((run for run in inventory.runs if shows_design(run, design) and run.has_scored_visit()), None)
    else:
        first = first_real_session(inventory)
    if first is None:
        return
    if not shows_design(first, design):
        raise InputError(
            f"The observer of runs/{first.folder.name} saw other lights or samples than the ledger now has, so the "
            "ratings could not be pooled. Restore ledger.sqlite from a backup, or start a new study folder."
        )
    if change := next(changes_since(first.start, setup), None):
        raise InputError(
            f"{change.table} has changed since runs/{first.folder.name}, so the ratings could not be pooled. "
            f"Restore {change.was}, or start a new study folder."
        )
