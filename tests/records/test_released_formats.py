"""What each release stored must open, whole, and give the answers that it gave."""

import json
import sqlite3
import tarfile
from contextlib import closing

import h5py
import numpy as np
import pytest

import labctl
from labctl.records.study_status import read_study_status
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.paths import STORED


def extracted(archive_path, folder):
    with tarfile.open(archive_path) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=sorted(STORED.glob("simulated-*.tar.xz")), ids=lambda archive: archive.name)
def stored(request, tmp_path):
    return extracted(request.param, tmp_path)


@pytest.fixture(params=sorted(STORED.glob("unfinished-*.tar.xz")), ids=lambda archive: archive.name)
def unfinished(request, tmp_path):
    return extracted(request.param, tmp_path)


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
    loaded = labctl.load(stored / study)
    assert loaded.responses.value.dropna().tolist() == by_files.rating.dropna().tolist()
    assert loaded.responses.counts.sum() == len(loaded.ratings)
    assert set(loaded.presentations.presentation) == set(loaded.responses.presentation)
    assert set(loaded.ratings.condition) <= set(loaded.conditions.name)
    assert loaded.choices.empty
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


def assert_begin_with(trials, rows_then):
    """Compare every column that the release had, in as many rows as it had."""
    rows_now = json.loads(trials.to_json(orient="records", double_precision=15))
    assert len(rows_now) >= len(rows_then) > 0
    for now, then in zip(rows_now, rows_then, strict=False):
        assert {column: now[column] for column in then} == pytest.approx(then)


@pytest.mark.parametrize(("name", "scored"), [("lights", 20), ("glazes", 25)])
def test_an_unfinished_session_gives_what_it_gave_and_is_resumed_to_its_end(unfinished, name, scored):
    study = unfinished / name
    then = json.loads((unfinished / "trials.json").read_bytes())[name]
    trials = labctl.load(study).trials
    assert len(trials) == len(then)
    assert_begin_with(trials, then)
    assert not any("damaged" in note or "missing" in note for note in labctl.load(study).notes)
    assert [session.is_done for session in read_study_status(study).sessions] == [False]

    result = do_jobs(study, "run", observer="A", simulate=True, options={"resume": True})

    voided = sum(row["left_out"] == "voided" for row in then)
    assert (result["trials"], result["missed"]) == (scored - voided, voided)
    assert [session.is_done for session in read_study_status(study).sessions] == [True]
    resumed = labctl.load(study)
    assert_begin_with(resumed.trials, [row for row in then if row["rating"] is not None])
    assert resumed.trials.trial.is_unique
    assert len(resumed.ratings) == scored - voided
