"""The lights that a model scores highest on a lamp, for each allowance of damage.

The search works in channels' shares of full power. It takes the most promising of a pool of random mixtures, refines
each by SLSQP within the lights that the model knows, and only then rounds the best to whole drives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.optimize import minimize

from ..errors import InputError
from ..light import design, starts, white
from ..light.effects import damage_sensitivity
from ..light.lamp import Lamp
from ..light.solver import to_drives
from ..light.targets import Goal, Target, Tolerance
from ..spectrum import Floats, Ints
from .model import MARGINS, Model, traits

CCT_STEP_K = 50
"""Lights share their whites where they can, since each needs a reference light of its own."""
_STARTS = 3
_MOST_SD_SHARE = 0.85  # of the model's `most_doubt`, so that whole drives and tuning do not carry a light beyond it
_VIOLATION_ALLOWED = 0.02  # of a limit's unit
_VIOLATION_COST = 0.02  # for each unit, in choosing where to start
_DAMAGE_UNIT = 0.01  # of the allowance
_CCT_UNIT_K = 100
_NO_LIMIT_MW_LM = 1e4
_DIFFERENCE_STEP = 1e-6
_JITTERS = (0, 0.03, 0.03, 0.1, 0.1, 0.1)
"""The SD of the shares' logarithms, in each attempt at whole drives."""
_ROUNDINGS_COMPARED = 2

# The columns of `OptimumSearch._terms`.
_MERIT = 0
_DAMAGE = 1
_MISSES = slice(2, 4)  # of Duv and of illuminance, which must be 0
_SLACKS = slice(4, None)  # from each limit, which must stay above 0
_SLACKS_BUT_CCT = slice(6, None)


def damage_mw_lm(spectra: Floats) -> Floats:
    """Compute the damaging irradiance for each unit of illuminance."""
    return np.asarray(1000 * (spectra @ damage_sensitivity()) / white.lux(spectra))


@dataclass(frozen=True)
class Optimum:
    """The best light found for one allowance of damage."""

    target: Target
    drives: Ints
    merit: float
    damage_mw_lm: float


@dataclass(frozen=True)
class OptimumSearch:
    """A search of one lamp's whites, at one illuminance and within a range of CCT."""

    lamp: Lamp
    model: Model
    lux: float
    cct_range_k: tuple[float, float]
    tolerance: Tolerance
    duv: float = 0
    """The wanted one. The search keeps as near to it as the rated lights came."""

    def curve(self, most_damage: float, steps: int, progress: Callable[[int, int], object]) -> list[Optimum]:
        """Find lights from the best score down to the least damage. None scores lower than a gentler one."""
        progress(0, steps)
        pool = self._starting_pool()
        gentlest = self._best_shares(pool, np.inf, for_score=False)
        if gentlest is None:
            raise InputError(
                f"At {self.lux:g} lx and that CCT, this lamp makes no light like those that the model knows. "
                "Use the lamp that was studied, or rate this one's lights."
            )
        least = float(damage_mw_lm(self.lamp.mixture(gentlest)))
        if least > most_damage:
            raise InputError(
                f"Among lights that the model knows, the least damage is {least:.3g} mW/lm. Allow that, or a lower CCT."
            )
        pool = np.vstack([pool, gentlest])
        allowance = most_damage
        last_allowance = least * 1.002
        optima = []
        for step in range(steps):
            progress(step, steps)
            shares = self._best_shares(pool, allowance, for_score=True)
            if shares is None:
                shares = gentlest
            if optimum := self._round_to_drives(shares, min(allowance * 1.005, most_damage)):
                optima.append(optimum)
            pool = np.vstack([pool, shares])
            reached = float(damage_mw_lm(self.lamp.mixture(shares)))
            # The steps shorten towards the least damage, where the curve bends.
            steps_left = max(steps - 1 - step, 1)
            allowance = last_allowance + (reached - last_allowance) * ((steps_left - 1) / steps_left) ** 2
        if not optima:
            raise InputError(
                "The drive steps are too coarse for those lights. Allow more damage, widen the tolerance, or put a "
                "neutral filter on the lamp and calibrate again."
            )
        return _pareto_front(optima)

    def _goal(self, cct_k: float) -> Goal:
        """Aim at this CCT, as near to the wanted Duv as the rated lights came."""
        duv = round(float(np.clip(self.duv, *self.model.ranges["duv"])), 3) + 0.0  # the sum turns -0.0 into 0.0
        return Target(cct_k=cct_k, duv=duv, lux=self.lux).within(self.tolerance)

    @property
    def _most_shares(self) -> Floats:
        return self.lamp.limits(design.HEADROOM)

    def _starting_pool(self) -> Floats:
        """Draw the shares of many mixtures, at whites across the range."""
        rng = np.random.default_rng(0)
        pool = []
        for cct_k in np.unique(np.linspace(*self.cct_range_k, 3)):
            shares, _ = starts.metamers(self.lamp, self._goal(cct_k), self._most_shares, rng)
            pool.append(shares[::4])
        return np.vstack(pool)

    def _terms(self, spectra: Floats, goal: Goal, cct_range_k: tuple[float, float], most_damage: float) -> Floats:
        """Tabulate each spectrum's merit, damage, two misses and slacks. The last two kinds are scaled to be alike."""
        model = self.model
        estimate = model.estimate(spectra, goal.bins_at_k)
        trait = traits(spectra, model.components, goal.bins_at_k)
        damage = damage_mw_lm(spectra)
        slacks = [
            (trait["cct_k"] - cct_range_k[0]) / _CCT_UNIT_K,
            (cct_range_k[1] - trait["cct_k"]) / _CCT_UNIT_K,
            *((trait[name] - model.ranges[name][0]) / MARGINS[name] for name in ("rf", "rg")),
            *((model.ranges[name][1] - trait[name]) / MARGINS[name] for name in ("rg", "tint_uv", "misfit")),
            10 * (_MOST_SD_SHARE - estimate.predictive_sd / model.most_doubt),
            (1 - damage / min(most_damage, _NO_LIMIT_MW_LM)) / _DAMAGE_UNIT,
        ]
        misses = goal.misses(spectra)[:, 1:] / 10  # the first is of the CCT, which has its own limits
        return np.column_stack([model.merit(estimate.score), damage, misses, *slacks])

    def _best_shares(self, pool: Floats, most_damage: float, *, for_score: bool) -> Floats | None:
        """Find the shares with the best score, or else the least damage. Return None if none keeps every limit.

        Each start is refined with the CCT free, and then with it held at the nearest round one.
        """
        low_k, high_k = self.cct_range_k
        with np.errstate(all="ignore"):
            goal = self._goal((low_k + high_k) / 2)
            terms = self._terms(self.lamp.mixture(pool), goal, self.cct_range_k, most_damage)
        violations = np.maximum(-terms[:, _SLACKS], 0).sum(axis=1)
        costs = _cost(terms, for_score) + _VIOLATION_COST * violations
        refined = []
        for shares in pool[np.argsort(costs)[:_STARTS]]:
            if low_k < high_k:
                shares, _ = self._refine(shares, self.cct_range_k, most_damage, for_score)
            held_k = self._round_cct_k(shares)
            refined.append(self._refine(shares, (held_k - 1, held_k + 1), most_damage, for_score))
        shares, cost = min(refined, key=lambda each: each[1])
        return shares if cost < np.inf else None

    def _round_cct_k(self, shares: Floats) -> int:
        cct_k, _ = white.cct_duv(self.lamp.mixture(shares)[None])
        on_step_k = CCT_STEP_K * round(np.nan_to_num(cct_k[0]) / CCT_STEP_K)
        return round(float(np.clip(on_step_k, *self.cct_range_k)))

    def _refine(
        self, start: Floats, cct_range_k: tuple[float, float], most_damage: float, for_score: bool
    ) -> tuple[Floats, float]:
        goal = self._goal(self._round_cct_k(start))
        terms_of = partial(self._terms, goal=goal, cct_range_k=cct_range_k, most_damage=most_damage)
        return _LocalSearch(self.lamp, self._most_shares, start, terms_of, for_score).run()

    def _round_to_drives(self, shares: Floats, most_damage: float) -> Optimum | None:
        """Find whole drives near these shares that keep every limit, and lose little merit. None may exist."""
        goal = self._goal(self._round_cct_k(shares))
        anchor = self.lamp.mixture(shares)
        holding_residuals = design.anchored_residuals(goal, anchor)
        anchor_merit = self._terms(anchor[None], goal, self.cct_range_k, most_damage)[0, _MERIT]

        def residuals(spectra: Floats) -> Floats:
            """Penalise leaving the anchor, losing merit, and passing a limit."""
            terms = self._terms(spectra, goal, (0, np.inf), most_damage * 0.998)
            merit_lost = np.minimum(terms[:, _MERIT] - anchor_merit, 0)
            violations = np.minimum(terms[:, _SLACKS_BUT_CCT], 0)
            return np.column_stack([holding_residuals(spectra), 30 * merit_lost, 3 * violations])

        rng = np.random.default_rng(0)
        roundings = []
        for jitter in _JITTERS:
            start = np.minimum(shares * np.exp(rng.normal(0, jitter, len(shares))), self._most_shares)
            drives = to_drives(self.lamp, residuals, start, self._most_shares)
            spectrum = self.lamp.spectrum(drives)[None]
            merit = float(self.model.merit(self.model.estimate(spectrum).score)[0])
            damage = float(damage_mw_lm(spectrum)[0])
            if goal.worst_miss(spectrum[0]) <= 1 and damage <= most_damage and not self.model.outside(spectrum)[0]:
                roundings.append(Optimum(goal.target, drives, merit, damage))
            if len(roundings) == _ROUNDINGS_COMPARED:
                break
        return max(roundings, key=lambda each: each.merit, default=None)


class _LocalSearch:
    """One run of SLSQP, which remembers the best shares that it met within every limit."""

    # The entries of `_evaluate`'s values.
    _COST = 0
    _EQUALITIES = slice(1, 3)
    _INEQUALITIES = slice(3, None)

    def __init__(
        self, lamp: Lamp, most_shares: Floats, start: Floats, terms_of: Callable[[Floats], Floats], for_score: bool
    ) -> None:
        self._lamp = lamp
        self._most_shares = most_shares
        self._start = start
        self._terms_of = terms_of
        self._for_score = for_score
        # Shares are in units of the light's own power, so that a step in any channel changes the spectrum alike.
        power_per_share = lamp.share_spectra(np.full(lamp.channels, 0.1)).sum(axis=1) * 10 + 1e-30
        self._units = np.where(lamp.live, lamp.mixture(start).sum() / power_per_share, 1)
        self._best_shares = start
        self._best_cost = np.inf

    def run(self) -> tuple[Floats, float]:
        """Return the best shares and their cost. If none kept every limit, return the last, at an infinite cost."""
        evaluate = lru_cache(2)(self._evaluate)  # SLSQP asks for each part of one point separately

        def function_and_jacobian(part: int | slice) -> dict[str, Callable[[Floats], Floats]]:
            return {"fun": lambda x: evaluate(tuple(x))[0][part], "jac": lambda x: evaluate(tuple(x))[1][part].copy()}

        ended = minimize(
            x0=self._start / self._units,
            **function_and_jacobian(self._COST),
            method="SLSQP",
            bounds=[(0, each) for each in self._most_shares / self._units],
            constraints=[
                {"type": "eq", **function_and_jacobian(self._EQUALITIES)},
                {"type": "ineq", **function_and_jacobian(self._INEQUALITIES)},
            ],
            options={"maxiter": 60, "ftol": 1e-5},
        )
        if self._best_cost < np.inf:
            return self._best_shares, self._best_cost
        return np.clip(ended.x * self._units, 0, self._most_shares), np.inf

    def _evaluate(self, point: tuple[float, ...]) -> tuple[Floats, Floats]:
        """Compute the cost and the constraints at a point, and their Jacobian by forward differences."""
        shares = np.clip(np.array(point) * self._units, 0, self._most_shares)
        channels, stepped_channels = self._lamp.share_spectra(shares + np.outer([0, _DIFFERENCE_STEP], self._units))
        light = channels.sum(axis=0) + self._lamp.stray
        with np.errstate(all="ignore"):
            terms = self._terms_of(np.vstack([light, light + stepped_channels - channels]))
        rows = np.column_stack([_cost(terms, self._for_score), terms[:, _MISSES], terms[:, _SLACKS]])
        rows = np.nan_to_num(rows, nan=-1e3)  # a light that is not white is far beyond every limit
        values = rows[0]
        worst_violation = max(np.abs(values[self._EQUALITIES]).max(), -values[self._INEQUALITIES].min())
        if worst_violation < _VIOLATION_ALLOWED and values[self._COST] < self._best_cost:
            self._best_shares = shares
            self._best_cost = values[self._COST]
        return values, (rows[1:] - values).T / _DIFFERENCE_STEP


def _cost(terms: Floats, for_score: bool) -> Floats:
    return np.asarray(-terms[:, _MERIT] if for_score else np.log(terms[:, _DAMAGE]))


def _pareto_front(optima: list[Optimum]) -> list[Optimum]:
    """Keep each light that scores higher than every gentler one, with the highest first."""
    front: list[Optimum] = []
    for optimum in sorted(optima, key=lambda each: each.damage_mw_lm):
        if not front or optimum.merit > front[-1].merit:
            front.append(optimum)
    return front[::-1]
