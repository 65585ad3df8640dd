"""Replaying a transcript of an instrument's traffic."""

import json
import tracemalloc

import pytest

from labctl.errors import InputError, LabError
from labctl.records.transcript import FORMAT
from labctl.replay import replay
from tests.support.rigs import CUBE, METER


@pytest.mark.parametrize(("size_mb", "message"), [(501, "limit of 500 MB"), (100, "not a whole transcript")])
def test_a_large_file_that_is_no_transcript_is_refused_unread(tmp_path, size_mb, message):
    with (tmp_path / "a.jsonl").open("wb") as file:
        file.truncate(size_mb * 1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            replay(tmp_path / "a.jsonl")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_transcript_that_lacks_a_reply_fails_without_waiting_out_the_meter(saved_file):
    settings = {"driver": "src200s", "port": "simulator", "profile": METER | {"timeout_s": 600}}
    entries = [FORMAT | {"instrument": "meter", "quantity": "radiance", "settings": settings}]
    entries += [{"sent": b"ID?\r\n".hex()}, {"call": "connect", "arguments": [], "result": "a meter"}]
    with pytest.raises(LabError, match="the transcript has no whole reply"):
        replay(saved_file("\n".join(map(json.dumps, entries))))


@pytest.mark.parametrize(
    "call",
    [
        {"call": "connect"},
        {"call": "measure", "arguments": []},
        {"call": "apply", "arguments": [[1, 2, None]]},
        {"call": "apply", "arguments": [[1, 2, 256]]},
    ],
    ids=range(4),
)
def test_a_transcript_with_a_call_that_its_driver_cannot_take_is_refused(saved_file, call):
    settings = {"driver": "ledcube", "port": "simulator", "profile": CUBE, "channels": 3, "max_drive": 255}
    header = FORMAT | {"instrument": "test", "quantity": "radiance", "settings": settings}
    with pytest.raises(InputError, match="not a whole transcript"):
        replay(saved_file("\n".join(map(json.dumps, [header, call]))))
