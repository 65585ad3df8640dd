"""Samples from a file, and to one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.exhibit_table import WHITE_TILE
from ..formats.samples_table import check_viewing, read_samples
from ..formats.sheets import Dialect
from ..formats.spectra import Spectra
from ..formats.tables import log, naming
from ..records.samples import Sample
from ..spectrum import GRID_NM, Reflectance, reflectance_on
from ..study.rig import Stamp
from .conditions import KEYS, conditions_of
from .names import tidied
from .spots import sample_of

_Spots = list[tuple[int, Reflectance]]
_NO_CURVE = Reflectance(np.empty(0), np.empty(0))
_LONGEST_NAME = 100
_DARKEST = -0.05
"""Noise takes a black a little below zero."""


def samples_in(
    path: Path, unit: str | None, dialect: Dialect, given: Mapping[str, str | None], repeats: str | None
) -> list[Sample]:
    """`given` conditions stand where the file states none. Readings that it marks otherwise are left out."""
    wanted = conditions_of(given)
    found = read_samples(path, unit, **vars(dialect))
    if found.reflectances:
        log.info("%s: read as %s.", path.name, found.read_as)
    stamp, readings, left_out = Stamp(rig_id="", simulated=found.simulated), defaultdict(list), []
    with naming(path):
        for row, (name, stated) in enumerate(zip(found.names, found.conditions, strict=True)):
            curve, own = found.reflectances[row] if found.reflectances else _NO_CURVE, conditions_of(stated)
            _check(name := tidied(name), curve, stated.get("viewing", ""))
            if clash := next((key for key in own if own[key].casefold() != wanted.get(key, own[key]).casefold()), ""):
                left_out.append(f"{clash} {own[clash]}, and not {wanted[clash]}")
            elif name != WHITE_TILE:
                own = dict.fromkeys(KEYS, "") | wanted | own
                readings[name, own["specular"], own["geometry"]].append((row, replace(curve, **own)))  # type: ignore[arg-type]
        if not readings:
            cause = f"its readings have {left_out[0]}. Leave that option out" if left_out else "it has no samples"
            raise InputError(f"{cause}.")
        samples = []
        for name, spots in _settled(readings, repeats):
            rows, curves = zip(*spots, strict=True)
            samples.append(sample_of(name, curves, found.lab[[*rows]], stamp, path.name))
    if left_out:
        log.warning("%s: %d readings are left out, as they have %s.", path.name, len(left_out), left_out[0])
    if WHITE_TILE in found.names:
        log.info("Readings named %r are checks of the instrument, and are left out.", WHITE_TILE)
    return samples


def _settled(readings: Mapping[tuple[str, str, str], _Spots], repeats: str | None) -> Iterator[tuple[str, _Spots]]:
    """Each sample's name, and its readings with their rows."""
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
    """On one grid, which reaches only as far as all of them were measured."""
    if bare := [each.name for each in samples if not each.values.size]:
        raise InputError(f"{len(bare):,} samples have only CIELAB, {bare[0]!r} first. This needs their reflectances.")
    known = [~np.isnan(each.values) for each in samples]
    grids = [each.wavelength_nm[has] for each, has in zip(samples, known, strict=True)]
    at_nm = reduce(np.intersect1d, {grid.tobytes(): grid for grid in grids}.values())
    first_nm, last_nm = max(grid[0] for grid in grids), min(grid[-1] for grid in grids)
    if are_alike := all(((grid >= first_nm) & (grid <= last_nm)).sum() == len(at_nm) for grid in grids):
        rows = [each.values[np.searchsorted(each.wavelength_nm, at_nm)] for each in samples]
    else:
        at_nm = GRID_NM[(first_nm <= GRID_NM) & (last_nm >= GRID_NM)]
        rows = [
            reflectance_on(at_nm, nm, each.values[has]) for each, has, nm in zip(samples, known, grids, strict=True)
        ]
    if any(len(each.values) != len(at_nm) for each in samples):
        how = "cut" if are_alike else "interpolated at 1 nm, and cut"
        log.warning("The reflectances are %s to %g-%g nm, where all of them were measured.", how, first_nm, last_nm)
    about = [{key: getattr(each, key) for key in KEYS} for each in samples]
    return [
        Spectra([each.name], at_nm, row[None], kind="reflectance", simulated=each.stamp.simulated, conditions=stated)
        for each, row, stated in zip(samples, rows, about, strict=True)
    ]
