"""Where things are in a study folder, and how one is made and read."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import plugins
from ..errors import InputError
from ..settings import read_toml
from .config import Study, study_model
from .rig import Rig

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


def create(folder: Path, template: str, seed: int | None = None) -> None:
    """Start a study on a simulated rig, in a folder that is new or empty."""
    try:
        sources = [plugins.find("templates", template), plugins.find("rig_templates", "simulated")]
    except ValueError as error:
        raise InputError(f"--template: {error}") from error
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and labctl overwrites nothing. Name a new folder.")
    for source in sources:
        for file in source.rglob("*.toml"):
            copy = folder / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)  # not its permissions: an installed package may be read-only
            if seed is not None:
                copy.write_bytes(copy.read_bytes().replace(b"\nseed = 1 ", b"\nseed = %d " % seed))
