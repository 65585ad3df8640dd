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
from .reader import read_batches, read_spectra
from .tables import Table, heading, log, naming, read_table

MOST_TARGETS = 20_000
NamedTarget = tuple[str, Target]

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


def targets_in(table: Table, aim: str | None, exhibit: Exhibit | None = None) -> list[NamedTarget]:
    """An empty cell leaves its quantity free. A misspelt column is an error, since ignoring it gives a wrong light."""
    path, keys = table.path, [_SYNONYMS.get(key, key) for key in table.header]
    if not 0 < len(table.records) <= MOST_TARGETS:
        raise InputError(f"{path.name} has {len(table.records)} targets. Give from 1 to {MOST_TARGETS}, one a row.")
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path.name} has two columns for {twice[0]}. Keep one.")
    if "exhibit" in keys:
        raise InputError(f"{path.name} has a column for exhibit. Remove it, and give `labctl design` --exhibit.")
    targets = []
    for line, cells in table.rows:
        row: dict[str, Any] = {"name": table.where(line)}
        for column, (key, cell) in enumerate(zip(keys, cells, strict=True)):
            if key in _SHIFTS and cell:
                is_percent = "%" in cell + table.titles[column] + table.units[column]
                row[key] = table.number(line, column, cell.removesuffix("%")) / (100 if is_percent else 1)
            elif cell and (key or column):  # an untitled first column numbers the rows
                row[key] = table.number(line, column, cell) if key in _NUMBERS else table.unguarded(cell)
        targets.append(named_target(row, table.place(line), path.parent, aim, exhibit))
    return targets


def named_target(
    row: Mapping[str, Any], place: str, folder: Path = Path(), aim: str | None = None, exhibit: Exhibit | None = None
) -> NamedTarget:
    """`match` is an illuminant's name, a file's path from the folder, or a pair of wavelengths and values.

    An exhibit's fidelity is the aim of a target that has no other. One in the row itself must be the aim.
    """
    if not isinstance(row, Mapping):
        raise InputError(f"{place} should be a dictionary, like {{'cct_k': 3000, 'lux': 50}}.")
    given: dict[str, Any] = {key: value for key, value in [("aim", aim), *row.items()] if value is not None}
    if texts := [key for key in _NUMBERS if not isinstance(given.get(key, 0), Real)]:
        raise InputError(f"{place}: {texts[0]} should be a number, not {given[texts[0]]!r:.40}.")
    if any(str(key).startswith(SHIFT) and key not in _SHIFTS for key in given):
        raise InputError(f"{place}: the hue bins of chroma shifts run from 1 to {tm30.HUE_BINS}.")
    if unknown := [key for key in given if key not in (*_NUMBERS, *_TEXTS, "observer_deg", "exhibit")]:
        raise InputError(f"{place}: {name_unknown('column', unknown[0], (*_TEXTS, *_NUMBERS))}")
    name, match, _ = (given.pop(key, None) for key in ("name", "match", "note"))
    given["chroma_shifts"] = {hue: given.pop(key) for key, hue in _SHIFTS.items() if key in given}
    if any(abs(shift) >= 1 for shift in given["chroma_shifts"].values()):
        raise InputError(f"{place}: a chroma shift is a fraction. Write -0.05 or, in a table, -5%.")
    if "aim" in given:
        given["aim"] = str(given["aim"]).casefold()
        if given["aim"] not in _AIMS:
            raise InputError(f"{place}: {name_unknown('aim', given['aim'], _AIMS)}")
    is_for_exhibit = match is None and given.get("aim", "exhibit") == "exhibit"
    if "exhibit" in given and not is_for_exhibit:
        raise InputError(f"{place}: an exhibit takes the place of the aim, or of a match. Leave one out.")
    if (colours := given.get("exhibit", exhibit)) is not None and is_for_exhibit:
        given |= {"aim": "fidelity", "exhibit": _aimed_colours(colours, place)}
    elif given.get("aim") == "exhibit":
        if match is None:
            raise InputError(f"{place}: that aim needs an exhibit's reflectances. Give `labctl design` --exhibit.")
        del given["aim"]
    if {"u_prime", "v_prime"} & given.keys():
        if not {"u_prime", "v_prime"} <= given.keys() or {"x", "y"} & given.keys():
            raise InputError(f"{place}: give u_prime and v_prime together, and then neither x nor y.")
        u, v = given.pop("u_prime"), given.pop("v_prime")
        given["x"], given["y"] = np.array([9 * u, 4 * v]) / max(6 * u - 16 * v + 12, 1e-9)
    if match is not None:
        spectrum = _spectrum_of(match, place, folder)
        given["spectrum"] = tuple((spectrum / spectrum.max()).tolist())
        if not {"cct_k", "x"} & given.keys():
            given["x"], given["y"] = white.xy(spectrum)
    return str(name or place), validated(Target, given, place)


def _aimed_colours(exhibit: Any, place: str) -> AimedColours:
    if isinstance(exhibit, str | Path):
        exhibit = exhibit_of(read_batches(Path(exhibit).expanduser(), reflectances=True))
    if not isinstance(exhibit, Exhibit):
        raise InputError(f"{place}: exhibit should be a file, or what labctl.read_exhibit or labctl.colours gives.")
    return aims.aimed_colours(exhibit)


def _spectrum_of(match: Any, place: str, folder: Path) -> Floats:
    if not isinstance(match, str | Path):
        if not isinstance(match, Sized) or len(match) != 2:
            raise InputError(f"{place}: match should be a name, a file, or a pair of wavelengths and values.")
        spectrum = on_grid(*cast(Any, match))
    elif name := tables.illuminant_named(str(match)):
        spectrum = tables.illuminant(name)
    elif (path := folder / match).is_file():
        spectra = read_spectra(path)
        log.info("%s: read as %s.", path.name, spectra.read_as)
        with naming(path):
            if len(spectra.names) > 1 or spectra.kind == "reflectance":
                held = "reflectances" if spectra.kind == "reflectance" else f"{len(spectra.names)} spectra"
                raise InputError(f"it holds {held}. Save the light to match in a file of its own.")
            spectrum = on_grid(spectra.wavelength_nm, spectra.values[0])
    else:
        raise InputError(
            f"{place}: match {str(match)!r} is neither a file nor a CIE illuminant, "
            "such as A, D50, D65, E, FL2 or LED-B3."
        )
    if spectrum.ndim > 1 or is_noise(spectrum) or white.lux(spectrum) <= 0:
        raise InputError(f"{place}: match should be one spectrum, and not a dark one.")
    return spectrum
