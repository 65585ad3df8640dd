"""The paper's square images, and its five kinds of augmentation. It gives no ranges, so these are ours."""

import numpy as np
from PIL import Image, ImageOps

from .spaces import SIDE

KEPT_SIDE = 256
_MOST_TURN_DEG = 15
_LEAST_SIDE = 0.7


def squared(image: Image.Image, side: int = SIDE) -> Image.Image:
    return image.resize((side, side), Image.Resampling.BICUBIC)


def augmented(image: Image.Image, generator: np.random.Generator) -> Image.Image:
    """A turned, scaled and shifted crop, mirrored half the time. It lies wholly inside, so nothing is filled in."""
    angle = np.radians(generator.uniform(-_MOST_TURN_DEG, _MOST_TURN_DEG))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    reach = np.abs(turn[0]).sum()
    side = generator.uniform(_LEAST_SIDE, 1 / reach)
    centre = 0.5 + generator.uniform(-0.5, 0.5, 2) * (1 - side * reach)
    source = np.column_stack([turn * side / SIDE, centre - turn @ [side / 2, side / 2]]) * np.array(image.size)[:, None]
    crop = image.transform((SIDE, SIDE), Image.Transform.AFFINE, source.ravel().tolist(), Image.Resampling.BICUBIC)
    return ImageOps.mirror(crop) if generator.random() < 0.5 else crop
