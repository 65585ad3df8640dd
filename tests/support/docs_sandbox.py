"""A folder in which the manual's examples can run: a small study, and made-up files of the names that they use."""

import itertools
import shutil

import numpy as np
import pandas as pd
from PIL import Image

import labctl
from labctl.light.tables import illuminant
from labctl.spectrum import GRID_NM
from tests.support import sample_files
from tests.support.commands import json_of
from tests.support.docs_pages import PAGES, blocks
from tests.support.lab import do_jobs
from tests.support.studies import edit, set_keys, small_study, write_rig

LAMPS = {name: illuminant(name) for name in ("LED-B1", "LED-B2", "LED-B3")}
GLAZES = [f"{family}-{number}" for family in ("cyan", "red") for number in range(11, 17)]


def make_study(folder):
    """Fourteen conditions, which are enough for a model, and two observers."""
    set_keys(small_study(folder) / "study.toml", per_cct=7, observers=6)
    edit(folder / "study.toml", "[2650, 4150]", "[2700, 3200]")
    write_rig(folder, spectrophotometer={"driver": "color_i5"})
    do_jobs(folder, "calibrate", "design", "tune")
    for observer in ("S01", "S02"):
        do_jobs(folder, "run", observer=observer, simulate=True)
    return folder


def write_files(folder, study):
    (folder / "lamps").mkdir(parents=True)
    (folder / "more").mkdir()
    _write_lights(folder, study)
    _write_samples(folder)
    _write_images(folder)
    json_of("-C", study, "export", "--ratings", folder / "old.csv")
    texts = {
        "targets.csv": "cct_k,lux,rf\n3000,50,90\n4000,50,85\n",
        "lamp.spdx": sample_files.TM27,
        "sekonic.csv": sample_files.SEKONIC,
        "tiles.qtx": sample_files.QTX,
        "tiles.cxf": sample_files.CXF,
        "tiles.txt": "tile-1\ntile-2\n",
        "captures.csv": blocks(PAGES["learning.md"])[0],
        "grades.csv": next(block for block in blocks(PAGES["palettes.md"]) if block.startswith("expert,")),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _write_lights(folder, study):
    lamps = pd.DataFrame(LAMPS, pd.Index(GRID_NM, name="nm"))
    lamps.to_excel(folder / "lamps.xlsx")
    lamps.to_csv(folder / "lamps.csv")
    for name in ("lamps/a.csv", "more/a.txt", "sun.txt", "our-led.csv", "b.csv"):
        lamps["LED-B2"].to_csv(folder / name)
    points = (f'<SpectralData wavelength="{nm:g}">{value}</SpectralData>' for nm, value in lamps["LED-B1"].items())
    head, tail = sample_files.TM27.split("<SpectralData")[0], "</SpectralDistribution></IESTM2714>"
    (folder / "a.spdx").write_text(head + "\n".join(points) + tail, encoding="utf-8")
    for name in ("cube.csv", "our-cube.csv"):
        shutil.copy(next(study.glob("runs/*/test-lamp.csv")), folder / name)


def _write_samples(folder):
    peaks_nm = dict(zip(GLAZES, np.linspace(450, 650, len(GLAZES)), strict=True))
    curves = {name: 0.15 + 0.4 * np.exp(-(((GRID_NM[::10] - nm) / 70) ** 2)) for name, nm in peaks_nm.items()}
    table = pd.DataFrame(curves, pd.Index(GRID_NM[::10], name="nm")).to_csv(lineterminator="\n")
    for name in ("paints.csv", "glazes.csv"):
        (folder / name).write_text(f"Reflectance\n{table}", encoding="utf-8")
    labctl.import_samples(library := small_study(folder.with_name("library")), folder / "paints.csv", specular="SCE")
    labctl.library(library).export(folder / "paints.cxf")
    noise = np.random.default_rng(1)
    rows = [
        (observer, f"{first} + {second}", scale, round(np.clip(score + noise.normal(0, 0.4), 1, 5)))
        for observer, (first, second) in itertools.product("ABC", itertools.combinations(GLAZES, 2))
        for warmth in [(peaks_nm[first] + peaks_nm[second] - 900) / 100]
        for scale, score in [("cold-warm (1-5)", 1 + warmth), ("lively-quiet (1-5)", 5 - warmth)]
    ]
    pd.DataFrame(rows, columns=["observer", "condition", "scale", "rating"]).to_csv(folder / "ratings.csv", index=False)


def _write_images(folder):
    noise = np.random.default_rng(1)
    for name in ("robe.jpg", *(f"{each}/{number}.jpg" for each in ("robes", "paintings") for number in range(3))):
        (folder / name).parent.mkdir(exist_ok=True)
        patches = noise.integers((150, 40, 0), (255, 140, 80), (4, 4, 3), dtype=np.uint8)  # warm ones
        Image.fromarray(patches).resize((96, 96), Image.Resampling.NEAREST).save(folder / name)
    coat = Image.new("RGB", (90, 90), "white")
    coat.paste("red", (10, 10, 80, 50))
    coat.paste("blue", (10, 50, 80, 80))
    coat.save(folder / "coat.png")


def prepare(folder, page, study, files):
    """Returns the names that the page's Python takes as given."""
    shutil.copytree(files, folder)
    shutil.copytree(study, folder, dirs_exist_ok=True)
    shutil.copytree(study, folder / "my-study")
    if page == "samples.md":
        labctl.import_samples(shutil.copytree(study, folder / "study"), folder / "glazes.csv", specular="SCI")
    if page == "semantic.md":
        lab = np.random.default_rng(1).uniform((40, -20, -20), (80, 20, 20), (40, 3))
        pd.DataFrame(lab, columns=[*"Lab"]).rename("glaze-{}".format).to_csv(folder / "tray.csv", index_label="name")
    lights = np.array([*LAMPS.values()])
    given = {"labctl": labctl, "wavelengths_nm": GRID_NM, "spectra": lights, "lights": lights}
    return given | {"lamp": labctl.read_lamp(folder / "cube.csv")}
