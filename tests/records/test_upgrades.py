"""How a stored format moves on, shown with made-up steps and the files of release 0.1.0."""

import sqlite3
import tarfile
from contextlib import closing

import h5py
import pytest

import labctl
from labctl.errors import LabError
from labctl.records.events import Answer, Note
from labctl.records.fullest import read_journal
from labctl.records.journal import Journal, as_rows
from labctl.records.ledger_file import LedgerFile
from labctl.records.runs import export, read_run
from labctl.records.samples import Sample
from labctl.records.upgrades import HDF5_FORMAT, JOURNAL_FORMAT, LEDGER_FORMAT
from tests.support.paths import STORED


@pytest.fixture
def glazes(tmp_path):
    with tarfile.open(STORED / "simulated-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [each for each in archive if "glazes" in each.name], filter="data")
    return tmp_path / "glazes"


@pytest.fixture
def run(glazes):
    return glazes / "runs" / "0002-simulated-session-A"


def add_step(monkeypatch, file_format, step):
    monkeypatch.setitem(file_format.upgrades, file_format.version, step)


def add_ten(event):
    if event["type"] == "answer":
        event["rating"] += 10


def double(event):
    if event["type"] == "answer":
        event["rating"] *= 2


def mark_name(event):
    if event["type"] == "sample":
        event["name"] += "é"


def ratings_in(run):
    with read_journal(run) as journal:
        return [answer.rating for answer in journal.all(Answer)]


def names_in(study):
    return [sample.name for sample in LedgerFile(study).all(Sample)]


def contents_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def run_sql(file, statement):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement).fetchone()


def test_reading_takes_each_format_through_its_own_steps_in_order_and_changes_no_file(glazes, run, monkeypatch):
    ratings = ratings_in(run)
    names = names_in(glazes)
    trials = read_run(run).tables["trials"]
    before = contents_of(glazes)

    add_step(monkeypatch, JOURNAL_FORMAT, add_ten)
    add_step(monkeypatch, JOURNAL_FORMAT, double)
    add_step(monkeypatch, LEDGER_FORMAT, mark_name)
    add_step(monkeypatch, HDF5_FORMAT, lambda file: file.move("trials/rating", "trials/score"))

    assert ratings_in(run) == [(rating + 10) * 2 for rating in ratings] != []
    assert names_in(glazes) == [f"{name}é" for name in names] != []
    upgraded = read_run(run)
    assert upgraded.tables["trials"]["score"].tolist() == trials["rating"].tolist()
    assert upgraded.attrs["format_version"] == HDF5_FORMAT.version
    assert contents_of(glazes) == before


def test_a_journal_is_upgraded_once_when_it_is_added_to(run, monkeypatch):
    ratings = ratings_in(run)
    add_step(monkeypatch, JOURNAL_FORMAT, add_ten)
    for _ in range(2):
        with Journal(run / "journal.sqlite") as journal:
            journal.append(as_rows([(journal.last_time_s(), Note(text="later"))]))
    assert run_sql(run / "journal.sqlite", "PRAGMA user_version") == (JOURNAL_FORMAT.version,)
    assert ratings_in(run) == [rating + 10 for rating in ratings]

    add_step(monkeypatch, JOURNAL_FORMAT, double)
    assert ratings_in(run) == [(rating + 10) * 2 for rating in ratings]


def test_a_step_that_fails_leaves_the_journal_as_it_was(run, monkeypatch):
    def fail_at_the_end(event):
        add_ten(event)
        if event["type"] == "run_ended":
            raise ZeroDivisionError

    before = contents_of(run)
    add_step(monkeypatch, JOURNAL_FORMAT, fail_at_the_end)
    with pytest.raises(ZeroDivisionError):
        Journal(run / "journal.sqlite")
    assert contents_of(run) == before


@pytest.mark.parametrize("is_written_anew", [False, True])
def test_the_events_in_an_hdf5_file_are_upgraded_once(run, monkeypatch, is_written_anew):
    ratings = ratings_in(run)
    add_step(monkeypatch, JOURNAL_FORMAT, add_ten)
    if is_written_anew:
        export(run)
    (run / "journal.sqlite").unlink()
    assert ratings_in(run) == [rating + 10 for rating in ratings]


def test_an_older_journal_that_is_garbled_gives_way_to_the_hdf5_file(run, monkeypatch):
    ratings = ratings_in(run)
    run_sql(run / "journal.sqlite", "UPDATE events SET data = '{' WHERE type = 'answer'")
    add_step(monkeypatch, JOURNAL_FORMAT, add_ten)
    assert ratings_in(run) == [rating + 10 for rating in ratings]


def test_an_older_ledger_agrees_with_its_upgraded_copy_and_is_restored_from_it(glazes, monkeypatch):
    names = names_in(glazes)
    ledger = glazes / "ledger.sqlite"
    backup = ledger.read_bytes()
    add_step(monkeypatch, LEDGER_FORMAT, mark_name)
    labctl.remove_samples(glazes, f"{names[0]}é")
    expected = [f"{name}é" for name in [*names, names[0]]]
    assert (names_in(glazes), LedgerFile(glazes).problem) == (expected, "")

    ledger.write_bytes(backup)
    assert "was behind its copy" in LedgerFile(glazes).mend()
    assert run_sql(ledger, "PRAGMA user_version") == (LEDGER_FORMAT.version,)
    assert names_in(glazes) == expected


@pytest.mark.parametrize("name", ["ledger.sqlite", "runs/0002-simulated-session-A/journal.sqlite"])
def test_a_later_journal_or_ledger_is_refused(glazes, name):
    run_sql(glazes / name, "PRAGMA user_version = 99")
    with pytest.raises(LabError, match="has format 99, from a later labctl"):
        labctl.load(glazes)


@pytest.mark.parametrize(("member", "attribute"), [("/", "format_version"), ("events_jsonl", "journal_version")])
def test_a_later_hdf5_file_is_refused_and_does_not_stand_in_for_a_journal(run, member, attribute):
    with h5py.File(run / "run.h5", "r+") as file:
        file[member].attrs[attribute] = 99
    (run / "journal.sqlite").unlink()
    for read in (read_run, ratings_in):
        with pytest.raises(LabError, match="has format 99, from a later labctl"):
            read(run)
