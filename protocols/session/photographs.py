"""The samples' photographs: finding them, making sure that they stay the same, and readying them for the pad."""

import hashlib
import io
from pathlib import Path

from labctl.errors import InputError
from labctl.records.revisions import StimulusSet
from labctl.settings import label_key

_LONGEST_SIDE_PX = 1600
_SURROUND = (119, 119, 119)
_TRIAL_READ_PX = 16


def with_photographs(stimuli: StimulusSet, folder: Path) -> tuple[StimulusSet, dict[str, Path]]:
    """Find and check every sample's photograph before the observer arrives.

    Return the stimuli with each file's digest, and the files by sample.
    """
    from labctl.formats.images import image_files, read_image

    found: dict[str, list[Path]] = {}
    for file in image_files(folder):
        found.setdefault(label_key(file.stem), []).append(file)
    if lacking := [each.name for each in stimuli.samples if label_key(each.name) not in found]:
        raise InputError(
            f"{len(lacking)} of the {len(stimuli.samples)} samples have no photograph in {folder}. "
            f"Add a file for each, named like {lacking[0]}.jpg."
        )
    samples = []
    files = {}
    for sample in stimuli.samples:
        file, *others = found[label_key(sample.name)]
        if others:
            raise InputError(f"{file} and {others[0]} are both of {sample.name!r}. Remove one.")
        digest = _checked_digest(file, sample.photograph_sha256)
        if not sample.photograph_sha256:
            read_image(file, longest_side=_TRIAL_READ_PX)  # only to refuse one that cannot be read
        files[sample.name] = file
        samples.append(sample.model_copy(update={"photograph_sha256": digest}))
    return stimuli.model_copy(update={"samples": samples}), files


def _checked_digest(file: Path, expected: str) -> str:
    """Return the file's SHA-256, and refuse it if another is expected."""
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if expected not in ("", digest):
        raise InputError(f"{file} has changed since observers began to rate. Restore the first one.")
    return digest


def for_pad(file: Path, sha256: str) -> bytes:
    """Encode a photograph upright and in sRGB, so that no browser has a choice to make.

    A fine JPEG is quicker to send than PNG.
    """
    from PIL import Image

    from labctl.formats.images import read_image

    picture = read_image(file, longest_side=_LONGEST_SIDE_PX)
    _checked_digest(file, sha256)
    image = Image.fromarray(picture.rgb)
    if picture.alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, _SURROUND), Image.fromarray(picture.alpha))
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=98, subsampling=0)
    return encoded.getvalue()
