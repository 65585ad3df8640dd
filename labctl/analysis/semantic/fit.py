"""From ratings on semantic scales to reliability, a forward model, and its held-out errors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from threadpoolctl import threadpool_limits

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...spectrum import Floats, Ints
from ..agreement import correlation
from ..effects import effects
from ..model import Z_95
from ..ratings import Ratings
from ..reliability import Reliability, reliability
from . import comparison
from .comparison import FEWEST_STIMULI, SemanticComparison, compare
from .features import Features, pair_features, with_chroma
from .model import ScaleModel, SemanticModel
from .scales import MOST_SCALES, ScoredScale
from .search import Progress, candidates_in
from .stimuli import PLUS, SampleColours
from .validation import held_out

MOST_STIMULI, MOST_SAMPLES = 5000, 20_000
_TRAITS = {"L": 0, "a": 1, "b": 2, "chroma": 3, "dL": 4, "dC": 7, "dH": 9, "dE76": 8}
_LEAST_LAB, _MOST_LAB = (0, -250, -250), (150, 250, 250)
_LEAST_GAIN = 0.9


class RatedStimulus(BaseModel):
    name: str
    score: float
    held_out: float | None = None
    samples_held_out: float | None = None


class ScaleFit(ScoredScale):
    """The errors are in the scale's units, and None where too little is rated for a model."""

    rmse: float | None = None
    """Of each stimulus's mean rating, predicted from the others."""
    rmse_new_samples: float | None = None
    """Of pairs: predicted from those that share neither of its samples."""
    rmse_constant: float | None = None
    """Of predicting the others' mean."""
    r: float | None = None
    coverage: float | None = None
    """The share of held-out means within their 95% interval, before any widening."""
    correlations: dict[str, float | None]
    """Of the mean ratings with colour."""
    reliability: Reliability | None
    """None for means with no observers."""
    by_stimulus: list[RatedStimulus]


class SemanticFit(BaseModel):
    simulated: bool
    paired: bool
    roles: tuple[str, str] | None
    samples: int
    rated_samples: int
    stimuli: int
    candidates: int
    """What `suggest` chooses from."""
    observers: int | None
    ratings: int
    repeats_only: int
    """Of those, the repeats that enter no score."""
    scales: dict[str, ScaleFit]
    networks: SemanticComparison | None = None
    notes: list[str]
    left_out: dict[str, str] = {}
    """A study's runs whose ratings do not count, and why."""
    grounds: str = ""
    """A digest of the study's records that it rests on."""
    model: SemanticModel | None = Field(None, exclude=True, repr=False)

    def require_model(self) -> SemanticModel:
        if self.model is None:
            raise InputError(
                f"A model needs at least {FEWEST_STIMULI} colours or pairs with ratings that differ, and "
                f"{self.stimuli} are rated. Rate more."
            )
        return self.model

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: all but the long lists."""
        long: Any = {"by_stimulus": True, "reliability": {"by_condition", "by_observer", "exhibit_pairs"}}
        return self.model_dump(exclude={"scales": {"__all__": long}})


class _Means(NamedTuple):
    stimuli: Ints
    scores: Floats
    sampling_variances: Floats
    reliability: Reliability | None


def fit_semantic(
    ratings: Mapping[str, Ratings],
    names: Sequence[str],
    lab: Floats,
    scales: Sequence[ScoredScale],
    *,
    roles: tuple[str, str] | None = None,
    simulated: bool = False,
    retired: int = 0,
    networks: bool = False,
    progress: Progress = lambda done, total: None,
) -> SemanticFit:
    """`ratings` are by scale's name, and each condition is a sample's name or "first + second". `names` and `lab` are
    the whole library, rated or not. `roles` make a pair's order count. `networks` adds the paper's, which are slow."""
    library, lab = SampleColours(names), np.asarray(lab, dtype=float)
    scales = [scale for scale in scales if scale.name in ratings]
    if not scales or len(scales) > MOST_SCALES or len(names) > MOST_SAMPLES:
        raise InputError(
            f"There are {len(scales):,} rated scales and {len(names):,} samples. "
            f"Give 1 to {MOST_SCALES} scales, and at most {MOST_SAMPLES:,} samples."
        )
    for row in np.flatnonzero(~((lab >= _LEAST_LAB) & (lab <= _MOST_LAB)).all(axis=1)).tolist():
        raise InputError(f"{names[row]!r} is {lab[row].tolist()}, which is no surface's L, a and b. Correct it.")
    rated = [_means(ratings[scale.name], scale, library, bool(roles)) for scale in scales]
    stimuli = np.unique(np.vstack([each.stimuli for each in rated]), axis=0)
    features = Features.of(lab, stimuli, bool(roles))
    if roles and not features.paired:
        raise InputError("Roles are for pairs, and only single colours are rated. Leave them out.")
    steps, found = len(scales) + networks * comparison.STEPS, []
    with threadpool_limits(1):  # threads only slow down matrices this small
        for scale, means in zip(scales, rated, strict=True):
            found.append(_fit_scale(scale, means, features, lab, library))
            progress(len(found), steps)
    model = SemanticModel(
        simulated=simulated or any(each.simulated for each in ratings.values()),
        names=[*names],
        lab=lab,
        retired=retired,
        roles=roles,
        features=features,
        scales=[each for _, each in found if each],
    )
    observers = {name for scale in scales for name in ratings[scale.name].observers if name}
    fit = SemanticFit(
        simulated=model.simulated,
        paired=model.paired,
        roles=roles,
        samples=len(names) - retired,
        rated_samples=len(np.unique(stimuli)),
        stimuli=len(stimuli),
        candidates=candidates_in(model),
        observers=len(observers) or None,
        ratings=sum(len(ratings[scale.name].rating) for scale in scales),
        repeats_only=sum(len(ratings[each.name].rating) - ratings[each.name].count_in_scores() for each in scales),
        scales={each.name: each for each, _ in found},
        notes=[note for each, _ in found for note in _notes(each)],
        model=model if model.scales and candidates_in(model) else None,
    )
    if model.paired and (alone := np.sum(stimuli[:, 0] == stimuli[:, 1])):
        fit.notes.append(f"{alone} of the stimuli are one colour, and each counts as a pair of that colour twice.")
    with threadpool_limits(1):
        compared = networks and fit.model and compare(model, lambda done, _: progress(len(scales) + done, steps))
    if compared:
        fit.model, fit.networks = model.model_copy(update={"networks": compared[0]}), compared[1]
    return fit


def _means(ratings: Ratings, scale: ScoredScale, library: SampleColours, ordered: bool) -> _Means:
    """Spellings of one stimulus are one condition. So are a pair's two orders, unless it has roles."""
    for row in np.flatnonzero(~((scale.low <= ratings.rating) & (ratings.rating <= scale.high))):
        condition = ratings.conditions[ratings.condition[row]].replace(TWO_COLUMNS, PLUS)
        raise InputError(
            f"{condition!r} has {ratings.rating[row]:g} on {scale.name}, which runs "
            f"from {scale.low:g} to {scale.high:g}. Correct the rating, or give the scale's ends with --ends."
        )
    pairs = np.array(library.stimuli(ratings.conditions))
    stimuli, places = np.unique(pairs if ordered else np.sort(pairs), axis=0, return_inverse=True)
    if len(stimuli) > MOST_STIMULI:
        raise InputError(f"{len(stimuli):,} rated stimuli are over the limit of {MOST_STIMULI:,}. Fit a part of them.")
    labels = [library.label(*each) for each in stimuli]
    merged = replace(ratings, conditions=labels, condition=places.ravel()[ratings.condition])
    if not any(merged.observers):
        return _Means(stimuli, effects(merged.cells()[0]).scores, np.zeros(len(labels)), None)
    agreed = reliability(merged, (scale.low, scale.high) if scale.bounded else None)
    scores, counts = np.array([(each.score, each.observers) for each in agreed.by_condition]).T
    return _Means(stimuli, scores, agreed.variances.get("residual", 0) / counts, agreed)


def _fit_scale(
    scale: ScoredScale, means: _Means, features: Features, lab: Floats, library: SampleColours
) -> tuple[ScaleFit, ScaleModel | None]:
    stimuli, scores = means.stimuli, means.scores
    traits = pair_features(*with_chroma(lab)[stimuli.T])
    fit = ScaleFit(
        **dict(scale),
        correlations={n: correlation(traits[:, c], scores) for n, c in _TRAITS.items() if features.paired or c < 4},
        reliability=means.reliability,
        by_stimulus=[
            RatedStimulus(name=library.label(*each), score=s) for each, s in zip(stimuli, scores, strict=True)
        ],
    )
    if len(scores) < FEWEST_STIMULI or scores.std() <= 1e-9 * max(abs(scale.low), abs(scale.high)):
        return fit, None
    model = ScaleModel(
        **dict(scale), stimuli=stimuli.tolist(), means=scores, sampling_variances=means.sampling_variances, weights=[]
    )
    unseen = held_out(points := model.points(features, lab))
    alone, with_samples = model.scores(unseen.alone), model.scores(unseen.with_samples)
    surprises = np.abs(unseen.alone - points.y) / unseen.variances**0.5
    for each, *predicted in zip(fit.by_stimulus, alone.tolist(), with_samples.tolist(), strict=True):
        each.held_out, each.samples_held_out = predicted
    errors = {
        "rmse": _rms(alone - scores),
        "rmse_new_samples": _rms(with_samples - scores) if features.paired else None,
        "rmse_constant": model.sd * len(scores) / (len(scores) - 1),
        "r": correlation(alone, scores),
        "coverage": float(np.mean(surprises <= Z_95)),
    }
    learnt = {"weights": points.most_probable_weights(), "widening": max(_rms(surprises) ** 2, 1.0)}
    if agreed := means.reliability:
        learnt["level_variance"] = 2 * max(agreed.variances.get("observer", 0), 0) / agreed.observers
    return fit.model_copy(update=errors), model.model_copy(update=learnt | {"rmse": errors["rmse"]})


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _notes(fit: ScaleFit) -> Iterator[str]:
    if fit.rmse is None or fit.rmse_constant is None:
        yield f"{fit.name} has no model: that needs {FEWEST_STIMULI} colours or pairs, with ratings that differ."
    elif fit.rmse > _LEAST_GAIN * fit.rmse_constant:
        yield f"Colour hardly predicts {fit.name}, so suggestions for it are little better than chance."
    yield from (f"{fit.name}: {note}" for note in (fit.reliability.notes if fit.reliability else []))
