"""How the core finds drivers, protocols, simulators and templates: by entry point, ours like a lab's own."""

import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal

from .settings import Settings, name_unknown

Group = Literal[
    "light_sources",
    "meters",
    "spectrophotometers",
    "protocols",
    "procedures",
    "simulators",
    "templates",
    "rig_templates",
]


@dataclass(frozen=True)
class Plugin:
    """What an entry point names. It is cheap to import; the implementation waits until it is needed."""

    implementation: str
    """Where the implementation is, as "module:name"."""
    settings: type[Settings] | None = None
    """The model of the plug-in's table in study.toml or rig.toml."""
    options: type[Settings] = Settings
    """The model of the options with which a protocol's job is started."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self.implementation)


@dataclass(frozen=True)
class RigTemplate:
    """Another rig template's folder, with some numbers changed. An entry point may name this in place of a folder."""

    folder: Path
    numbers: dict[str, float]


@cache
def installed(group: Group) -> dict[str, EntryPoint]:
    """List a group's entry points by name."""
    return {entry.name: entry for entry in entry_points(group=f"labctl.{group}")}


def find(group: Group, name: object) -> Any:
    """Load an entry point: a Plugin or, for the template groups, a folder.

    An unknown name raises ValueError, so that validators can call this.
    """
    if not isinstance(name, str) or name not in installed(group):
        kind = group.removesuffix("s").replace("_", " ")
        raise ValueError(name_unknown(kind, name, installed(group)))
    return installed(group)[name].load()
