"""What turns a picture into features, and the recipe from which a saved model rebuilds it."""

from collections.abc import Mapping
from importlib import import_module
from typing import Literal, Protocol

import numpy as np
from PIL import Image
from pydantic import BaseModel

from ...errors import InputError, LabError
from .pooling import pooled
from .spaces import SIDE, Array, converted, sized

FILTERS = "filters"
DENSENETS = ("densenet121", "densenet169")
RANDOM = "random"
Pooling = Literal["standard", "weighted"]
Weights = Mapping[str, Array]


class Recipe(BaseModel, frozen=True):
    backbone: str
    pooling: Pooling
    finetuned: bool


class Extractor(Protocol):
    recipe: Recipe
    identity: str
    """Differs wherever the features would."""
    parts: tuple[int, ...]
    """The lengths of the features' groups. The classifier gives each group the same say."""

    def features(self, image: Image.Image, space: str) -> Array: ...

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        """What `rebuilt` needs, to serve these spaces."""


class Filters:
    """Histograms, and edge and spot filters under weighted pooling. It needs no network, and is not MCCFNet."""

    _BINS, _SCALES = 16, 4
    recipe = Recipe(backbone=FILTERS, pooling="weighted", finetuned=False)
    identity = FILTERS
    parts: tuple[int, ...] = (3 * _BINS, *[3 * 6 * 2] * _SCALES)

    def features(self, image: Image.Image, space: str) -> Array:
        channels = np.moveaxis(converted(sized(image, SIDE), space), -1, 0)
        groups = [np.histogram(each, self._BINS, (0, 1))[0] / each.size for each in channels.clip(0, 1)]
        for _ in range(self._SCALES):
            responses = pooled(_responses(channels))
            groups += [responses.mean(axis=(1, 2)), responses.std(axis=(1, 2))]
            channels = pooled(channels)[:, 1:-1, 1:-1]  # the border's windows reach outside the picture
        return np.asarray(np.sqrt(np.concatenate(groups)), np.float32)

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        return {}


def _responses(channels: Array) -> Array:
    """To edges in four directions, and to light and dark spots."""
    above, row, below = channels[:, :-2], channels[:, 1:-1], channels[:, 2:]
    pairs = [(each[..., :-2], other[..., 2:]) for each, other in ((row, row), (above, below), (below, above))]
    pairs.append((above[..., 1:-1], below[..., 1:-1]))
    spots = row[..., 1:-1] - sum(one + other for one, other in pairs) / 8
    return np.concatenate([*(np.abs(one - other) for one, other in pairs), spots, -spots])


def require_vision() -> None:
    try:
        import_module("timm")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Painter attribution needs the vision extra (torch and timm), and {error.name} is not installed. "
            'In your clone of labctl-lighting, run: python -m pip install -e ".[vision]"'
        ) from error
    except (ImportError, OSError, RuntimeError) as error:
        raise LabError(
            f"torch and timm are installed, but do not load: {error}. Reinstall torch and torchvision together, so "
            "that their builds match."
        ) from error


def rebuilt(recipe: Recipe, weights: Weights, device: str | None) -> Extractor:
    if recipe.backbone == FILTERS:
        return Filters()
    require_vision()
    from . import finetune, network

    if recipe.finetuned:
        return finetune.Branches.rebuilt(recipe, weights, device)
    return network.Frozen(recipe, weights, device)
