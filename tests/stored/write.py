"""Write one of each stored format with today's labctl, as the base for later migrations. All of it is simulated.

Run it in a new, empty folder. Add the archive that it makes beside this file, and never change an earlier one.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

import labctl
from labctl.records.runs import export

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.studies import edit, set_keys, small_study


def do(*arguments):
    done = subprocess.run([sys.executable, "-m", "labctl", *arguments, "--json"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


small_study(lights := Path("lights"))
set_keys(lights / "study.toml", per_cct=6, measured_check=False, preview_s=0)
edit(lights / "study.toml", "[session]\n", "[calibrate]\nlevels = 5\n\n[sweep]\nrandom = { count = 3 }\n\n[session]\n")
for step in (
    "calibrate",
    "design",
    "tune",
    "sweep random",
    "run --observer A --simulate",
    "run --observer B --simulate",
):
    do("-C", "lights", *step.split())
labctl.connect("lights").void(5, session="B")
labctl.connect("lights").shutdown()
do("-C", "lights", "probe", "meter", "--record", "meter.jsonl")
do("-C", "lights", "fit", "--save", "model.json")
shutil.copy(next(lights.glob("runs/*calibrate/test-lamp.csv")), "lamp.csv")
for run in [*lights.glob("runs/*calibrate"), *lights.glob("runs/*tune")]:  # megabytes of raw readings
    shutil.rmtree(run)
with closing(sqlite3.connect((sweep := next(lights.glob("runs/*sweep"))) / "journal.sqlite")) as journal, journal:
    journal.execute("PRAGMA secure_delete = ON")
    journal.execute("UPDATE events SET data = replace(data, ?, '.')", [json.dumps(str(Path.cwd()))[1:-1]])
export(sweep)

do("init", "glazes", "--template", "semantic")
set_keys(Path("glazes/study.toml"), count=12, repeats=1)
do("-C", "glazes", "samples", "measure", "--series", "multi-01..08")
for observer in "AB":
    do("-C", "glazes", "run", "--observer", observer, "--simulate")
labctl.connect("glazes").shutdown()
do("-C", "glazes", "semantic", "fit", "--save", "semantic-model.json")

rng = np.random.default_rng(1)
for painter, lean in {"simulated reds": (200, 60, 60), "simulated blues": (60, 60, 200)}.items():
    (folder := Path("works", painter)).mkdir(parents=True)
    for number in range(4):
        blobs = Image.fromarray(rng.normal(lean, 40, (5, 5, 3)).clip(0, 255).astype(np.uint8))
        blobs.resize((48, 48), Image.Resampling.BICUBIC).save(folder / f"{number}.png")
do("attribute", "train", "works", "--backbone", "filters", "--no-cache", "--save", "painters.h5")

answers = {
    "scores": [row["score"] for row in labctl.predict("model.json", labctl.load("lights").spectra)],
    "spectrum": labctl.read_lamp("lights").spectrum([100] * 14).tolist(),
    "warm": labctl.suggest("semantic-model.json", "warm").suggestions[0].scores["cold-warm"].score,
    "lab": labctl.library("glazes").lab().tolist(),
}
Path("answers.json").write_text(json.dumps(answers), encoding="utf-8")
for private in Path().glob("*/.labctl"):
    shutil.rmtree(private)
shutil.make_archive(f"../simulated-{labctl.__version__}", "xztar")
