"""The paper's inverse networks, trained beside the forward model and judged on what they have not seen."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ...light.differences import delta_e00, delta_e76
from ...spectrum import Floats, Ints
from .inverse import InverseNetworks
from .model import SemanticModel
from .search import MOST_SCORES, PairSearch, ProgressCallback, Wish, candidates_in, lighter_first, nearest_samples

FEWEST_STIMULI = 10
STEPS = 3
"""Of progress."""
_TEST_SHARE = 0.2
_MOST_WISHES = 100
_MOST_SCORES_SEARCHED = MOST_SCORES / 20  # beyond, a search for each wish would slow the fit


class ColourErrors(BaseModel):
    """Means over the held-out stimuli, for the first colour and for the second."""

    stimuli: int
    delta_e76: list[float]
    delta_e00: list[float]
    constant_delta_e76: list[float]
    """Of always answering with the training stimuli's mean colours."""


class SemanticComparison(BaseModel):
    """How the networks do on stimuli that they have not seen, beside the search."""

    held_out_stimuli: ColourErrors
    held_out_samples: ColourErrors | None
    """Of pairs with a sample that no training pair has."""
    networks_miss: float
    """With the held-out stimuli's ratings as wishes: the RMS of each suggestion's `miss`. The forward model judges
    both, which favours its own search."""
    search_miss: float | None


class _RatedOnEveryScale(NamedTuple):
    """What the networks learn from, with a row for each stimulus."""

    stimuli: Ints
    scores: Floats
    labs: Floats
    ends: Floats
    """A row for each scale."""


def compare(model: SemanticModel, progress: ProgressCallback) -> tuple[InverseNetworks, SemanticComparison] | None:
    """Train the networks on all the stimuli, and judge those that are trained on four fifths.

    Return None if too few stimuli are rated on every scale.
    """
    rated = _rated_on_every_scale(model)
    if rated is None:
        return None
    count = len(rated.stimuli)
    rng = np.random.default_rng(0)

    unseen = rng.permutation(count)[: round(_TEST_SHARE * count)]
    stimulus_errors, colours = _hold_out(rated, unseen)
    progress(1, STEPS)

    samples = rng.permutation(np.unique(rated.stimuli))
    unseen_samples = samples[: max(round(_TEST_SHARE / 2 * len(samples)), 1)]  # a pair has two
    with_unseen_sample = np.flatnonzero(np.isin(rated.stimuli, unseen_samples).any(axis=1))
    sample_errors = None
    if model.paired and len(with_unseen_sample) <= count / 2:
        sample_errors, _ = _hold_out(rated, with_unseen_sample)
    progress(2, STEPS)

    networks_miss, search_miss = _rms_misses(model, rated.scores[unseen[:_MOST_WISHES]], colours)
    networks = InverseNetworks.trained(rated.scores, rated.ends, rated.labs)
    progress(3, STEPS)
    return networks, SemanticComparison(
        held_out_stimuli=stimulus_errors,
        held_out_samples=sample_errors,
        networks_miss=networks_miss,
        search_miss=search_miss,
    )


def _rated_on_every_scale(model: SemanticModel) -> _RatedOnEveryScale | None:
    """Gather the stimuli that have a score on every scale. Pairs with no roles get their lighter colour first."""
    by_scale = [dict(zip(scale.stimuli, scale.means, strict=True)) for scale in model.scales]
    complete = [each for each in by_scale[0] if all(each in means for means in by_scale)]
    if len(complete) < FEWEST_STIMULI:
        return None
    stimuli = np.array(complete)
    if not model.roles:
        stimuli = lighter_first(model.lab, stimuli)
    return _RatedOnEveryScale(
        stimuli=stimuli,
        scores=np.array([[means[each] for means in by_scale] for each in complete]),
        labs=model.lab[stimuli[:, : model.colours_per_stimulus]],
        ends=np.array([(scale.low, scale.high) for scale in model.scales]),
    )


def _hold_out(rated: _RatedOnEveryScale, unseen: Ints) -> tuple[ColourErrors, Floats]:
    """Train networks without these rows. Return their errors on those, and the colours that they gave."""
    seen = np.setdiff1d(np.arange(len(rated.labs)), unseen)
    networks = InverseNetworks.trained(rated.scores[seen], rated.ends, rated.labs[seen])
    colours = networks.colours(rated.scores[unseen])
    true_colours = rated.labs[unseen]
    errors = ColourErrors(
        stimuli=len(unseen),
        delta_e76=delta_e76(colours, true_colours).mean(axis=0).tolist(),
        delta_e00=delta_e00(colours, true_colours).mean(axis=0).tolist(),
        constant_delta_e76=delta_e76(rated.labs[seen].mean(axis=0), true_colours).mean(axis=0).tolist(),
    )
    return errors, colours


def _rms_misses(model: SemanticModel, scores: Floats, networks_colours: Floats) -> tuple[float, float | None]:
    """Take each row of scores as a wish, and find the RMS miss of the networks and, if it is quick, of the search."""
    search = PairSearch(model)
    wishes = [Wish(dict(enumerate(row))) for row in scores]
    networks_misses = []
    for row, wish in enumerate(wishes):
        pair = nearest_samples(model.offered_lab, networks_colours[[row]])
        networks_misses.append(search.describe(pair, wish)[0].miss)
    if candidates_in(model) * len(model.scales) > _MOST_SCORES_SEARCHED:
        return rms(networks_misses), None
    return rms(networks_misses), rms([search.best(wish, 1)[0].miss for wish in wishes])


def rms(values: Floats | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
