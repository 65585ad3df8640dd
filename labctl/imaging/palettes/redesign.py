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


@dataclass(frozen=True, eq=False)
class Redesign:
    regions: "Regions" = field(repr=False)
    rows: list[int]
    """For each region, largest first, its colour's row in the palette."""
    image: Bytes = field(repr=False)


def hue_families(hsv: Floats, ratios: Floats, gap_deg: float, edges_deg: Sequence[float] = ()) -> list[list[int]]:
    """Each family's rows, by falling ratio, and the families by their falling totals. Greys are one family."""
    rows = np.flatnonzero(hsv[:, 1] >= NEUTRAL_SATURATION)
    rows = rows[np.argsort(hsv[rows, 0])]
    hues_deg, family = hsv[rows, 0], np.full(len(hsv), -1)
    edges = np.array(edges_deg) if edges_deg else _edges_deg(hues_deg, gap_deg)
    family[rows] = np.searchsorted(edges, hues_deg, side="right") % max(len(edges), 1)
    by_ratio = np.argsort(-ratios, kind="stable")
    families = [by_ratio[family[by_ratio] == each].tolist() for each in np.unique(family)]
    return sorted(families, key=lambda rows: -ratios[rows].sum())


def _edges_deg(hues_deg: Floats, gap_deg: float) -> Floats:
    """The first hue of each family. Reds, browns and yellows lie close, so a wide family parts at its widest gap."""
    if not len(hues_deg):
        return hues_deg
    gaps_deg = np.diff(hues_deg, prepend=hues_deg[-1] - 360)
    runs, firsts = [np.roll(np.arange(len(hues_deg)), -gaps_deg.argmax())], []
    while runs:
        within_deg = gaps_deg[(run := runs.pop())[1:]]
        if (within_deg > gap_deg).any() or within_deg.sum() > _WIDEST_FAMILY_GAPS * gap_deg:
            runs += np.split(run, [within_deg.argmax() + 1])
        else:
            firsts.append(run[0])
    return hues_deg[sorted(firsts)]


def choose(families: list[list[int]], ratios: Floats, together: Floats, regions: int) -> list[int]:
    """A colour for each region, largest first: of each family its commonest, and the one most seen with that."""
    partners = [max(others, key=lambda row: together[leader, row]) for leader, *others in families if others]
    kept = sorted(partners, key=lambda row: -ratios[row])[: max(0, regions - len(families))]
    chosen = [row for family in families for row in family if row == family[0] or row in kept]
    return [*islice(cycle(chosen), regions)]
