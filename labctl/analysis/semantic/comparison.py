"""The paper's inverse networks, trained beside the forward model and judged on what they have not seen."""

import numpy as np
from pydantic import BaseModel

from ...light.differences import delta_e00, delta_e76
from ...spectrum import Floats, Ints
from .inverse import InverseNetworks
from .model import SemanticModel
from .search import MOST_SCORES, PairSearch, Progress, Wish, candidates_in, lighter_first, snapped

FEWEST_STIMULI = 10
STEPS = 3
_TEST_SHARE = 0.2
_MOST_WISHES = 100


class ColourErrors(BaseModel):
    """Means over the held-out stimuli, for the first colour and for the second."""

    stimuli: int
    delta_e76: list[float]
    delta_e00: list[float]
    constant_delta_e76: list[float]
    """Of always answering with the training stimuli's mean colours."""


class SemanticComparison(BaseModel):
    held_out_stimuli: ColourErrors
    held_out_samples: ColourErrors | None
    """Of pairs with a sample that no training pair has."""
    networks_miss: float
    """With the held-out stimuli's ratings as wishes: the RMS of each suggestion's `miss`. The forward model judges
    both, which favours its own search."""
    search_miss: float | None


def compare(model: SemanticModel, progress: Progress) -> tuple[InverseNetworks, SemanticComparison] | None:
    """The networks of all the stimuli, and how those of four fifths did. None with too few rated on every scale."""
    by_scale = [dict(zip(scale.stimuli, scale.means, strict=True)) for scale in model.scales]
    complete = [each for each in by_scale[0] if all(each in means for means in by_scale)]
    if len(complete) < FEWEST_STIMULI:
        return None
    scores, rng = np.array([[means[each] for means in by_scale] for each in complete]), np.random.default_rng(0)
    stimuli = np.array(complete) if model.roles else lighter_first(model.lab, np.array(complete))
    labs, ends = model.lab[stimuli[:, : 1 + model.paired]], np.array([(s.low, s.high) for s in model.scales])

    def judged(unseen: Ints) -> tuple[ColourErrors, Floats]:
        seen = np.setdiff1d(np.arange(len(labs)), unseen)
        found = InverseNetworks.trained(scores[seen], ends, labs[seen]).colours(scores[unseen])
        return ColourErrors(
            stimuli=len(unseen),
            delta_e76=delta_e76(found, labs[unseen]).mean(axis=0).tolist(),
            delta_e00=delta_e00(found, labs[unseen]).mean(axis=0).tolist(),
            constant_delta_e76=delta_e76(labs[seen].mean(axis=0), labs[unseen]).mean(axis=0).tolist(),
        ), found

    unseen = rng.permutation(len(labs))[: round(_TEST_SHARE * len(labs))]
    of_stimuli, found = judged(unseen)
    progress(1, STEPS)
    samples = rng.permutation(np.unique(stimuli))
    with_new = np.flatnonzero(np.isin(stimuli, samples[: max(round(_TEST_SHARE / 2 * len(samples)), 1)]).any(axis=1))
    of_samples = judged(with_new)[0] if model.paired and len(with_new) <= len(labs) / 2 else None
    progress(2, STEPS)
    search, wishes = PairSearch(model), [Wish(dict(enumerate(row))) for row in scores[unseen[:_MOST_WISHES]]]
    theirs = [search.describe(snapped(model.offered_lab, found[[n]]), wish)[0].miss for n, wish in enumerate(wishes)]
    is_quick = candidates_in(model) * len(model.scales) <= MOST_SCORES / 20
    ours = [search.best(wish, 1)[0].miss for wish in wishes if is_quick]
    networks = InverseNetworks.trained(scores, ends, labs)
    progress(3, STEPS)
    return networks, SemanticComparison(
        held_out_stimuli=of_stimuli,
        held_out_samples=of_samples,
        networks_miss=np.sqrt(np.mean(np.square(theirs))),
        search_miss=np.sqrt(np.mean(np.square(ours))) if ours else None,
    )
