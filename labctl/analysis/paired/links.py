"""The two models of a choice. Each turns a difference between scores into the chance that the first is chosen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, log_ndtr

from ...errors import InputError
from ...settings import name_unknown
from ...spectrum import Floats

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class ChoiceModel:
    """A symmetric distribution function, and its density, as logarithms so that their tails do not underflow."""

    name: str
    unit: str
    log_chance: Callable[[Floats], Floats]
    log_density: Callable[[Floats], Floats]

    def chance(self, difference: Floats) -> Floats:
        return np.exp(self.log_chance(difference))

    def slope(self, difference: Floats) -> Floats:
        """Compute the derivative of `log_chance`."""
        return np.exp(self.log_density(difference) - self.log_chance(difference))


THURSTONE = ChoiceModel("thurstone", "Thurstone Case V z", log_ndtr, lambda z: -z * z / 2 - _LOG_ROOT_TWO_PI)
BRADLEY_TERRY = ChoiceModel("bradley-terry", "Bradley-Terry logits", log_expit, lambda x: log_expit(x) + log_expit(-x))
MODELS = {model.name: model for model in (THURSTONE, BRADLEY_TERRY)}


def model_named(name: str) -> ChoiceModel:
    """Find a model by its name in any letter case, or refuse the name."""
    key = name.casefold().replace("_", "-")
    if key not in MODELS:
        raise InputError(name_unknown("model of choices", name, MODELS))
    return MODELS[key]
