"""The paper's square images, and its five kinds of augmentation. It gives no ranges, so these are ours."""

import numpy as np
from PIL import Image, ImageOps

from .spaces import SIDE

KEPT_SIDE = 256
_MOST_TURN_DEG = 15
_LEAST_SIDE = 0.7


def resize_square(image: Image.Image, side: int = SIDE) -> Image.Image:
    return image.resize((side, side), Image.Resampling.BICUBIC)


def augment(image: Image.Image, generator: np.random.Generator) -> Image.Image:
    """Take a turned, scaled and shifted crop, mirrored half the time. It lies wholly inside: nothing is filled in."""
    angle = np.radians(generator.uniform(-_MOST_TURN_DEG, _MOST_TURN_DEG))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turned_width = np.abs(rotation[0]).sum()  # of a unit square
    # The crop's side and centre are shares of the image's size.
    side = generator.uniform(_LEAST_SIDE, 1 / turned_width)
    centre = 0.5 + generator.uniform(-0.5, 0.5, 2) * (1 - side * turned_width)
    corner = centre - rotation @ [side / 2, side / 2]
    to_source = np.column_stack([rotation * side / SIDE, corner]) * np.array(image.size)[:, None]
    crop = image.transform((SIDE, SIDE), Image.Transform.AFFINE, to_source.ravel().tolist(), Image.Resampling.BICUBIC)
    return ImageOps.mirror(crop) if generator.random() < 0.5 else crop
