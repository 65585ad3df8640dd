"""A trained model: its predictions, and its HDF5 file, which holds all that they need."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from PIL import Image

from ...errors import InputError
from ...files import check_new, replacing
from ...formats.images import image_files
from ...version import __version__
from . import duplicates
from .classifier import Classifier, Machines, Scaling, Setting
from .collection import Progress, as_text, with_progress
from .extractors import DENSENETS, FILTERS, Extractor, Filters, Recipe, Weights, require_vision
from .results import Candidate, Evaluation, Prediction
from .spaces import SPACES, Array, limit_detail, open_painting, side_of

Source = str | PathLike[str]
FORMAT = "labctl-attribution"
FORMAT_VERSION = 1
COARSE = 2 / 3
"""An image is coarse if its side is under this share of the training images'."""
_AT_ONCE = 256


def no_progress(_step: str, _done: int, _total: int) -> None:
    """Report no progress."""


@dataclass(frozen=True, repr=False, eq=False)
class AttributionModel:
    """A classifier of painters, with its evaluation and the weights of its extractor."""

    evaluation: Evaluation
    classifier: Classifier
    weights: Weights
    names: list[str]
    thumbnails: Array
    """These two are of the training images."""
    device: str | None = None

    def __repr__(self) -> str:
        return f"<AttributionModel of {', '.join(self.evaluation.artists)}>"

    @cached_property
    def _extractor(self) -> Extractor:
        recipe = Recipe(**self.evaluation.model_dump())
        if recipe.backbone == FILTERS:
            return Filters()
        require_vision()
        from . import finetune, network

        if recipe.finetuned:
            return finetune.Branches.from_weights(recipe, self.weights, self.device)
        return network.Frozen(recipe, self.weights, self.device)

    def predict(self, images: Source | Iterable[Source], progress: Progress = no_progress) -> list[Prediction]:
        """Rank the painters for each file, and for each image in a folder."""
        sources = [images] if isinstance(images, str | PathLike) else images
        files = [file for source in sources for file in _files(Path(source).expanduser())]
        found: list[Prediction] = []
        unchecked: dict[int, Array] = {}  # thumbnails by row, since copies are sought in batches
        for row, file in enumerate(with_progress(files, "attributing", progress)):
            try:
                image = open_painting(file)
            except InputError as error:
                found.append(Prediction(file=as_text(file), problem=as_text(error)))
                continue
            unchecked[row] = duplicates.thumbnail(image)
            found.append(self._predict_one(file, limit_detail(image, self.evaluation.detail)))
            if len(unchecked) == _AT_ONCE:
                self._mark_copies(found, unchecked)
                unchecked.clear()
        if unchecked:
            self._mark_copies(found, unchecked)
        return found

    def _predict_one(self, file: Path, image: Image.Image) -> Prediction:
        """Rank the painters for one image, and say how like the training images it is."""
        features = {space: self._extractor.features(image, space)[None] for space in self.classifier.setting.spaces}
        distances = self.classifier.distances(features)
        chances = self.classifier.probabilities(self.classifier.decisions(distances))[0]
        candidates = [
            Candidate(artist=artist, probability=chance)
            for artist, chance in zip(self.evaluation.artists, chances, strict=True)
        ]
        ranking = sorted(candidates, key=lambda candidate: -candidate.probability)
        return Prediction(
            file=as_text(file),
            artist=ranking[0].artist,
            probability=ranking[0].probability,
            ranking=ranking,
            nearest=self.names[distances.argmin()],
            unfamiliar=bool(distances.min() > self.classifier.familiar_within),
            coarse=side_of(image) < COARSE * self.evaluation.detail,
        )

    def _mark_copies(self, predictions: list[Prediction], thumbnails_by_row: dict[int, Array]) -> None:
        """Set `copy_of` where an image duplicates a training image. Either of the two may be the trimmed one."""
        rows = list(thumbnails_by_row)
        thumbnails = np.array(list(thumbnails_by_row.values()))
        pairs = list(duplicates.copies(thumbnails, self.thumbnails))
        pairs += [(new, known) for known, new in duplicates.copies(self.thumbnails, thumbnails)]
        for new, known in pairs:
            predictions[rows[new]] = predictions[rows[new]].model_copy(update={"copy_of": self.names[known]})

    def save(self, path: Source) -> None:
        """Write the model to a new HDF5 file."""
        path = Path(path).expanduser()
        check_new(path)
        classifier = self.classifier
        arrays = self._arrays()
        with replacing(path) as draft, h5py.File(draft, "w", libver="v110") as file:  # which checksums its metadata
            file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, labctl_version=__version__)
            file.attrs.update(sharpness=classifier.sharpness, familiar_within=classifier.familiar_within)
            file.create_group("weights")
            for name, values in arrays.items():
                file.create_dataset(name, data=values, chunks=values.shape, fletcher32=True)

    def _arrays(self) -> dict[str, Array]:
        """Gather the file's datasets, by name."""
        arrays = {f"weights/{name}": values for name, values in self.weights.items()}
        arrays["thumbnails"] = self.thumbnails
        arrays["names"] = _as_bytes("\0".join(self.names))
        arrays["coefficients"] = self.classifier.machines.coefficients
        arrays["intercepts"] = self.classifier.machines.intercepts
        arrays["evaluation"] = _as_bytes(self.evaluation.model_dump_json())
        for space, scaling in self.classifier.scalings.items():
            arrays[f"{space}/centre"] = scaling.centre
            arrays[f"{space}/spread"] = scaling.spread
            arrays[f"{space}/examples"] = self.classifier.examples[space]
        return arrays

    @classmethod
    def read(cls, path: Path, device: str | None = None) -> Self:
        """Read a saved model, and refuse a file that is damaged or from a later labctl."""
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name a model from `labctl attribute train DIR --save MODEL`.")
        try:
            with h5py.File(path, locking=False) as file:
                if file.attrs["format"] == FORMAT and file.attrs["format_version"] > FORMAT_VERSION:
                    version = file.attrs["format_version"]
                    raise InputError(f"{path.name} has format {version}, from a later labctl. Upgrade.")
                return cls._from_hdf5(file, device)
        except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{path.name} is not a whole attribution model. Save one with `labctl attribute train`."
            ) from error

    @classmethod
    def _from_hdf5(cls, file: Any, device: str | None) -> Self:
        """Build the model from an open file. `read` words whatever this raises."""
        evaluation = Evaluation.model_validate_json(file["evaluation"][()].tobytes())
        spaces = tuple(evaluation.chosen.split("+"))
        if evaluation.backbone not in (FILTERS, *DENSENETS) or not set(spaces) <= set(SPACES):
            raise ValueError(evaluation.backbone)
        classifier = Classifier(
            Setting(spaces, evaluation.gamma, evaluation.c),
            {space: Scaling(file[space]["centre"][()], file[space]["spread"][()]) for space in spaces},
            {space: file[space]["examples"][()] for space in spaces},
            Machines(file["coefficients"][()], file["intercepts"][()]),
            float(file.attrs["sharpness"]),
            float(file.attrs["familiar_within"]),
        )
        weights = {name: values[()] for name, values in file["weights"].items()}
        names = file["names"][()].tobytes().decode().split("\0")
        return cls(evaluation, classifier, weights, names, file["thumbnails"][()], device)


def _as_bytes(text: str) -> Array:
    """Store text as an array of bytes, since HDF5's own strings take no checksum."""
    return np.frombuffer(text.encode(), np.uint8)


def _files(source: Path) -> list[Path]:
    files = image_files(source) if source.is_dir() else [source]
    if not files:
        raise InputError(f"{source} holds no images. Name JPEG, PNG or TIFF files, or a folder of them.")
    return files
