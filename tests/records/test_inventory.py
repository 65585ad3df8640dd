"""The fuller record wins, and a loss is named."""

import asyncio
import errno
import json
import logging
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

import labctl
from labctl.analysis.saving import Saved
from labctl.analysis.study import fit_study
from labctl.analysis.study_fits import current_model
from labctl.errors import InputError
from labctl.records import journal as journal_module
from labctl.records.events import Answer, Note
from labctl.records.journal import Journal, as_rows
from labctl.records.revisions import Dose
from labctl.records.runs import export
from labctl.records.study_status import forecast
from labctl.study.folder import read_setup
from labctl_protocols.design.job import _check_unrated
from tests.support.commands import json_of
from tests.support.lab import OpenLab, do_jobs, open_lab
from tests.support.studies import edit, ledger_of

A, B = "runs/0004-simulated-session-A", "runs/0005-simulated-session-B"


def ratings_in_hdf5(run):
    with h5py.File(run / "run.h5") as file:
        return int(np.isfinite(file["trials/rating"]).sum())


def roll_back(journal, events):
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute("DELETE FROM events WHERE number > ?", [events])


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def zero_the_middle(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8192] = bytes(8192)
    file.write_bytes(content)


def check(folder):
    async def main():
        lab = OpenLab(folder)
        try:
            return await lab.check()
        finally:
            await lab.close()

    return asyncio.run(main())


@pytest.mark.parametrize(
    "harm", [lambda file: roll_back(file, 150), cut, zero_the_middle, Path.unlink, lambda file: file.write_bytes(b"")]
)
def test_a_lesser_journal_never_replaces_a_whole_hdf5_file_and_is_restored_from_it(rated, harm):
    with Journal(rated / A / "journal.sqlite") as journal:
        lines = journal.lines()
    harm(rated / A / "journal.sqlite")
    export(rated / A)
    assert ratings_in_hdf5(rated / A) == 32
    found = labctl.reliability(rated)
    assert (found.trials, "The journal of runs/0004" in found.notes[0]) == (56, True)
    assert "has been restored" in check(rated)["mended"][0]
    with Journal(rated / A / "journal.sqlite") as journal:
        assert journal.lines() == lines
    assert not any("journal" in note for note in labctl.reliability(rated).notes)


@pytest.mark.parametrize("place", ["ratings", "end"])
def test_a_damaged_hdf5_file_gives_way_to_its_journal_and_is_written_again(rated, place):
    ratings, file = labctl.load(rated).ratings, rated / A / "run.h5"
    with h5py.File(file) as run:
        start = run["trials/rating"].id.get_offset() if place == "ratings" else file.stat().st_size - 64
    with file.open("rb+") as stream:
        stream.seek(start)
        stream.write(bytes(64))
    study = labctl.load(rated)
    assert (study.ratings.equals(ratings), "run.h5 is damaged" in study.notes[0]) == (True, True)
    assert "written again" in check(rated)["mended"][0]
    assert not labctl.load(rated).notes


def test_a_ledger_that_a_sync_has_replaced_loses_no_entry_of_either(rated, tmp_path):
    other = shutil.copytree(rated, tmp_path / "on the other computer")
    dose = ledger_of(rated).entries(Dose)[0]
    ledger_of(rated).add(*(dose.model_copy(update={"exhibit": name}) for name in ("here", "here again")))
    ledger_of(other).add(dose.model_copy(update={"exhibit": "there"}))
    shutil.copy(other / "ledger.sqlite", rated)
    for _ in ("as it is read", "and once it is restored"):
        assert [each.exhibit for each in ledger_of(rated).entries(Dose)][-3:] == ["here", "here again", "there"]
        check(rated)


def test_an_old_write_ahead_log_beside_a_finished_journal_undoes_nothing(rated, tmp_path):
    path = rated / A / "journal.sqlite"
    with Journal(path) as journal:
        rows = list(journal.rows())
    with Journal(tmp_path / "journal.sqlite", create=True) as live:  # as a backup found it in mid-session
        live.go_live()
        live.insert(rows[:150])
        shutil.copy(tmp_path / "journal.sqlite-wal", rated / A)
    (rated / A / "run.h5").unlink()
    assert len(labctl.load(rated).ratings) == 56

    async def main():
        async with open_lab(rated) as lab:
            await lab.note("checked", "A")

    asyncio.run(main())
    assert ratings_in_hdf5(rated / A) == 32


def test_a_missing_or_damaged_session_is_named_by_every_command_and_blocks_nothing(rated, tmp_path, caplog):
    do_jobs(rated, "run", observer="C", simulate=True)
    shutil.rmtree(rated / A)
    for name in ("journal.sqlite", "run.h5"):
        cut(rated / B / name)
    study = labctl.load(rated)
    accounts = [
        json_of("-C", rated, "reliability")["notes"],
        json_of("-C", rated, "fit")["notes"],
        json_of("-C", rated, "export", "--ratings", tmp_path / "r.csv")["notes"],
        forecast(read_setup(rated))["problems"],
        study.notes,
        [caplog.text],
    ]
    for notes in map(" ".join, accounts):
        assert "run 0004 (missing" in notes
        assert "0005-simulated-session-B (damaged" in notes
    assert set(study.ratings.observer) == {"C"}
    do_jobs(rated, "run", observer="D", simulate=True)
    assert labctl.load(rated)[-1].attrs["latin_square_place"] == 3


def test_a_run_is_known_by_its_content_and_its_fullest_copy_counts_once(rated):
    copy = shutil.copytree(rated / A, rated / "runs" / "restored from the backup")
    roll_back(rated / A / "journal.sqlite", 150)
    (rated / A / "run.h5").unlink()
    (rated / B).rename(rated / "runs" / "second observer")
    found = labctl.reliability(rated)
    assert (found.observers, found.trials) == (2, 56)
    assert found.left_out == {A[5:]: f"a copy of runs/{copy.name}, with nothing more"}
    with pytest.raises(InputError, match="has ratings in runs/second observer"):
        do_jobs(rated, "run", observer="b", simulate=True)
    with Journal(rated / A / "journal.sqlite") as journal:
        journal.append(as_rows([(0, Note(text="only here"))]))
    assert "other voids, notes or ratings" in labctl.reliability(rated).left_out[A[5:]]


@pytest.mark.parametrize("harm", [Path.unlink, cut, lambda file: roll_back(file, 8)])
def test_a_lost_ledger_is_restored_from_its_copy(rated, harm):
    doses = ledger_of(rated).entries(Dose)
    harm(rated / "ledger.sqlite")
    assert "ledger.sqlite is" in labctl.reliability(rated).notes[0]
    result = check(rated)
    assert ("has been restored" in result["mended"][0], result["problems"]) == (True, [])
    (rated / ".labctl" / "ledger-copy.sqlite").unlink()
    assert ledger_of(rated).entries(Dose) == doses != []


def test_a_ledger_that_is_lost_with_its_copy_is_named_and_real_lights_stay_frozen(rated):
    for file in rated.rglob("ledger*.sqlite"):
        file.unlink()
    found = labctl.reliability(rated)
    assert (found.trials, "dose is too low" in found.notes[0]) == (56, True)
    assert "dose is too low" in check(rated)["problems"][0]

    for run in (A, B):
        (rated / run / "run.h5").unlink()
        with closing(sqlite3.connect(rated / run / "journal.sqlite")) as db, db:
            db.execute("""UPDATE events SET data = replace(data, '"simulated":true', '"simulated":false')""")
    with pytest.raises(InputError, match="Restore ledger"):
        _check_unrated(read_setup(rated), ledger_of(rated), None)


def test_the_room_lights_cannot_change_once_observers_have_rated(rated):
    with (rated / "rig.toml").open("a", encoding="utf-8") as rig:
        rig.write('\n[[room_lights]]\nname = "ceiling"\nlux = 500\n')
    assert "[[room_lights]] in rig.toml has changed" in forecast(read_setup(rated))["next"]
    with pytest.raises(InputError, match="could not be pooled"):
        do_jobs(rated, "run", observer="C", simulate=True)


def test_a_kept_model_serves_only_while_the_records_are_those_that_it_was_fitted_to(rated, caplog):
    def is_refitted():
        grounds = json.loads((rated / "reports" / "simulated-fit.json").read_bytes())["grounds"]
        model = current_model(read_setup(rated), "", lambda _: Saved(grounds=grounds), lambda: (Saved(), []))
        fit_study(read_setup(rated))
        return not model.grounds

    fit_study(read_setup(rated))
    os.utime(rated / A / "journal.sqlite")
    assert not is_refitted()
    moved = (rated / A).rename(rated / "elsewhere")
    assert is_refitted()
    with caplog.at_level(logging.WARNING):
        assert not is_refitted()
    assert "run 0004 (missing" in caplog.text
    moved.rename(rated / A)
    assert is_refitted()
    edit(rated / "study.toml", "exclude = []", 'exclude = ["B"]')
    assert is_refitted()


@pytest.fixture
def archive(rated, tmp_path, monkeypatch):
    """A study with a crashed run, in which nothing can be written. Permissions would not stop an administrator."""
    with Journal(rated / B / "journal.sqlite") as journal:
        rows = list(journal.rows(limit=journal.last_number(Answer)))
    for name in ("journal.sqlite", "run.h5"):
        (rated / B / name).unlink()
    with Journal(tmp_path / "journal.sqlite", create=True) as live:
        live.go_live()
        live.insert(rows)
        for name in ("journal.sqlite", "journal.sqlite-wal"):
            shutil.copy(tmp_path / name, rated / B)
    connect, mkdir = journal_module._connect, Path.mkdir

    def connect_read_only(path, options):
        if options == "mode=ro" and path.parent == rated / B:  # SQLite cannot make the log's index there
            options = "mode=ro&readonly_shm=1"
        return connect(path, options)

    def refuse(path, *arguments, **options):
        if rated in path.parents:
            raise OSError(errno.EROFS, "Read-only file system")
        return mkdir(path, *arguments, **options)

    monkeypatch.setattr(journal_module, "_connect", connect_read_only)
    monkeypatch.setattr(Path, "mkdir", refuse)
    return rated


def test_a_read_only_archive_with_a_crashed_run_is_fitted_and_reported(archive):
    before = sorted(archive.rglob("*"))
    fit = labctl.fit(archive)
    assert (fit.trials, "not saved" in fit.notes[0]) == (56, True)
    report = labctl.write_report(archive)
    assert "0005-simulated-session-B is incomplete" in report.read_text(encoding="utf-8")
    shutil.rmtree(report.parent)
    assert sorted(archive.rglob("*")) == before
