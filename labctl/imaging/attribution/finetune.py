"""MCCFNet as the paper trains it: a DenseNet for each colour space, by SGD on augmented images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import cross_entropy

from ...errors import LabError
from .augmentation import augment, resize_square
from .choosing import Split
from .collection import Progress, with_progress
from .extractors import Recipe, Weights
from .network import Network, Tensor, arrays_of, batch_of, densenet, device_named, finite_array
from .pooling import Backward
from .results import Epoch
from .spaces import Array, to_space

LEARNING_RATE = 0.003
MOMENTUM = 0.9
BATCH = 16
DROPOUT = 0.5
_LEAST_SD = 0.01  # ink paintings have next to no chroma


@dataclass(frozen=True)
class Branch:
    """One colour space's network, with the mean and SD that scale each channel of its input."""

    network: Network
    mean: Array
    sd: Array

    def global_average(self, images: Sequence[Image.Image], space: str) -> Tensor:
        """Run the network, and average each channel of its last layer over each image."""
        pictures = np.array([to_space(image, space) for image in images])
        device = self.network.conv0.weight.device
        return self.network(batch_of(pictures, self.mean, self.sd, device)).mean(dim=(2, 3))


class Branches:
    """The extractor: each trained branch's global average."""

    identity = "finetuned"

    def __init__(self, recipe: Recipe, branches: dict[str, Branch]) -> None:
        self.recipe = recipe
        self._branches = branches
        any_branch = next(iter(branches.values()))
        self.parts: tuple[int, ...] = (any_branch.network.norm5.num_features,)

    def features(self, image: Image.Image, space: str) -> Array:
        with torch.inference_mode():
            return finite_array(self._branches[space].global_average([resize_square(image)], space)[0])

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        """Give each branch's arrays, under names that begin with its space and a dot."""
        weights = {}
        for space in spaces:
            branch = self._branches[space]
            arrays = arrays_of(branch.network) | {"mean": branch.mean, "sd": branch.sd}
            for name, values in arrays.items():
                weights[f"{space}.{name}"] = values
        return weights

    @classmethod
    def from_weights(cls, recipe: Recipe, weights: Weights, device: str | None) -> Self:
        """Rebuild the branches from what `weights` gave."""
        branches = {}
        for space in {name.partition(".")[0] for name in weights}:
            own = {name.partition(".")[2]: values for name, values in weights.items() if name.startswith(f"{space}.")}
            mean = own.pop("mean")
            sd = own.pop("sd")
            branches[space] = Branch(densenet(recipe, own, device_named(device)), mean, sd)
        return cls(recipe, branches)


@dataclass(frozen=True)
class Tuner:
    """The settings with which each branch is trained."""

    recipe: Recipe
    start: Weights
    rule: Backward
    epochs: int
    seed: int
    device: str | None

    def train(
        self, space: str, images: Sequence[Image.Image], labels: Array, split: Split, progress: Progress
    ) -> tuple[Branch, list[Epoch]]:
        """Train one branch, and give it as it was at the epoch with the least loss on the held-out rows."""
        try:
            with torch.random.fork_rng([]):
                torch.manual_seed(self.seed)
                return self._train(space, images, labels, split, progress)
        except torch.OutOfMemoryError as error:
            raise LabError(
                f"The GPU has too little memory for batches of {BATCH}. Close other programs, or give --device cpu."
            ) from error

    def _train(
        self, space: str, images: Sequence[Image.Image], labels: Array, split: Split, progress: Progress
    ) -> tuple[Branch, list[Epoch]]:
        """Run all the epochs, and then go back to the best one's weights."""
        seen, held_out = split
        generator = np.random.default_rng(self.seed)
        device = device_named(self.device)
        network = densenet(self.recipe, self.start, device, self.rule)
        mean, sd = _moments([images[row] for row in seen], space)
        branch = Branch(network, mean, sd)
        trainer = _BranchTrainer(branch, space, images, labels, generator, device)

        history: list[Epoch] = []
        for _ in with_progress(range(self.epochs), f"training {space}", progress):
            loss, accuracy = trainer.run(generator.permutation(seen), learning=True)
            held_loss, held_accuracy = trainer.run(held_out, learning=False)
            if not np.isfinite(loss + held_loss):
                raise LabError(f"Training the {space} branch diverged. Check --weights, or try another --seed.")
            if all(held_loss < epoch.validation_loss for epoch in history):
                best = {name: values.clone() for name, values in network.state_dict().items()}
            history.append(
                Epoch(loss=loss, accuracy=accuracy, validation_loss=held_loss, validation_accuracy=held_accuracy)
            )
        network.load_state_dict(best)
        return branch, history


class _BranchTrainer:
    """A branch with the linear head and the optimiser that it has only while it is trained."""

    def __init__(
        self,
        branch: Branch,
        space: str,
        images: Sequence[Image.Image],
        labels: Array,
        generator: np.random.Generator,
        device: Any,
    ) -> None:
        self._branch = branch
        self._space = space
        self._images = images
        self._labels = labels
        self._generator = generator
        self._device = device
        linear = torch.nn.Linear(branch.network.norm5.num_features, int(labels.max()) + 1)
        self._head = torch.nn.Sequential(torch.nn.Dropout(DROPOUT), linear)
        self._whole = torch.nn.ModuleList([branch.network, self._head]).to(device)
        self._optimiser = torch.optim.SGD(self._whole.parameters(), lr=LEARNING_RATE, momentum=MOMENTUM)

    def run(self, rows: Array, learning: bool) -> tuple[float, float]:
        """Pass once over these rows, and give the mean loss and the accuracy."""
        self._whole.train(learning)
        batches = np.array_split(rows, math.ceil(len(rows) / BATCH))  # of even sizes, with no lone last image
        contributions = []
        for count, batch in enumerate(batches, 1):
            _refresh_norms(self._branch.network, count)
            loss, right = self._run_batch(batch, learning)
            contributions.append([loss * len(batch) / len(rows), right / len(rows)])
        mean_loss, accuracy = np.sum(contributions, axis=0)
        return mean_loss, accuracy

    def _run_batch(self, rows: Array, learning: bool) -> tuple[float, int]:
        """Give one batch's mean loss and its number of right answers. While learning, take a step too."""
        if learning:
            shown = [augment(self._images[row], self._generator) for row in rows]
        else:
            shown = [resize_square(self._images[row]) for row in rows]
        with torch.set_grad_enabled(learning):
            outputs = self._head(self._branch.global_average(shown, self._space))
            wanted = torch.tensor(self._labels[rows], device=self._device)
            loss = cross_entropy(outputs, wanted)
        if learning:
            loss.backward()
            self._optimiser.step()
            self._optimiser.zero_grad()
        return loss.item(), (outputs.argmax(dim=1) == wanted).sum().item()


def _refresh_norms(network: Network, batch_count: int) -> None:
    """Start batch norm's averages anew in each epoch. On a small set they would otherwise stay ImageNet's, in RGB."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = max(0.1, 1 / batch_count)


def _moments(images: Sequence[Image.Image], space: str) -> tuple[Array, Array]:
    """Estimate each channel's mean and SD."""
    pixels = np.concatenate([to_space(each.resize((32, 32), Image.Resampling.NEAREST), space) for each in images])
    return pixels.mean(axis=(0, 1), dtype=float), np.maximum(pixels.std(axis=(0, 1), dtype=float), _LEAST_SD)
