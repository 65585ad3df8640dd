"""DenseNets from timm: their weights, the weighted pooling, and the frozen extractor."""

import hashlib
import re
from os import PathLike
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from torch.nn.functional import avg_pool2d

from ...errors import InputError, LabError
from .extractors import RANDOM, Recipe, Weights
from .pooling import TINY, Backward
from .spaces import SIDE, Array, resize_to_area, to_space

Tensor = Any
Network = Any
_FILE = "model.safetensors"
_DEPTHS = ("transition1.norm", "transition2.norm", "transition3.norm", "norm5")
"""The rectified output of each dense block."""


class WeightedPooling(torch.nn.Module):  # type: ignore[misc]
    """The weighted pooling of pooling.py, as a layer that autograd can differentiate."""

    def __init__(self, rule: Backward) -> None:
        super().__init__()
        self.rule = rule

    def forward(self, values: Tensor) -> Tensor:
        values = values.relu()
        weights = values.detach() if self.rule == "proportional" else values
        return _sums(weights * values) / (_sums(weights) + TINY)


def _sums(values: Tensor) -> Tensor:
    return avg_pool2d(values, 3, stride=2, padding=1, divisor_override=1)


def device_named(name: str | None) -> Any:
    """Give the named device or, with no name, a GPU where there is one. Check that it works."""
    try:
        device = torch.device(name or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(
            f"The device {name or 'that torch found'} cannot be used: {cause} Give --device cpu."
        ) from error
    return device


def densenet(recipe: Recipe, weights: Weights, device: Any, rule: Backward = "proportional") -> Network:
    """Build the recipe's DenseNet, all but its head, with these weights."""
    network = timm.create_model(recipe.backbone, device="meta").features
    try:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()}, assign=True)
    except RuntimeError as error:
        raise InputError(f"Those weights are not a {recipe.backbone}'s. Check the file, and --backbone.") from error
    if recipe.pooling == "weighted":
        network.pool0 = WeightedPooling(rule)
        for transition in (network.transition1, network.transition2, network.transition3):
            transition.pool = WeightedPooling(rule)
    return network.to(device, torch.float32, memory_format=torch.channels_last).eval()


def arrays_of(network: Network) -> dict[str, Array]:
    """Copy the network's weights, without batch norm's counters, which nothing reads."""
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items() if values.ndim}


def starting_weights(backbone: str, source: str | PathLike[str] | None, seed: int) -> Weights:
    """Get weights from the hub, from a file or its folder, or at random."""
    if source == RANDOM:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            return arrays_of(timm.create_model(backbone).features)
    path = Path(source).expanduser() if source else _download(backbone)
    if path.is_dir():
        path = path / _FILE
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give --weights a file of {backbone}'s weights, or its folder.")
    try:
        stored = timm.models.load_state_dict(str(path), weights_only=True)
        return {
            _layer_name(name): values.float().numpy()
            for name, values in stored.items()
            if name.startswith("features.") and values.ndim
        }
    except Exception as error:  # each format has errors of its own
        raise InputError(f"{path} is not a file of weights. Give a .safetensors or .pth file that is whole.") from error


def _layer_name(stored_name: str) -> str:
    """Name a stored layer as timm's features do. torchvision's own files write norm1 as norm.1."""
    return re.sub(r"\.(norm|conv)\.(\d)\.", r".\1\2.", stored_name.removeprefix("features."))


def _download(backbone: str) -> Path:
    """Give the file of the pretrained weights, and go online only if the hub's cache lacks it."""
    repository = f"timm/{backbone}.tv_in1k"
    try:
        return Path(
            huggingface_hub.try_to_load_from_cache(repository, _FILE)
            or huggingface_hub.hf_hub_download(repository, _FILE)
        )
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise LabError(
            f"The weights of {backbone} could not be downloaded ({type(error).__name__}). Go online once, "
            f"or copy {_FILE} from https://huggingface.co/{repository} to this computer, and name it with --weights."
        ) from error


def batch_of(pictures: Array, mean: Array, sd: Array, device: Any) -> Tensor:
    """Scale pictures of height x width x 3, and put them on the device with their channels first."""
    scaled = ((pictures - mean) / sd).astype(np.float32)
    return torch.from_numpy(scaled).to(device).permute(0, 3, 1, 2)


def finite_array(features: Tensor) -> Array:
    """Copy features to an array, and refuse any that are not finite."""
    if not features.isfinite().all():
        raise LabError("The network gave values that are not numbers. Check its weights.")
    return np.asarray(features.cpu().numpy())


class Frozen:
    """The extractor with fixed weights: the mean and SD of every channel at four depths, over two views of a work.

    The last layer alone says what is shown, and the earlier ones say how it is painted. The input's scaling is
    ImageNet's in every space, so an image's features do not depend on the collection, and can be cached.
    """

    _MEAN = np.array(timm.data.IMAGENET_DEFAULT_MEAN)
    _SD = np.array(timm.data.IMAGENET_DEFAULT_STD)

    def __init__(self, recipe: Recipe, weights: Weights, device: str | None) -> None:
        self.recipe = recipe
        self._weights = weights
        self._device = device_named(device)
        self._network = densenet(recipe, weights, self._device)
        self._moments: list[Tensor] = []
        depths = [self._network.get_submodule(name) for name in _DEPTHS]
        for depth in depths:
            depth.register_forward_hook(self._take_moments)
        self.parts = tuple(depth.num_features for depth in depths for _ in ("mean", "sd"))
        digest = hashlib.sha256()
        for name in sorted(weights):
            digest.update(weights[name].tobytes())
        self.identity = f"{recipe.backbone} {recipe.pooling} {digest.hexdigest()}"

    def _take_moments(self, _layer: Network, _input: Tensor, output: Tensor) -> None:
        values = output[0].flatten(1)
        mean = values.mean(dim=1)
        sd = (values - mean[:, None]).square_().mean(dim=1).sqrt()
        self._moments += [mean, sd]

    def features(self, image: Image.Image, space: str) -> Array:
        """Run the network on both views. Its hooks collect the moments, which are then averaged over the views."""
        views = [resize_to_area(image, SIDE), ImageOps.mirror(resize_to_area(image, 2 * SIDE))]
        self._moments.clear()
        with torch.inference_mode():
            for view in views:
                self._network(batch_of(to_space(view, space)[None], self._MEAN, self._SD, self._device))
            by_view = torch.cat(self._moments).reshape(len(views), -1)
            return finite_array(by_view.mean(dim=0).sqrt())  # the root tames peaks

    def weights(self, spaces: tuple[str, ...]) -> Weights:
        return self._weights
