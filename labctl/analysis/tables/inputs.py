"""Ratings and spectra as users have them: a file, a study's folder, a data frame or arrays."""

import csv
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.column_roles import Columns
from ...formats.ratings_headings import Ends
from ...formats.ratings_table import RatingTable, read_unchecked_ratings
from ...formats.ratings_wide import MOST_SCALES
from ...formats.reader import read_batches, to_si
from ...formats.sheets import Dialect
from ...formats.spectra import Spectra
from ...formats.tables import naming_file
from ...formats.units import RELATIVE, given_unit, reconcile_units
from ...light import white
from ...light.tables import illuminant, illuminant_named
from ...settings import label_key
from ...spectrum import GRID_NM, Floats, Ints, as_arrays, on_grid
from ...study.folder import read_setup
from ...study.paths import study_folder
from ...trials.questions import ONE_SCALE
from ..answers import Answers, RatedScale, ShownLights
from ..ratings import Ratings, places_of
from ..selection import select_in_study
from ..study_answers import answers_in

Source = str | os.PathLike[str]


def read_answers(
    source: Any,
    scale: str | None = None,
    exclude: Collection[str] = (),
    ends: Ends | None = None,
    factors: Sequence[str] = (),
    columns: Columns | None = None,
) -> Answers:
    """Read a table of ratings, or a study's answers. `scale` keeps one alone, and `ends` are the scales', if known."""
    if ends and not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"The scale's ends are {ends[0]:g} and {ends[1]:g}. Give the low one first.")
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        if factors or columns:
            raise InputError("--factor and --column are for a table. A study has its own conditions.")
        _, selection = select_in_study(read_setup(study_folder(Path(source).expanduser())))
        answers = answers_in(selection)
        return (answers.only(scale) if scale else answers).without(exclude)
    if not isinstance(source, RatingTable):
        with as_file(source, "ratings") as (file, dialect):
            source = read_unchecked_ratings(file, Dialect(**dialect, columns=columns or {}), factors, scale)
    return _answers_in_table(source, scale, ends).without(exclude)


def _answers_in_table(table: RatingTable, wanted: str | None, ends: Ends | None) -> Answers:
    """Take a table's ratings on each scale, or on the wanted one, and check them against its ends."""
    labels = list(dict.fromkeys(table.scale))
    if wanted is not None:
        labels = [labels[places_of([wanted], [label or ONE_SCALE for label in labels], "scale")[0]]]
    if len(labels) > MOST_SCALES:
        raise InputError(f"There are {len(labels):,} scales, over the limit of {MOST_SCALES}. Check that column.")
    if "" in labels and len(labels) > 1:
        raise InputError(f"{table.cell_of(table.scale.index(''))} has a rating and no scale. Fill in every row.")
    scale = np.array(table.scale)
    scales = {}
    for label in labels:
        rows = np.flatnonzero(scale == label)
        own_ends = ends or table.ends_of(label)
        table.check_on_scale(rows, own_ends)
        scales[label or ONE_SCALE] = RatedScale(ratings_in_rows(table, rows), own_ends)
    return Answers(scales, levels=table.levels, is_factorial=bool(table.levels), notes=table.notes())


def ratings_in_rows(table: RatingTable, rows: Ints) -> Ratings:
    """Take the ratings in some of a table's rows, such as those of one scale."""
    places = rows.tolist()
    return Ratings.of(
        observer=[table.observer[place] for place in places],
        exhibit=[table.exhibit[place] for place in places],
        condition=[table.condition[place] for place in places],
        rating=table.rating[rows],
        simulated=table.simulated,
        is_repeat=None if table.is_repeat is None else [table.is_repeat[place] for place in places],
    )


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


def lights_of_conditions(conditions: Sequence[str], batches: list[tuple[str, Spectra, Floats]]) -> ShownLights:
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
    found = {name: by_name[label_key(name)][0] for name in conditions}
    if any(batch.kind != "irradiance" for _, batch, _ in batches):
        return ShownLights(found, lux=None)
    median_lux = np.median(white.lux(np.array([*found.values()])))
    return ShownLights(found, lux=float(f"{median_lux:.2g}"))
