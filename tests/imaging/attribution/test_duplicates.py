"""Drawn paintings for the attribution tests, and the duplicates among pictures."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from labctl.imaging.attribution import duplicates
from tests.support.paintings import painting, recompressed


def pairs_in(images):
    thumbnails = np.array([duplicates.thumbnail(each) for each in images])
    return {frozenset(pair) for pair in duplicates.copies(thumbnails, thumbnails) if pair[0] != pair[1]}


def on_a_round_leaf(image):
    ImageDraw.Draw(mask := Image.new("L", image.size)).ellipse((20, 15, image.width - 20, image.height - 15), 255)
    return Image.composite(image, Image.new("RGB", image.size, "white"), mask)


CHANGES = {
    "recompressed": recompressed,
    "trimmed": lambda image: image.crop((0.07 * image.width, 0.02 * image.height, 0.9 * image.width, image.height)),
    "framed": lambda image: ImageOps.expand(image, 8),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "askew": lambda image: image.rotate(2, Image.Resampling.BICUBIC),
    "faded": lambda image: ImageEnhance.Contrast(image).enhance(0.5),
    "grey": ImageOps.grayscale,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found_and_other_works_are_not(change):
    works = [painting("Amber", seed) for seed in range(4)]
    assert pairs_in([*works, CHANGES[change](works[2])]) == {frozenset({2, 4})}


def test_works_that_share_only_an_outline_or_a_plain_field_are_distinct():
    leaves = [on_a_round_leaf(painting("Bleu 藍", seed)) for seed in range(8)]
    plain = [Image.new("RGB", (50, 50), colour) for colour in ("white", "red")]
    assert pairs_in([*leaves, *plain, Image.linear_gradient("L"), Image.linear_gradient("L").rotate(90)]) == set()


@pytest.mark.thorough
def test_real_works_are_distinct_and_their_copies_are_found(reference_data):
    works = [Image.open(io.BytesIO(file.read_bytes())) for file in sorted(reference_data.glob("images/**/*.jpg"))]
    assert pairs_in(works) == set()
    works = works[:180]  # the paintings; changed copies of two robes of one cut can be taken for each other
    for change in CHANGES.values():
        found = pairs_in([*works, *map(change, works)])
        assert found <= {frozenset({row, row + len(works)}) for row in range(len(works))}
        assert len(found) >= 0.97 * len(works)
