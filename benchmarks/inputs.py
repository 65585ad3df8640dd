"""Files and studies of a given size, from a fresh seed each run."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image

from labctl.study.folder import create
from labctl_simulators.impressions import true_scores

SCALES = ["cold-warm", "hard-soft", "dark-light", "artificial-natural", "quiet-lively"]
LIGHT_NM, SURFACE_NM = np.arange(380, 781), np.arange(360, 751, 10)


@dataclass(frozen=True)
class Size:
    cct_k: list
    per_cct: int
    observers: int
    spectra: int
    samples: int
    pairs: int
    raters: int
    images: int
    image_side_px: int
    sweep_points: int


SMALL = Size(
    [2700, 4000], 6, 3, spectra=1, samples=20, pairs=30, raters=3, images=3, image_side_px=256, sweep_points=10
)
# Usual are the papers' sizes: 60 lights by 34 observers, 310 glazes in 500 pairs by 50 raters, and 86 images.
LARGE = Size(
    [*range(2600, 4600, 200)], 60, 34, 10_000, 3100, 5000, 50, images=860, image_side_px=1000, sweep_points=1120
)


def set_keys(path, **values):
    text = path.read_text(encoding="utf-8")
    for key, value in values.items():
        text = re.sub(rf"(?m)^{key} = .*$", f"{key} = {value}", text, count=1)
    path.write_text(text, encoding="utf-8")


def write_table(path, prefix, values, columns):
    names = pd.Index([f"{prefix}{row}" for row in range(len(values))], name="name")
    pd.DataFrame(values, names, columns).to_csv(path, float_format="%.5g")


def prepare(folder, size, rng):
    create(folder / "lights", "fidelity", seed=int(rng.integers(10**6)))
    set_keys(folder / "lights" / "study.toml", cct_k=size.cct_k, per_cct=size.per_cct, measured_check="false")
    create(folder / "bench", "sweep")
    set_keys(folder / "bench" / "study.toml", count=size.sweep_points)
    for name in ("glazes", "tray"):
        create(folder / name, "semantic")
    set_keys(folder / "glazes" / "study.toml", count=size.pairs)

    bands = np.exp(-(((LIGHT_NM - np.array([[450], [520], [570], [630]])) / np.array([[12], [45], [55], [40]])) ** 2))
    write_table(
        folder / "lamps.csv", "lamp", rng.uniform(0.5, 1, (size.spectra, 4)) * [0.5, 0.6, 0.5, 1] @ bands, LIGHT_NM
    )
    waves = rng.normal(0, [1, 0.6, 0.4, 0.2], (size.samples, 4)) @ np.cos(np.outer(range(4), np.linspace(0, np.pi, 40)))
    write_table(folder / "samples.csv", "g", 0.05 + 0.8 / (1 + np.exp(-waves)), SURFACE_NM)
    count = len(size.cct_k) * size.per_cct
    targets = {"cct_k": rng.integers(2700, 6000, count), "lux": 50, "rf": rng.integers(75, 92, count)}
    pd.DataFrame(targets).to_csv(folder / "targets.csv", index=False)
    pd.DataFrame(rng.integers(3, 6, (size.raters * 2, 3)), columns=["accuracy", "fidelity", "symbolism"]).rename_axis(
        "expert"
    ).to_csv(folder / "panel.csv")

    write_table(
        folder / "lab.csv",
        "g",
        lab := rng.normal((60, 0, 8), (12, 14, 16), (size.samples, 3)).clip((5, -90, -90), 98),
        [*"Lab"],
    )
    pairs = np.array([rng.choice(size.samples, 2, replace=False) for _ in range(size.pairs)])
    ratings = {"observer": np.repeat([f"P{n}" for n in range(size.raters)], size.pairs)}
    ratings["condition"] = [f"g{first} + g{second}" for first, second in pairs] * size.raters
    for scale in SCALES:
        felt = np.tile(true_scores(scale, lab[pairs]), size.raters) + rng.normal(0, 0.15, size.raters * size.pairs)
        ratings[scale] = np.rint(1 + 4 * felt.clip(0, 1)).astype(int)
    pd.DataFrame(ratings).to_csv(folder / "impressions.csv", index=False)

    (folder / "images").mkdir()
    for number in range(size.images):
        blobs = Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8))
        blobs.resize((size.image_side_px,) * 2, Image.Resampling.BICUBIC).save(folder / "images" / f"{number}.jpg")
