"""From the scores that a designer wants to the library's best pairs, or single colours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...light.differences import delta_e00, delta_e76, lab_to_srgb
from ...settings import Stored
from ...spectrum import Floats, Ints
from ..model import Z_95
from .model import SemanticModel

Progress = Callable[[int, int], object]
APART_DE76 = 10.0
CLOSE = 1 / 8
"""Of a scale's range: half a step on 1 to 5."""
MOST_SCORES = 60_000_000
"""Pairs by scales. Each takes 8 bytes."""
MOST_SUGGESTIONS = 100
DIFFERENCES = {"dE76": delta_e76, "dE00": delta_e00}
_TILE = 48
_NUDGE, _LEAST_NUDGE = 5.0, 1.0


@dataclass(frozen=True)
class Wish:
    """Scales and samples go by their places in the model."""

    targets: dict[int, float]
    weights: dict[int, float] = field(default_factory=dict)
    fixed: int | None = None
    fixed_role: int | None = None
    """None for either."""


class SuggestedColour(Stored):
    name: str
    role: str | None
    lab: list[float]
    hex: str
    in_gamut: bool
    """Of sRGB. One that is not looks duller on a screen than it is."""


class Score(Stored):
    score: float
    sd: float
    low: float
    high: float
    """With `low`, the 95% interval for the mean rating that a panel like the study's would give."""


class Suggestion(Stored):
    name: str
    colours: list[SuggestedColour]
    scores: dict[str, Score]
    miss: float
    """What it is expected to miss the wish by, doubt included: a weighted RMS, as a share of each scale's range."""
    misses: list[str]
    """The scales on which it does not come close."""
    close: bool
    places: tuple[int, int]
    """In the library."""


class _Table(NamedTuple):
    pairs: NDArray[np.int32]
    scores: NDArray[np.float32]
    variances: NDArray[np.float32]


def check_options(count: int, apart_de76: float) -> None:
    if not (1 <= count <= MOST_SUGGESTIONS and apart_de76 >= 0):
        raise InputError(f"Ask for 1 to {MOST_SUGGESTIONS} suggestions, that are 0 or more apart.")


def candidates_in(model: SemanticModel) -> int:
    count = len(model.offered_lab)
    return count * (count - 1) // (1 if model.roles else 2) if model.paired else count


@dataclass
class PairSearch:
    """It predicts every pair at the first query that needs them, and keeps the table."""

    model: SemanticModel
    progress: Progress = lambda done, total: None

    @property
    def table(self) -> _Table:
        model, total = self.model, candidates_in(self.model)
        if total * len(model.scales) > MOST_SCORES:
            raise InputError(
                f"{total:,} pairs on {len(model.scales)} scales are over the limit of {MOST_SCORES:,} scores. "
                "Fix one sample, or fit again with fewer samples or scales."
            )
        if not model.tables:
            model.tables.append(self._predicted(self._tiles(), total, self.progress))
        return _Table(*model.tables[0])

    def _tiles(self) -> Iterator[Ints]:
        places = np.arange(len(self.model.offered_lab))
        for rows in (blocks := np.array_split(places, -(-len(places) // _TILE))):
            if not self.model.paired:
                yield np.array([rows, rows])
                continue
            for columns in blocks:
                if (wanted := rows[:, None] != columns if self.model.roles else rows[:, None] < columns).any():
                    yield np.argwhere(wanted).T + np.array([[rows[0]], [columns[0]]])

    def _predicted(self, tiles: Iterator[Ints], total: int, progress: Progress = lambda done, total: None) -> _Table:
        table, done = _Table(np.empty((2, total), np.int32), *np.empty((2, len(self.model.scales), total), "f4")), 0
        for tile in tiles:
            cells = slice(done, done := done + tile.shape[1])
            table.pairs[:, cells] = tile
            table.scores[:, cells], table.variances[:, cells] = self.model.predict(tile[0], tile[1], np.float32)
            progress(done, total)
        return table

    def _partners(self, fixed: int, role: int | None) -> _Table:
        others = np.setdiff1d(np.arange(len(self.model.offered_lab)), fixed)
        pairs = np.array([np.full_like(others, fixed), others])
        tiles = [[pairs, pairs[::-1]][each] for each in ([0, 1] if self.model.roles and role is None else [role or 0])]
        return self._predicted(iter(tiles), len(tiles) * len(others))

    def best(self, wish: Wish, count: int = 5, apart_de76: float = APART_DE76) -> list[Suggestion]:
        """By the expected squared miss, whose variance keeps a lucky guess about an unknown colour from winning."""
        check_options(count, apart_de76)
        table = self.table if wish.fixed is None else self._partners(wish.fixed, wish.fixed_role)
        costs, part = np.zeros((2, table.pairs.shape[1]), np.float32)
        for place, target in wish.targets.items():
            np.square(np.subtract(table.scores[place], np.float32(target), out=part), out=part)
            part += table.variances[place]
            part *= np.float32(self._shares(wish)[place] / self.model.scales[place].span ** 2)
            costs += part
        chosen = self._distinct(table.pairs, costs, count, apart_de76)
        if not self.model.roles and wish.fixed is None:
            chosen = lighter_first(self.model.lab, chosen)
        return self.describe(chosen, wish)

    def _distinct(self, pairs: NDArray[np.int32], costs: Any, count: int, apart_de76: float) -> Ints:
        """The best, then the best that is unlike it, and so on. A short list usually holds them all."""
        lab, listed = self.model.lab, 50 * count
        while True:
            is_all = listed >= len(costs)
            # A sample's quantile bounds the list as well as a partition of millions would, in a fraction of the time.
            some = costs[:: max(listed // 50, 1)]
            rows = np.flatnonzero(costs <= (np.inf if is_all or len(some) <= 50 else np.partition(some, 50)[50]))
            left, chosen = pairs[:, rows[np.argsort(costs[rows], kind="stable")]], list[list[int]]()
            while left.size and len(chosen) < count:
                chosen.append(left[:, 0].tolist())
                near = delta_e76(lab, lab[left[:, 0], None]) < apart_de76
                is_alike = near[0, left[0]] & near[1, left[1]]
                if not self.model.roles:
                    is_alike |= near[0, left[1]] & near[1, left[0]]
                left = left[:, 1:][:, ~is_alike[1:]]
            if len(chosen) == count or len(rows) == len(costs):
                return np.array(chosen)
            listed *= 8

    def _shares(self, wish: Wish) -> dict[int, float]:
        weights = {place: wish.weights.get(place, 1) for place in wish.targets}
        return {place: weight / sum(weights.values()) for place, weight in weights.items()}

    def describe(self, pairs: Ints, wish: Wish) -> list[Suggestion]:
        """Any pairs, one a row, as answers to a wish."""
        model, shares, found = self.model, self._shares(wish), []
        for pair, scores, variances in zip(pairs.tolist(), *(each.T for each in model.predict(*pairs.T)), strict=True):
            squares = {
                place: ((scores[place] - target) ** 2 + variances[place]) / model.scales[place].span ** 2
                for place, target in wish.targets.items()
            }
            misses = [model.scales[place].name for place, square in squares.items() if square > CLOSE**2]
            found.append(
                Suggestion(
                    name=model.library.label(*pair),
                    colours=[self._colour(place, role) for role, place in enumerate(pair[: 1 + model.paired])],
                    scores=dict(self._scores(scores, variances)),
                    miss=sum(shares[place] * square for place, square in squares.items()) ** 0.5,
                    misses=misses,
                    close=not misses,
                    places=pair,
                )
            )
        return found

    def _colour(self, place: int, role: int) -> SuggestedColour:
        rgb, is_outside = lab_to_srgb(lab := self.model.lab[place])
        return SuggestedColour(
            name=self.model.names[place],
            role=self.model.roles and self.model.roles[role],
            lab=lab.tolist(),
            hex=f"#{bytes(np.rint(255 * rgb).astype(np.uint8)).hex()}",
            in_gamut=not is_outside,
        )

    def _scores(self, scores: Floats, variances: Floats) -> Iterator[tuple[str, Score]]:
        for scale, score, variance in zip(self.model.scales, scores.tolist(), variances.tolist(), strict=True):
            sd = scale.panel_sd(variance)
            low, high = score - Z_95 * sd, score + Z_95 * sd
            if scale.bounded:
                low, high = max(low, scale.low), min(high, scale.high)
            yield scale.name, Score(score=score, sd=sd, low=low, high=high)


def lighter_first(lab: Floats, pairs: Ints) -> Ints:
    return np.where(lab[pairs[:, :1], 0] >= lab[pairs[:, 1:], 0], pairs, pairs[:, ::-1])


def snapped(lab: Floats, colours: Floats, difference: str = "dE76") -> Ints:
    """The nearest samples to CIELAB of shape (rows, 1 or 2, 3), as pairs of places."""
    return np.array([DIFFERENCES[difference](each[:, None], lab).argmin(axis=1)[[0, -1]] for each in colours])


def nudged(lab: Floats, place: int, axis: int, way: int, taken: int | None = None) -> int | None:
    """The sample nearest to a small step along L, a or b, of those that do lie that way. None at the library's edge."""
    distances = delta_e76(lab, lab[place] + way * _NUDGE * np.eye(3)[axis])
    distances[(way * (lab[:, axis] - lab[place, axis]) < _LEAST_NUDGE) | (np.arange(len(lab)) == taken)] = np.inf
    return int(distances.argmin()) if np.isfinite(distances).any() else None
