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
    """Name the mistakes of both files at once."""
    problems = []
    try:
        study = read_toml(folder / STUDY_FILE, study_model())
    except InputError as error:
        problems.append(str(error))
    try:
        rig = read_toml(folder / RIG_FILE, Rig)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return Setup(folder, *study, *rig)


def read_rig(folder: Path) -> Rig:
    return read_toml(folder / RIG_FILE, Rig)[0]


def read_instrument(folder: Path, name: str) -> tuple[InstrumentSettings, Quantity]:
    """One instrument's table and what the meter reads, whatever state the rest of rig.toml is in."""

    def only(key: str, kind: Any, **more: Any) -> Any:
        more[key] = kind, ...
        return create_model("Part", __config__=ConfigDict(strict=True), **more)

    if name not in (names := (*CABINETS, "meter", "spectrophotometer")):
        raise InputError(name_unknown("instrument", name, names))
    kind = Annotated[Any, by_driver(driver_group(name))]
    key, kind = ("cabinets", only(name, kind)) if name in CABINETS else (name, kind)
    geometry = only("meter_reads", Quantity)
    default = geometry(meter_reads="radiance") if name == "spectrophotometer" else ...
    part = read_toml(folder / RIG_FILE, only(key, kind, geometry=(geometry, default)))[0]
    return getattr(part.cabinets if name in CABINETS else part, name), part.geometry.meter_reads


def create(folder: Path, template: str, **numbers: float) -> None:
    """Start a study on a simulated rig, with these keys set wherever they stand."""
    try:
        sources = [plugins.find("templates", template), plugins.find("rig_templates", "simulated")]
    except ValueError as error:
        raise InputError(f"--template: {error}") from error
    if template in plugins.installed("rig_templates"):  # its files take the place of the usual rig's
        sources.append(plugins.find("rig_templates", template))
    copies = {folder / file.relative_to(source): file for source in sources for file in source.rglob("*.toml")}
    if folder.is_file() or any(copy.exists() for copy in copies):
        raise InputError(f"{folder} is taken by a file or a study, and labctl overwrites nothing. Name a new folder.")
    for copy, file in copies.items():
        content = file.read_bytes()
        for key, number in numbers.items():
            content = re.sub(rf"(?m)^{key} = [\d.]+".encode(), f"{key} = {number}".encode(), content)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as new:
            new.write(content)
