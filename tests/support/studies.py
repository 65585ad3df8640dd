"""Building small studies, and changing their files."""

import json
import re
import tomllib

from labctl.records.ledger import Ledger
from labctl.study.folder import create, read_setup


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def set_keys(path, **values):
    """Set each key wherever the file has it, or add it to the file's last table."""
    text = path.read_text(encoding="utf-8")
    for key, value in values.items():
        line = f"{key} = {json.dumps(value)}"
        text, count = re.subn(rf"(?m)^{key} = .*$", lambda _, line=line: line, text)
        text += "" if count else f"\n{line}\n"
    path.write_text(text, encoding="utf-8")


def small_study(folder):
    """Six conditions, and one repeat for each of the four exhibits: 28 scored trials."""
    create(folder, "fidelity")
    edit(folder / "study.toml", "[2650, 3150, 3650, 4150]", "[2650, 4150]")
    set_keys(folder / "study.toml", per_cct=3, repeats=1, practice_trials=1, block_size=4, voice=False)
    return folder


def make_brief(folder, **session):
    """A session with no waiting but its trials."""
    set_keys(folder / "rig.toml", warm_up_s=0)
    waits = ("adaptation_s", "preview_s", "switch_after_s", "block_break_s", "exhibit_break_s")
    set_keys(folder / "study.toml", **dict.fromkeys(waits, 0) | {"measured_check": False} | session)
    return folder


def sweep_study(folder, lamp=None):
    """One lamp and no observers. An OddLamp takes the place of the cube."""
    create(folder, "sweep")
    if lamp:
        lamp.write(folder / "lamp.csv", levels=129)
        set_keys(folder / "rig.toml", lamp_table="lamp.csv", channels=lamp.channels, max_drive=lamp.max_drive)
    return folder


def ledger_of(folder):
    return Ledger(read_setup(folder))


def tuning_of(folder):
    ledger = ledger_of(folder)
    return ledger.tuning(ledger.calibration(), ledger.design())


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml_value, value))}]" if isinstance(value, list) else json.dumps(value)


def write_rig(folder, **tables):
    """Replace tables of rig.toml, with `test` and `reference` for the cabinets'. Ports default to the simulator."""
    rig = tomllib.loads((folder / "rig.toml").read_text(encoding="utf-8"))
    for name, table in tables.items():
        port = {"port": "simulator"} if isinstance(table, dict) and "driver" in table else None
        (rig["cabinets"] if name in ("test", "reference") else rig)[name] = port | table if port else table
    (folder / "rig.toml").write_text("".join(f"{k} = {toml_value(v)}\n" for k, v in rig.items()), encoding="utf-8")
    return folder
