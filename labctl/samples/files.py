"""Samples from a file, and to one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..formats.exhibit_table import WHITE_TILE
from ..formats.samples_table import Samples, check_viewing, read_samples
from ..formats.sheets import Dialect
from ..formats.spectra import Spectra
from ..formats.tables import log, naming_file
from ..records.samples import Sample
from ..spectrum import GRID_NM, Floats, Reflectance, reflectance_on
from ..study.rig import Stamp
from .conditions import KEYS, conditions_of
from .names import tidy_name
from .spots import sample_of

_Spots = list[tuple[int, Reflectance]]
"""Readings, each after its row in the file."""
_Readings = dict[tuple[str, str, str], _Spots]
"""By name, specular mode and geometry."""
_NO_CURVE = Reflectance(np.empty(0), np.empty(0))
_LONGEST_NAME = 100
_DARKEST = -0.05
"""Noise takes a black a little below zero."""


def samples_in(
    path: Path, unit: str | None, dialect: Dialect, given: Mapping[str, str | None], repeats: str | None
) -> list[Sample]:
    """Read a file's samples.

    The `given` conditions stand where the file states none. Readings that it marks otherwise are left out.
    """
    wanted = conditions_of(given)
    found = read_samples(path, unit, **dialect.as_options())
    if found.reflectances:
        log.info("%s: read as %s.", path.name, found.read_as)
    stamp = Stamp(rig_id="", simulated=found.simulated)
    with naming_file(path):
        readings, left_out = _group_readings(found, wanted)
        if not readings:
            cause = f"its readings have {left_out[0]}. Leave that option out" if left_out else "it has no samples"
            raise InputError(f"{cause}.")
        samples = []
        for name, spots in _resolve_repeats(readings, repeats):
            rows, curves = zip(*spots, strict=True)
            samples.append(sample_of(name, curves, found.lab[list(rows)], stamp, path.name))
    if left_out:
        log.warning("%s: %d readings are left out, as they have %s.", path.name, len(left_out), left_out[0])
    if WHITE_TILE in found.names:
        log.info("Readings named %r are checks of the instrument, and are left out.", WHITE_TILE)
    return samples


def _group_readings(found: Samples, wanted: dict[str, str]) -> tuple[_Readings, list[str]]:
    """Group a file's readings by sample. Also list, for each that is left out, the condition that is not wanted."""
    readings: _Readings = defaultdict(list)
    left_out = []
    for row, (written_name, stated) in enumerate(zip(found.names, found.conditions, strict=True)):
        curve = found.reflectances[row] if found.reflectances else _NO_CURVE
        own = conditions_of(stated)
        name = tidy_name(written_name)
        _check(name, curve, stated.get("viewing", ""))
        if clash := _clash(own, wanted):
            left_out.append(clash)
        elif name != WHITE_TILE:
            conditions: dict[str, Any] = dict.fromkeys(KEYS, "") | wanted | own
            readings[name, conditions["specular"], conditions["geometry"]].append((row, replace(curve, **conditions)))
    return readings, left_out


def _clash(own: dict[str, str], wanted: dict[str, str]) -> str:
    """Describe the first of a reading's conditions that differs from the one wanted. Empty if none does."""
    for key, value in own.items():
        if key in wanted and value.casefold() != wanted[key].casefold():
            return f"{key} {value}, and not {wanted[key]}"
    return ""


def _resolve_repeats(readings: _Readings, repeats: str | None) -> Iterator[tuple[str, _Spots]]:
    """Yield each sample's name and its spots. Readings that share a name are one sample, or are numbered."""
    if repeats not in (None, "average", "number"):
        raise InputError(f"--repeats is {repeats!r:.30}. Give average or number.")
    for (name, *mode), spots in readings.items():
        if len(spots) == 1 or repeats == "average":
            yield name, spots
        elif repeats == "number":
            numbered = {f"{name} ({number})": [spot] for number, spot in enumerate(spots, 1)}
            if taken := [each for each in numbered if (each, *mode) in readings]:
                raise InputError(f"{name!r} comes {len(spots)} times, and {taken[0]!r} is taken. Rename them.")
            yield from numbered.items()
        else:
            raise InputError(
                f"{name!r} comes {len(spots)} times. Add --repeats average if they are spots of one sample, or "
                "--repeats number if they are not. --uv or --aperture keeps the readings of one kind."
            )


def _check(name: str, curve: Reflectance, viewing: str) -> None:
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"a sample is named {name[:30]!r}. Give each a name of 1 to {_LONGEST_NAME} characters.")
    if curve.values.size and curve.values.min() < _DARKEST:
        raise InputError(f"{name!r} falls to {curve.values.min():.0%}, as no surface can. Correct or remove it.")
    check_viewing(viewing)


def as_batches(samples: Sequence[Sample]) -> list[Spectra]:
    """Give each sample's reflectance on one grid, which reaches only as far as all of them were measured."""
    if bare := [each.name for each in samples if not each.values.size]:
        raise InputError(f"{len(bare):,} samples have only CIELAB, {bare[0]!r} first. This needs their reflectances.")
    at_nm, rows = _on_one_grid(samples)
    batches = []
    for sample, row in zip(samples, rows, strict=True):
        conditions = {key: getattr(sample, key) for key in KEYS}
        simulated = sample.stamp.simulated
        batches.append(
            Spectra([sample.name], at_nm, row[None], kind="reflectance", simulated=simulated, conditions=conditions)
        )
    return batches


def _on_one_grid(samples: Sequence[Sample]) -> tuple[Floats, list[Floats]]:
    """Cut the reflectances to their common range, and interpolate them only if their wavelengths differ there."""
    grids = [each.wavelength_nm[~np.isnan(each.values)] for each in samples]
    distinct_grids = {grid.tobytes(): grid for grid in grids}.values()
    first_nm = max(grid[0] for grid in distinct_grids)
    last_nm = min(grid[-1] for grid in distinct_grids)
    at_nm = reduce(np.intersect1d, distinct_grids)
    if all(((grid >= first_nm) & (grid <= last_nm)).sum() == len(at_nm) for grid in distinct_grids):
        how = "cut"
        rows = [each.values[np.searchsorted(each.wavelength_nm, at_nm)] for each in samples]
    else:
        how = "interpolated at 1 nm, and cut"
        at_nm = GRID_NM[(first_nm <= GRID_NM) & (last_nm >= GRID_NM)]
        rows = []
        for sample, grid in zip(samples, grids, strict=True):
            rows.append(reflectance_on(at_nm, grid, sample.values[~np.isnan(sample.values)]))
    if any(len(each.values) != len(at_nm) for each in samples):
        log.warning("The reflectances are %s to %g-%g nm, where all of them were measured.", how, first_nm, last_nm)
    return at_nm, rows
