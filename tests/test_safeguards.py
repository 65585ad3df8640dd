"""Safeguards whose failure would lose a rating or give a wrong result, and which nothing else would show."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import do_jobs, edit, ledger_of, play, set_keys
from semantic_studies import add_samples, own_booth, semantic_study, set_in

import labctl
from labctl.analysis.pool import choose_sessions
from labctl.errors import InputError
from labctl.records.journal import Journal
from labctl.records.stimulus_sets import current_stimuli
from labctl.study.folder import read_setup

FULL = 2  # SQLite's number for it; at NORMAL, a power cut can undo a commit to a write-ahead log


def test_a_live_journal_syncs_each_commit_to_the_disk(tmp_path):
    with Journal(tmp_path / "journal.sqlite", create=True) as journal:
        journal.go_live()
        assert journal._db.execute("PRAGMA synchronous").fetchone()[0] >= FULL
        assert journal._db.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_a_later_rehearsal_of_other_lights_displaces_no_real_session():
    def run(name, simulated, design_id):
        attrs = {"run": name, "observer": name, "simulated": simulated, "pilot": False, "design_id": design_id}
        trials = {"scored": np.array([True]), "voided": np.array([False]), "rating": np.array([4.0])}
        return SimpleNamespace(attrs=attrs, tables={"trials": trials})

    runs = [run("A", False, "first"), run("B", True, "first"), run("C", True, "second")]
    chosen, left_out = choose_sessions(runs, simulated=False)
    assert ([each.attrs["run"] for each in chosen], left_out) == (["A"], {"B": "simulated", "C": "simulated"})


@pytest.mark.parametrize(
    ("old", "new", "named"), [('"lively"', '"bright"', "scales"), ("count = 6", "count = 5", "stimuli.count")]
)
def test_stimuli_that_real_observers_have_rated_cannot_change(folder, old, new, named):
    (own_booth(folder) / "rig.toml").write_text('format_version = 1\nname = "A booth"\n')
    add_samples(folder)
    ledger = ledger_of(folder)
    assert not ledger.stamp.simulated
    ledger.add(frozen := current_stimuli(read_setup(folder).study, ledger))
    assert current_stimuli(read_setup(folder).study, ledger) == frozen
    edit(folder / "study.toml", old, new)
    with pytest.raises(InputError, match=f"{named}.* has changed since observers began"):
        current_stimuli(read_setup(folder).study, ledger)


def test_a_lost_lamp_voids_every_scale_of_the_last_showing_and_no_other(folder):
    semantic_study(folder, shown_as="sample", kind="singles", count=3, repeats=0, practice_trials=0)
    set_in(folder, "session", "measured_check = false")
    set_keys(folder / "rig.toml", warm_up_s=0)
    set_keys(folder / "profiles" / "simulated-cube.toml", timeout_s=0.2)
    do_jobs(folder, "calibrate", "design", "tune")

    async def attend(lab, event):
        faults = lab.bench.faults["test"]
        if event.get("phase") == "rate":
            if event["trial"] == 8:
                faults.unplug()
            await lab.answer(event["trial"], 1 if 6 <= event["trial"] <= 10 else 4)
        elif event["type"] == "instrument_lost" and faults.is_unplugged:
            faults.replug()

    assert play(folder, attend)["outcome"] == "done"
    study = labctl.load(folder)
    trials = study[-1].tables["trials"]
    assert trials["trial"][trials["voided"]].tolist() == [6, 7, 8, 9, 10]
    assert set(study.ratings.rating) == {4}
    assert study.ratings.groupby(["condition", "scale"]).size().tolist() == [1] * 15
