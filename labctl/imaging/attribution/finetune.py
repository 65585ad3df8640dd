"""MCCFNet as the paper trains it: a DenseNet for each colour space, by SGD on augmented images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import cross_entropy

from ...errors import LabError
from .augmentation import augmented, squared
from .choosing import Split
from .collection import Progress, tracked
from .extractors import Recipe, Weights
from .network import Network, Tensor, arrays_of, batch_of, checked, densenet, device_named
from .pooling import Backward
from .results import Epoch
from .spaces import Array, converted

LEARNING_RATE, MOMENTUM, BATCH, DROPOUT = 0.003, 0.9, 16, 0.5
_LEAST_SD = 0.01  # ink paintings have next to no chroma


@dataclass(frozen=True)
class Branch:
    network: Network
    mean: Array
    sd: Array

    def pooled(self, images: Sequence[Image.Image], space: str) -> Tensor:
        pictures, device = np.array([converted(image, space) for image in images]), self.network.conv0.weight.device
        return self.network(batch_of(pictures, self.mean, self.sd, device)).mean(dim=(2, 3))


class Branches:
    """The extractor: each trained branch's global average."""

    identity = "finetuned"

    def __init__(self, recipe: Recipe, branches: dict[str, Branch]) -> None:
        self.recipe, self._branches = recipe, branches
        self.parts: tuple[int, ...] = (next(iter(branches.values())).network.norm5.num_features,)

    def features(self, image: Image.Image, space: str) -> Array:
        with torch.inference_mode():
            return checked(self._branches[space].pooled([squared(image)], space)[0])

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        return {
            f"{space}.{name}": values
            for space in spaces
            for branch in [self._branches[space]]
            for name, values in (arrays_of(branch.network) | {"mean": branch.mean, "sd": branch.sd}).items()
        }

    @classmethod
    def rebuilt(cls, recipe: Recipe, weights: Weights, device: str | None) -> Self:
        branches = {}
        for space in {name.partition(".")[0] for name in weights}:
            own = {name.partition(".")[2]: values for name, values in weights.items() if name.startswith(f"{space}.")}
            mean, sd = own.pop("mean"), own.pop("sd")
            branches[space] = Branch(densenet(recipe, own, device_named(device)), mean, sd)
        return cls(recipe, branches)


@dataclass(frozen=True)
class Tuner:
    recipe: Recipe
    start: Weights
    rule: Backward
    epochs: int
    seed: int
    device: str | None

    def trained(
        self, space: str, images: Sequence[Image.Image], labels: Array, split: Split, progress: Progress
    ) -> tuple[Branch, list[Epoch]]:
        """The branch as it was at the epoch with the least loss on the held-out rows."""
        try:
            with torch.random.fork_rng([]):
                torch.manual_seed(self.seed)
                return self._trained(space, images, labels, split, progress)
        except torch.OutOfMemoryError as error:
            raise LabError(
                f"The GPU has too little memory for batches of {BATCH}. Close other programs, or give --device cpu."
            ) from error

    def _trained(
        self, space: str, images: Sequence[Image.Image], labels: Array, split: Split, progress: Progress
    ) -> tuple[Branch, list[Epoch]]:
        (seen, held_out), generator, device = split, np.random.default_rng(self.seed), device_named(self.device)
        network = densenet(self.recipe, self.start, device, self.rule)
        branch = Branch(network, *_moments([images[row] for row in seen], space))
        head = torch.nn.Linear(network.norm5.num_features, int(labels.max()) + 1)
        whole = torch.nn.ModuleList([network, head := torch.nn.Sequential(torch.nn.Dropout(DROPOUT), head)]).to(device)
        optimiser = torch.optim.SGD(whole.parameters(), lr=LEARNING_RATE, momentum=MOMENTUM)

        def passed(rows: Array, learning: bool) -> Iterator[list[float]]:
            whole.train(learning)
            for count, batch in enumerate(np.array_split(rows, -(-len(rows) // BATCH)), 1):  # no lone last image
                _refresh_norms(network, count)
                shown = [augmented(images[row], generator) if learning else squared(images[row]) for row in batch]
                with torch.set_grad_enabled(learning):
                    outputs, wanted = head(branch.pooled(shown, space)), torch.tensor(labels[batch], device=device)
                    loss = cross_entropy(outputs, wanted)
                if learning:
                    loss.backward()
                    optimiser.step()
                    optimiser.zero_grad()
                yield [loss.item() * len(batch) / len(rows), (outputs.argmax(dim=1) == wanted).sum().item() / len(rows)]

        history: list[Epoch] = []
        for _ in tracked(range(self.epochs), f"training {space}", progress):
            loss, accuracy = np.sum(list(passed(generator.permutation(seen), True)), axis=0)
            held_loss, held_accuracy = np.sum(list(passed(held_out, False)), axis=0)
            if not np.isfinite(loss + held_loss):
                raise LabError(f"Training the {space} branch diverged. Check --weights, or try another --seed.")
            if all(held_loss < each.validation_loss for each in history):
                best = {name: values.clone() for name, values in network.state_dict().items()}
            history.append(
                Epoch(loss=loss, accuracy=accuracy, validation_loss=held_loss, validation_accuracy=held_accuracy)
            )
        network.load_state_dict(best)
        return branch, history


def _refresh_norms(network: Network, batch_count: int) -> None:
    """Each epoch starts batch norm's averages anew. On a small set they would otherwise stay ImageNet's, and RGB's."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = max(0.1, 1 / batch_count)


def _moments(images: Sequence[Image.Image], space: str) -> tuple[Array, Array]:
    """Each channel's mean and SD."""
    pixels = np.concatenate([converted(each.resize((32, 32), Image.Resampling.NEAREST), space) for each in images])
    return pixels.mean(axis=(0, 1), dtype=float), np.maximum(pixels.std(axis=(0, 1), dtype=float), _LEAST_SD)
