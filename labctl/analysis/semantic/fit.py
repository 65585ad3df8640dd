"""From ratings on semantic scales to reliability, a forward model, and its held-out errors."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from threadpoolctl import threadpool_limits

from ...errors import InputError
from ...spectrum import Floats, Ints
from ..agreement import correlation
from ..model import Z_95
from ..ratings import Ratings
from ..reliability import Reliability
from . import comparison
from .comparison import FEWEST_STIMULI, SemanticComparison, compare, rms
from .differences import ColourDifferences, RatedPairs, VisualDifference, colour_differences
from .features import COLOUR_FEATURES, PAIR_FEATURES, Features, pair_features, with_chroma
from .means import MeanRatings, mean_ratings
from .model import ScaleModel, SemanticModel
from .scales import MOST_SCALES, ScoredScale
from .search import ProgressCallback, candidates_in
from .stimuli import SampleNames
from .validation import held_out

MOST_SAMPLES = 20_000
_CORRELATED_FEATURES = ("L", "a", "b", "chroma", "dL", "dC", "dH", "dE76")
_LEAST_LAB = (0, -250, -250)
_MOST_LAB = (150, 250, 250)
_HARDLY_BETTER = 0.9  # a held-out error, over that of predicting the mean


class RatedStimulus(BaseModel):
    """One colour or pair's mean rating, and its two held-out predictions."""

    name: str
    score: float
    held_out: float | None = None
    samples_held_out: float | None = None


class ValidatedScale(ScoredScale):
    """One scale's results. The errors are in its units, and None where too little is rated for a model."""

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
    """Each scale's reliability and held-out errors, and the model."""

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
    scales: dict[str, ValidatedScale]
    differences: dict[str, ColourDifferences] = {}
    """By name, each scale whose ratings are visual colour differences. One that is marked so gets no model."""
    networks: SemanticComparison | None = None
    notes: list[str]
    left_out: dict[str, str] = {}
    """A study's runs whose ratings do not count, and why."""
    grounds: str = ""
    """A digest of the study's records that it rests on."""
    model: SemanticModel | None = Field(None, exclude=True, repr=False)

    @property
    def is_only_of_differences(self) -> bool:
        return all(name in self.differences and self.differences[name].is_marked for name in self.scales)

    def require_model(self) -> SemanticModel:
        """Return the model, or say why there is none."""
        if self.model is None and self.is_only_of_differences:
            raise InputError("Ratings of colour differences give STRESS, and no model to save or to suggest from.")
        if self.model is None:
            raise InputError(
                f"A model needs at least {FEWEST_STIMULI} colours or pairs with ratings that differ, and "
                f"{self.stimuli} are rated. Rate more."
            )
        return self.model

    def summary(self) -> dict[str, Any]:
        """Return what `--json` prints: all but the long lists."""
        long_lists: Any = {"by_stimulus": True, "reliability": {"by_condition", "by_observer", "exhibit_pairs"}}
        return self.model_dump(exclude={"scales": {"__all__": long_lists}})


def fit_semantic(
    ratings: Mapping[str, Ratings],
    names: Sequence[str],
    lab: Floats,
    scales: Sequence[ScoredScale],
    *,
    roles: tuple[str, str] | None = None,
    visual_differences: Mapping[str, VisualDifference] | None = None,
    simulated: bool = False,
    retired: int = 0,
    networks: bool = False,
    progress: ProgressCallback = lambda done, total: None,
) -> SemanticFit:
    """Fit and validate a model of each rated scale.

    `ratings` are by scale's name, and each condition is a sample's name or "first + second". `names` and `lab` are
    the whole library, rated or not. `roles` make a pair's order count. `networks` adds the paper's, which are slow.
    `visual_differences` marks, by name, the scales whose ratings are the size of a pair's colour difference.
    """
    library = SampleNames(names)
    lab = np.asarray(lab, dtype=float)
    scales = [scale for scale in scales if scale.name in ratings]
    _check_inputs(scales, names, lab)
    ordered = bool(roles)
    means_by_scale = [mean_ratings(ratings[scale.name], scale, library, ordered) for scale in scales]
    stimuli = np.unique(np.vstack([means.stimuli for means in means_by_scale]), axis=0)
    features = Features.of(lab, stimuli, ordered)
    marked = visual_differences or {}
    _check_needs_of_pairs(features.paired, roles, marked)

    steps = len(scales)
    if networks:
        steps += comparison.STEPS
    scale_fits, scale_models = _fit_scales(means_by_scale, features, lab, marked, lambda done, _: progress(done, steps))
    model = SemanticModel(
        simulated=simulated or any(each.simulated for each in ratings.values()),
        names=list(names),
        lab=lab,
        retired=retired,
        roles=roles,
        features=features,
        scales=scale_models,
    )
    fit = _assemble(model, scale_fits, ratings, stimuli, marked)
    if features.paired:
        _add_differences(fit, means_by_scale, np.array(names), lab, marked)
    if networks:
        _add_networks(fit, lambda done, _: progress(len(scales) + done, steps))
    return fit


def _check_inputs(scales: Sequence[ScoredScale], names: Sequence[str], lab: Floats) -> None:
    """Refuse too many scales or samples, and a colour that no surface has."""
    if not scales or len(scales) > MOST_SCALES or len(names) > MOST_SAMPLES:
        raise InputError(
            f"There are {len(scales):,} rated scales and {len(names):,} samples. "
            f"Give 1 to {MOST_SCALES} scales, and at most {MOST_SAMPLES:,} samples."
        )
    is_surface = ((lab >= _LEAST_LAB) & (lab <= _MOST_LAB)).all(axis=1)
    if not is_surface.all():
        row = int(np.flatnonzero(~is_surface)[0])
        raise InputError(f"{names[row]!r} is {lab[row].tolist()}, which is no surface's L, a and b. Correct it.")


def _check_needs_of_pairs(paired: bool, roles: tuple[str, str] | None, marked: Collection[str]) -> None:
    if roles and not paired:
        raise InputError("Roles are for pairs, and only single colours are rated. Leave them out.")
    if marked and not paired:
        raise InputError("Visual differences are of pairs, and only single colours are rated. Leave that out.")


def _fit_scales(
    means_by_scale: list[MeanRatings],
    features: Features,
    lab: Floats,
    marked: Collection[str],
    progress: ProgressCallback,
) -> tuple[list[ValidatedScale], list[ScaleModel]]:
    """Describe every scale, and model those that have enough ratings and are not marked as differences."""
    scale_fits = []
    scale_models = []
    with threadpool_limits(1):  # threads only slow down matrices this small
        for means in means_by_scale:
            scale_fit = _describe_scale(means, features, lab)
            if means.scale.name not in marked and _can_be_modelled(means.scale, means.scores):
                scale_fit, scale_model = _model_scale(scale_fit, means, features, lab)
                scale_models.append(scale_model)
            scale_fits.append(scale_fit)
            progress(len(scale_fits), len(means_by_scale))
    return scale_fits, scale_models


def _assemble(
    model: SemanticModel,
    scale_fits: list[ValidatedScale],
    ratings: Mapping[str, Ratings],
    stimuli: Ints,
    marked: Collection[str],
) -> SemanticFit:
    """Put the scales' results together with the counts and the notes. A model that can suggest nothing is dropped."""
    tables = [ratings[each.name] for each in scale_fits]
    observers = {name for table in tables for name in table.observers if name}
    total = sum(len(table.rating) for table in tables)
    return SemanticFit(
        simulated=model.simulated,
        paired=model.paired,
        roles=model.roles,
        samples=len(model.names) - model.retired,
        rated_samples=len(np.unique(stimuli)),
        stimuli=len(stimuli),
        candidates=candidates_in(model),
        observers=len(observers) or None,
        ratings=total,
        repeats_only=total - sum(table.count_in_scores() for table in tables),
        scales={each.name: each for each in scale_fits},
        notes=list(_notes(scale_fits, stimuli, model.paired, marked)),
        model=model if model.scales and candidates_in(model) else None,
    )


def _add_differences(
    fit: SemanticFit,
    means_by_scale: list[MeanRatings],
    names: NDArray[np.str_],
    lab: Floats,
    marked: Mapping[str, VisualDifference],
) -> None:
    """Add the analysis of each scale that is of colour differences, and its notes."""
    for means in means_by_scale:
        pairs = RatedPairs(means.scale, means.ratings, names[means.stimuli.T], lab[means.stimuli.T])
        found, notes = colour_differences(pairs, marked.get(means.scale.name))
        fit.notes[:0] = notes
        if found:
            fit.differences[means.scale.name] = found


def _add_networks(fit: SemanticFit, progress: ProgressCallback) -> None:
    """Add the paper's networks to the model, and their errors to the fit, if enough is rated."""
    if fit.model is None:
        return
    with threadpool_limits(1):
        compared = compare(fit.model, progress)
    if compared:
        networks, errors = compared
        fit.model = fit.model.model_copy(update={"networks": networks})
        fit.networks = errors


def _describe_scale(means: MeanRatings, features: Features, lab: Floats) -> ValidatedScale:
    """Give one scale's results that need no model."""
    return ValidatedScale(
        **dict(means.scale),
        correlations=_correlations_with_colour(means, lab, features.paired),
        reliability=means.reliability,
        by_stimulus=[
            RatedStimulus(name=name, score=score)
            for name, score in zip(means.ratings.conditions, means.scores, strict=True)
        ],
    )


def _can_be_modelled(scale: ScoredScale, scores: Floats) -> bool:
    return bool(len(scores) >= FEWEST_STIMULI and scores.std() > 1e-9 * max(abs(scale.low), abs(scale.high)))


def _model_scale(
    fit: ValidatedScale, means: MeanRatings, features: Features, lab: Floats
) -> tuple[ValidatedScale, ScaleModel]:
    """Fit one scale's process, and add to its results the errors on held-out stimuli."""
    scores = means.scores
    model = ScaleModel(
        **dict(means.scale),
        stimuli=means.stimuli.tolist(),
        means=scores,
        sampling_variances=means.sampling_variances,
        weights=[],
    )
    points = model.points(features, lab)
    predictions = held_out(points)
    alone = model.scores(predictions.alone)
    with_samples = model.scores(predictions.with_samples)
    for row, stimulus in enumerate(fit.by_stimulus):
        stimulus.held_out = float(alone[row])
        stimulus.samples_held_out = float(with_samples[row])
    errors_in_sds = np.abs(predictions.alone - points.y) / predictions.variances**0.5
    errors = {
        "rmse": rms(alone - scores),
        "rmse_new_samples": rms(with_samples - scores) if features.paired else None,
        "rmse_constant": model.sd * len(scores) / (len(scores) - 1),
        "r": correlation(alone, scores),
        "coverage": float(np.mean(errors_in_sds <= Z_95)),
    }
    learnt = {
        "weights": points.most_probable_weights(),
        "widening": max(rms(errors_in_sds) ** 2, 1.0),
        "rmse": errors["rmse"],
    }
    if figures := means.reliability:
        # Two panels' levels differ by twice the variance of the mean of one panel's offsets.
        learnt["level_variance"] = 2 * max(figures.variances.get("observer", 0), 0) / figures.observers
    return fit.model_copy(update=errors), model.model_copy(update=learnt)


def _correlations_with_colour(means: MeanRatings, lab: Floats, paired: bool) -> dict[str, float | None]:
    columns = pair_features(*with_chroma(lab)[means.stimuli.T])
    names = _CORRELATED_FEATURES if paired else PAIR_FEATURES[:COLOUR_FEATURES]
    return {name: correlation(columns[:, PAIR_FEATURES.index(name)], means.scores) for name in names}


def _notes(scale_fits: list[ValidatedScale], stimuli: Ints, paired: bool, marked: Collection[str]) -> Iterator[str]:
    """Say what a user should know of each scale, and of single colours among pairs."""
    for fit in scale_fits:
        if fit.rmse is None and fit.name not in marked:
            yield f"{fit.name} has no model: that needs {FEWEST_STIMULI} colours or pairs, with ratings that differ."
        if fit.rmse and fit.rmse_constant and fit.rmse > _HARDLY_BETTER * fit.rmse_constant:
            yield f"Colour hardly predicts {fit.name}, so suggestions for it are little better than chance."
        if fit.reliability:
            for note in fit.reliability.notes:
                yield f"{fit.name}: {note}"
    singles = np.sum(stimuli[:, 0] == stimuli[:, 1])
    if paired and singles:
        yield f"{singles} of the stimuli are one colour, and each counts as a pair of that colour twice."
