"""Withdrawal is whole, or not at all."""

import asyncio
import json
import shutil
from pathlib import Path

import h5py
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.daemon.mqtt.privacy import anonymise
from labctl.errors import InputError, LabError
from labctl.records.mentions import files_naming
from labctl.records.redaction import redacted_study, redacted_text
from labctl.records.withdrawal import withdraw
from tests.support.lab import amend_in, do_jobs, open_lab
from tests.support.studies import edit

THEIRS = "runs/0006-simulated-session-Zed-7"


@pytest.fixture(scope="module")
def mentioned_original(rated_original, tmp_path_factory):
    """Zed-7 has rated, is excluded, and is named in A's record and in the copy of study.toml that C's has."""
    study = shutil.copytree(rated_original, tmp_path_factory.mktemp("mentioned") / "study")
    do_jobs(study, "run", observer="Zed-7", simulate=True)
    edit(study / "study.toml", "exclude = []", 'exclude = ["zed-7", "Zed-70"]  # Zed-7 fell asleep.')
    do_jobs(study, "run", observer="C", simulate=True)

    async def main():
        async with open_lab(study) as lab:
            await lab.note("came with ZED-7, and not with Zed-70", "A")
            await amend_in(lab, 3, "Zed-7 knocked", "A", repeat=False)

    asyncio.run(main())
    labctl.fit(study)
    return study


@pytest.fixture
def mentioned(mentioned_original, folder):
    return shutil.copytree(mentioned_original, folder)


def contents(study):
    return {file: file.read_bytes() for file in study.rglob("*") if file.is_file()}


def test_every_copy_and_mention_goes_and_the_others_keep_their_ratings(mentioned, tmp_path):
    others = labctl.load(mentioned).ratings
    backup = shutil.copytree(mentioned / THEIRS, tmp_path / "backup")
    for place in (f"{THEIRS} (conflicted copy)", "runs/renamed", "old/runs/one"):
        shutil.copytree(backup, mentioned / place)
    shutil.copy(backup / "run.h5", mentioned / "for the student.h5")
    shutil.copy(mentioned / "reports/simulated-fit.json", mentioned / "reports/simulated-fit (conflicted copy).json")
    (mentioned / "mine.csv").write_text(f"run\n{THEIRS[5:]}\n", encoding="utf-8")
    (mentioned / "analysis").mkdir()
    shutil.copy(backup / "journal.sqlite", mentioned / "analysis")
    theses = [mentioned / "analysis/thesis.docx", mentioned / "reports/report-to-funder.html"]
    for file in theses:
        file.write_text("mine")
    done = withdraw(mentioned, "zed-7")
    assert (len(done.names), files_naming(mentioned, "zed-7", done.run_names)) == (7, [mentioned / "mine.csv"])
    assert [file.read_text() for file in theses] == ["mine"] * 2
    (mentioned / "mine.csv").unlink()
    for file, content in contents(mentioned).items():
        if file.suffix == ".h5":
            with h5py.File(file) as run:
                content += run["events_jsonl"][()].tobytes()
        assert b"zed-7" not in (str(file).encode() + content).lower().replace(b"zed-70", b""), file
    study = labctl.load(mentioned)
    assert study.ratings.equals(others)
    assert study.frame("notes").text.tolist() == ["came with [withdrawn], and not with Zed-70"]
    assert not any("0006" in note for note in study.notes)

    shutil.copytree(backup, mentioned / THEIRS)
    edit(mentioned / "study.toml", '["Zed-70"]', "[]")
    assert labctl.reliability(mentioned).observers == 3


@pytest.mark.parametrize("held", [f"{THEIRS}/run.h5", "runs/0007-simulated-session-C/run.h5", "study.toml"])
def test_a_file_that_a_viewer_holds_open_leaves_everything_as_it_was(mentioned, monkeypatch, held):
    before = contents(mentioned)

    def as_on_windows(move):
        def moving(file, target):
            if mentioned / held in (file, target):
                raise PermissionError(13, "The file is being used by another process", str(file), None, str(target))
            return move(file, target)

        return moving

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, as_on_windows(getattr(Path, name)))
    with pytest.raises(LabError, match=f"Nothing was deleted, since .*{Path(held).name} cannot be changed"):
        withdraw(mentioned, "Zed-7")
    assert contents(mentioned) == before


def test_a_damaged_run_is_found_by_its_name_and_another_observer_is_not(mentioned):
    for file in (mentioned / THEIRS).iterdir():
        file.write_bytes(b"")
    with pytest.raises(InputError, match="no observer 'Zed'"):
        withdraw(mentioned, "Zed")
    assert withdraw(mentioned, "Zed-7").names == [THEIRS[5:]]
    assert not any("missing" in note for note in labctl.load(mentioned).notes)


@given(st.text("P01 -_.,#\"'\n", max_size=12))
def test_redaction_changes_no_setting_but_exclude(text):
    quoted = json.dumps(text)
    toml = f'name = {quoted}\n[analysis]\nexclude = ["P0", "P01"]  # P01 {quoted}\n'
    redacted = redacted_study(toml, "p01")
    assert redacted.startswith(f'name = {quoted}\n[analysis]\nexclude = ["P0"]  # [withdrawn] ')
    assert redacted_text(redacted_text(text, "P01"), "P01") == redacted_text(text, "P01")


def test_an_id_that_is_an_everyday_word_goes_only_where_it_names_the_observer():
    note = "Trial 3 was a sneeze, as with observer 3 in runs/0004-session-3"
    assert (
        redacted_text(note, "3")
        == "Trial 3 was a sneeze, as with observer [withdrawn] in runs/0004-session-[withdrawn]"
    )
    assert redacted_text(note, "A") == note


def test_mqtt_payloads_lose_the_id_and_the_answer_wherever_they_stand():
    payload = {
        "run": "0004-session-P-1",
        "trial": 3,
        "rating": 7,
        "result": {"problem": "runs/0004-session-P-1 failed"},
    }
    kept = {"run": "0004-session", "trial": 3, "result": {"problem": "runs/0004-session failed"}}
    assert json.loads(anonymise(json.dumps(payload | {"observer": "P-1"}))) == kept
