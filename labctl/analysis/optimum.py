"""The lights that a model scores highest on a lamp, for each allowance of damage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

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
_INSIDE = 0.85  # of the model's most doubt, so that whole drives and tuning do not carry a light beyond it
_SLACK = 0.02  # of a limit's unit
_DAMAGE_UNIT = 0.01


def damage_mw_lm(spectra: Floats) -> Floats:
    return np.asarray(1000 * (spectra @ damage_sensitivity()) / white.lux(spectra))


@dataclass(frozen=True)
class Optimum:
    target: Target
    drives: Ints
    merit: float
    damage_mw_lm: float


@dataclass(frozen=True)
class OptimumSearch:
    lamp: Lamp
    model: Model
    lux: float
    cct_range_k: tuple[float, float]
    tolerance: Tolerance

    def curve(self, most_damage: float, steps: int, progress: Callable[[int, int], object]) -> list[Optimum]:
        """From the best score to the least damage. None scores lower than a gentler one."""
        progress(0, steps)
        pool = self._pool()
        gentlest = self._best(pool, np.inf, for_score=False)
        if gentlest is None:
            raise InputError(
                f"At {self.lux:g} lx and that CCT, this lamp makes no light like those that the model knows. "
                "Use the lamp that was studied, or rate this one's lights."
            )
        if (least := float(damage_mw_lm(self.lamp.mixture(gentlest)))) > most_damage:
            raise InputError(
                f"Among lights that the model knows, the least damage is {least:.3g} mW/lm. Allow that, or a lower CCT."
            )
        found, limit, pool = list[Optimum](), most_damage, np.vstack([pool, gentlest])
        for step in range(steps):
            progress(step, steps)
            shares = self._best(pool, limit, for_score=True)
            shares = gentlest if shares is None else shares
            found += filter(None, [self._on_drives(shares, min(limit * 1.005, most_damage))])
            pool, reached = np.vstack([pool, shares]), float(damage_mw_lm(self.lamp.mixture(shares)))
            left = max(steps - 1 - step, 1)  # the steps shorten towards the least damage, where the curve bends
            limit = least * 1.002 + (reached - least * 1.002) * ((left - 1) / left) ** 2
        if not found:
            raise InputError(
                "The drive steps are too coarse for those lights. Allow more damage, widen the tolerance, or put a "
                "neutral filter on the lamp and calibrate again."
            )
        kept = list[Optimum]()
        for each in sorted(found, key=lambda each: each.damage_mw_lm):
            kept += [each] * (not kept or each.merit > kept[-1].merit)
        return kept[::-1]

    def _goal(self, cct_k: float) -> Goal:
        duv = round(float(np.clip(0, *self.model.ranges["duv"])), 3) + 0.0
        return Target(cct_k=cct_k, duv=duv, lux=self.lux).within(self.tolerance)

    @property
    def _upper(self) -> Floats:
        return self.lamp.limits(design.HEADROOM)

    def _pool(self) -> Floats:
        """Shares of many mixtures, at whites across the range."""
        whites_k, rng = np.unique(np.linspace(*self.cct_range_k, 3)), np.random.default_rng(0)
        return np.vstack([starts.metamers(self.lamp, self._goal(each), self._upper, rng)[0][::4] for each in whites_k])

    def _terms(self, spectra: Floats, goal: Goal, cct_range_k: tuple[float, float], most_damage: float) -> Floats:
        """By spectrum: the score's merit, the damage, two misses, and then what must stay above 0."""
        model, bins_at_k = self.model, goal.bins_at_k
        found, has, damage = (
            model.estimate(spectra, bins_at_k),
            traits(spectra, model.components, bins_at_k),
            damage_mw_lm(spectra),
        )
        rooms = [(has["cct_k"] - cct_range_k[0]) / 100, (cct_range_k[1] - has["cct_k"]) / 100]
        rooms += [(has[name] - model.ranges[name][0]) / MARGINS[name] for name in ("rf", "rg")]
        rooms += [(model.ranges[name][1] - has[name]) / MARGINS[name] for name in ("rg", "tint_uv", "misfit")]
        rooms += [10 * (_INSIDE - found.doubt / model.most_doubt), (1 - damage / min(most_damage, 1e4)) / _DAMAGE_UNIT]
        return np.column_stack([model.merit(found.score), damage, goal.misses(spectra)[:, 1:] / 10, *rooms])

    def _best(self, pool: Floats, most_damage: float, *, for_score: bool) -> Floats | None:
        """With the CCT free, and then held at the nearest round one."""
        low_k, high_k = self.cct_range_k
        with np.errstate(all="ignore"):
            terms = self._terms(
                self.lamp.mixture(pool), self._goal((low_k + high_k) / 2), self.cct_range_k, most_damage
            )
        costs = _cost(terms, for_score) + 0.02 * np.maximum(-terms[:, 4:], 0).sum(axis=1)
        found = []
        for shares in pool[np.argsort(costs)[:_STARTS]]:
            if low_k < high_k:
                shares = self._climb(shares, self.cct_range_k, most_damage, for_score)[0]
            held_k = self._round_white_k(shares)
            found.append(self._climb(shares, (held_k - 1, held_k + 1), most_damage, for_score))
        shares, cost = min(found, key=lambda each: each[1])
        return shares if cost < np.inf else None

    def _round_white_k(self, shares: Floats) -> int:
        cct_k = np.nan_to_num(white.cct_duv(self.lamp.mixture(shares)[None])[0][0])
        return round(float(np.clip(CCT_STEP_K * round(cct_k / CCT_STEP_K), *self.cct_range_k)))

    def _climb(
        self, start: Floats, cct_range_k: tuple[float, float], most_damage: float, for_score: bool
    ) -> tuple[Floats, float]:
        """The best shares met on the way, and their cost: infinite if none kept every limit."""
        goal, lamp, best = self._goal(self._round_white_k(start)), self.lamp, (start, np.inf)
        # In units of the light's own power, so that a step in any channel changes the spectrum alike.
        units = lamp.mixture(start).sum() / (lamp.share_spectra(np.full(lamp.channels, 0.1)).sum(axis=1) * 10 + 1e-30)
        units = np.where(lamp.live, units, 1)

        @lru_cache(2)
        def at(place: tuple[float, ...]) -> tuple[Floats, Floats]:
            nonlocal best
            shares = np.clip(np.array(place) * units, 0, self._upper)
            channels, stepped = lamp.share_spectra(shares + np.outer([0, 1e-6], units))
            light = channels.sum(axis=0) + lamp.stray
            with np.errstate(all="ignore"):
                terms = self._terms(np.vstack([light, light + stepped - channels]), goal, cct_range_k, most_damage)
            terms = np.nan_to_num(np.column_stack([_cost(terms, for_score), terms[:, 2:]]), nan=-1e3)
            if np.abs(terms[0, 1:3]).max() < _SLACK and terms[0, 3:].min() > -_SLACK and terms[0, 0] < best[1]:
                best = shares, terms[0, 0]
            return terms[0], (terms[1:] - terms[0]).T / 1e-6

        def part(rows: int | slice) -> dict[str, Callable[[Floats], Floats]]:
            return {"fun": lambda x: at(tuple(x))[0][rows], "jac": lambda x: at(tuple(x))[1][rows].copy()}

        ended = minimize(
            x0=start / units,
            **part(0),
            method="SLSQP",
            bounds=[(0, each) for each in self._upper / units],
            constraints=[{"type": "eq", **part(slice(1, 3))}, {"type": "ineq", **part(slice(3, None))}],
            options={"maxiter": 60, "ftol": 1e-5},
        )
        return best if best[1] < np.inf else (np.clip(ended.x * units, 0, self._upper), np.inf)

    def _on_drives(self, shares: Floats, most_damage: float) -> Optimum | None:
        goal, anchor = self._goal(self._round_white_k(shares)), self.lamp.mixture(shares)
        near, aimed = design.holding(goal, anchor), self._terms(anchor[None], goal, self.cct_range_k, most_damage)[0, 0]

        def residuals(spectra: Floats) -> Floats:
            terms = self._terms(spectra, goal, (0, np.inf), most_damage * 0.998)
            return np.column_stack(
                [near(spectra), 30 * np.minimum(terms[:, 0] - aimed, 0), 3 * np.minimum(terms[:, 6:], 0)]
            )

        found, rng = [], np.random.default_rng(0)
        for spread in (0, 0.03, 0.03, 0.1, 0.1, 0.1):
            shaken = np.minimum(shares * np.exp(rng.normal(0, spread, len(shares))), self._upper)
            spectrum = self.lamp.spectrum(drives := to_drives(self.lamp, residuals, shaken, self._upper))[None]
            merit, damage = (
                float(self.model.merit(self.model.estimate(spectrum).score)[0]),
                float(damage_mw_lm(spectrum)[0]),
            )
            if goal.worst_miss(spectrum[0]) <= 1 and damage <= most_damage and not self.model.outside(spectrum)[0]:
                found.append(Optimum(goal.target, drives, merit, damage))
            if len(found) == 2:
                break
        return max(found, key=lambda each: each.merit, default=None)


def _cost(terms: Floats, for_score: bool) -> Floats:
    return np.asarray(-terms[:, 0] if for_score else np.log(terms[:, 1]))
