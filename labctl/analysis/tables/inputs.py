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
from ...formats.ratings_headings import Ends
from ...formats.ratings_table import RatingTable, read_unchecked_ratings
from ...formats.reader import read_batches, to_si
from ...formats.sheets import Dialect
from ...formats.spectra import Spectra
from ...formats.tables import naming_file
from ...formats.units import RELATIVE, given_unit, reconcile_units
from ...light.tables import illuminant, illuminant_named
from ...settings import label_key
from ...spectrum import GRID_NM, Floats, as_arrays, on_grid
from ...study.folder import read_setup
from ...study.paths import study_folder
from ..pool import ratings_by_scale, scales_of
from ..ratings import Ratings, places_of
from ..selection import select_in_study

Source = str | os.PathLike[str]


class GivenRatings(NamedTuple):
    """Ratings on one scale, and what their source says of them."""

    ratings: Ratings
    notes: list[str]
    """What was left out, in words."""
    left_out: dict[str, str]
    """A study's runs whose ratings do not count, and why."""
    ends: Ends | None
    """The scale's, if they are known."""


def ratings_of(
    source: Any, scale_name: str | None = None, exclude: Collection[str] = (), ends: Ends | None = None
) -> GivenRatings:
    """Read the ratings on one scale, which `scale_name` picks from several. `ends` are that scale's, if known."""
    if ends and not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"The scale's ends are {ends[0]:g} and {ends[1]:g}. Give the low one first.")
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        given = _ratings_in_study(Path(source).expanduser(), scale_name)
    else:
        given = _ratings_in_table(source if isinstance(source, RatingTable) else _read_table(source), scale_name, ends)
    exclusions = [f"Observer {name} is excluded." for name in exclude]
    return given._replace(ratings=given.ratings.without(exclude), notes=exclusions + given.notes)


def _ratings_in_study(folder: Path, scale_name: str | None) -> GivenRatings:
    """Pool a study's ratings on one scale, with the ends that its sessions were run with."""
    _, selection = select_in_study(read_setup(study_folder(folder)))
    sessions = selection.require_sessions()
    by_scale = ratings_by_scale(sessions)
    name = _choose_scale(list(by_scale), scale_name)
    scale = scales_of(sessions[0])[name].model_dump() if name else sessions[0].study["scale"]
    return GivenRatings(by_scale[name], selection.notes, selection.left_out, (scale["low"], scale["high"]))


def _ratings_in_table(table: RatingTable, scale_name: str | None, ends: Ends | None) -> GivenRatings:
    """Take a table's ratings on one scale, and check them against its ends."""
    name = _choose_scale(list(dict.fromkeys(table.scale)), scale_name)
    rows = np.flatnonzero(np.array(table.scale) == name)
    table.check_on_scale(rows, ends)
    ratings = Ratings.of(
        observer=np.array(table.observer)[rows],
        exhibit=np.array(table.exhibit)[rows],
        condition=np.array(table.condition)[rows],
        rating=table.rating[rows],
        simulated=table.simulated,
        is_repeat=None if table.is_repeat is None else np.array(table.is_repeat)[rows],
    )
    return GivenRatings(ratings, table.notes(), {}, ends or table.ends)


def _choose_scale(scales: list[str], name: str | None) -> str:
    if name is not None:
        return scales[places_of([name], scales, "scale")[0]]
    if len(scales) > 1:
        raise InputError(f"The ratings are on {len(scales)} scales: {', '.join(scales[:20])}. Choose one with --scale.")
    return scales[0]


def _read_table(source: Any) -> RatingTable:
    with as_file(source, "ratings") as (file, dialect):
        return read_unchecked_ratings(file, Dialect(**dialect))


@contextmanager
def as_file(source: Any, what: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield a table's file and its dialect.

    A data frame, or a dictionary of columns, is written to a temporary file. It so goes through the one reader, and
    means what its file would.
    """
    if isinstance(source, str | os.PathLike):
        yield Path(source).expanduser(), {}
        return
    import pandas as pd

    try:
        frame = pd.DataFrame(source).convert_dtypes()
    except (ValueError, TypeError) as error:
        raise InputError(f"The {what} cannot be read ({error}). Give a file, a study, or a data frame.") from error
    with TemporaryDirectory() as folder:
        file = Path(folder) / f"the {what}"
        frame.to_csv(file, index=any(frame.index.names), quoting=csv.QUOTE_NONNUMERIC)
        yield file, {"separator": ",", "decimal_mark": "."}


def lights_of(source: Any, unit: str | None = None) -> list[tuple[str, Spectra, Floats]]:
    """Read lights from a file, an illuminant's name, values in memory, or a list of those.

    Return, for each batch, its file, the batch, and its values on the grid.
    """
    if isinstance(source, list):
        return [batch for each in source for batch in lights_of(each, unit)]
    if not isinstance(source, str | os.PathLike):
        batch = as_spectra(source)
        if unit:
            batch = _in_unit(batch, unit)
        return [("", batch, _on_grid(batch))]
    path = Path(source).expanduser()
    if not path.exists():
        name = illuminant_named(str(source))
        if name:
            values = illuminant(name)[None]
            return [("", Spectra([name], GRID_NM, values), values)]
    batches = read_batches(path, unit)
    with naming_file(path):
        return [(str(path), batch, _on_grid(batch)) for batch in batches]


def _in_unit(batch: Spectra, unit: str) -> Spectra:
    """Take a batch's values to be in this unit, which must agree with any of its own."""
    batch = to_si(batch, reconcile_units(given_unit(batch.unit), given_unit(unit)))
    if given_unit(unit) == RELATIVE:
        return replace(batch, kind="relative")
    return batch


def _on_grid(batch: Spectra) -> Floats:
    if batch.kind == "reflectance":
        raise InputError("these are reflectances. Give the spectra of lights, or their unit as relative.")
    return on_grid(batch.wavelength_nm, batch.values)


def as_spectra(source: Any) -> Spectra:
    """Make a batch of a data frame, or of a pair of wavelengths and values. The values may be by name."""
    if isinstance(source, Spectra):
        return source
    if hasattr(source, "attrs") and hasattr(source, "columns"):
        return _spectra_of_frame(source)
    if not isinstance(source, tuple) or len(source) != 2:
        raise InputError("Give spectra as a file, a list of files, a data frame, or a pair of wavelengths and values.")
    wavelengths, given = source
    names = []
    if isinstance(given, Mapping) and given:
        names = list(given)
        given = list(given.values())
    wavelength_nm, values = as_arrays(wavelengths, given)
    values = values.reshape(-1, wavelength_nm.size)
    return Spectra([str(name) for name in names or range(len(values))], wavelength_nm, values)


def _spectra_of_frame(frame: Any) -> Spectra:
    """Make a batch of a data frame that is like a loaded study's `spectra`."""
    wavelength_nm, values = as_arrays(frame.columns, frame)
    names = [str(name) for name in frame.index]
    kind: Any = "irradiance" if frame.attrs.get("unit") == "W/(m2 nm)" else "relative"
    return Spectra(names, wavelength_nm, values, kind=kind, simulated=bool(frame.attrs.get("simulated")))


def spectra_of_conditions(conditions: Sequence[str], batches: list[tuple[str, Spectra, Floats]]) -> Floats:
    """Find each condition's spectrum by its name. Refuse a condition that has none, or two."""
    by_name: dict[str, list[Floats]] = {}
    for _, batch, spectra in batches:
        for name, spectrum in zip(batch.names, spectra, strict=True):
            by_name.setdefault(label_key(name), []).append(spectrum)
    if lacking := [name for name in conditions if label_key(name) not in by_name]:
        _, first_batch, _ = batches[0]
        raise InputError(
            f"{len(lacking)} of the {len(conditions)} rated conditions have no spectrum, such as {lacking[0]!r}. "
            f"Name each spectrum as its condition. The first is named {first_batch.names[0]!r}."
        )
    if twice := [name for name in conditions if len(by_name[label_key(name)]) > 1]:
        raise InputError(f"Two spectra are named {twice[0]!r}. Keep one, or their mean.")
    return np.array([by_name[label_key(name)][0] for name in conditions])
