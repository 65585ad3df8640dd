"""Simulated observers who adjust a light. Their truths are invented, and fit no one.

    alone           a neutral white of 5000 K and Duv -0.01, at 300 lx, Rf 90, Rg 105 and chroma shifts of 5%
    side by side    the fixed light's value; on lux, equal brightness, for which cool light needs less

Each observer's aim is off that truth by an offset of their own and by each trial's noise. They stop a little short
of it, on the side from which they started, as people do.
"""

import numpy as np

from labctl.job.simulation import Viewing
from labctl.light import white
from labctl.light.axes import LUX, Standard
from labctl.light.targets import Target
from labctl.spectrum import Floats
from labctl.trials.questions import Adjustment
from labctl.trials.seeds import seeded

NEUTRAL = Target(cct_k=5000, duv=-0.01, lux=300)
LUX_PER_100_MIRED = 1.25
"""A light that is 100 mired warmer needs this many times the illuminance to look as bright."""
_TRIAL_SDS = {"cct_k": 150, "duv": 0.0015, LUX: 0.05, "rf": 1.5, "rg": 1.5}
"""That of lux is of its logarithm."""
_OTHER_TRIAL_SD = 0.002
_SHIFT_SD = 0.015
_PREFERRED_SHIFT = 0.05
_OBSERVER_SD = 1.0
_SHORT_BY = 0.3
"""In trial SDs, as is the last."""


def true_setting(axis: str, adjusted: Floats, fixed: Floats | None) -> float:
    """Give the value on one axis that observers scatter about."""
    if fixed is None:
        return neutral_setting(axis)
    value = _value(fixed, axis)
    if axis != LUX:
        return value
    warmer_by_mired = 1e6 / _value(adjusted, "cct_k") - 1e6 / _value(fixed, "cct_k")
    return float(value * LUX_PER_100_MIRED ** (warmer_by_mired / 100))


def neutral_setting(axis: str) -> float:
    """Give the true setting of a light that is seen alone."""
    u, v = NEUTRAL.uv
    x, y = np.array([3 * u, 2 * v]) / (2 * u - 8 * v + 4)
    colour = {"u_prime": u, "v_prime": v * white.UV_TO_PRIME[1], "x": x, "y": y}
    values = NEUTRAL.model_dump(include={"cct_k", "duv", LUX}) | colour | {"rf": 90, "rg": 105}
    return float(values.get(axis, _PREFERRED_SHIFT))


def _value(spectrum: Floats, axis: str) -> float:
    return float(Standard(NEUTRAL, spectrum).values(spectrum[None], [axis])[0, 0])


def _in_trial_sds(value: float, axis: str) -> float:
    usual_sd = _SHIFT_SD if axis.startswith("rcs") else _OTHER_TRIAL_SD
    return float(np.log(value) if axis == LUX else value) / _TRIAL_SDS.get(axis, usual_sd)


class SimulatedAdjuster:
    """One observer, who moves a step at a time on each axis, to the light that is nearest to their aim."""

    def __init__(self, seed: int, observer_id: str) -> None:
        self._seed = seed
        self._observer_id = observer_id
        self._rng = seeded(seed, "adjuster", observer_id)
        self._aims = np.zeros(0)
        self._errors = np.zeros(0)
        self._steps = np.zeros(0, dtype=int)

    def steer(self, viewing: Viewing) -> tuple[int, ...]:
        """Give the next step on each axis. All zeros accepts the light."""
        assert isinstance(viewing.question, Adjustment)
        axes = list(viewing.question.directions)
        spectra = [light.irradiance for light in viewing.lights]
        adjusted = spectra.pop(viewing.adjusted)
        values = np.array([_in_trial_sds(_value(adjusted, axis), axis) for axis in axes])
        if not viewing.moved:
            self._aims = np.array([self._draw_aim(axis, adjusted, spectra[0] if spectra else None) for axis in axes])
            self._aims += _SHORT_BY * np.sign(values - self._aims)
        errors = self._aims - values
        steps = np.sign(errors).astype(int)
        if viewing.moved:
            has_passed_it = steps != self._steps
            was_nearer = np.abs(self._errors) < np.abs(errors)
            steps[(has_passed_it & ~was_nearer) | np.equal(viewing.moved, 0)] = 0
            errors[has_passed_it] = np.inf  # after one step back, any light is nearer
        self._errors = errors
        self._steps = steps
        return tuple(steps.tolist())

    def _draw_aim(self, axis: str, adjusted: Floats, fixed: Floats | None) -> float:
        offset = seeded(self._seed, "observer", self._observer_id, axis).normal(0, _OBSERVER_SD)
        return _in_trial_sds(true_setting(axis, adjusted, fixed), axis) + offset + self._rng.normal()
