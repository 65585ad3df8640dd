"""`labctl.colours` and `labctl.exhibit_fidelity`: an exhibit's typical colours, and how truly lights show them."""

from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..files import check_new
from ..formats.exhibit_table import write_exhibit
from ..light import surfaces, tables, typical
from ..light.exhibit import Exhibit, ExhibitFidelity, fidelity_on
from ..light.targets import MOST_AIMED_COLOURS
from ..spectrum import GRID_NM, Floats, Ints
from .design import Source, read_exhibit

_THRESHOLDS = (1, 2, 3, 4, 5, 7, 10, 15)


@dataclass(frozen=True, eq=False)
class TypicalColours(Exhibit):
    """The samples that stand for an exhibit, heaviest first. Differences are in CAM02-UCS, under D65."""

    samples: Exhibit = field(repr=False)
    stands_for: Ints = field(repr=False)
    """For each sample, the row of its typical colour."""
    sample_distances: Floats = field(repr=False)
    """Each sample's difference from its typical colour."""
    jab: Floats = field(repr=False)
    lab: Floats = field(repr=False)
    """Under D65, for the 10-degree observer."""
    srgb: list[str] = field(repr=False)
    nearest_ces: Ints = field(repr=False)
    """TM-30's nearest colour evaluation sample, from 1 to 99."""
    ces_distances: Floats = field(repr=False)
    within: float
    covered_within: float
    seed: int

    @property
    def share_within(self) -> float:
        """The share of the samples' weight that lies `within` of its typical colour."""
        return typical.share_within(self.sample_distances, self.samples.weights, self.within)

    def coverage(self, within: float | None = None) -> dict[str, Any]:
        """Count the typical colours that have a TM-30 sample this near: by number, as a share, and by weight."""
        within = self.covered_within if within is None else within
        covered = int((self.ces_distances <= within).sum())
        by_weight = typical.share_within(self.ces_distances, self.weights, within)
        return {"within": within, "covered": covered, "share": covered / len(self.names), "weight_share": by_weight}

    def summary(self) -> dict[str, Any]:
        """Give the colours as `labctl colours --json` prints them."""
        columns = {
            "name": self.names,
            "weight": self.weights.tolist(),
            "share": self.shares.tolist(),
            "samples": np.bincount(self.stands_for).tolist(),
            "lab": self.lab.tolist(),
            "jab": self.jab.tolist(),
            "srgb": self.srgb,
            "nearest_ces": self.nearest_ces.tolist(),
            "ces_distance": self.ces_distances.tolist(),
            "covered": (self.ces_distances <= self.covered_within).tolist(),
        }
        return {
            "samples": len(self.samples.names),
            "count": len(self.names),
            "within": self.within,
            "share_within": self.share_within,
            "largest_distance": float(self.sample_distances.max()),
            "coverage": self.coverage(),
            "coverage_curve": [self.coverage(each) for each in sorted({*_THRESHOLDS, self.covered_within})],
            "colours": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
            "seed": self.seed,
            "specular": self.specular,
            "simulated": self.simulated,
        }

    def save(self, path: Source) -> None:
        """Write the reflectances with their weights, as a table that serves as an exhibit."""
        file = Path(path).expanduser()
        check_table(file)
        write_exhibit(file, self)


def check_table(path: Path) -> None:
    """Refuse a path for typical colours unless it is a new table."""
    if path.suffix.casefold() not in (".csv", ".xlsx"):
        raise InputError(f"{path.name}: only a table keeps the weights. End the name with .csv or .xlsx.")
    check_new(path)


def colours(
    reflectances: Any,
    count: int | None = None,
    *,
    within: float = 5,
    share: float = 0.95,
    covered_within: float = 5,
    seed: int = 0,
) -> TypicalColours:
    """Choose typical colours among whatever `read_exhibit` takes.

    With no `count`, they are as few as leave `share` of the samples `within` of one.
    """
    _check_options(count, within, share, covered_within, seed)
    samples = read_exhibit(reflectances)
    points = typical.coordinates(samples.on_grid)
    if count is None:
        rows = typical.fewest_typical(points, samples.weights, within, share, seed)
    else:
        rows = typical.choose_typical(count, points, samples.weights, seed)
        if len(rows) < count:
            raise InputError(f"The samples have only {len(rows)} different colours. Ask for at most that many.")
    distances, stands_for = typical.nearest(points, points[rows])
    weights = np.bincount(stands_for, samples.weights)
    order = np.lexsort((-points[rows, 0], -weights))  # the heaviest first, and then the lightest in colour
    rows = rows[order]
    ces_distances, nearest_ces = typical.nearest(points[rows], typical.coordinates(tables.evaluation_samples()))
    return TypicalColours(
        names=[samples.names[row] for row in rows],
        wavelength_nm=samples.wavelength_nm,
        reflectances=samples.reflectances[rows],
        weights=np.asarray(weights[order], dtype=float),
        specular=samples.specular,
        simulated=samples.simulated,
        samples=samples,
        stands_for=np.argsort(order)[stands_for],
        sample_distances=distances,
        jab=points[rows],
        lab=surfaces.tristimulus(GRID_NM, samples.on_grid[rows])[1],
        srgb=surfaces.srgb(samples.on_grid[rows], tables.illuminant("D65")),
        nearest_ces=nearest_ces + 1,
        ces_distances=ces_distances,
        within=float(within),
        covered_within=float(covered_within),
        seed=int(seed),
    )


def _check_options(count: int | None, within: float, share: float, covered_within: float, seed: int) -> None:
    """Refuse an option of `colours` that is outside its range."""
    if not (count is None or (isinstance(count, Integral) and 1 <= count <= MOST_AIMED_COLOURS)):
        raise InputError(f"Ask for 1 to {MOST_AIMED_COLOURS} colours, not {count!r}.")
    if not (0 < within <= 100 and 0 < covered_within <= 100):
        raise InputError("--within and --covered-within are colour differences. Give each above 0, and up to 100.")
    if not 0 < share <= 1:
        raise InputError(f"--share is a fraction, and {share:g} is not. Give one like 0.95.")
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise InputError(f"The seed should be a whole number from 0 to {2**32 - 1}.")


def exhibit_fidelity(wavelengths_nm: ArrayLike, spectra: ArrayLike, exhibit: Any) -> ExhibitFidelity:
    """Compute the fidelity of one light, or of a light in each row, on whatever `read_exhibit` takes."""
    return fidelity_on(read_exhibit(exhibit), wavelengths_nm, spectra)
