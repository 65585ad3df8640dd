"""A reading as scripts and dashboards get it."""

from typing import Any

import numpy as np

from ..spectrum import GRID_NM, Floats
from .metrics import metrics

_SHOWN = ("lux", "cct_k", "duv", "x", "y", "rf", "rg")


def summarise_readings(irradiances: Floats) -> list[dict[str, Any]]:
    """Give each row's headline values, and then its spectrum."""
    rows = metrics(GRID_NM, irradiances).rows()
    wavelength_nm = GRID_NM.tolist()
    return [
        {key: row[key] for key in _SHOWN} | {"wavelength_nm": wavelength_nm, "irradiance": irradiance}
        for row, irradiance in zip(rows, irradiances.tolist(), strict=True)
    ]


def summarise_reading(irradiance: Floats) -> dict[str, Any]:
    return summarise_readings(np.atleast_2d(irradiance))[0]
