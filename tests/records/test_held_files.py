"""Files that another program holds open, as Windows lets it."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest

from labctl.errors import LabError
from labctl.files import replacing
from tests.support.lab import open_lab
from tests.support.studies import make_brief


def refuse_replacing(monkeypatch, is_held):
    def replace(draft, path, usual=Path.replace):
        if is_held(Path(path)):
            raise PermissionError(13, "Access is denied")
        return usual(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("labctl.files._RETRY_WAITS_S", (0, 0, 0))


def test_a_file_that_is_held_for_a_moment_is_replaced_and_one_that_stays_held_is_kept(tmp_path, monkeypatch):
    holds, file = iter([True, True, False, True, True, True]), tmp_path / "table.csv"
    refuse_replacing(monkeypatch, lambda path: next(holds))
    with replacing(file) as draft:
        draft.write_text("first")
    with pytest.raises(LabError, match="Close any program that has it open"), replacing(file) as draft:
        draft.write_text("second")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first"]


def test_a_viewer_that_holds_the_hdf5_file_stops_no_session_and_check_writes_it_later(tuned, monkeypatch):
    make_brief(tuned)
    held = {"run.h5"}
    refuse_replacing(monkeypatch, lambda path: path.name in held)

    async def main():
        async with open_lab(tuned) as lab:
            lab._job_worker = SimpleNamespace(run=asyncio.to_thread)  # here, where the file is held
            result = await lab.do("run", observer="A", simulate=True, speed=1000)
            await asyncio.sleep(0.01)
            assert "are behind its journal" in lab.status()["problem"]
            held.clear()
            await lab.check()
            assert not lab.status()["problem"]
            return result

    result = asyncio.run(main())
    with h5py.File(tuned / "runs" / result["run"] / "run.h5") as file:
        assert (file.attrs["outcome"], file["trials/scored"][()].sum()) == ("done", 28)
