"""An exhibit from batches of reflectances that are fit to pool, and the table that keeps one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..light.exhibit import Exhibit
from ..spectrum import Floats
from .reader import MOST_SAMPLES, join_batches
from .spectra import Spectra
from .spectra_table import write_spectra
from .tables import log

WHITE_TILE = "white tile"
"""The name under which a study keeps its checks of the spectrophotometer."""
_DARKEST = -0.05
"""Noise takes a black a little below zero."""
_LEAST_WEIGHT = 1e-12
_GREATEST_WEIGHT = 1e12


def exhibit_of(batches: Sequence[Spectra], specular: str | None = None) -> Exhibit:
    """Pool reflectances into an exhibit.

    `specular` is SCI or SCE, to keep only such readings, or "mixed" to pool both on purpose.
    """
    if len({batch.simulated for batch in batches}) > 1:
        raise InputError("Some of those reflectances are simulated and some are real. Give one kind only.")
    if all(name == WHITE_TILE for batch in batches for name in batch.names):
        raise InputError("There are no samples. Name files of reflectances, or run `labctl samples measure NAME`.")
    batches, mode = _of_one_mode(batches, specular)
    pooled = join_batches(batches)
    kept = np.flatnonzero(np.array(pooled.names) != WHITE_TILE)
    if len(kept) < len(pooled.names):
        log.info("Readings named %r are checks of the instrument, and are left out.", WHITE_TILE)
    if not 0 < len(kept) <= MOST_SAMPLES:
        raise InputError(f"There are {len(kept):,} samples. Give from 1 to {MOST_SAMPLES:,}.")
    names = [pooled.names[row] for row in kept]
    values = pooled.values[kept]
    weights = np.ones(len(kept)) if pooled.weights is None else pooled.weights[kept]
    _check_samples(names, values, weights)
    return Exhibit(names, pooled.wavelength_nm, values, weights, mode, pooled.simulated)


def _check_samples(names: list[str], values: Floats, weights: Floats) -> None:
    """Refuse a reflectance far below zero, or a weight out of range."""
    is_negative = values.min(axis=1) < _DARKEST
    if is_negative.any():
        row = is_negative.argmax()
        raise InputError(f"{names[row]!r} falls to {values[row].min():.0%}, as no surface can. Correct or remove it.")
    is_in_range = (weights >= _LEAST_WEIGHT) & (weights <= _GREATEST_WEIGHT)
    if not is_in_range.all():
        row = is_in_range.argmin()
        raise InputError(f"{names[row]!r} has a weight of {weights[row]:g}. Give one of 1e-12 to 1e12, or remove it.")


def _of_one_mode(batches: Sequence[Spectra], specular: str | None) -> tuple[Sequence[Spectra], str]:
    """Return the batches that may be pooled, and their specular mode.

    Gloss adds about 4% at every wavelength, which makes a dark paint another colour.
    """
    wanted = (specular or "").upper()
    if wanted in ("SCI", "SCE"):
        return _only_in_mode(batches, wanted), wanted
    if wanted not in ("", "MIXED"):
        raise InputError(f"--specular should be SCI, SCE or mixed, not {specular!r}.")
    if len({_mode_of(batch) for batch in batches}) == 1:
        return batches, _mode_of(batches[0])
    if not wanted:
        raise InputError(
            f"The readings are {_modes_in_words(batches)}, and gloss included or excluded changes a colour. "
            "Keep one kind with --specular SCI or SCE, or pool them with --specular mixed."
        )
    return batches, "mixed"


def _only_in_mode(batches: Sequence[Spectra], mode: str) -> list[Spectra]:
    kept = [batch for batch in batches if _mode_of(batch) == mode]
    if not kept:
        held = _modes_in_words(batches)
        raise InputError(f"No reading is marked {mode}: they are {held}. Leave out --specular, or change it.")
    if left_out := sum(len(batch.names) for batch in batches if _mode_of(batch) != mode):
        log.info("Readings that are not marked %s are left out: %d.", mode, left_out)
    return kept


def _mode_of(batch: Spectra) -> str:
    return batch.conditions.get("specular", "").upper().replace("MIXED", "mixed")


def _modes_in_words(batches: Sequence[Spectra]) -> str:
    return " and ".join(sorted({_mode_of(batch) or "unmarked" for batch in batches}))


def write_exhibit(path: Path, exhibit: Exhibit) -> None:
    """Write an exhibit as a table of reflectances with their weights."""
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
