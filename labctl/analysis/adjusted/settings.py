"""The settings that count, from all of a study's sessions, as one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...records.columns import Table
from ...records.runs import Run
from ...study.adjustment_range import AdjustmentRange
from ..pool import first_spellings


@dataclass(frozen=True)
class PooledSettings:
    """The columns of each run's /settings, with `observer`. A trial has a row for each axis, in their order."""

    table: Table
    simulated: bool
    is_matched: bool
    """Whether each light was set beside a fixed one."""
    step_sizes: dict[str, float]
    """By axis. That of lux is of its logarithm."""

    @classmethod
    def of(cls, sessions: Sequence[Run]) -> Self | None:
        """Pool these sessions' settings. Give None if they are not of an adjustment."""
        if not sessions[0].study["adjustment"]:
            return None
        tables = []
        for run, observer in zip(sessions, first_spellings(sessions), strict=True):
            own = run.tables["settings"]
            tables.append(own | {"observer": np.full(len(own["trial"]), observer)})
        table = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
        study = sessions[0].study
        span = AdjustmentRange.of(study["procedure"]["vary"], study["procedure"]["steps"])
        step_sizes = {axis: span.step_size(axis) for axis in span.axes}
        pooled = cls(table, sessions[0].attrs["simulated"], bool(study["trial"]["against"]), step_sizes)
        order = [condition["name"] for condition in study["conditions"]]
        rows = np.argsort([order.index(name) for name in table["condition"]], kind="stable")
        return pooled.rows(rows[table["counts"][rows]])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.table[column]

    def rows(self, chosen: NDArray[Any]) -> Self:
        return replace(self, table={name: values[chosen] for name, values in self.table.items()})

    def by(self, column: str) -> dict[str, Self]:
        """Split the rows by a column's values, in the order in which those first come."""
        return {name: self.rows(self[column] == name) for name in self._distinct(column)}

    def _distinct(self, column: str) -> list[str]:
        return list(dict.fromkeys(self[column].tolist()))

    @property
    def conditions(self) -> list[str]:
        return self._distinct("condition")

    @property
    def observers(self) -> list[str]:
        return self._distinct("observer")

    @property
    def axes(self) -> list[str]:
        return self._distinct("axis")

    @property
    def trials(self) -> Self:
        """One row of each trial."""
        return self.rows(self["axis"] == self.axes[0])

    def without(self, observers: set[str]) -> Self:
        return self.rows(~np.isin(self["observer"], list(observers)))
