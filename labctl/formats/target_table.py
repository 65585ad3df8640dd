"""Targets as users write them: a table's rows, a command's options, or Python dictionaries."""

from collections.abc import Mapping, Sized
from numbers import Real
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from ..errors import InputError
from ..light import aims, tables, tm30, white
from ..light.exhibit import Exhibit
from ..light.targets import SHIFT, Aim, AimedColours, Target
from ..settings import name_unknown, validated
from ..spectrum import Floats, is_noise, on_grid
from .exhibit_table import exhibit_of
from .headings import heading
from .reader import read_batches, read_spectra
from .tables import Table, log, naming_file, read_table

MOST_TARGETS = 20_000
NamedTarget = tuple[str, Target]
_Given = dict[str, Any]
"""A target's settings on their way from the user's keys to `Target`'s."""

_SHIFTS = {f"{SHIFT}{hue}": hue for hue in range(1, tm30.HUE_BINS + 1)}
_NUMBERS = ("cct_k", "duv", "lux", "rf", "rg", "x", "y", "u_prime", "v_prime", *_SHIFTS)
_TEXTS = ("name", "aim", "match", "note")
_AIMS = (*get_args(Aim), "exhibit")
_SYNONYMS = {
    "cct": "cct_k",
    "tcp_k": "cct_k",
    "lx": "lux",
    "lux_lx": "lux",
    "illuminance": "lux",
    "illuminance_lx": "lux",
    **dict.fromkeys(["notes", "remark", "remarks", "comment", "comments"], "note"),
}


def is_targets_header(cells: list[str]) -> bool:
    keys = {_SYNONYMS.get(key, key) for key in map(heading, cells)}
    return len(keys & {*_NUMBERS, "match"}) > 1 and "lux" in keys


def read_targets(path: Path, aim: str | None = None, exhibit: Exhibit | None = None) -> list[NamedTarget]:
    table = read_table(path, is_targets_header, "lux, and cct_k, x and y, or match", most_rows=MOST_TARGETS)
    return targets_in(table, aim, exhibit)


def read_target_rows(path: Path) -> list[dict[str, Any]]:
    """Read a table of targets as its cells by column, for a caller that adds to them. It need not have lux."""

    def is_header(cells: list[str]) -> bool:
        return any(_SYNONYMS.get(key, key) in ("cct_k", "x", "u_prime", "match") for key in map(heading, cells))

    table = read_table(path, is_header, "cct_k, x and y, or match", most_rows=MOST_TARGETS)
    keys = _keys_of(table)
    return [_read_row(table, keys, line, cells) for line, cells in table.rows]


def targets_in(table: Table, aim: str | None, exhibit: Exhibit | None = None) -> list[NamedTarget]:
    """Make a target of each row. An empty cell leaves its quantity free, and a row with no name is named by its line.

    A misspelt column is an error, since ignoring it gives a wrong light.
    """
    keys = _keys_of(table)
    targets = []
    for line, cells in table.rows:
        row = {"name": table.where(line)} | _read_row(table, keys, line, cells)
        targets.append(named_target(row, table.place(line), table.path.parent, aim, exhibit))
    return targets


def _keys_of(table: Table) -> list[str]:
    """Give each column's key. Refuse a table that has no row, or a column twice."""
    path = table.path
    keys = [_SYNONYMS.get(key, key) for key in table.header]
    if not 0 < len(table.records) <= MOST_TARGETS:
        raise InputError(f"{path.name} has {len(table.records)} targets. Give from 1 to {MOST_TARGETS}, one a row.")
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path.name} has two columns for {twice[0]}. Keep one.")
    if "exhibit" in keys:
        raise InputError(f"{path.name} has a column for exhibit. Remove it, and give `labctl design` --exhibit.")
    return keys


def _read_row(table: Table, keys: list[str], line: int, cells: list[str]) -> dict[str, Any]:
    """Convert a row's cells that are not empty."""
    row: dict[str, Any] = {}
    for column, (key, cell) in enumerate(zip(keys, cells, strict=True)):
        numbers_the_rows = column == 0 and not key
        if not cell or numbers_the_rows:
            continue
        if key in _SHIFTS:
            shift = table.number(line, column, cell.removesuffix("%"))
            is_percent = "%" in cell + table.titles[column] + table.units[column]
            row[key] = shift / 100 if is_percent else shift
        elif key in _NUMBERS:
            row[key] = table.number(line, column, cell)
        else:
            row[key] = table.unguarded(cell)
    return row


def named_target(
    row: Mapping[str, Any], place: str, folder: Path = Path(), aim: str | None = None, exhibit: Exhibit | None = None
) -> NamedTarget:
    """Check what the user gives for a target, and return its name and the target. `place` names it in a refusal.

    `match` is an illuminant's name, a file's path from the folder, or a pair of wavelengths and values.
    An exhibit's fidelity is the aim of a target that has no other. An exhibit in the row itself must be the aim.
    """
    if not isinstance(row, Mapping):
        raise InputError(f"{place} should be a dictionary, like {{'cct_k': 3000, 'lux': 50}}.")
    given: _Given = {key: value for key, value in [("aim", aim), *row.items()] if value is not None}
    _check_keys(given, place)
    if isinstance(given.get("exhibit"), str):
        given["exhibit"] = folder / Path(given["exhibit"]).expanduser()
    name = given.pop("name", None)
    match = given.pop("match", None)
    given.pop("note", None)
    _gather_chroma_shifts(given, place)
    _check_aim(given, place)
    if match is None:
        _aim_at_exhibit(given, place, exhibit)
    else:
        _drop_exhibit_aim(given, place)
    _convert_uv_to_xy(given, place)
    if match is not None:
        _add_match(given, _spectrum_of(match, place, folder))
    return str(name or place), validated(Target, given, place)


def _check_keys(given: _Given, place: str) -> None:
    """Refuse a text where a number belongs, and a key that is not known."""
    for key in _NUMBERS:
        if key in given and not isinstance(given[key], Real):
            raise InputError(f"{place}: {key} should be a number, not {given[key]!r:.40}.")
    if any(str(key).startswith(SHIFT) and key not in _SHIFTS for key in given):
        raise InputError(f"{place}: the hue bins of chroma shifts run from 1 to {tm30.HUE_BINS}.")
    for key in given:
        if key not in (*_NUMBERS, *_TEXTS, "observer_deg", "exhibit"):
            raise InputError(f"{place}: {name_unknown('column', key, (*_TEXTS, *_NUMBERS))}")


def _gather_chroma_shifts(given: _Given, place: str) -> None:
    shifts = {hue: given.pop(key) for key, hue in _SHIFTS.items() if key in given}
    if any(abs(shift) >= 1 for shift in shifts.values()):
        raise InputError(f"{place}: a chroma shift is a fraction. Write -0.05 or, in a table, -5%.")
    given["chroma_shifts"] = shifts


def _check_aim(given: _Given, place: str) -> None:
    """Put the aim in lower case, and refuse one that is not known."""
    if "aim" not in given:
        return
    given["aim"] = str(given["aim"]).casefold()
    if given["aim"] not in _AIMS:
        raise InputError(f"{place}: {name_unknown('aim', given['aim'], _AIMS)}")


def _aim_at_exhibit(given: _Given, place: str, default_exhibit: Exhibit | None) -> None:
    """Aim at the fidelity of an exhibit's colours, if there is one and the target has no other aim."""
    if given.get("aim", "exhibit") != "exhibit":
        _refuse_own_exhibit(given, place)
        return
    exhibit = given.get("exhibit", default_exhibit)
    if exhibit is not None:
        given["aim"] = "fidelity"
        given["exhibit"] = _aimed_colours(exhibit, place)
    elif "aim" in given:
        raise InputError(f"{place}: that aim needs an exhibit's reflectances. Give `labctl design` --exhibit.")


def _drop_exhibit_aim(given: _Given, place: str) -> None:
    """Let a match take the place of an exhibit that is the aim of all the targets."""
    _refuse_own_exhibit(given, place)
    if given.get("aim") == "exhibit":
        del given["aim"]


def _refuse_own_exhibit(given: _Given, place: str) -> None:
    if "exhibit" in given:
        raise InputError(f"{place}: an exhibit takes the place of the aim, or of a match. Leave one out.")


def _convert_uv_to_xy(given: _Given, place: str) -> None:
    if "u_prime" not in given and "v_prime" not in given:
        return
    if "u_prime" not in given or "v_prime" not in given or "x" in given or "y" in given:
        raise InputError(f"{place}: give u_prime and v_prime together, and then neither x nor y.")
    u = given.pop("u_prime")
    v = given.pop("v_prime")
    given["x"], given["y"] = np.array([9 * u, 4 * v]) / max(6 * u - 16 * v + 12, 1e-9)


def _add_match(given: _Given, spectrum: Floats) -> None:
    """Add the spectrum to match, and its chromaticity unless the target has its own."""
    given["spectrum"] = tuple((spectrum / spectrum.max()).tolist())
    if "cct_k" not in given and "x" not in given:
        given["x"], given["y"] = white.xy(spectrum)


def _aimed_colours(exhibit: Any, place: str) -> AimedColours:
    if isinstance(exhibit, str | Path):
        exhibit = exhibit_of(read_batches(Path(exhibit).expanduser(), reflectances=True))
    if not isinstance(exhibit, Exhibit):
        raise InputError(f"{place}: exhibit should be a file, or what labctl.read_exhibit or labctl.colours gives.")
    return aims.aimed_colours(exhibit)


def _spectrum_of(match: Any, place: str, folder: Path) -> Floats:
    """Find the one spectrum that `match` stands for, on the standard grid."""
    if not isinstance(match, str | Path):
        if not isinstance(match, Sized) or len(match) != 2:
            raise InputError(f"{place}: match should be a name, a file, or a pair of wavelengths and values.")
        spectrum = on_grid(*cast(Any, match))
    elif name := tables.illuminant_named(str(match)):
        spectrum = tables.illuminant(name)
    elif (folder / match).is_file():
        spectrum = _read_one_light(folder / match)
    else:
        raise InputError(
            f"{place}: match {str(match)!r} is neither a file nor a CIE illuminant, "
            "such as A, D50, D65, E, FL2 or LED-B3."
        )
    if spectrum.ndim > 1 or is_noise(spectrum) or white.lux(spectrum) <= 0:
        raise InputError(f"{place}: match should be one spectrum, and not a dark one.")
    return spectrum


def _read_one_light(path: Path) -> Floats:
    spectra = read_spectra(path)
    log.info("%s: read as %s.", path.name, spectra.read_as)
    with naming_file(path):
        if len(spectra.names) > 1 or spectra.kind == "reflectance":
            held = "reflectances" if spectra.kind == "reflectance" else f"{len(spectra.names)} spectra"
            raise InputError(f"it holds {held}. Save the light to match in a file of its own.")
        return on_grid(spectra.wavelength_nm, spectra.values[0])
