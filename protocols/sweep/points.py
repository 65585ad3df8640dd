"""From a sweep's settings, or a file, to its points."""

import itertools
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.formats.tables import Table, heading, read_table
from labctl.formats.target_table import MOST_TARGETS, is_targets_header, targets_in
from labctl.instruments import Drives, LightSourceSettings
from labctl.light.targets import Target
from labctl.settings import validated
from labctl.study.schedule import seeded

from ..settings import SweepKind, SweepSettings

MOST_READINGS = 250_000


@dataclass(frozen=True)
class SweepPoints:
    """Drives or targets. Each other list is empty, or has an entry for every point."""

    drives: list[Drives] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)


def points_of(
    kind: SweepKind, settings: SweepSettings, lamp: LightSourceSettings, listed: Path | list[Any] | None
) -> SweepPoints:
    def limit(count: int, most: int = MOST_READINGS) -> None:
        if count > most or count * settings.repeats > MOST_READINGS:
            raise InputError(
                f"That sweep has {count:,} points, read {settings.repeats} times each. The limits are {most:,} points "
                f"and {MOST_READINGS:,} readings. Split it."
            )

    def index_of(channel: int) -> int:
        if channel > lamp.channels:
            raise InputError(f"study.toml: sweep.{kind} names channel {channel}, and the lamp has {lamp.channels}.")
        return channel - 1

    match kind:
        case "ramps":
            levels = np.unique(np.linspace(0, lamp.max_drive, settings.ramps.levels + 1).round())[1:]
            channels = [index_of(channel) for channel in settings.ramps.channels] or range(lamp.channels)
            limit(len(levels) * len(channels))
            rows = np.concatenate([np.outer(levels, np.arange(lamp.channels) == each) for each in channels])
        case "drives":
            if not (axes := settings.drives.axes):
                raise InputError("study.toml: add [sweep.drives], with axes = [{channel = 1, drives = [0, 100]}, ...].")
            limit(count := math.prod(len(axis.drives) for axis in axes))
            rows = np.full((count, lamp.channels), float(settings.drives.others))
            rows[:, [index_of(axis.channel) for axis in axes]] = [*itertools.product(*(axis.drives for axis in axes))]
        case "random":
            limit(settings.random.count)
            highest = round(lamp.max_drive * settings.random.highest_percent / 100)
            rng = seeded(settings.random.seed, "sweep")
            rows = rng.integers(0, highest, (settings.random.count, lamp.channels), endpoint=True).astype(float)
        case "time":
            limit(count := int(settings.time.duration_s / settings.time.interval_s + 1e-9) + 1)
            if len(light := settings.time.drives or [lamp.max_drive // 4] * lamp.channels) != lamp.channels:
                raise InputError(f"study.toml: sweep.time.drives needs a drive for each of {lamp.channels} channels.")
            rows = np.tile(np.array(light, float), (count, 1))
        case "targets":
            grid = {name: values for name, values in settings.targets if values}
            limit(math.prod(map(len, grid.values())), MOST_TARGETS)
            targets = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
            names = [" ".join(f"{name}={value:g}" for name, value in target.items()) for target in targets]
            return SweepPoints(
                names=names, targets=[Target.model_validate(each | {"aim": settings.aim}) for each in targets]
            )
        case "list":
            if listed is None:
                raise InputError("Name the list: `labctl sweep --from FILE`, or file under [sweep.list] in study.toml.")
            points = _listed(listed, settings, lamp) if isinstance(listed, Path) else _given(listed, settings, lamp)
            limit(len(points.drives or points.targets))
            return points
    if rows.max() > lamp.max_drive:
        raise InputError(f"study.toml: sweep.{kind} has a drive of {rows.max():g}. The lamp takes 0-{lamp.max_drive}.")
    return SweepPoints(_as_drives(rows))


def _as_drives(rows: np.ndarray) -> list[Drives]:
    return [tuple(row) for row in rows.astype(int).tolist()]


def _given(points: list[Any], settings: SweepSettings, lamp: LightSourceSettings) -> SweepPoints:
    names = [f"point {number}" for number in range(1, len(points) + 1)]
    if all(isinstance(point, dict) for point in points):
        aimed = ({"aim": settings.aim} | point for point in points)
        return SweepPoints(names=names, targets=[validated(Target, *each) for each in zip(aimed, names, strict=True)])
    levels = set(range(lamp.max_drive + 1))
    for name, point in zip(names, points, strict=True):
        is_drives = isinstance(point, list) and all(type(each) in (int, float) and each in levels for each in point)
        if not is_drives or len(point) != lamp.channels:
            raise InputError(
                f"The sweep's {name} is not {lamp.channels} whole drives of 0-{lamp.max_drive}. "
                "Give those for every point, or a target for every point."
            )
    return SweepPoints(_as_drives(np.array(points)), names=names)


def _listed(file: Path, settings: SweepSettings, lamp: LightSourceSettings) -> SweepPoints:
    table = read_table(
        file,
        lambda cells: "drive_1" in map(heading, cells) or is_targets_header(cells),
        "drive_1, drive_2 and so on, or the columns of targets",
        most_rows=MOST_READINGS,
    )
    if "drive_1" in table.header:
        return _listed_drives(table, lamp)
    named = targets_in(table, settings.aim)
    return SweepPoints(names=[name for name, _ in named], targets=[target for _, target in named])


def _listed_drives(table: Table, lamp: LightSourceSettings) -> SweepPoints:
    header, wanted = table.header, [f"drive_{channel}" for channel in range(1, lamp.channels + 1)]
    if sorted(key for key in header if re.fullmatch(r"drive_\d+", key)) != sorted(wanted) or not table.rows:
        raise InputError(f"{table.path.name} should have drive_1 to {wanted[-1]}, once each, and a row for each point.")
    rows = table.numbers([header.index(key) for key in wanted])
    for row, column in np.argwhere((rows % 1 > 0) | (rows < 0) | (rows > lamp.max_drive)):
        raise InputError(
            f"{table.place(table.rows[row][0])}: {wanted[column]} is {rows[row, column]:g}. "
            f"Give whole counts of 0-{lamp.max_drive}."
        )
    names = [name or table.where(line) for name, (line, _) in zip(table.texts("name"), table.rows, strict=True)]
    # A saved design keeps its warning that these drives give only the nearest light.
    return SweepPoints(_as_drives(rows), names=names, unreachable=table.texts("problem"))
