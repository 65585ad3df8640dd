"""The axis on which a psychometric function is a cumulative normal: the levels themselves, or their logarithm."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from ...errors import InputError
from ...spectrum import Floats

Spacing = Literal["linear", "log"]
_SPACINGS: dict[str, Spacing] = {"linear": "linear", "log": "log", "logarithmic": "log"}


class LevelAxis(BaseModel):
    """Turns levels into positions, and back."""

    spacing: Spacing
    sign: int = 1
    """On a logarithmic axis, -1 if the levels lie below 0, or if ratios lie below 1."""
    is_ratio: bool = False
    """Whether no change is a level of 1. The size of a change is then that of the level's logarithm."""

    def positions(self, levels: ArrayLike) -> Floats:
        """Place levels. On a logarithmic axis, no change and a change the other way are at minus infinity."""
        if self.spacing == "linear":
            return np.asarray(levels, float)
        changes = np.log(levels) if self.is_ratio else np.asarray(levels)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(self.sign * changes, 0)))

    def levels(self, positions: ArrayLike) -> Floats:
        """Give the levels at these positions."""
        if self.spacing == "linear":
            return np.asarray(positions, float)
        changes = self.sign * np.exp(positions)
        return np.asarray(np.exp(changes) if self.is_ratio else changes)


def spacing_named(name: str | None) -> Spacing | None:
    """Read the user's choice of axis, if there is one."""
    if name is None:
        return None
    if name.casefold() not in _SPACINGS:
        raise InputError(f"--axis is {name!r}. Give linear or log.")
    return _SPACINGS[name.casefold()]


def usual_spacing(tracks_levels: list[Floats]) -> Spacing:
    """Choose the axis on which the tracks' levels are more evenly spaced. Levels under 0 get a linear one."""
    on_linear = on_log = 0.0
    for levels in tracks_levels:
        if levels.min() < 0:
            return "linear"
        sizes = np.unique(levels[levels > 0])
        if len(sizes) > 2:
            on_linear += _unevenness(sizes)
            on_log += _unevenness(np.log(sizes))
    return "log" if on_log < on_linear else "linear"


def has_both_signs(levels: Floats) -> bool:
    return bool(levels.min() < 0 < levels.max())


def _unevenness(rising: Floats) -> float:
    """Give the mean distance of sorted values from even steps, as a share of their range."""
    return float(np.abs(rising - np.linspace(rising[0], rising[-1], len(rising))).mean() / np.ptp(rising))
