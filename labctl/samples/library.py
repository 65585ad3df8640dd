"""`labctl.library`: one set of samples, and their colours."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..light import tables
from ..light.differences import lab_to_hex, lab_to_srgb
from ..light.surfaces import Surfaces
from ..messages.replies import Json
from ..records.ledger import Ledger
from ..records.samples import NO_SAMPLES, Sample, cannot_mix, current_samples, sample_sets
from ..spectrum import Floats
from ..study.folder import read_setup
from ..study.paths import study_folder
from .comparing import Colour, difference_parts, formula_named, is_spelt_out, parse_lab
from .lights import USUAL, Illuminant, lights_named, one_light, own_lights
from .masks import masked_ranges
from .names import find_name, matching

Source = str | os.PathLike[str]
_MOST_UNMEASURED = 0.05
_PAIRS_AT_ONCE = 20_000
_MOST_PAIRS = 100_000_000
_MOST_SHIFTS = 1_000_000
_FACTS = ("specular", "geometry", "aperture", "uv", "spots", "spread_de00", "source", "warning")


def ledger_of(study: Source) -> Ledger:
    return Ledger(read_setup(study_folder(Path(study).expanduser())))


def library(source: Source = ".", set_name: str | None = None, *, unit: str | None = None) -> "Library":
    """Open a study's samples, or a file's.

    `set_name` picks among readings that cannot be mixed, like "SCI" or "45/0".
    A name that a file has several times is numbered.
    """
    path = Path(source).expanduser()
    if path.is_dir():
        ledger = ledger_of(path)
        if set_name is None:
            return Library(current_samples(ledger), ledger)
        return Library(set_named(set_name, sample_sets(ledger)), ledger)
    from ..formats.sheets import ANY_DIALECT
    from .files import samples_in

    sets: dict[str, list[Sample]] = {}
    for sample in samples_in(path, unit, ANY_DIALECT, {}, "number"):
        sets.setdefault(sample.set_name, []).append(sample)
    if set_name is None and len(sets) > 1:
        raise InputError(f"{cannot_mix(sets)} Name one, as with --set {next(iter(sets))!r}.")
    return Library(set_named(set_name or next(iter(sets)), sets))


def set_named(name: str, sets: dict[str, list[Sample]]) -> list[Sample]:
    """Find a set by its name, in any letter case. The word "simulated" may be left out."""
    if not sets:
        raise InputError(NO_SAMPLES)
    by_name = {each.casefold(): samples for each, samples in sets.items()}
    wanted = name.strip().casefold()
    samples = by_name.get(wanted) or by_name.get(f"simulated {wanted}")
    if not samples:
        raise InputError(f"There is no set {name[:100]!r}. Use one of: {', '.join(sets)}.")
    return samples


class Library:
    """One set of samples, and their colours under any light.

    Wherever a method takes a light, that is a CIE illuminant, one of the study's by name, or a spectrum's file.

    A colour is a sample's name, L*, a* and b* as numbers or as "50,-10,5", or sRGB as "#7fa99b".
    """

    def __init__(self, samples: list[Sample], ledger: Ledger | None = None) -> None:
        self.samples = samples
        self.names = [each.name for each in samples]
        self.set_name = samples[0].set_name
        self.simulated = samples[0].stamp.simulated
        self._ledger = ledger
        self._rows = {name: row for row, name in enumerate(self.names)}
        self._lab = np.array([each.lab for each in samples])

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, name: str) -> Sample:
        return self.samples[self._rows[find_name(self._rows, name)]]

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} samples, {self.set_name}>"

    def select(self, *names: str) -> "Library":
        """Give a library of the samples with these names, in which * stands for anything. With no name, all."""
        if not names:
            return self
        chosen: dict[str, Sample] = {}
        for name in names:
            chosen |= {each: self[each] for each in matching(self._rows, name)}
        return Library(list(chosen.values()), self._ledger)

    @cached_property
    def _surfaces(self) -> Surfaces:
        return Surfaces(self.samples)

    def lab(self, illuminant: Any = "D65", observer_deg: int = 10) -> Floats:
        """Give each sample's CIELAB as a row, against the light's own white. NaN where the readings cannot tell."""
        lab, _ = self._lab_and_viewing(illuminant, observer_deg)
        return lab

    def _lab_and_viewing(self, illuminant: Any, observer_deg: int) -> tuple[Floats, Json]:
        """Give the samples' CIELAB under a light, and the keys that describe that viewing in a reply."""
        if isinstance(illuminant, str) and (illuminant.upper(), observer_deg) == ("D65", 10):
            return self._lab.copy(), {"viewing": "D65/10", "simulated": self.simulated}
        light = one_light(illuminant, self._ledger)
        about = {"viewing": f"{light.name}/{observer_deg}", "simulated": self.simulated or light.simulated}
        return self._lab_under(light, observer_deg), about

    def _lab_under(self, light: Illuminant, observer_deg: int, adapted_to: Floats | None = None) -> Floats:
        """Compute CIELAB from the reflectances. It is NaN where too much of the light falls outside them."""
        if observer_deg not in (2, 10):
            raise InputError(f"There is no standard observer of {observer_deg} degrees. Give 2 or 10.")
        if not any(each.values.size for each in self.samples):
            raise InputError("These samples have only CIELAB for D65 and 10 degrees. Other viewing needs reflectances.")
        field: tables.ObserverDeg = 2 if observer_deg == 2 else 10
        lab = self._surfaces.lab(light.spectrum, field, adapted_to)
        lab[self._surfaces.unmeasured_share(light.spectrum, field) > _MOST_UNMEASURED] = np.nan
        return lab

    def rows(self, illuminant: Any = "D65", observer_deg: int = 10) -> list[Json]:
        """List the samples as `labctl samples list --json` prints them. `srgb` is always the colour under D65."""
        labs, about = self._lab_and_viewing(illuminant, observer_deg)
        swatches = lab_to_hex(self._lab)
        _, out_of_gamut = lab_to_srgb(self._lab)
        return [
            {
                "name": sample.name,
                "lab": lab,
                "srgb": srgb,
                "out_of_gamut": is_clipped,
                "set_name": self.set_name,
                **{key: getattr(sample, key) for key in _FACTS},
                "masked_nm": masked_ranges(sample.wavelength_nm, sample.values),
                "undefined": _why_undefined(sample) if lab is None else "",
                **about,
            }
            for sample, lab, srgb, is_clipped in zip(
                self.samples, _as_json(labs), swatches, out_of_gamut.tolist(), strict=True
            )
        ]

    def _colour(self, colour: Colour, lab: Floats) -> tuple[str, Floats, str]:
        """Give a colour's name, its CIELAB and its swatch. If it names a sample, its CIELAB is that row of `lab`."""
        if isinstance(colour, str) and (colour in self or not is_spelt_out(colour)):
            name = self[colour].name
            row = self._rows[name]
            if np.isnan(lab[row]).any():
                raise InputError(f"{name!r} has no colour under that light: {_why_undefined(self[name])}.")
            return name, lab[row], lab_to_hex(self._lab[row])[0]
        given = parse_lab(colour)
        return ",".join(f"{value:z.2f}" for value in given), given, lab_to_hex(given)[0]

    def difference(self, first: Colour, second: Colour, illuminant: Any = "D65", observer_deg: int = 10) -> Json:
        """Give the second colour less the first, by both formulas and in parts."""
        lab, about = self._lab_and_viewing(illuminant, observer_deg)
        first_name, first_lab, first_swatch = self._colour(first, lab)
        second_name, second_lab, second_swatch = self._colour(second, lab)
        parts = {key: float(value) for key, value in difference_parts(first_lab, second_lab).items()}
        return {
            "names": [first_name, second_name],
            "labs": [first_lab.tolist(), second_lab.tolist()],
            "srgb": [first_swatch, second_swatch],
            **parts,
            **about,
        }

    def differences(self, formula: str = "de00", illuminant: Any = "D65", observer_deg: int = 10) -> Floats:
        """Give the colour difference between every two samples, as a square array."""
        count = len(self)
        if count**2 > _MOST_PAIRS:
            raise InputError(f"{count:,} samples are too many for all their pairs. Select up to 10,000.")
        lab = self.lab(illuminant, observer_deg)
        delta_e = formula_named(formula)
        found = np.empty((count, count))
        rows_at_once = _PAIRS_AT_ONCE // count + 1
        for start in range(0, count, rows_at_once):
            rows = slice(start, start + rows_at_once)
            block = delta_e(lab[rows, None], lab[start:])
            found[rows, start:] = block
            found[start:, rows] = block.T
        return found

    def nearest(
        self, colour: Colour, count: int = 5, formula: str = "de00", illuminant: Any = "D65", observer_deg: int = 10
    ) -> list[Json]:
        """List the samples that are nearest to a colour, nearest first. A sample is not its own neighbour."""
        if count < 1:
            raise InputError(f"The count is {count}. Give 1 or more.")
        lab, about = self._lab_and_viewing(illuminant, observer_deg)
        name, wanted, _ = self._colour(colour, lab)
        distances = formula_named(formula)(wanted, lab)
        if name in self:
            distances[self._rows[name]] = np.nan
        count = min(count, int(np.isfinite(distances).sum()))
        rows = np.argsort(distances, kind="stable")[:count]
        columns = {
            "name": [self.names[row] for row in rows],
            "lab": lab[rows].tolist(),
            "srgb": lab_to_hex(self._lab[rows]),
        }
        for key, values in difference_parts(wanted, lab[rows]).items():
            columns[key] = values.tolist()
        return _records(columns, about)

    def shifts(self, *lights: Any, against: Any = "D65", observer_deg: int = 10) -> list[Json]:
        """Give each sample's colour under each light, less its colour under `against`, for an eye adapted to each.

        With no light given, they are the study's own or, if it has none, four of the CIE's.
        """
        found = self._lights_or_defaults(lights)
        if len(found) * len(self) > _MOST_SHIFTS:
            raise InputError(f"That is over {_MOST_SHIFTS:,} pairs of a sample and a light. Name fewer of either.")
        reference = one_light(against, self._ledger)
        daylight = tables.illuminant("D65")
        before = self._lab_under(reference, observer_deg, daylight)
        by_light = []
        for light in found:
            after = self._lab_under(light, observer_deg, daylight)
            about = {
                "light": light.name,
                "against": reference.name,
                "observer_deg": observer_deg,
                "simulated": self.simulated or light.simulated or reference.simulated,
            }
            by_light.append(_records(self._shift_columns(before, after), about))
        by_sample = zip(*by_light, strict=True)
        return [row for rows in by_sample for row in rows]

    def _lights_or_defaults(self, given: Sequence[Any]) -> list[Illuminant]:
        if named := [each for light in given for each in lights_named(light, self._ledger)]:
            return named
        if own := own_lights(self._ledger):
            return list(own.values())
        return [one_light(name, None) for name in USUAL]

    def _shift_columns(self, before: Floats, after: Floats) -> dict[str, list[Any]]:
        """Tabulate each sample's change from one CIELAB to another, with None where either is not known."""
        columns = {"name": self.names, "lab": _as_json(after)}
        for key, values in difference_parts(before, after).items():
            columns[key] = _as_json(values)
        is_known = np.isfinite(before + after).all(axis=1)
        for key, lab in (("srgb", after), ("srgb_against", before)):
            columns[key] = np.where(is_known, lab_to_hex(np.nan_to_num(lab)), None).tolist()  # type: ignore[call-overload]
        columns["undefined"] = [
            _why_undefined(sample) if de00 is None else ""
            for sample, de00 in zip(self.samples, columns["de00"], strict=True)
        ]
        return columns

    def export(self, path: Source, *, lab: bool = False, illuminant: Any = "D65", observer_deg: int = 10) -> Path:
        """Write reflectances as .csv, .xlsx, .cxf or .spdx or, with `lab`, a table of CIELAB.

        Nothing is overwritten.
        """
        from .exporting import write_lab, write_reflectances

        if lab or not any(each.values.size for each in self.samples):
            return write_lab(Path(path).expanduser(), self.rows(illuminant, observer_deg))
        if (illuminant, observer_deg) != ("D65", 10):
            raise InputError("Reflectances have no illuminant or observer. Leave those out, or add --lab.")
        return write_reflectances(Path(path).expanduser(), self.samples)


def _as_json(values: Floats) -> list[Any]:
    """Turn an array into a list, with None for each row that has a NaN, since JSON has none."""
    is_known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return [each if known else None for each, known in zip(values.tolist(), np.ravel(is_known).tolist(), strict=True)]


def _records(columns: dict[str, Any], about: Json) -> list[Json]:
    """Turn columns into rows, each of which ends with the keys of `about`."""
    return [dict(zip(columns, cells, strict=True), **about) for cells in zip(*columns.values(), strict=True)]


def _why_undefined(sample: Sample) -> str:
    """Say why a sample has no colour under some light."""
    if not sample.values.size:
        return "it has only CIELAB, for D65 and 10 degrees"
    return f"over {_MOST_UNMEASURED:.0%} of the light falls where its reflectance was not measured"
