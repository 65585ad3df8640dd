"""Choices as users have them: a file or a data frame."""

from dataclasses import replace
from typing import Any

from ...formats.choices_table import read_choice_table
from ...formats.column_roles import Columns
from ...formats.sheets import Dialect
from ..tables.inputs import as_file
from .choices import Choices


def read_choices(source: Any, columns: Columns | None = None, scale: str | None = None) -> Choices:
    """Read a table of choices, or a matrix of counts. `columns` gives the titles of columns by their roles."""
    with as_file(_with_named_rows(source), "choices") as (file, dialect):
        table = read_choice_table(file, Dialect(**dialect, columns=columns or {}), scale)
    choices = Choices.of(
        table.observer, table.first, table.second, table.chose_first, table.simulated, table.exhibit, table.count
    )
    return replace(choices, notes=tuple(table.notes))


def _with_named_rows(source: Any) -> Any:
    """Name the index of a data frame that is a matrix, so that it is written with the counts."""
    if hasattr(source, "rename_axis") and set(source.index) == set(source.columns):
        return source.rename_axis("row")
    return source
