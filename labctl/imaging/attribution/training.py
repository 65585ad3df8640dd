"""From a collection to a model and its evaluation, with frozen features or by fine-tuning."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from .augmentation import KEPT_SIDE, resize_square
from .cache import Cache
from .choosing import FOLDS, Training, folds
from .classifier import Classifier, Features
from .collection import Collection, Painting, Progress, Truth, with_progress
from .extractors import Extractor
from .model import AttributionModel
from .results import Epoch, Evaluation, Mistake, Scores
from .spaces import Array
from .validation import DEFAULT, HeldOutAnswers, SplitResult, cross_validate, evaluate_split

if TYPE_CHECKING:
    from .finetune import Tuner

_FEW_WORKS = 10
_MOST_MISTAKES = 20
_ENOUGH_ANSWERS = 1000
"""By default, cross-validation is repeated until it has about this many, but five times at most."""
_LEARN, _VALIDATE, _TEST = range(3)


@dataclass(frozen=True)
class Trained:
    """The outcome of either way of training."""

    extractor: Extractor
    classifier: Classifier
    rows: Array
    """Of the images that the classifier learnt from."""
    tests: list[SplitResult]
    method: str
    history: dict[str, list[Epoch]]


def features_of(
    collection: Collection, extractor: Extractor, spaces: tuple[str, ...], store: Cache, progress: Progress
) -> Features:
    """Extract every painting's features in each space, or read them from the cache."""
    kind = f"{extractor.identity} {collection.detail}"

    def features_by_space(painting: Painting) -> list[Array]:
        image = cache(partial(collection.image, painting))  # opened once, and only if the cache lacks something

        def compute(space: str) -> Array:
            return extractor.features(image(), space)

        return [store.get(painting.digest, f"{kind} {space}", partial(compute, space)) for space in spaces]

    rows = [features_by_space(painting) for painting in with_progress(collection.paintings, "features", progress)]
    return dict(zip(spaces, np.stack(rows, axis=1), strict=True))


def train_frozen(
    extractor: Extractor, features: Features, truth: Truth, repeats: int | None, seed: int, progress: Progress
) -> Trained:
    """Cross-validate the whole procedure, and then apply it to all the works."""
    if not repeats:
        works = truth.works.max() + 1
        repeats = int(np.clip(_ENOUGH_ANSWERS // works, 1, 5))
    tests = cross_validate(features, extractor.parts, truth, repeats, seed, progress)
    progress("fitting", 0, 1)
    splits = folds(truth, np.random.default_rng(seed))
    classifier = Training(features, extractor.parts, truth).fit_best(splits)
    method = f"{FOLDS}-fold cross-validation by work"
    if repeats > 1:
        method += f", repeated {repeats} times"
    return Trained(extractor, classifier, np.arange(len(truth.works)), tests, method, history={})


def train_finetuned(tuner: "Tuner", collection: Collection, spaces: tuple[str, ...], progress: Progress) -> Trained:
    """Fine-tune a branch for each space, and fit and test a classifier on their features.

    The model that is kept is the one that was tested, so it has not learnt from the test's works.
    """
    from .finetune import Branches

    truth = collection.truth
    learn, validate, test = three_parts(truth, np.random.default_rng(tuner.seed))
    images = [
        resize_square(collection.image(painting), KEPT_SIDE)
        for painting in with_progress(collection.paintings, "loading", progress)
    ]
    branches = {}
    history = {}
    for space in spaces:
        branches[space], history[space] = tuner.train(space, images, truth.labels, (learn, validate), progress)
    extractor = Branches(tuner.recipe, branches)
    features = features_of(collection, extractor, spaces, Cache(None), progress)

    # The branches know their own works by heart, so only the validation works can choose and calibrate.
    seen = np.concatenate([learn, validate])
    inner_split = (np.arange(len(learn)), np.arange(len(learn), len(seen)))
    result, classifier = evaluate_split(features, extractor.parts, truth, (seen, test), [inner_split])
    return Trained(extractor, classifier, seen, [result], "one 70/10/20 split by work", history)


def three_parts(truth: Truth, generator: np.random.Generator) -> tuple[Array, Array, Array]:
    """Split the rows to learn, validate and test: 70, 10 and 20% of each painter's works, one at least."""
    part_of_work = np.full(truth.works.max() + 1, _LEARN)
    for label in np.unique(truth.labels):
        works = generator.permutation(np.unique(truth.works[truth.labels == label]))
        to_validate = max(1, round(0.1 * len(works)))
        to_test = max(1, round(0.2 * len(works)))
        part_of_work[works[:to_validate]] = _VALIDATE
        part_of_work[works[to_validate : to_validate + to_test]] = _TEST
    part = part_of_work[truth.works]
    return np.flatnonzero(part == _LEARN), np.flatnonzero(part == _VALIDATE), np.flatnonzero(part == _TEST)


def model_of(
    trained: Trained, collection: Collection, warnings: list[str], device: str | None, source: str | None, seed: int
) -> AttributionModel:
    """Assemble the model and its evaluation. `source` names the weights that training began with."""
    evaluation = _evaluation(trained, collection, warnings, source, seed)
    examples = [collection.paintings[row] for row in trained.rows]
    names = [example.name for example in examples]
    thumbnails = np.array([example.thumbnail for example in examples])
    weights = trained.extractor.weights(trained.classifier.setting.spaces)
    return AttributionModel(evaluation, trained.classifier, weights, names, thumbnails, device)


def _evaluation(
    trained: Trained, collection: Collection, warnings: list[str], source: str | None, seed: int
) -> Evaluation:
    """Gather the figures of the tests, and add to the warnings those that they call for."""
    answers = HeldOutAnswers(trained.tests, collection.truth)
    setting = trained.classifier.setting
    scores = answers.scores(DEFAULT)
    confusion = answers.confusion()
    works = np.bincount(collection.truth.labels, collection.truth.shares).round().astype(int)
    works_by_painter = dict(zip(collection.painters, works.tolist(), strict=True))
    baseline = confusion[works.argmax()].sum() / confusion.sum()
    return Evaluation(
        **scores.model_dump(),
        **trained.extractor.recipe.model_dump(),
        weights=source,
        seed=seed,
        method=trained.method,
        detail=collection.detail,
        images=len(collection.paintings),
        artists=works_by_painter,
        tested_works=round(confusion.sum()),
        top_3_accuracy=answers.within_top(3),
        majority_baseline=baseline,
        confusion=confusion.round(6).tolist(),
        combinations={name: answers.scores(name) for name in answers.names if name != DEFAULT},
        times_chosen=Counter(test.classifier_name for test in trained.tests),
        chosen=setting.name,
        gamma=setting.gamma,
        c=setting.c,
        calibration=answers.bands(),
        mistakes=_surest_mistakes(answers, collection),
        history=trained.history,
        duplicates=collection.duplicates,
        left_out=collection.left_out,
        warnings=warnings + _warnings(collection, works_by_painter, scores, baseline),
    )


def _warnings(collection: Collection, works_by_painter: dict[str, int], scores: Scores, baseline: float) -> list[str]:
    """Say what makes the model or its figures less sure."""
    warnings = []
    few = [painter for painter, count in works_by_painter.items() if count < _FEW_WORKS]
    if few:
        warnings.append(f"With under {_FEW_WORKS} works by {', '.join(few)}, the figures are rough. Add works.")
    if scores.interval[0] <= baseline and scores.balanced_interval[0] <= 1 / len(works_by_painter):
        warnings.append("The model is not clearly better than guessing. Do not rely on its answers.")
    if max(collection.details.values()) > collection.detail:
        small = ", ".join(painter for painter, detail in collection.details.items() if detail == collection.detail)
        warnings.append(
            f"All images were reduced to about {collection.detail} pixels a side, like those of {small}, "
            "so that sharpness gives no painter away. Larger scans of those may help."
        )
    return warnings


def _surest_mistakes(answers: HeldOutAnswers, collection: Collection) -> list[Mistake]:
    """List the wrong answers with the highest probabilities, which is where to look first for a misfiled work."""
    mistakes = []
    for row in np.unique(answers.rows):
        chances = answers.probabilities[answers.rows == row].mean(axis=0)
        guess = chances.argmax()
        if guess != collection.truth.labels[row]:
            file = collection.paintings[row].name
            mistakes.append(Mistake(file=file, taken_for=collection.painters[guess], probability=chances[guess]))
    return sorted(mistakes, key=lambda mistake: -mistake.probability)[:_MOST_MISTAKES]
