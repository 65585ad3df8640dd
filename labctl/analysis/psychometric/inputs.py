"""The trials of a threshold experiment as users have them: a file or a data frame."""

from typing import Any

from ...errors import InputError
from ...formats.column_roles import Columns
from ...formats.responses_table import read_response_table
from ...formats.sheets import Dialect
from ..tables.inputs import as_file
from .trials import TWO_WAY_GUESS, ThresholdTrials, tracks_of

_HIGHEST_GUESS = 0.9


def read_responses(source: Any, guess: float | None = None, columns: Columns | None = None) -> ThresholdTrials:
    """Read a table of responses. `guess` is the share that is correct by chance, by default a half."""
    if guess is not None and not 0 <= guess <= _HIGHEST_GUESS:
        raise InputError(
            f"--guess is {guess:g}. Give the share that is correct by chance, from 0 to {_HIGHEST_GUESS}: 0.5 for "
            "two alternatives, or 0 for yes/no answers."
        )
    with as_file(source, "responses") as (file, dialect):
        table = read_response_table(file, Dialect(**dialect, columns=columns or {}))
    notes = table.notes
    if guess is None and not table.is_of_ladders:
        notes = [
            *notes,
            "The guess rate is taken to be 0.5, as for two alternatives. For yes/no answers, give --guess 0.",
        ]
    return ThresholdTrials(
        tracks=tracks_of(table.rows),
        guess=TWO_WAY_GUESS if guess is None else guess,
        simulated=table.simulated,
        is_of_ladders=table.is_of_ladders,
        nulls=table.nulls,
        notes=tuple(notes),
    )
