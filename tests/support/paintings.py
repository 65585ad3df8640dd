"""Drawn paintings by made-up painters."""

import io

import numpy as np
from PIL import Image, ImageDraw

PALETTES = {"Amber": (210, 140, 40), "Bleu 藍": (50, 80, 200), "Chen": (60, 170, 90)}


def painting(painter, seed):
    generator = np.random.default_rng([seed, *PALETTES[painter]])
    image = Image.new("RGB", (160, 128), "ivory")
    for x, y, width, height in generator.uniform([-20, -20, 5, 5], [160, 128, 40, 40], (250, 4)):
        colour = (PALETTES[painter] + generator.normal(0, 15, 3)) * generator.uniform(0.3, 1.2)
        ImageDraw.Draw(image).ellipse((x, y, x + width, y + height), tuple(colour.clip(0, 255).astype(int).tolist()))
    return image


def paint(folder, works, first=0):
    for painter in PALETTES:
        (folder / painter).mkdir(parents=True)
        for seed in range(first, first + works):
            painting(painter, seed).save(folder / painter / f"{seed}.png", compress_level=1)
    return folder


def recompressed(image):
    image.reduce(2).save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)
