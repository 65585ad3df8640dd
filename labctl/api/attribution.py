"""Painter attribution: train on a folder for each painter, and rank the painters for other works."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from ..errors import InputError
from ..imaging.attribution import cache as caching
from ..imaging.attribution.collection import Progress, read_collection
from ..imaging.attribution.extractors import (
    DENSENETS,
    FILTERS,
    RANDOM,
    Extractor,
    Filters,
    Pooling,
    Recipe,
    Weights,
    require_vision,
)
from ..imaging.attribution.model import AttributionModel, Source, no_progress
from ..imaging.attribution.pooling import Backward
from ..imaging.attribution.results import Prediction
from ..imaging.attribution.spaces import SPACES

EPOCHS = 30
_MOST_REPEATS = 100
_MOST_EPOCHS = 10_000


def train_attribution(
    folder: Source,
    *,
    backbone: str = DENSENETS[0],
    weights: Source | None = None,
    spaces: str | Sequence[str] = SPACES,
    pooling: Pooling | None = None,
    finetune: bool = False,
    epochs: int | None = None,
    backward: Backward | None = None,
    repeats: int | None = None,
    keep_duplicates: bool = False,
    cache: Source | bool = True,
    device: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> AttributionModel:
    """Train a model on a folder that holds a folder of images for each painter.

    The model has `evaluation`, `predict` and `save`. `weights` is a file, its folder, or "random".
    """
    backbone = backbone.casefold().removeprefix("timm/").removesuffix(".tv_in1k")
    recipe = _recipe(backbone, pooling, finetune)
    wanted = _spaces(spaces)
    _check_choice("--backward", backward, get_args(Backward))
    _check_range("--epochs", epochs, 1, _MOST_EPOCHS)
    _check_range("--repeats", repeats, 1, _MOST_REPEATS)
    _check_range("--seed", seed, 0, 2**32 - 1)
    if backbone == FILTERS and any((finetune, weights, pooling, device)):
        raise InputError("The filters are no network. Leave out --finetune, --weights, --pooling and --device.")
    _check_training_options(recipe, epochs, backward, repeats)
    if backbone != FILTERS:
        require_vision()
    from ..imaging.attribution import training

    store = _cache(cache)
    collection = read_collection(_path(folder), store, keep_duplicates, progress)
    if finetune:
        from ..imaging.attribution.finetune import Tuner

        start = _starting_weights(backbone, weights, device, seed, progress)
        tuner = Tuner(recipe, start, backward or "proportional", epochs or EPOCHS, seed, device)
        trained = training.train_finetuned(tuner, collection, wanted, progress)
    else:
        extractor = _frozen_extractor(recipe, weights, device, seed, progress)
        features = training.features_of(collection, extractor, wanted, store, progress)
        trained = training.train_frozen(extractor, features, collection.truth, repeats, seed, progress)

    warnings = []
    if weights == RANDOM:
        warnings.append("The network began with random weights, which know nothing of images.")
    if keep_duplicates and collection.duplicates:
        warnings.append("Near-duplicates were kept as distinct works. If they are not, the figures are too high.")
    return training.model_of(trained, collection, warnings, device, _name_of_weights(backbone, weights), seed)


def read_attribution(path: Source, *, device: str | None = None) -> AttributionModel:
    """Read a model that `save` wrote."""
    return AttributionModel.read(_path(path), device)


def attribute(model: AttributionModel | Source, images: Source | Iterable[Source]) -> list[Prediction]:
    """Rank the model's painters for each file, and for each image in a folder."""
    if not isinstance(model, AttributionModel):
        model = read_attribution(model)
    return model.predict(images)


def _path(source: Source) -> Path:
    return Path(source).expanduser()


def _cache(cache: Source | bool) -> caching.Cache:
    if cache is False:
        return caching.Cache(None)
    if cache is True:
        return caching.Cache(caching.usual_folder())
    return caching.Cache(_path(cache))


def _frozen_extractor(
    recipe: Recipe, weights: Source | None, device: str | None, seed: int, progress: Progress
) -> Extractor:
    if recipe.backbone == FILTERS:
        return Filters()
    from ..imaging.attribution import network

    start = _starting_weights(recipe.backbone, weights, device, seed, progress)
    return network.Frozen(recipe, start, device)


def _starting_weights(
    backbone: str, weights: Source | None, device: str | None, seed: int, progress: Progress
) -> Weights:
    """Load the network's weights. A bad device is refused first, since they may have to be downloaded."""
    from ..imaging.attribution import network

    network.device_named(device)
    progress("weights", 0, 1)
    return network.starting_weights(backbone, weights, seed)


def _name_of_weights(backbone: str, weights: Source | None) -> str | None:
    if weights:
        return _path(weights).name
    if backbone == FILTERS:
        return None
    return f"timm/{backbone}.tv_in1k"


def _recipe(backbone: str, pooling: Pooling | None, finetune: bool) -> Recipe:
    """Check the backbone and the pooling. By default, frozen weights keep the pooling that they were trained with."""
    _check_choice("--backbone", backbone, (*DENSENETS, FILTERS))
    _check_choice("--pooling", pooling, get_args(Pooling))
    if pooling is None:
        pooling = "weighted" if finetune else "standard"
    return Recipe(backbone=backbone, pooling=pooling, finetuned=finetune)


def _spaces(spaces: str | Sequence[str]) -> tuple[str, ...]:
    """Parse the colour spaces, however they are separated, and put them in the usual order."""
    words = spaces if isinstance(spaces, str) else " ".join(spaces)
    names = words.casefold().replace("cielab", "lab").replace(",", " ").replace("+", " ").split()
    for name in names or [""]:
        _check_choice("--spaces", name, SPACES)
    return tuple(space for space in SPACES if space in names)


def _check_training_options(recipe: Recipe, epochs: int | None, backward: Backward | None, repeats: int | None) -> None:
    """Refuse an option that this way of training would ignore."""
    if not recipe.finetuned and (epochs or backward):
        raise InputError("--epochs and --backward are for training the branches. Give --finetune, or leave them out.")
    if recipe.finetuned and repeats:
        raise InputError("--finetune is tested on one split. Leave out --repeats, and vary --seed instead.")
    if backward and recipe.pooling == "standard":
        raise InputError("--backward is the weighted pooling's. Leave it out, or --pooling standard.")


def _check_choice(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} {value!r} is not known. Choose from {', '.join(choices)}.")


def _check_range(option: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{option} {value} is out of range. Give {least} to {most:,}.")
