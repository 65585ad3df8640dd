"""What each release stored must open, whole, and give the answers that it gave."""

import json
import sqlite3
import tarfile
from contextlib import closing

import h5py
import numpy as np
import pytest

import labctl
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.paths import STORED


@pytest.fixture(params=sorted(STORED.glob("*.tar.xz")), ids=lambda archive: archive.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def answers_in(run):
    with closing(sqlite3.connect(run / "journal.sqlite")) as journal:
        rows = journal.execute("SELECT data FROM events WHERE type = 'answer'").fetchall()
    return [json.loads(data)["rating"] for (data,) in rows]


@pytest.mark.parametrize("study", ["lights", "glazes"])
def test_sessions_open_from_their_files_and_from_their_journals_and_take_another(stored, study):
    runs = sorted((stored / study).glob("runs/*session*"))
    by_files, ratings = labctl.load(stored / study).trials, [rating for run in runs for rating in answers_in(run)]
    assert by_files.rating.tolist() == ratings != []
    assert not any("damaged" in note or "missing" in note for note in labctl.load(stored / study).notes)
    assert (by_files.left_out == "voided").sum() == (study == "lights")
    for run in runs:
        (run / "run.h5").unlink()
    assert labctl.load(stored / study).trials.equals(by_files)
    do_jobs(stored / study, "run", observer="C", simulate=True)
    assert set(labctl.load(stored / study).ratings.observer) == {"A", "B", "C"}


def test_calibrations_sweeps_samples_models_and_transcripts_give_what_they_gave(stored):
    then = json.loads((stored / "answers.json").read_bytes())
    assert labctl.read_lamp(stored / "lights").spectrum([100] * 14) == pytest.approx(then["spectrum"])
    by_table = labctl.read_lamp(stored / "lamp.csv").spectrum([100] * 14)
    assert by_table.sum() == pytest.approx(sum(then["spectrum"]), rel=0.03)  # the table leaves out the room's light
    with h5py.File(next(stored.glob("lights/runs/*sweep/run.h5"))) as sweep:
        assert labctl.load(stored / "lights").sweep.lux.tolist() == sweep["sweep/lux"][()].tolist()
    scores = [row["score"] for row in labctl.predict(stored / "model.json", labctl.load(stored / "lights").spectra)]
    assert scores == pytest.approx(then["scores"], abs=1e-3)
    assert labctl.library(stored / "glazes").lab() == pytest.approx(np.array(then["lab"]))
    best = labctl.suggest(stored / "semantic-model.json", "warm").suggestions[0]
    assert best.scores["cold-warm"].score == pytest.approx(then["warm"], abs=1e-3)
    assert (
        labctl.attribute(stored / "painters.h5", [stored / "works/simulated reds/0.png"])[0].artist == "simulated reds"
    )
    assert json_of("replay", stored / "meter.jsonl")["calls"]
