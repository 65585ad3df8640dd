"""A set of colours with their ratios, and the clustering that finds one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...spectrum import Floats, Ints
from . import spaces
from .histogram import Cloud
from .kmeans import partition
from .mixture import mixture
from .names import names_of
from .quality import Quality


@dataclass(frozen=True)
class PaletteColour:
    """One colour, as tables and JSON show it."""

    number: int
    """From 1, by falling ratio."""
    name: str
    hex: str
    rgb: list[int]
    hsv: list[float]
    lab: list[float]
    ratio: float


@dataclass(frozen=True, eq=False)
class Swatches:
    """Colours, their ratios, and how often they lie side by side."""

    rgb: Floats
    """A row for each colour, by falling ratio, in whole levels of 0 to 255."""
    ratios: Floats
    adjacent: Floats = field(repr=False)
    """The share of all pairs of neighbouring pixels that has each two colours. Its upper triangle sums to 1."""
    quality: Quality = field(repr=False)

    @property
    def lab(self) -> Floats:
        return spaces.cielab(self.rgb)

    @property
    def hsv(self) -> Floats:
        return spaces.hsv(self.rgb)

    @cached_property
    def colours(self) -> list[PaletteColour]:
        rows = zip(names_of(self.lab), self.rgb.astype(int), self.hsv, self.lab, self.ratios.tolist(), strict=True)
        return [
            PaletteColour(number, name, spaces.hex_code(rgb), rgb.tolist(), _rounded(hsv), _rounded(lab), ratio)
            for number, (name, rgb, hsv, lab, ratio) in enumerate(rows, 1)
        ]


def _rounded(values: Floats) -> list[float]:
    return [round(value, 3) + 0.0 for value in values.tolist()]  # adding 0 turns -0.0 into 0.0


def cluster(cloud: Cloud, count: int, seed: int, point_variance: float, starts: int = 4) -> tuple[Floats, Ints]:
    """Fit a Gaussian mixture from k-means. Give its means, heaviest first, and each point's own among them."""
    start = partition(cloud, count, seed, starts)
    means, labels = mixture(cloud, start, point_variance)
    if not np.bincount(labels, minlength=len(means)).all():  # a colour that no point has would be one too few
        means = cloud.means_by(start)
        labels = start
    order = np.argsort(-np.bincount(labels, cloud.weights), kind="stable")
    rgb = np.rint(means[order]).clip(0, 255) + 0.0  # adding 0 turns -0.0 into 0.0
    return rgb, np.argsort(order)[labels]


def ratios_of(cloud: Cloud, labels: Ints) -> Floats:
    """Give each label's share of the weight."""
    return np.asarray(np.bincount(labels, cloud.weights) / cloud.weights.sum())


def shares_of_pairs(pairs: Floats) -> Floats:
    """Scale a symmetric table of counts so that its upper triangle sums to 1, unless it is empty."""
    return np.asarray(pairs / (np.triu(pairs).sum() or 1))
