"""A trained model: its predictions, and its HDF5 file, which holds all that they need."""

from collections.abc import Iterable, Iterator, Sequence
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
from .collection import Progress, as_text, tracked
from .extractors import DENSENETS, FILTERS, Extractor, Recipe, Weights, rebuilt
from .results import Candidate, Evaluation, Prediction
from .spaces import SPACES, Array, coarsened, opened, side_of

Source = str | PathLike[str]
FORMAT, FORMAT_VERSION = "labctl-attribution", 1
COARSE = 2 / 3
_AT_ONCE = 256


def silent(_step: str, _done: int, _total: int) -> None:
    pass


@dataclass(frozen=True, repr=False, eq=False)
class AttributionModel:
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
        return rebuilt(Recipe(**self.evaluation.model_dump()), self.weights, self.device)

    def predict(self, images: Source | Iterable[Source], progress: Progress = silent) -> list[Prediction]:
        """Of files, and the images in folders."""
        sources = [images] if isinstance(images, str | PathLike) else images
        files = [file for source in sources for file in _files(Path(source).expanduser())]
        found: list[Prediction] = []
        waiting: dict[int, Array] = {}
        for file in tracked(files, "attributing", progress):
            try:
                image = opened(file)
            except InputError as error:
                found.append(Prediction(file=as_text(file), problem=as_text(error)))
            else:
                waiting[len(found)] = duplicates.thumbnail(image)
                found.append(self._answer(file, coarsened(image, self.evaluation.detail)))
            if waiting and (len(waiting) == _AT_ONCE or len(found) == len(files)):
                for row, name in self._copies(list(waiting), np.array(list(waiting.values()))):
                    found[row] = found[row].model_copy(update={"copy_of": name})
                waiting.clear()
        return found

    def _answer(self, file: Path, image: Image.Image) -> Prediction:
        features = {space: self._extractor.features(image, space)[None] for space in self.classifier.setting.spaces}
        distances = self.classifier.distances(features)
        chances = self.classifier.probabilities(self.classifier.decisions(distances))[0]
        ranking = [
            Candidate(artist=artist, probability=chance)
            for artist, chance in sorted(zip(self.evaluation.artists, chances, strict=True), key=lambda each: -each[1])
        ]
        return Prediction(
            file=as_text(file),
            **ranking[0].model_dump(),
            ranking=ranking,
            nearest=self.names[distances.argmin()],
            unfamiliar=bool(distances.min() > self.classifier.familiar_within),
            coarse=side_of(image) < COARSE * self.evaluation.detail,
        )

    def _copies(self, rows: Sequence[int], thumbnails: Array) -> Iterator[tuple[int, str]]:
        yield from ((rows[new], self.names[known]) for new, known in duplicates.copies(thumbnails, self.thumbnails))
        yield from ((rows[new], self.names[known]) for known, new in duplicates.copies(self.thumbnails, thumbnails))

    def save(self, path: Source) -> None:
        check_new(path := Path(path).expanduser())
        classifier = self.classifier
        arrays = {f"weights/{name}": values for name, values in self.weights.items()}
        arrays |= {"thumbnails": self.thumbnails, "names": _as_bytes("\0".join(self.names))}
        arrays |= vars(classifier.machines) | {"evaluation": _as_bytes(self.evaluation.model_dump_json())}
        for space, scaling in classifier.scalings.items():
            arrays |= {f"{space}/{name}": values for name, values in vars(scaling).items()}
            arrays[f"{space}/examples"] = classifier.examples[space]
        with replacing(path) as draft, h5py.File(draft, "w", libver="v110") as file:  # which checksums its metadata
            file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, labctl_version=__version__)
            file.attrs.update(sharpness=classifier.sharpness, familiar_within=classifier.familiar_within)
            file.create_group("weights")
            for name, values in arrays.items():
                file.create_dataset(name, data=values, chunks=values.shape, fletcher32=True)

    @classmethod
    def read(cls, path: Path, device: str | None = None) -> Self:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name a model from `labctl attribute train DIR --save MODEL`.")
        try:
            with h5py.File(path, locking=False) as file:
                if file.attrs["format"] == FORMAT and (version := file.attrs["format_version"]) > FORMAT_VERSION:
                    raise InputError(f"{path.name} has format {version}, from a later labctl. Upgrade.")
                return cls._from(file, device)
        except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{path.name} is not a whole attribution model. Save one with `labctl attribute train`."
            ) from error

    @classmethod
    def _from(cls, file: Any, device: str | None) -> Self:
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
    """HDF5's own strings take no checksum."""
    return np.frombuffer(text.encode(), np.uint8)


def _files(source: Path) -> list[Path]:
    if not (files := image_files(source) if source.is_dir() else [source]):
        raise InputError(f"{source} holds no images. Name JPEG, PNG or TIFF files, or a folder of them.")
    return files
