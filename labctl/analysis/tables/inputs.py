"""Ratings and spectra as users have them: a file, a study's folder, a data frame or arrays."""

import csv
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...formats.ratings_table import Ends, RatingTable, read_unchecked_ratings
from ...formats.reader import in_si, read_batches
from ...formats.sheets import Dialect
from ...formats.spectra import Spectra
from ...formats.tables import naming
from ...formats.units import RELATIVE, agreed, given_unit
from ...light.tables import illuminant, illuminant_named
from ...settings import label_key
from ...spectrum import GRID_NM, Floats, as_arrays, on_grid
from ...study.folder import read_setup
from ...study.paths import study_folder
from ..pool import ratings_by_scale, scales_of
from ..ratings import Ratings, places_of
from ..selection import select_in_study

Source = str | os.PathLike[str]


class Given(NamedTuple):
    ratings: Ratings
    notes: list[str]
    """What was left out, in words."""
    left_out: dict[str, str]
    """A study's runs whose ratings do not count, and why."""
    ends: Ends | None
    """The scale's, if they are known."""


def ratings_of(
    source: Any, scale_name: str | None = None, exclude: Collection[str] = (), ends: Ends | None = None
) -> Given:
    """Read the ratings on one scale, which `scale_name` picks from several. `ends` are that scale's, if known."""
    if ends and not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"The scale's ends are {ends[0]:g} and {ends[1]:g}. Give the low one first.")
    notes = [f"Observer {name} is excluded." for name in exclude]
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        selection = select_in_study(read_setup(study_folder(Path(source).expanduser())))[1]
        by_scale = ratings_by_scale(selection.require_sessions())
        name, first = _chosen([*by_scale], scale_name), selection.sessions[0]
        scale = scales_of(first)[name].model_dump() if name else first.study["scale"]
        return Given(
            by_scale[name].without(exclude), notes + selection.notes, selection.left_out, (scale["low"], scale["high"])
        )
    table = source if isinstance(source, RatingTable) else _as_table(source)
    rows = np.flatnonzero(np.array(table.scale) == _chosen([*dict.fromkeys(table.scale)], scale_name))
    table.check_on_scale(rows, ends)
    observer, exhibit, condition = (np.array(each)[rows] for each in (table.observer, table.exhibit, table.condition))
    is_repeat = None if table.is_repeat is None else np.array(table.is_repeat)[rows]
    ratings = Ratings.of(observer, exhibit, condition, table.rating[rows], table.simulated, is_repeat)
    return Given(ratings.without(exclude), notes + table.notes(), {}, ends or table.ends)


def _chosen(scales: list[str], name: str | None) -> str:
    if name is None and len(scales) > 1:
        raise InputError(f"The ratings are on {len(scales)} scales: {', '.join(scales[:20])}. Choose one with --scale.")
    return scales[0 if name is None else places_of([name], scales, "scale")[0]]


def _as_table(source: Any) -> RatingTable:
    with as_file(source, "ratings") as (file, dialect):
        return read_unchecked_ratings(file, Dialect(**dialect))


@contextmanager
def as_file(source: Any, what: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A data frame, or a dictionary of columns, goes through the one reader, and so means what its file would."""
    if isinstance(source, str | os.PathLike):
        yield Path(source).expanduser(), {}
        return
    import pandas as pd

    try:
        frame = pd.DataFrame(source).convert_dtypes()
    except (ValueError, TypeError) as error:
        raise InputError(f"The {what} cannot be read ({error}). Give a file, a study, or a data frame.") from error
    with TemporaryDirectory() as folder:
        frame.to_csv(file := Path(folder) / f"the {what}", index=any(frame.index.names), quoting=csv.QUOTE_NONNUMERIC)
        yield file, {"separator": ",", "decimal_mark": "."}


def lights_of(source: Any, unit: str | None = None) -> list[tuple[str, Spectra, Floats]]:
    """Each batch's file, the batch, and its values on the grid."""
    if isinstance(source, list):
        return [batch for each in source for batch in lights_of(each, unit)]
    if not isinstance(source, str | os.PathLike):
        batch = as_spectra(source)
        if unit:
            batch = in_si(batch, agreed(given_unit(batch.unit), given_unit(unit)))
            batch = replace(batch, kind="relative") if given_unit(unit) == RELATIVE else batch
        return [("", batch, _on_grid(batch))]
    if not (path := Path(source).expanduser()).exists() and (name := illuminant_named(str(source))):
        return [("", Spectra([name], GRID_NM, values := illuminant(name)[None]), values)]
    batches = read_batches(path, unit)
    with naming(path):
        return [(str(path), batch, _on_grid(batch)) for batch in batches]


def _on_grid(batch: Spectra) -> Floats:
    if batch.kind == "reflectance":
        raise InputError("these are reflectances. Give the spectra of lights, or their unit as relative.")
    return on_grid(batch.wavelength_nm, batch.values)


def as_spectra(source: Any) -> Spectra:
    if isinstance(source, Spectra):
        return source
    if hasattr(source, "attrs") and hasattr(source, "columns"):  # a data frame like a loaded study's `spectra`
        at_nm, values = as_arrays(source.columns, source)
        kind: Any = "irradiance" if source.attrs.get("unit") == "W/(m2 nm)" else "relative"
        return Spectra(
            [*map(str, source.index)], at_nm, values, kind=kind, simulated=bool(source.attrs.get("simulated"))
        )
    if not isinstance(source, tuple) or len(source) != 2:
        raise InputError("Give spectra as a file, a list of files, a data frame, or a pair of wavelengths and values.")
    named = source[1] if isinstance(source[1], Mapping) else {}
    at_nm, values = as_arrays(source[0], [*named.values()] or source[1])
    values = values.reshape(-1, at_nm.size)
    return Spectra([*map(str, named or range(len(values)))], at_nm, values)


def spectra_of_conditions(conditions: Sequence[str], batches: list[tuple[str, Spectra, Floats]]) -> Floats:
    found: dict[str, list[Floats]] = {}
    for _, batch, spectra in batches:
        for name, spectrum in zip(batch.names, spectra, strict=True):
            found.setdefault(label_key(name), []).append(spectrum)
    if lacking := [name for name in conditions if label_key(name) not in found]:
        raise InputError(
            f"{len(lacking)} of the {len(conditions)} rated conditions have no spectrum, such as {lacking[0]!r}. "
            f"Name each spectrum as its condition. The first is named {batches[0][1].names[0]!r}."
        )
    if twice := [name for name in conditions if len(found[label_key(name)]) > 1]:
        raise InputError(f"Two spectra are named {twice[0]!r}. Keep one, or their mean.")
    return np.array([found[label_key(name)][0] for name in conditions])
