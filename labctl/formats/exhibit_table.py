"""An exhibit from batches of reflectances that are fit to pool, and the table that keeps one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..light.exhibit import Exhibit
from .reader import MOST_SAMPLES, joined
from .spectra import Spectra
from .spectra_table import write_spectra
from .tables import log

WHITE_TILE = "white tile"
"""The name under which a study keeps its checks of the spectrophotometer."""
_DARKEST = -0.05
"""Noise takes a black a little below zero."""


def exhibit_of(batches: Sequence[Spectra], specular: str | None = None) -> Exhibit:
    """`specular` is SCI or SCE, to keep only such readings, or "mixed" to pool them on purpose."""
    if len({each.simulated for each in batches}) > 1:
        raise InputError("Some of those reflectances are simulated and some are real. Give one kind only.")
    if not any(name != WHITE_TILE for each in batches for name in each.names):
        raise InputError("There are no samples. Name files of reflectances, or run `labctl samples measure NAME`.")
    batches, mode = _of_one_mode(batches, specular)
    pooled = joined(batches)
    kept = np.flatnonzero(np.array(pooled.names) != WHITE_TILE)
    if len(kept) < len(pooled.names):
        log.info("Readings named %r are checks of the instrument, and are left out.", WHITE_TILE)
    if not 0 < len(kept) <= MOST_SAMPLES:
        raise InputError(f"There are {len(kept):,} samples. Give from 1 to {MOST_SAMPLES:,}.")
    names, values = [pooled.names[row] for row in kept], pooled.values[kept]
    for row in np.flatnonzero(values.min(axis=1) < _DARKEST):
        raise InputError(f"{names[row]!r} falls to {values[row].min():.0%}, as no surface can. Correct or remove it.")
    weights = np.ones(len(kept)) if pooled.weights is None else pooled.weights[kept]
    for row in np.flatnonzero(~((weights >= 1e-12) & (weights <= 1e12))):
        raise InputError(f"{names[row]!r} has a weight of {weights[row]:g}. Give one of 1e-12 to 1e12, or remove it.")
    return Exhibit(names, pooled.wavelength_nm, values, weights, mode, pooled.simulated)


def _of_one_mode(batches: Sequence[Spectra], specular: str | None) -> tuple[Sequence[Spectra], str]:
    """Gloss adds about 4% at every wavelength, which makes a dark paint another colour."""
    modes = [each.conditions.get("specular", "").upper().replace("MIXED", "mixed") for each in batches]
    held, wanted = " and ".join(sorted({mode or "unmarked" for mode in modes})), (specular or "").upper()
    if wanted in ("SCI", "SCE"):
        if wanted not in modes:
            raise InputError(f"No reading is marked {wanted}: they are {held}. Leave out --specular, or change it.")
        if left := sum(len(each.names) for each, mode in zip(batches, modes, strict=True) if mode != wanted):
            log.info("Readings that are not marked %s are left out: %d.", wanted, left)
        return [each for each, mode in zip(batches, modes, strict=True) if mode == wanted], wanted
    if wanted not in ("", "MIXED"):
        raise InputError(f"--specular should be SCI, SCE or mixed, not {specular!r}.")
    if len({*modes}) > 1 and not wanted:
        raise InputError(
            f"The readings are {held}, and gloss included or excluded changes a colour. "
            "Keep one kind with --specular SCI or SCE, or pool them with --specular mixed."
        )
    return batches, "mixed" if len({*modes}) > 1 else modes[0]


def write_exhibit(path: Path, exhibit: Exhibit) -> None:
    table = Spectra(
        exhibit.names,
        exhibit.wavelength_nm,
        exhibit.reflectances,
        kind="reflectance",
        simulated=exhibit.simulated,
        conditions={"specular": exhibit.specular},
        weights=exhibit.weights,
    )
    write_spectra(path, [table])
