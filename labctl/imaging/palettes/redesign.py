"""The paper's rule for dressing a new design in a palette."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import TYPE_CHECKING

import numpy as np

from ...formats.images import Bytes
from ...spectrum import Floats

if TYPE_CHECKING:  # SciPy's import takes longer than a palette
    from ..regions import Regions

NEUTRAL_SATURATION = 0.1
_WIDEST_FAMILY_GAPS = 1.5
_GREYS = -1


@dataclass(frozen=True, eq=False)
class Redesign:
    """A design, painted in a palette's colours."""

    regions: "Regions" = field(repr=False)
    rows: list[int]
    """For each region, largest first, its colour's row in the palette."""
    image: Bytes = field(repr=False)


def hue_families(hsv: Floats, ratios: Floats, gap_deg: float, edges_deg: Sequence[float] = ()) -> list[list[int]]:
    """Group the colours' rows into families of hue. Greys are one family.

    A family's rows come by falling ratio, and the families by their falling totals.
    """
    coloured = np.flatnonzero(hsv[:, 1] >= NEUTRAL_SATURATION)
    coloured = coloured[np.argsort(hsv[coloured, 0])]
    hues_deg = hsv[coloured, 0]
    edges = np.array(edges_deg) if edges_deg else _edges_deg(hues_deg, gap_deg)
    family_of = np.full(len(hsv), _GREYS)
    family_of[coloured] = np.searchsorted(edges, hues_deg, side="right") % max(len(edges), 1)
    by_ratio = np.argsort(-ratios, kind="stable")
    families = [by_ratio[family_of[by_ratio] == family].tolist() for family in np.unique(family_of)]
    return sorted(families, key=lambda rows: -ratios[rows].sum())


def _edges_deg(hues_deg: Floats, gap_deg: float) -> Floats:
    """Find the first hue of each family, among sorted hues.

    Reds, browns and yellows lie close, so a wide family parts at its widest gap even if that is small.
    """
    if not len(hues_deg):
        return hues_deg
    gaps_deg = np.diff(hues_deg, prepend=hues_deg[-1] - 360)  # before each hue
    runs = [np.roll(np.arange(len(hues_deg)), -gaps_deg.argmax())]  # the circle, opened at its widest gap
    firsts = []
    while runs:
        run = runs.pop()
        within_deg = gaps_deg[run[1:]]
        if (within_deg > gap_deg).any() or within_deg.sum() > _WIDEST_FAMILY_GAPS * gap_deg:
            runs += np.split(run, [within_deg.argmax() + 1])
        else:
            firsts.append(run[0])
    return hues_deg[sorted(firsts)]


def choose(families: list[list[int]], ratios: Floats, together: Floats, regions: int) -> list[int]:
    """Choose a colour for each region, largest first: each family's commonest, and the one most seen with that."""
    partners = []
    for commonest, *others in families:
        if others:
            partners.append(others[together[commonest, others].argmax()])
    spare_regions = max(0, regions - len(families))
    kept_partners = sorted(partners, key=lambda row: -ratios[row])[:spare_regions]
    chosen = []
    for commonest, *others in families:
        chosen.append(commonest)
        chosen += [row for row in others if row in kept_partners]
    return list(islice(cycle(chosen), regions))
