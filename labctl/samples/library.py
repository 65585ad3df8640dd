"""`labctl.library`: one set of samples, and their colours."""

import os
from collections.abc import Iterator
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
from .comparing import Colour, formula_named, is_spelt_out, lab_given, parts_of
from .lights import USUAL, Illuminant, lights_named, one_light, own_lights
from .masks import masked_ranges
from .names import found_in, matching

Source = str | os.PathLike[str]
_MOST_UNMEASURED = 0.05
_PAIRS_AT_ONCE = 20_000
_MOST_PAIRS = 100_000_000
_MOST_SHIFTS = 1_000_000
_FACTS = ("specular", "geometry", "aperture", "uv", "spots", "spread_de00", "source", "warning")


def ledger_of(study: Source) -> Ledger:
    return Ledger(read_setup(study_folder(Path(study).expanduser())))


def library(source: Source = ".", set_name: str | None = None, *, unit: str | None = None) -> "Library":
    """A study's samples, or a file's. `set_name` picks among readings that cannot be mixed, like "SCI" or "45/0".

    A name that a file has several times is numbered.
    """
    if (path := Path(source).expanduser()).is_dir():
        ledger = ledger_of(path)
        return Library(
            current_samples(ledger) if set_name is None else set_named(set_name, sample_sets(ledger)), ledger
        )
    from ..formats.sheets import ANY_DIALECT
    from .files import samples_in

    sets: dict[str, list[Sample]] = {}
    for sample in samples_in(path, unit, ANY_DIALECT, {}, "number"):
        sets.setdefault(sample.set_name, []).append(sample)
    if set_name is None and len(sets) > 1:
        raise InputError(f"{cannot_mix(sets)} Name one, as with --set {next(iter(sets))!r}.")
    return Library(set_named(set_name or next(iter(sets)), sets))


def set_named(name: str, sets: dict[str, list[Sample]]) -> list[Sample]:
    """The word "simulated" may be left out."""
    by_name = {each.casefold(): samples for each, samples in sets.items()}
    if samples := by_name.get(name.strip().casefold()) or by_name.get(f"simulated {name.strip().casefold()}"):
        return samples
    raise InputError(f"There is no set {name[:100]!r}. Use one of: {', '.join(sets)}." if sets else NO_SAMPLES)


class Library:
    """Wherever a method takes a light, that is a CIE illuminant, one of the study's by name, or a spectrum's file.

    A colour is a sample's name, L*, a* and b* as numbers or as "50,-10,5", or sRGB as "#7fa99b".
    """

    def __init__(self, samples: list[Sample], ledger: Ledger | None = None) -> None:
        self.samples, self.names, self._ledger = samples, [each.name for each in samples], ledger
        self.set_name, self.simulated = samples[0].set_name, samples[0].stamp.simulated
        self._rows = {name: row for row, name in enumerate(self.names)}
        self._lab = np.array([each.lab for each in samples])

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, name: str) -> Sample:
        return self.samples[self._rows[found_in(self._rows, name)]]

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} samples, {self.set_name}>"

    def select(self, *names: str) -> "Library":
        """Those with these names, in which * stands for anything. With none, all."""
        chosen: dict[str, Sample] = {}
        for name in names:
            chosen |= {each: self[each] for each in matching(self._rows, name)}
        return Library([*chosen.values()], self._ledger) if names else self

    @cached_property
    def _surfaces(self) -> Surfaces:
        return Surfaces(self.samples)

    def lab(self, illuminant: Any = "D65", observer_deg: int = 10) -> Floats:
        """A row for each sample, against the light's own white. It is NaN where the readings cannot tell."""
        return self._seen(illuminant, observer_deg)[0]

    def _seen(self, illuminant: Any, observer_deg: int) -> tuple[Floats, Json]:
        if isinstance(illuminant, str) and (illuminant.upper(), observer_deg) == ("D65", 10):
            return self._lab.copy(), {"viewing": "D65/10", "simulated": self.simulated}
        light = one_light(illuminant, self._ledger)
        about = {"viewing": f"{light.name}/{observer_deg}", "simulated": self.simulated or light.simulated}
        return self._under(light, observer_deg), about

    def _under(self, light: Illuminant, observer_deg: int, adapted_to: Floats | None = None) -> Floats:
        if observer_deg not in (2, 10):
            raise InputError(f"There is no standard observer of {observer_deg} degrees. Give 2 or 10.")
        if not any(each.values.size for each in self.samples):
            raise InputError("These samples have only CIELAB for D65 and 10 degrees. Other viewing needs reflectances.")
        field: tables.ObserverDeg = 2 if observer_deg == 2 else 10
        lab = self._surfaces.lab(light.spectrum, field, adapted_to)
        lab[self._surfaces.unmeasured_share(light.spectrum, field) > _MOST_UNMEASURED] = np.nan
        return lab

    def rows(self, illuminant: Any = "D65", observer_deg: int = 10) -> list[Json]:
        """As `labctl samples list --json` prints them. `srgb` is always the colour under D65."""
        lab, about = self._seen(illuminant, observer_deg)
        swatches = zip(lab_to_hex(self._lab), lab_to_srgb(self._lab)[1].tolist(), strict=True)
        return [
            {"name": sample.name, "lab": row, "srgb": srgb, "out_of_gamut": is_clipped, "set_name": self.set_name}
            | {key: getattr(sample, key) for key in _FACTS}
            | {
                "masked_nm": masked_ranges(sample.wavelength_nm, sample.values),
                "undefined": _why_undefined(sample, row),
            }
            | about
            for sample, row, (srgb, is_clipped) in zip(self.samples, _listed(lab), swatches, strict=True)
        ]

    def _colour(self, colour: Colour, lab: Floats) -> tuple[str, Floats, str]:
        """Its name, its CIELAB, and its swatch."""
        if isinstance(colour, str) and (colour in self or not is_spelt_out(colour)):
            row = self._rows[name := self[colour].name]
            if np.isnan(lab[row]).any():
                raise InputError(f"{name!r} has no colour under that light: {_why_undefined(self[name], None)}.")
            return name, lab[row], lab_to_hex(self._lab[row])[0]
        given = lab_given(colour)
        return ",".join(f"{value:z.2f}" for value in given), given, lab_to_hex(given)[0]

    def difference(self, first: Colour, second: Colour, illuminant: Any = "D65", observer_deg: int = 10) -> Json:
        """The second less the first."""
        lab, about = self._seen(illuminant, observer_deg)
        names, labs, swatches = zip(*(self._colour(each, lab) for each in (first, second)), strict=True)
        parts = {key: float(value) for key, value in parts_of(*labs).items()}
        return {"names": [*names], "labs": np.array(labs).tolist(), "srgb": [*swatches]} | parts | about

    def differences(self, formula: str = "de00", illuminant: Any = "D65", observer_deg: int = 10) -> Floats:
        """Between every two samples, as a square array."""
        if (count := len(self)) ** 2 > _MOST_PAIRS:
            raise InputError(f"{count:,} samples are too many for all their pairs. Select up to 10,000.")
        lab, found, step = self.lab(illuminant, observer_deg), np.empty((count, count)), _PAIRS_AT_ONCE // count + 1
        for start in range(0, count, step):
            block = formula_named(formula)(lab[start : start + step, None], lab[start:])
            found[start : start + step, start:], found[start:, start : start + step] = block, block.T
        return found

    def nearest(
        self, colour: Colour, count: int = 5, formula: str = "de00", illuminant: Any = "D65", observer_deg: int = 10
    ) -> list[Json]:
        """Nearest first. A sample is not its own neighbour."""
        if count < 1:
            raise InputError(f"The count is {count}. Give 1 or more.")
        lab, about = self._seen(illuminant, observer_deg)
        name, wanted, _ = self._colour(colour, lab)
        distances = formula_named(formula)(wanted, lab)
        if name in self:
            distances[self._rows[name]] = np.nan
        rows = np.argsort(distances, kind="stable")[: min(count, np.isfinite(distances).sum())]
        return _records(
            {"name": [self.names[row] for row in rows], "lab": lab[rows].tolist(), "srgb": lab_to_hex(self._lab[rows])}
            | {key: values.tolist() for key, values in parts_of(wanted, lab[rows]).items()},
            about,
        )

    def shifts(self, *lights: Any, against: Any = "D65", observer_deg: int = 10) -> list[Json]:
        """Each sample under each light, less its colour under `against`, for an eye that is adapted to each.

        With no light given, they are the study's own or, if it has none, four of the CIE's.
        """
        found = [each for light in lights for each in lights_named(light, self._ledger)]
        found = found or [*own_lights(self._ledger).values()] or [one_light(name, None) for name in USUAL]
        if len(found) * len(self) > _MOST_SHIFTS:
            raise InputError(f"That is over {_MOST_SHIFTS:,} pairs of a sample and a light. Name fewer of either.")
        reference, daylight, by_light = one_light(against, self._ledger), tables.illuminant("D65"), []
        before = self._under(reference, observer_deg, daylight)
        for light in found:
            after = self._under(light, observer_deg, daylight)
            parts, is_known = parts_of(before, after), np.isfinite(before + after).all(axis=1)
            columns = {"name": self.names, "lab": _listed(after)} | {key: _listed(each) for key, each in parts.items()}
            for key, lab in (("srgb", after), ("srgb_against", before)):
                columns[key] = np.where(is_known, lab_to_hex(np.nan_to_num(lab)), None).tolist()  # type: ignore[call-overload]
            columns["undefined"] = [*map(_why_undefined, self.samples, columns["de00"])]
            about = {"light": light.name, "against": reference.name, "observer_deg": observer_deg}
            by_light.append(
                _records(columns, about | {"simulated": self.simulated or light.simulated or reference.simulated})
            )
        return [row for rows in zip(*by_light, strict=True) for row in rows]

    def export(self, path: Source, *, lab: bool = False, illuminant: Any = "D65", observer_deg: int = 10) -> Path:
        """Reflectances as .csv, .xlsx, .cxf or .spdx or, with `lab`, a table of CIELAB. Nothing is overwritten."""
        from .exporting import write_lab, write_reflectances

        if lab or not any(each.values.size for each in self.samples):
            return write_lab(Path(path).expanduser(), self.rows(illuminant, observer_deg))
        if (illuminant, observer_deg) != ("D65", 10):
            raise InputError("Reflectances have no illuminant or observer. Leave those out, or add --lab.")
        return write_reflectances(Path(path).expanduser(), self.samples)


def _listed(values: Floats) -> list[Any]:
    """JSON has no NaN."""
    is_known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return [each if known else None for each, known in zip(values.tolist(), np.ravel(is_known).tolist(), strict=True)]


def _records(columns: dict[str, Any], about: Json) -> list[Json]:
    return [dict(zip(columns, cells, strict=True), **about) for cells in zip(*columns.values(), strict=True)]


def _why_undefined(sample: Sample, result: object) -> str:
    if result is not None:
        return ""
    if not sample.values.size:
        return "it has only CIELAB, for D65 and 10 degrees"
    return f"over {_MOST_UNMEASURED:.0%} of the light falls where its reflectance was not measured"
