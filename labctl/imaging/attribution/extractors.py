"""What turns a picture into features, and the recipe from which a saved model rebuilds it."""

from collections.abc import Mapping
from importlib import import_module
from itertools import repeat
from typing import Literal, Protocol

import numpy as np
from PIL import Image
from pydantic import BaseModel

from ...errors import InputError, LabError
from .pooling import weighted_pool
from .spaces import SIDE, Array, resize_to_area, to_space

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
    """What turns a picture into one row of features for each colour space."""

    recipe: Recipe
    identity: str
    """Differs wherever the features would."""
    parts: tuple[int, ...]
    """The lengths of the features' groups. The classifier gives each group the same say."""

    def features(self, image: Image.Image, space: str) -> Array: ...

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        """Give the weights that a saved model needs to rebuild this extractor for these spaces."""


class Filters:
    """Histograms, and edge and spot filters under weighted pooling. It needs no network, and is not MCCFNet."""

    _BINS = 16
    _SCALES = 4
    _PER_SCALE = 3 * 6 * 2  # channels, filters, and the mean and SD of each
    recipe = Recipe(backbone=FILTERS, pooling="weighted", finetuned=False)
    identity = FILTERS
    parts: tuple[int, ...] = (3 * _BINS, *repeat(_PER_SCALE, _SCALES))

    def features(self, image: Image.Image, space: str) -> Array:
        """Describe each channel's histogram, and the filters' responses at ever coarser scales."""
        channels = np.moveaxis(to_space(resize_to_area(image, SIDE), space), -1, 0)
        groups = [np.histogram(channel, self._BINS, (0, 1))[0] / channel.size for channel in channels.clip(0, 1)]
        for _ in range(self._SCALES):
            responses = weighted_pool(_responses(channels))
            groups += [responses.mean(axis=(1, 2)), responses.std(axis=(1, 2))]
            channels = weighted_pool(channels)[:, 1:-1, 1:-1]  # the border's windows reach outside the picture
        return np.asarray(np.sqrt(np.concatenate(groups)), np.float32)

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        return {}


def _responses(channels: Array) -> Array:
    """Filter each channel for edges in four directions, and for light and dark spots."""
    above = channels[:, :-2]
    level = channels[:, 1:-1]
    below = channels[:, 2:]
    opposite_neighbours = [
        (level[..., :-2], level[..., 2:]),
        (above[..., :-2], below[..., 2:]),
        (below[..., :-2], above[..., 2:]),
        (above[..., 1:-1], below[..., 1:-1]),
    ]
    edges = [np.abs(one - other) for one, other in opposite_neighbours]
    spots = level[..., 1:-1] - sum(one + other for one, other in opposite_neighbours) / 8
    return np.concatenate([*edges, spots, -spots])


def require_vision() -> None:
    """Check that torch and timm load, or else say how to install them."""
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
