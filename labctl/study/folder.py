"""Where things are in a study folder, and how one is made and read."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, create_model

from .. import plugins
from ..errors import InputError
from ..instruments import CABINETS, InstrumentSettings
from ..settings import name_unknown, read_toml
from ..spectrum import Quantity
from .config import Study, study_model
from .rig import Rig, by_driver, driver_group

STUDY_FILE = "study.toml"
RIG_FILE = "rig.toml"


@dataclass(frozen=True)
class Setup:
    """Both TOML files, as they were at one moment."""

    folder: Path
    study: Study
    study_text: str
    rig: Rig
    rig_text: str

    def without_instruments(self) -> "Setup":
        """Give the same study on a real rig that has no instrument."""
        rig = Rig(format_version=1, name="No instruments", room_lights=self.rig.room_lights)
        return replace(self, rig=rig, rig_text=f'format_version = 1\nname = "{rig.name}"\n')


def read_setup(folder: Path) -> Setup:
    """Read both TOML files, and name the mistakes of both at once."""
    problems = []
    try:
        study, study_text = read_toml(folder / STUDY_FILE, study_model())
    except InputError as error:
        problems.append(str(error))
    try:
        rig, rig_text = read_toml(folder / RIG_FILE, Rig)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return Setup(folder, study, study_text, rig, rig_text)


def read_rig(folder: Path) -> Rig:
    return read_toml(folder / RIG_FILE, Rig)[0]


def read_instrument(folder: Path, name: str) -> tuple[InstrumentSettings, Quantity]:
    """Read one instrument's table and what the meter reads, whatever state the rest of rig.toml is in."""
    names = (*CABINETS, "meter", "spectrophotometer")
    if name not in names:
        raise InputError(name_unknown("instrument", name, names))
    geometry = _model_of_keys(meter_reads=(Quantity, ...))
    keys: dict[str, Any] = {"geometry": (geometry, ...)}
    if name == "spectrophotometer":  # it needs no [geometry]
        keys["geometry"] = (geometry, geometry(meter_reads="radiance"))
    instrument = {name: (Annotated[Any, by_driver(driver_group(name))], ...)}
    if name in CABINETS:
        keys["cabinets"] = (_model_of_keys(**instrument), ...)
    else:
        keys |= instrument
    rig, _ = read_toml(folder / RIG_FILE, _model_of_keys(**keys))
    parent = rig.cabinets if name in CABINETS else rig
    return getattr(parent, name), rig.geometry.meter_reads


def _model_of_keys(**keys: Any) -> Any:
    """Make a model of a table that ignores every key but these. Each has its type, and its default or `...`."""
    return create_model("Part", __config__=ConfigDict(strict=True), **keys)


def create(folder: Path, template: str, **numbers: float) -> None:
    """Start a study on a simulated rig, with these keys set wherever they stand, even in a comment."""
    try:
        sources = [plugins.find("templates", template), plugins.find("rig_templates", "simulated")]
    except ValueError as error:
        raise InputError(f"--template: {error}") from error
    if template in plugins.installed("rig_templates"):  # its files take the place of the usual rig's
        rig = plugins.find("rig_templates", template)
        if isinstance(rig, plugins.RigTemplate):
            numbers = rig.numbers | numbers
            rig = rig.folder
        sources.append(rig)
    copies = {folder / file.relative_to(source): file for source in sources for file in source.rglob("*.toml")}
    if folder.is_file() or any(copy.exists() for copy in copies):
        raise InputError(f"{folder} is taken by a file or a study, and labctl overwrites nothing. Name a new folder.")
    for copy, file in copies.items():
        content = file.read_bytes()
        for key, number in numbers.items():
            content = re.sub(rf"(?m)^(# )?{key} = [\d.]+".encode(), f"{key} = {number}".encode(), content)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as new:
            new.write(content)
