"""From a sweep's settings, or a file, to its points."""

import itertools
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.formats.headings import heading
from labctl.formats.tables import Table, read_table
from labctl.formats.target_table import MOST_TARGETS, is_targets_header, targets_in
from labctl.instruments import Drives, LightSourceSettings
from labctl.light.targets import Target
from labctl.settings import validated
from labctl.spectrum import Floats
from labctl.trials.seeds import seeded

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
    """Make the points of one kind of sweep. `listed` is the file, or the points themselves, for a list."""
    match kind:
        case "targets":
            return _target_grid(settings)
        case "list":
            return _listed_points(listed, settings, lamp)
        case "ramps":
            rows = _ramp_rows(settings, lamp)
        case "drives":
            rows = _drive_grid_rows(settings, lamp)
        case "random":
            rows = _random_rows(settings, lamp)
        case "time":
            rows = _time_rows(settings, lamp)
    if rows.max() > lamp.max_drive:
        raise InputError(f"study.toml: sweep.{kind} has a drive of {rows.max():g}. The lamp takes 0-{lamp.max_drive}.")
    return SweepPoints(_as_drives(rows))


def _check_size(count: int, settings: SweepSettings, most_points: int = MOST_READINGS) -> None:
    if count > most_points or count * settings.repeats > MOST_READINGS:
        raise InputError(
            f"That sweep has {count:,} points, read {settings.repeats} times each. The limits are {most_points:,} "
            f"points and {MOST_READINGS:,} readings. Split it."
        )


def _channel_index(channel: int, kind: SweepKind, lamp: LightSourceSettings) -> int:
    if channel > lamp.channels:
        raise InputError(f"study.toml: sweep.{kind} names channel {channel}, and the lamp has {lamp.channels}.")
    return channel - 1


def _as_drives(rows: np.ndarray) -> list[Drives]:
    return [tuple(row) for row in rows.astype(int).tolist()]


def _ramp_rows(settings: SweepSettings, lamp: LightSourceSettings) -> Floats:
    """Raise each channel alone, in even steps up to full drive."""
    steps = np.linspace(0, lamp.max_drive, settings.ramps.levels + 1).round()
    levels = np.unique(steps)[1:]  # without 0
    channels = settings.ramps.channels or range(1, lamp.channels + 1)
    indices = [_channel_index(channel, "ramps", lamp) for channel in channels]
    _check_size(len(levels) * len(indices), settings)
    alone = np.eye(lamp.channels)
    return np.concatenate([np.outer(levels, alone[index]) for index in indices])


def _drive_grid_rows(settings: SweepSettings, lamp: LightSourceSettings) -> Floats:
    """Combine the axes' drives in every way, with the other channels held at one drive."""
    axes = settings.drives.axes
    if not axes:
        raise InputError("study.toml: add [sweep.drives], with axes = [{channel = 1, drives = [0, 100]}, ...].")
    count = math.prod(len(axis.drives) for axis in axes)
    _check_size(count, settings)
    indices = [_channel_index(axis.channel, "drives", lamp) for axis in axes]
    rows = np.full((count, lamp.channels), float(settings.drives.others))
    rows[:, indices] = list(itertools.product(*(axis.drives for axis in axes)))
    return rows


def _random_rows(settings: SweepSettings, lamp: LightSourceSettings) -> Floats:
    _check_size(settings.random.count, settings)
    highest = round(lamp.max_drive * settings.random.highest_percent / 100)
    rng = seeded(settings.random.seed, "sweep")
    return rng.integers(0, highest, (settings.random.count, lamp.channels), endpoint=True).astype(float)


def _time_rows(settings: SweepSettings, lamp: LightSourceSettings) -> Floats:
    """Repeat one light at the start, and after each whole interval."""
    intervals = int(settings.time.duration_s / settings.time.interval_s + 1e-9)  # lest rounding lose the last
    count = intervals + 1
    _check_size(count, settings)
    drives = settings.time.drives or [lamp.max_drive // 4] * lamp.channels
    if len(drives) != lamp.channels:
        raise InputError(f"study.toml: sweep.time.drives needs a drive for each of {lamp.channels} channels.")
    return np.tile(np.array(drives, float), (count, 1))


def _target_grid(settings: SweepSettings) -> SweepPoints:
    """Combine the listed values of each quantity in every way."""
    grid = {quantity: values for quantity, values in settings.targets if values}
    _check_size(math.prod(len(values) for values in grid.values()), settings, MOST_TARGETS)
    names = []
    targets = []
    for combination in itertools.product(*grid.values()):
        fields = dict(zip(grid, combination, strict=True))
        names.append(" ".join(f"{quantity}={value:g}" for quantity, value in fields.items()))
        targets.append(Target.model_validate(fields | {"aim": settings.aim}))
    return SweepPoints(names=names, targets=targets)


def _listed_points(listed: Path | list[Any] | None, settings: SweepSettings, lamp: LightSourceSettings) -> SweepPoints:
    if listed is None:
        raise InputError("Name the list: `labctl sweep --from FILE`, or file under [sweep.list] in study.toml.")
    if isinstance(listed, Path):
        points = _read_points(listed, settings, lamp)
    else:
        points = _validate_points(listed, settings, lamp)
    _check_size(len(points.drives or points.targets), settings)
    return points


def _validate_points(points: list[Any], settings: SweepSettings, lamp: LightSourceSettings) -> SweepPoints:
    """Check the points that a client sent, which are all targets or all lists of drives."""
    names = [f"point {number}" for number in range(1, len(points) + 1)]
    named_points = zip(names, points, strict=True)
    if all(isinstance(point, dict) for point in points):
        targets = [validated(Target, {"aim": settings.aim} | point, name) for name, point in named_points]
        return SweepPoints(names=names, targets=targets)
    whole_drives = set(range(lamp.max_drive + 1))
    for name, point in named_points:
        if not _is_drives(point, lamp.channels, whole_drives):
            raise InputError(
                f"The sweep's {name} is not {lamp.channels} whole drives of 0-{lamp.max_drive}. "
                "Give those for every point, or a target for every point."
            )
    return SweepPoints(_as_drives(np.array(points)), names=names)


def _is_drives(point: Any, channels: int, whole_drives: set[int]) -> bool:
    if not isinstance(point, list) or len(point) != channels:
        return False
    return all(type(drive) in (int, float) and drive in whole_drives for drive in point)  # True is no drive


def _read_points(file: Path, settings: SweepSettings, lamp: LightSourceSettings) -> SweepPoints:
    """Read a table of drives or of targets."""
    table = read_table(
        file,
        lambda cells: "drive_1" in map(heading, cells) or is_targets_header(cells),
        "drive_1, drive_2 and so on, or the columns of targets",
        most_rows=MOST_READINGS,
    )
    if "drive_1" in table.header:
        return _drives_in(table, lamp)
    named = targets_in(table, settings.aim)
    return SweepPoints(names=[name for name, _ in named], targets=[target for _, target in named])


def _drives_in(table: Table, lamp: LightSourceSettings) -> SweepPoints:
    """Take a point from each row of a table of drives. One with no name is called by its place in the file."""
    wanted = [f"drive_{channel}" for channel in range(1, lamp.channels + 1)]
    found = [key for key in table.header if re.fullmatch(r"drive_\d+", key)]
    if sorted(found) != sorted(wanted) or not table.rows:
        raise InputError(f"{table.path.name} should have drive_1 to {wanted[-1]}, once each, and a row for each point.")
    rows = table.numbers([table.header.index(key) for key in wanted])
    lines = [line for line, _ in table.rows]
    is_invalid = (rows % 1 > 0) | (rows < 0) | (rows > lamp.max_drive)
    if is_invalid.any():
        row, column = np.argwhere(is_invalid)[0]
        raise InputError(
            f"{table.place(lines[row])}: {wanted[column]} is {rows[row, column]:g}. "
            f"Give whole counts of 0-{lamp.max_drive}."
        )
    names = [name or table.where(line) for name, line in zip(table.texts("name"), lines, strict=True)]
    # A saved design keeps its warning that these drives give only the nearest light.
    return SweepPoints(_as_drives(rows), names=names, unreachable=table.texts("problem"))
