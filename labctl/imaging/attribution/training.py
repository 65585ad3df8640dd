"""From a collection to a model and its evaluation, by either route."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .augmentation import KEPT_SIDE, squared
from .cache import Cache
from .choosing import FOLDS, Training, folds
from .classifier import Classifier, Features
from .collection import Collection, Painting, Progress, Truth, tracked
from .extractors import Extractor
from .model import AttributionModel
from .results import Epoch, Evaluation, Mistake
from .spaces import Array
from .validation import DEFAULT, Answers, Test, cross_validated, tested

if TYPE_CHECKING:
    from .finetune import Tuner

_FEW_WORKS = 10
_MOST_MISTAKES = 20


@dataclass(frozen=True)
class Trained:
    extractor: Extractor
    classifier: Classifier
    rows: Array
    """Of the images that the classifier learnt from."""
    tests: list[Test]
    method: str
    history: dict[str, list[Epoch]]


def features_of(
    collection: Collection, extractor: Extractor, spaces: tuple[str, ...], store: Cache, progress: Progress
) -> Features:
    kind = f"{extractor.identity} {collection.detail}"

    def of_one(painting: Painting) -> list[Array]:
        image = cache(partial(collection.image, painting))  # once at most

        def compute(space: str) -> Array:
            return extractor.features(image(), space)

        return [store.get(painting.digest, f"{kind} {each}", partial(compute, each)) for each in spaces]

    rows = [of_one(each) for each in tracked(collection.paintings, "features", progress)]
    return dict(zip(spaces, np.stack(rows, axis=1), strict=True))


def frozen(
    extractor: Extractor, features: Features, truth: Truth, repeats: int | None, seed: int, progress: Progress
) -> Trained:
    """Cross-validates the whole procedure, and then applies it to all the works."""
    repeats = repeats or int(np.clip(1000 // (truth.works.max() + 1), 1, 5))
    tests = cross_validated(features, extractor.parts, truth, repeats, seed, progress)
    progress("fitting", 0, 1)
    classifier = Training(features, extractor.parts, truth).best(folds(truth, np.random.default_rng(seed)))
    method = f"{FOLDS}-fold cross-validation by work" + f", repeated {repeats} times" * (repeats > 1)
    return Trained(extractor, classifier, np.arange(len(truth.works)), tests, method, {})


def finetuned(tuner: "Tuner", collection: Collection, spaces: tuple[str, ...], progress: Progress) -> Trained:
    """The model that is kept is the one that was tested, so it has not learnt from the test's works."""
    from .finetune import Branches

    truth = collection.truth
    learn, validate, test = three_parts(truth, np.random.default_rng(tuner.seed))
    images = [squared(collection.image(each), KEPT_SIDE) for each in tracked(collection.paintings, "loading", progress)]
    trained = {space: tuner.trained(space, images, truth.labels, (learn, validate), progress) for space in spaces}
    extractor = Branches(tuner.recipe, {space: branch for space, (branch, _) in trained.items()})
    features = features_of(collection, extractor, spaces, Cache(None), progress)
    # The branches know their own works by heart, so only the validation works can choose and calibrate.
    seen, places = np.concatenate([learn, validate]), np.arange(len(learn) + len(validate))
    result, classifier = tested(
        features, extractor.parts, truth, (seen, test), [(places[: len(learn)], places[len(learn) :])]
    )
    history = {space: epochs for space, (_, epochs) in trained.items()}
    return Trained(extractor, classifier, seen, [result], "one 70/10/20 split by work", history)


def three_parts(truth: Truth, generator: np.random.Generator) -> tuple[Array, Array, Array]:
    """The rows to learn, validate and test: 70, 10 and 20% of each painter's works, and one at least."""
    part_of = np.zeros(truth.works.max() + 1, int)
    for label in np.unique(truth.labels):
        works = generator.permutation(np.unique(truth.works[truth.labels == label]))
        validate, test = (max(1, round(share * len(works))) for share in (0.1, 0.2))
        part_of[works[:validate]], part_of[works[validate : validate + test]] = 1, 2
    learn, validate_rows, test_rows = (np.flatnonzero(part_of[truth.works] == part) for part in range(3))
    return learn, validate_rows, test_rows


def model_of(
    trained: Trained, collection: Collection, warnings: list[str], device: str | None, **facts: Any
) -> AttributionModel:
    answers, setting = Answers(trained.tests, collection.truth), trained.classifier.setting
    scores, confusion = answers.scores(DEFAULT), answers.confusion()
    works = np.bincount(collection.truth.labels, collection.truth.shares).round().astype(int)
    baseline = confusion[works.argmax()].sum() / confusion.sum()
    if few := [painter for painter, count in zip(collection.painters, works, strict=True) if count < _FEW_WORKS]:
        warnings = [*warnings, f"With under {_FEW_WORKS} works by {', '.join(few)}, the figures are rough. Add works."]
    if scores.interval[0] <= baseline and scores.balanced_interval[0] <= 1 / len(works):
        warnings = [*warnings, "The model is not clearly better than guessing. Do not rely on its answers."]
    if max(collection.details.values()) > collection.detail:
        small = ", ".join(painter for painter, detail in collection.details.items() if detail == collection.detail)
        warnings = [
            *warnings,
            f"All images were reduced to about {collection.detail} pixels a side, like those of {small}, "
            "so that sharpness gives no painter away. Larger scans of those may help.",
        ]
    evaluation = Evaluation(
        **scores.model_dump(),
        **trained.extractor.recipe.model_dump(),
        **facts,
        method=trained.method,
        detail=collection.detail,
        images=len(collection.paintings),
        artists=dict(zip(collection.painters, works.tolist(), strict=True)),
        tested_works=round(confusion.sum()),
        top_3_accuracy=answers.within_top(3),
        majority_baseline=baseline,
        confusion=confusion.round(6).tolist(),
        combinations={name: answers.scores(name) for name in answers.names if name != DEFAULT},
        times_chosen=Counter(test.classifier_name for test in trained.tests),
        chosen=setting.name,
        gamma=setting.gamma,
        c=setting.c,
        calibration=list(answers.bands()),
        mistakes=_surest_mistakes(answers, collection),
        history=trained.history,
        duplicates=collection.duplicates,
        left_out=collection.left_out,
        warnings=warnings,
    )
    examples = [collection.paintings[row] for row in trained.rows]
    names, thumbnails = [each.name for each in examples], np.array([each.thumbnail for each in examples])
    weights = trained.extractor.weights(setting.spaces)
    return AttributionModel(evaluation, trained.classifier, weights, names, thumbnails, device)


def _surest_mistakes(answers: Answers, collection: Collection) -> list[Mistake]:
    """Where to look first for a misfiled work."""
    mistakes = []
    for row in np.unique(answers.rows):
        chances = answers.probabilities[answers.rows == row].mean(axis=0)
        if (guess := chances.argmax()) != collection.truth.labels[row]:
            file, painter = collection.paintings[row].name, collection.painters[guess]
            mistakes.append(Mistake(file=file, taken_for=painter, probability=chances[guess]))
    return sorted(mistakes, key=lambda each: -each.probability)[:_MOST_MISTAKES]
