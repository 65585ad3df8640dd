"""`labctl.follow_up`: from designed lights to a new study of them."""

import math
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from ..errors import InputError
from ..formats.tables import write_table
from ..records.ledger import Ledger
from ..records.revisions import Dose, Tuning
from ..spectrum import GRID_NM, Floats
from ..study.folder import RIG_FILE, STUDY_FILE, Setup, read_setup
from ..study.paths import study_folder
from ..trials.trial import EACH_OTHER, PLANCKIAN
from .design import DesignedLight, Source

_SPECTRA_FOLDER = "lights"
_SPECTRUM_DECIMALS = 4


def check_follow_up(folder: Path) -> None:
    """Refuse a folder for a follow-up study unless it is new or empty."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is taken, and labctl overwrites nothing. Name a new folder.")


def follow_up(study: Source, lights: Sequence[DesignedLight], folder: Source) -> None:
    """Start a study like this one, on its rig and calibration, whose conditions are these lights."""
    setup = read_setup(study_folder(Path(study).expanduser()))
    new = Path(folder).expanduser()
    if not setup.study.conditions:
        setup.study.require_lights()
    check_follow_up(new)
    _check_can_be_conditions(lights, setup)
    calibration = Ledger(setup).calibration(*setup.study.cabinets)
    new.mkdir(parents=True, exist_ok=True)
    try:
        _write_study(setup, lights, new)
        _copy_rig(setup, new)
        ledger = Ledger(read_setup(new))
        calibration_id = f"{setup.folder.name}/{calibration.id}"  # no run in the new study can take it
        ledger.add(calibration.model_copy(update={"id": calibration_id}))
        doses = [dose.model_copy(update={"shining": {}}) for dose in Ledger(setup).entries(Dose)]
        ledger.add(*doses)  # they are the same exhibits
    except BaseException:
        shutil.rmtree(new)
        raise


def _check_can_be_conditions(lights: Sequence[DesignedLight], setup: Setup) -> None:
    if not lights or not all(light.target.cct_k and light.reachable for light in lights):
        raise InputError("A study needs reachable lights, each designed to a CCT.")
    if setup.study.trial.against == EACH_OTHER and len(lights) < 2:
        raise InputError("This study compares its lights with each other, and there is one light. Design more.")
    if not setup.rig.simulated and any(light.simulated for light in lights):
        raise InputError("These lights come from a simulated model or lamp, and this rig is real. Use real ones.")


def _copy_rig(setup: Setup, new: Path) -> None:
    """Copy rig.toml, the files that it names and the voice. Anything else may hold ratings."""
    for part in setup.folder.iterdir():
        is_named = re.search(rf"""["'](\./)?{re.escape(part.name)}["'/\\]""", setup.rig_text)
        if not (is_named or part.name in (RIG_FILE, "voice")):
            continue
        if part.is_dir():
            shutil.copytree(part, new / part.name, dirs_exist_ok=True)
        else:
            shutil.copyfile(part, new / part.name)


def _write_study(setup: Setup, lights: Sequence[DesignedLight], new: Path) -> None:
    """Write a study.toml like this one that lists these lights, and the files that it names."""
    study: Any = tomlkit.parse(setup.study_text)
    study["name"] = f"{study['name'][:88]}: follow-up"
    session = study.setdefault("session", {})
    trials = math.comb(len(lights), 2) if setup.study.trial.against == EACH_OTHER else len(lights)
    session["repeats"] = min(setup.study.session.repeats, trials)
    for key in ("conditions_each", "anchors"):  # a few lights need no sharing out
        session.pop(key, None)
    study.get("analysis", {}).pop("exclude", None)
    _bring_file(study.get("procedure"), "kind", setup.folder, new)
    _bring_file(study.get("trial", {}).get("adapt_to"), "match", setup.folder, new)
    if setup.study.lights:
        listing = _list_in_lights(study, setup, lights)
    else:
        listing = _list_in_conditions(study, setup, lights, new)
    (new / STUDY_FILE).write_text(tomlkit.dumps(study) + listing, encoding="utf-8", newline="")


def _bring_file(table: Any, key: str, old: Path, new: Path) -> None:
    """Copy into the new study the file that a key names, if it names one."""
    if not isinstance(table, dict) or key not in table:
        return
    file = old / Path(table[key]).expanduser()
    if file.is_file():
        shutil.copyfile(file, new / file.name)
        table[key] = file.name


def _standard_of(setup: Setup) -> str:
    """Name the condition that the others are judged against, if there is one."""
    against = setup.study.trial.against
    return "" if against in (EACH_OTHER, PLANCKIAN) else against


def _relative(spectrum: Floats) -> list[float]:
    return list((spectrum / spectrum.max()).round(_SPECTRUM_DECIMALS).tolist())


def _list_in_lights(study: Any, setup: Setup, lights: Sequence[DesignedLight]) -> str:
    """Make [lights] design none of its own, and return the text that lists these, and any standard."""
    if len({(light.target.lux, light.target.duv) for light in lights}) > 1:
        raise InputError("A study's lights share one illuminance and one Duv. Design them so.")
    listed: list[dict[str, Any]] = [
        {"name": light.name, "cct_k": round(light.target.cct_k or 0), "spectrum": _relative(light.spectrum)}
        for light in lights
    ]
    listed += [each.model_dump() for each in setup.study.require_lights().listed if each.name == _standard_of(setup)]
    target = lights[0].target
    whites_k = sorted({light["cct_k"] for light in listed})
    study["lights"].update(cct_k=whites_k, per_cct=0, lux=target.lux, duv=target.duv, observer_deg=2)
    study["lights"].pop("listed", None)
    heading = "\n# The test lights, each with its relative spectrum on 380-780 nm.\n"
    return heading + tomlkit.dumps({"lights": {"listed": listed}})


def _list_in_conditions(study: Any, setup: Setup, lights: Sequence[DesignedLight], new: Path) -> str:
    """Take out [conditions], write each light's spectrum to a file, and return the text that lists those."""
    wanted = [(light.name, light.spectrum, light.target.lux) for light in lights]
    if _standard_of(setup):
        wanted.append(_tuned_standard(setup))
    (new / _SPECTRA_FOLDER).mkdir()
    listed = []
    for number, (name, spectrum, lux) in enumerate(wanted, 1):
        file = f"{_SPECTRA_FOLDER}/light-{number}.csv"
        write_table(new / file, ["wavelength", name], zip(GRID_NM.tolist(), _relative(spectrum), strict=True))
        listed.append({"name": name, "match": file, "lux": lux})
    del study["conditions"]
    heading = "\n# The lights, each with the file of its relative spectrum.\n"
    return heading + tomlkit.dumps({"conditions": {"listed": listed}})


def _tuned_standard(setup: Setup) -> tuple[str, Floats, float]:
    """Give the standard's name, spectrum and illuminance, as observers have seen it."""
    name = _standard_of(setup)
    tuning = Ledger(setup).latest(Tuning)
    for light in tuning.lights if tuning else ():
        if light.name == name:
            return name, np.asarray(light.irradiance), light.target.lux
    raise InputError(f"A follow-up keeps the standard, {name}, and it is not tuned yet. Run `labctl tune` first.")
