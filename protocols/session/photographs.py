"""The samples' photographs: finding them, making sure that they stay the same, and readying them for the pad."""

import hashlib
import io
from pathlib import Path

from labctl.errors import InputError
from labctl.records.revisions import StimulusSet

_LONGEST_SIDE_PX = 1600
_SURROUND = (119, 119, 119)


def with_photographs(stimuli: StimulusSet, folder: Path) -> tuple[StimulusSet, dict[str, Path]]:
    """Each sample with its file's digest, and the files by sample. Now, and not an hour into a session."""
    from labctl.formats.images import image_files, read_image

    found: dict[str, list[Path]] = {}
    for file in image_files(folder):
        found.setdefault(file.stem.casefold(), []).append(file)
    if lacking := [each.name for each in stimuli.samples if each.name.casefold() not in found]:
        raise InputError(
            f"{len(lacking)} of the {len(stimuli.samples)} samples have no photograph in {folder}. "
            f"Add a file for each, named like {lacking[0]}.jpg."
        )
    samples, files = [], {}
    for sample in stimuli.samples:
        files[sample.name], *others = found[sample.name.casefold()]
        if others:
            raise InputError(f"{files[sample.name]} and {others[0]} are both of {sample.name!r}. Remove one.")
        with files[sample.name].open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if not sample.photograph_sha256:
            read_image(files[sample.name], longest_side=16)
        elif digest != sample.photograph_sha256:
            raise InputError(f"{files[sample.name]} has changed since observers began to rate. Restore the first one.")
        samples.append(sample.model_copy(update={"photograph_sha256": digest}))
    return stimuli.model_copy(update={"samples": samples}), files


def for_pad(file: Path) -> bytes:
    """Upright and in sRGB, so that no browser has a choice to make. A fine JPEG is quicker to send than PNG."""
    from PIL import Image

    from labctl.formats.images import read_image

    picture, encoded = read_image(file, longest_side=_LONGEST_SIDE_PX), io.BytesIO()
    image = Image.fromarray(picture.rgb)
    if picture.alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, _SURROUND), Image.fromarray(picture.alpha))
    image.save(encoded, "JPEG", quality=98, subsampling=0)
    return encoded.getvalue()
