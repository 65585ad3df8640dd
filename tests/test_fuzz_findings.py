"""Inputs on which benchmarks/fuzz.py once found a traceback, a warning, an infinite value or a long wait."""

import io
import json
import struct

import numpy as np
import pytest
from helpers import edit
from PIL import Image
from rigs import BINARY, CUBE, METER
from sample_files import AT_NM, CGATS, CXF, OCEAN, QTX, UPRTEK

import labctl
from labctl.analysis.model import Model
from labctl.errors import InputError, LabError
from labctl.formats.images import read_image
from labctl.light import tm30
from labctl.replay import replay
from labctl.settings import validated
from labctl.study.folder import read_setup
from labctl.transcript import FORMAT
from labctl.wire.profiles import MeterProfile
from labctl_drivers.codecs import BadReplyError, photo_research
from labctl_drivers.codecs.profiled import MeterCodec

COLUMN = "wavelength,lamp\n" + "".join(f"{nm},0.5\n" for nm in AT_NM)
ROW = f"name,{','.join(map(str, AT_NM))}\ntile{',0.5' * len(AT_NM)}\n"
DIGITS = "9" * 5000


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (COLUMN.replace("680,", "61e308,"), "line 32, column 'wavelength': '61e308' is not a number"),
        (COLUMN.replace("500,0.5", "500,9.9e37"), "line 14, column 'lamp': 9.9e.37 is too large"),
        (ROW.replace("0.5", "-1e308", 1), "line 2, column '380': -1e.308 is too large"),
        (ROW + ROW.partition("\n")[2] * 15_000 + "last" + ",3.4e38" * len(AT_NM), "line 15003, .* too large"),
        (UPRTEK.replace("670nm", "1e999nm"), "'1e999nm' is not a number"),
        (QTX.replace("INTERVAL=10", "INTERVAL=1e308"), "BAT_REFLINTERVAL of 'Trial 1' holds '1e308'"),
        (CXF.replace('Increment="10"', 'Increment="1e308"'), "WavelengthRange .* too large"),
        (CGATS.replace("SETS 2", f"SETS {DIGITS}"), "has 2 sets, and NUMBER_OF_SETS says 999"),
        (OCEAN.replace(": 41", f": {DIGITS}"), "has 41 wavelengths, and its header says 999"),
    ],
    ids=range(9),
)
def test_a_number_beyond_any_reading_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        labctl.read_spectra(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "a" + " " * 300_000 + "b\n" + ROW,
        ROW.replace("tile", "(" * 300_000),
        "# " + "W/m " * 50_000 + "\n" + ROW,
        QTX.replace("STD_X", "a" + " " * 300_000 + "b\nSTD_X"),
    ],
    ids=range(4),
)
def test_a_long_run_of_one_mark_is_read(saved, text):
    """Each took its length squared, which is minutes."""
    assert labctl.read_spectra(saved(text), "percent").values[0, 0] in (0.005, 0.125)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("study.toml", "per_cct = 3", f"per_cct = {DIGITS}", "study.toml holds a number with thousands of digits"),
        ("rig.toml", "radiance_factor = 0.98", f"radiance_factor = {DIGITS[:400]}", "should be a fraction"),
    ],
    ids=range(2),
)
def test_a_setting_with_endless_digits_is_named(study, name, old, new, cause):
    edit(study / name, old, new)
    with pytest.raises(InputError, match=cause):
        read_setup(study)


def test_a_profiles_bytes_may_have_any_space_between_them():
    profile = MeterProfile(**METER | BINARY | {"measure": "AA\N{NO-BREAK SPACE}01"})
    assert MeterCodec(profile).command(profile.measure) == b"\xaa\x01"
    with pytest.raises(InputError, match="'x' is neither bytes"):
        validated(MeterProfile, METER | BINARY | {"measure": "AA" + " " * 300_000 + "x"}, "profile")


def test_no_reply_becomes_an_infinite_spectrum():
    with pytest.raises(InputError, match="scale_to_si"):
        validated(MeterProfile, METER | {"scale_to_si": 1e308}, "profile")
    with pytest.raises(BadReplyError):
        MeterCodec(MeterProfile(**METER)).spectrum(b"SPD 9.9e37" + b",1" * 400 + b"\r\n")
    for first in (struct.pack("<f", 3.4e38), struct.pack("<I", 0x7F800001)):  # the second is a signalling NaN
        values = first + bytes(1600)
        with pytest.raises(BadReplyError, match="other than readings"):
            MeterCodec(MeterProfile(**METER | BINARY)).spectrum(b"\2" + values + struct.pack(">H", sum(values)))


def test_a_control_byte_in_a_photo_research_status_is_worth_another_try():
    with pytest.raises(BadReplyError, match="has no status"):
        photo_research.fields(b"0000\x1f,201\r\n")


def test_a_damaged_avif_is_refused(saved):
    Image.new("RGB", (16, 16), "red").save(file := io.BytesIO(), "AVIF")
    start = file.getvalue().index(b"mdat") + 4
    with pytest.raises(InputError, match="that the file is whole"):
        read_image(saved(file.getvalue()[:start].ljust(file.tell(), b"\xff")))


def test_a_transcript_that_lacks_a_reply_fails_without_waiting_out_the_meter(saved):
    settings = {"driver": "src200s", "port": "simulator", "profile": METER | {"timeout_s": 600}}
    entries = [FORMAT | {"instrument": "meter", "quantity": "radiance", "settings": settings}]
    entries += [{"sent": b"ID?\r\n".hex()}, {"call": "connect", "arguments": [], "result": "a meter"}]
    with pytest.raises(LabError, match="the transcript has no whole reply"):
        replay(saved("\n".join(map(json.dumps, entries))))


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
def test_a_transcript_with_a_call_that_its_driver_cannot_take_is_refused(saved, call):
    settings = {"driver": "ledcube", "port": "simulator", "profile": CUBE, "channels": 3, "max_drive": 255}
    header = FORMAT | {"instrument": "test", "quantity": "radiance", "settings": settings}
    with pytest.raises(InputError, match="not a whole transcript"):
        replay(saved("\n".join(map(json.dumps, [header, call]))))


@pytest.fixture(scope="module")
def model():
    return Model.fitted(tm30.planckian(np.linspace(2700, 4200, 8)), np.linspace(2, 6, 8), (1, 7)).model_dump_json()


@pytest.mark.parametrize(
    "change",
    [{"feature_means": [10**400]}, {"level_edges": [np.nan, 5]}, {"scale": [4, 4]}, {"logit_sd": 1e300}],
    ids=range(4),
)
def test_a_model_with_an_impossible_number_is_refused(saved, model, change):
    assert Model.read(saved(model)).scale == (1, 7)
    with pytest.raises(InputError, match="not a whole labctl model"):
        Model.read(saved(json.dumps(json.loads(model) | change)))


def test_a_model_of_more_lights_than_a_fit_takes_is_refused(saved, model):
    process = (stored := json.loads(model))["process"]
    process |= {key: process[key][:1] * 3001 for key in ("x", "y", "noises")}
    with pytest.raises(InputError, match="not a whole labctl model"):
        Model.read(saved(json.dumps(stored)))
