"""`labctl.metrics`: the colorimetry of one spectrum or a batch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..spectrum import GRID_NM, Floats, on_grid
from . import tm30, white

CCT_RANGE_K = (1000, 25000)
LARGEST_DUV = 0.05
_CHUNK = 128  # spectra whose intermediate arrays stay in the processor's cache


@dataclass(frozen=True)
class Metrics(tm30.Rendition):
    """CIE 1931 CCT and Duv, and TM-30: NaN where the light is dark or not white. `lux` presumes W/(m2 nm)."""

    cct_k: Floats
    duv: Floats
    lux: Floats


def metrics(wavelengths_nm: ArrayLike, spectra: ArrayLike) -> Metrics:
    """Take one spectrum, for single values, or a 2-D batch with a spectrum a row, for arrays."""
    values = on_grid(wavelengths_nm, spectra)
    if values.ndim > 2 or not values.size:
        raise InputError(f"The spectra have shape {values.shape}. Give one spectrum, or a 2-D batch of them.")
    rows = values.reshape(-1, GRID_NM.size)
    chunks = [_measure(rows[start : start + _CHUNK]) for start in range(0, len(rows), _CHUNK)]
    columns = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    return Metrics(**{name: column if values.ndim == 2 else column[0] for name, column in columns.items()})


def _measure(spectra: Floats) -> dict[str, Floats]:
    lux = white.lux(spectra)
    with np.errstate(all="ignore"):  # such rows are masked below
        cct_k, duv = white.cct_duv(spectra)
        is_white = (lux > 0) & (np.abs(duv) <= LARGEST_DUV) & (cct_k == np.clip(cct_k, *CCT_RANGE_K))
        rendition = tm30.rendition(spectra, np.where(is_white, cct_k, 3000))
    columns = {"cct_k": cct_k, "duv": duv, **vars(rendition)}
    for column in columns.values():
        column[~is_white] = np.nan
    return {"lux": lux, **columns}
