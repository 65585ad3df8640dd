"""From the scores that a designer wants to the library's best pairs, or single colours."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...light.differences import delta_e00, delta_e76, lab_to_srgb
from ...settings import Stored
from ...spectrum import Floats, Ints
from ..model import Z_95
from .model import ScaleModel, SemanticModel

ProgressCallback = Callable[[int, int], object]
APART_DE76 = 10.0
CLOSE = 1 / 8
"""Of a scale's range: half a step on 1 to 5."""
MOST_SCORES = 60_000_000
"""Pairs by scales. Each takes 8 bytes."""
MOST_SUGGESTIONS = 100
DIFFERENCES = {"dE76": delta_e76, "dE00": delta_e00}
_TILE_SAMPLES = 48
_SHORTLIST_PER_SUGGESTION = 50
_SAMPLED_RANK = 50  # of the cost that bounds a shortlist, in a sample of the costs
_NUDGE_LAB = 5.0
_LEAST_NUDGE_LAB = 1.0


@dataclass(frozen=True)
class Wish:
    """The scores that a designer wants. Scales and samples go by their places in the model."""

    targets: dict[int, float]
    weights: dict[int, float] = field(default_factory=dict)
    fixed: int | None = None
    fixed_role: int | None = None
    """None for either."""

    def shares(self) -> dict[int, float]:
        """Give the weight of each scale that has a target, as a share of their sum."""
        weights = {place: self.weights.get(place, 1) for place in self.targets}
        total = sum(weights.values())
        return {place: weight / total for place, weight in weights.items()}


class SuggestedColour(Stored):
    """One sample of a suggestion."""

    name: str
    role: str | None
    lab: list[float]
    hex: str
    in_gamut: bool
    """Of sRGB. One that is not looks duller on a screen than it is."""


class Score(Stored):
    """A suggestion's predicted score on one scale."""

    score: float
    sd: float
    low: float
    high: float
    """With `low`, the 95% interval for the mean rating that a panel like the study's would give."""


class Suggestion(Stored):
    """A pair or a single colour, and how well it meets a wish."""

    name: str
    colours: list[SuggestedColour]
    scores: dict[str, Score]
    miss: float
    """What it is expected to miss the wish by, variance included: a weighted RMS, as a share of each scale's range."""
    misses: list[str]
    """The scales on which it does not come close."""
    close: bool
    places: tuple[int, int]
    """In the library."""


class _PairPredictions(NamedTuple):
    """A column for each pair. `pairs` has its two places, and the others have a row for each scale."""

    pairs: NDArray[np.int32]
    scores: NDArray[np.float32]
    variances: NDArray[np.float32]


def check_options(count: int, apart_de76: float) -> None:
    """Refuse a number of suggestions, or a distance between them, that no search can give."""
    if not (1 <= count <= MOST_SUGGESTIONS and apart_de76 >= 0):
        raise InputError(f"Ask for 1 to {MOST_SUGGESTIONS} suggestions, that are 0 or more apart.")


def candidates_in(model: SemanticModel) -> int:
    """Count the colours, or the pairs, that a search chooses from."""
    samples = len(model.offered_lab)
    if not model.paired:
        return samples
    ordered_pairs = samples * (samples - 1)
    return ordered_pairs if model.roles else ordered_pairs // 2


@dataclass
class PairSearch:
    """A search of a model's library. It predicts every pair when it first needs them, and keeps that with the model."""

    model: SemanticModel
    progress: ProgressCallback = lambda done, total: None

    def best(self, wish: Wish, count: int = 5, apart_de76: float = APART_DE76) -> list[Suggestion]:
        """Find the candidates with the least expected squared miss, each unlike those before it.

        That is the sum over scales of share * ((score - target)^2 + variance) / span^2. The variance keeps a lucky
        guess about an unknown colour from winning.
        """
        check_options(count, apart_de76)
        table = self._predict_all() if wish.fixed is None else self._predict_partners(wish.fixed, wish.fixed_role)
        shares = wish.shares()
        costs, on_scale = np.zeros((2, table.pairs.shape[1]), np.float32)
        for place, target in wish.targets.items():  # in place, since there may be millions
            np.subtract(table.scores[place], np.float32(target), out=on_scale)
            np.square(on_scale, out=on_scale)
            on_scale += table.variances[place]
            on_scale *= np.float32(shares[place] / self.model.scales[place].span ** 2)
            costs += on_scale
        chosen = self._best_distinct(table.pairs, costs, count, apart_de76)
        if not self.model.roles and wish.fixed is None:
            chosen = lighter_first(self.model.lab, chosen)
        return self.describe(chosen, wish)

    def _predict_all(self) -> _PairPredictions:
        """Predict every candidate, or take the predictions that the model has kept."""
        model = self.model
        total = candidates_in(model)
        if total * len(model.scales) > MOST_SCORES:
            raise InputError(
                f"{total:,} pairs on {len(model.scales)} scales are over the limit of {MOST_SCORES:,} scores. "
                "Fix one sample, or fit again with fewer samples or scales."
            )
        if not model.search_cache:
            model.search_cache.append(self._predict_tiles(self._tiles(), total, self.progress))
        table: _PairPredictions = model.search_cache[0]
        return table

    def _tiles(self) -> Iterator[Ints]:
        """List every candidate, as a row of firsts and a row of seconds, in tiles that each hold few samples."""
        samples = len(self.model.offered_lab)
        blocks = np.array_split(np.arange(samples), math.ceil(samples / _TILE_SAMPLES))
        for firsts in blocks:
            if not self.model.paired:
                yield np.array([firsts, firsts])
                continue
            for seconds in blocks:
                is_candidate = firsts[:, None] != seconds if self.model.roles else firsts[:, None] < seconds
                if is_candidate.any():
                    yield np.argwhere(is_candidate).T + np.array([[firsts[0]], [seconds[0]]])

    def _predict_partners(self, fixed: int, role: int | None) -> _PairPredictions:
        """Predict one sample with each other: in the given role, or else in each role that there is."""
        others = np.setdiff1d(np.arange(len(self.model.offered_lab)), fixed)
        as_first = np.array([np.full_like(others, fixed), others])
        as_second = as_first[::-1]
        if self.model.roles and role is None:
            tiles = [as_first, as_second]
        elif role == 1:
            tiles = [as_second]
        else:
            tiles = [as_first]
        return self._predict_tiles(tiles, len(tiles) * len(others))

    def _predict_tiles(
        self, tiles: Iterable[Ints], total: int, progress: ProgressCallback = lambda done, total: None
    ) -> _PairPredictions:
        """Predict `total` pairs, a tile at a time and in single precision."""
        pairs = np.empty((2, total), np.int32)
        scores, variances = np.empty((2, len(self.model.scales), total), np.float32)
        done = 0
        for tile in tiles:
            columns = slice(done, done + tile.shape[1])
            pairs[:, columns] = tile
            scores[:, columns], variances[:, columns] = self.model.predict(tile[0], tile[1], np.float32)
            done = columns.stop
            progress(done, total)
        return _PairPredictions(pairs, scores, variances)

    def _best_distinct(
        self, pairs: NDArray[np.int32], costs: NDArray[np.float32], count: int, apart_de76: float
    ) -> Ints:
        """Choose from a shortlist of the least costs, and lengthen it only if it holds too few that are unlike."""
        length = _SHORTLIST_PER_SUGGESTION * count
        while True:
            shortlist = _shortlist(costs, length)
            chosen = self._first_distinct(pairs[:, shortlist], count, apart_de76)
            if len(chosen) == count or len(shortlist) == len(costs):
                return np.array(chosen)
            length *= 8

    def _first_distinct(self, pairs: NDArray[np.int32], count: int, apart_de76: float) -> list[list[int]]:
        """Take the first pair, then the first that is unlike it in at least one colour, and so on."""
        lab = self.model.lab
        chosen: list[list[int]] = []
        while pairs.size and len(chosen) < count:
            taken = pairs[:, 0]
            pairs = pairs[:, 1:]
            chosen.append(taken.tolist())
            near_first, near_second = delta_e76(lab, lab[taken, None]) < apart_de76
            is_alike = near_first[pairs[0]] & near_second[pairs[1]]
            if not self.model.roles:
                is_alike |= near_first[pairs[1]] & near_second[pairs[0]]
            pairs = pairs[:, ~is_alike]
        return chosen

    def describe(self, pairs: Ints, wish: Wish) -> list[Suggestion]:
        """Describe any pairs, one a row, as answers to a wish."""
        scores, variances = self.model.predict(*pairs.T)
        return [
            self._suggestion(pair, scores[:, column], variances[:, column], wish)
            for column, pair in enumerate(pairs.tolist())
        ]

    def _suggestion(self, pair: list[int], scores: Floats, variances: Floats, wish: Wish) -> Suggestion:
        """Describe one pair, from its score and its variance on each scale."""
        model = self.model
        shares = wish.shares()
        squared_misses = {
            place: ((scores[place] - target) ** 2 + variances[place]) / model.scales[place].span ** 2
            for place, target in wish.targets.items()
        }
        missed_scales = [model.scales[place].name for place, square in squared_misses.items() if square > CLOSE**2]
        by_scale = zip(model.scales, scores.tolist(), variances.tolist(), strict=True)
        return Suggestion(
            name=model.library.label(*pair),
            colours=[self._colour(pair[role], role) for role in range(model.colours_per_stimulus)],
            scores={scale.name: _with_interval(scale, score, variance) for scale, score, variance in by_scale},
            miss=sum(shares[place] * square for place, square in squared_misses.items()) ** 0.5,
            misses=missed_scales,
            close=not missed_scales,
            places=pair,
        )

    def _colour(self, place: int, role: int) -> SuggestedColour:
        lab = self.model.lab[place]
        rgb, is_outside = lab_to_srgb(lab)
        return SuggestedColour(
            name=self.model.names[place],
            role=self.model.roles[role] if self.model.roles else None,
            lab=lab.tolist(),
            hex=f"#{bytes(np.rint(255 * rgb).astype(np.uint8)).hex()}",
            in_gamut=not is_outside,
        )


def _shortlist(costs: NDArray[np.float32], length: int) -> Ints:
    """Find the indices of about so many of the least costs, with the least first.

    A sample's quantile bounds the list as well as a partition of millions would, in a fraction of the time.
    """
    sample = costs[:: max(length // _SAMPLED_RANK, 1)]
    bound = np.inf
    if length < len(costs) and len(sample) > _SAMPLED_RANK:
        bound = np.partition(sample, _SAMPLED_RANK)[_SAMPLED_RANK]
    indices = np.flatnonzero(costs <= bound)
    return indices[np.argsort(costs[indices], kind="stable")]


def _with_interval(scale: ScaleModel, score: float, variance: float) -> Score:
    sd = scale.panel_sd(variance)
    low, high = score - Z_95 * sd, score + Z_95 * sd
    if scale.bounded:
        low, high = max(low, scale.low), min(high, scale.high)
    return Score(score=score, sd=sd, low=low, high=high)


def lighter_first(lab: Floats, pairs: Ints) -> Ints:
    """Turn each pair of places so that its lighter colour comes first."""
    return np.where(lab[pairs[:, :1], 0] >= lab[pairs[:, 1:], 0], pairs, pairs[:, ::-1])


def nearest_samples(lab: Floats, colours: Floats, difference: str = "dE76") -> Ints:
    """Find the nearest samples to CIELAB of shape (rows, 1 or 2, 3), as pairs of places."""
    pairs = []
    for row in colours:
        nearest = DIFFERENCES[difference](row[:, None], lab).argmin(axis=1)
        pairs.append([nearest[0], nearest[-1]])  # a single colour is one place twice
    return np.array(pairs)


def next_sample_along(lab: Floats, place: int, axis: int, way: int, taken: int | None = None) -> int | None:
    """Find the sample nearest to a small step along L, a or b, among those that do lie that way and are not taken.

    Return None at the library's edge.
    """
    distances = delta_e76(lab, lab[place] + way * _NUDGE_LAB * np.eye(3)[axis])
    distances[way * (lab[:, axis] - lab[place, axis]) < _LEAST_NUDGE_LAB] = np.inf
    distances[np.arange(len(lab)) == taken] = np.inf
    return int(distances.argmin()) if np.isfinite(distances).any() else None
