"""Each dialect, pinned by the bytes that its sources print."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.errors import InputError
from labctl.settings import validated
from labctl.wire.profiles import CubeProfile, MeterProfile
from labctl_drivers.codecs import BadReplyError, Overload, RefusedError, TooDark, color_i5, dmx, jeti, photo_research
from labctl_drivers.codecs.profiled import MeterCodec, acknowledgement
from tests.support.rigs import BINARY, CUBE, METER
from tests.support.wire_replies import (
    ECHOING,
    FLOATS,
    FRAME,
    I5_BLOCK,
    JETI_ROWS,
    PR_670,
    REPLIES,
)


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_read_whole_or_byte_by_byte_and_no_part_of_it_passes(name):
    decode, wire, is_right = REPLIES[name]
    assert [count for count in range(len(wire) + 1) if decode(wire[:count]) is not None] == [len(wire)]
    assert is_right(decode(wire))


def decode_or_none(decode, data):
    """Take the errors that drivers handle as no reply. Any other error fails the test."""
    try:
        return decode(data)
    except (BadReplyError, RefusedError, TooDark, Overload):
        return None


@pytest.mark.parametrize("name", REPLIES)
@given(garbage=st.binary(min_size=3))
def test_garbage_is_never_a_reply(name, garbage):
    decode, wire, _ = REPLIES[name]
    assert decode_or_none(decode, b"\xfe" + garbage + wire[-2:]) is None


@pytest.mark.parametrize("name", REPLIES)
@given(garbage=st.binary(min_size=3), data=st.data())
def test_a_damaged_reply_breaks_no_decoder_and_never_passes_as_part_of_a_spectrum(name, garbage, data):
    """Most dialects have no checksum, so some damage must pass. What does is still a whole reply of the right kind."""
    decode, wire, _ = REPLIES[name]
    start, end = sorted(data.draw(st.integers(0, len(wire))) for _ in range(2))
    damaged = decode_or_none(decode, wire[:start] + garbage + wire[end:])
    if damaged is None:
        return
    assert name != "cube", "its whole reply is one byte, so no damage can pass"
    intact = decode(wire)
    assert type(damaged) is type(intact)
    if name == "i5 block":
        damaged, intact = damaged.values, intact.values
        assert damaged.sum() == pytest.approx(intact.sum(), abs=1e-3)  # by its datasum
    if isinstance(intact, np.ndarray):
        assert damaged.shape == intact.shape
        assert np.isfinite(damaged).all()


@pytest.mark.parametrize(
    ("name", "wire", "error"),
    [
        ("cube", b"\x15", BadReplyError),
        ("text", b"SPD 1,2,3\r\n", BadReplyError),
        ("text", b"SPD " + b",".join([b"nan"] * 401) + b"\r\n", BadReplyError),
        ("text", b"ERROR 2\r\n", TooDark),
        ("binary", b"ERROR 3\r\n", Overload),
        ("binary", b"\x02" + FLOATS + b"\0\0", BadReplyError),
        ("PR spectrum", b"-0008\r\n", TooDark),
        ("PR spectrum", b"-2\r\n", Overload),
        ("PR spectrum", PR_670.replace(b"500,1.0e-03\r\n", b""), BadReplyError),
        ("PR spectrum", PR_670.replace(b"500,", b"501,"), BadReplyError),
        ("PR spectrum", b"00000,PR-670\r\n", BadReplyError),
        ("PR status", b"-1010\r\n", RefusedError),
        ("JETI measured", b"\x06\x15", jeti.NakError),
        ("JETI old", JETI_ROWS.replace(b"500\t1e-03\r", b""), BadReplyError),
        ("i5 block", I5_BLOCK.replace(b"75.44", b"75.54"), BadReplyError),
        ("i5 block", b"ERROR:  unknown command 'x'\n>", BadReplyError),
        ("i5 white", b"1120070000300s03\n>", BadReplyError),
        ("bridge", b'{"id": 7}\n', BadReplyError),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_short_wrong_or_for_another_command_is_an_error(name, wire, error):
    with pytest.raises(error):
        REPLIES[name][0](wire)


def test_requests_are_the_sources_bytes():
    assert CubeProfile(**CUBE).frame_for([1, 512, 1023]) == FRAME
    assert dmx.enttec_message(3, b"\0\0").hex(" ") == "7e 03 02 00 00 00 e7"
    assert dmx.enttec_message(10).hex(" ") == "7e 0a 00 00 e7"
    assert dmx.enttec_output(b"\xff") == bytes.fromhex("7E 06 01 02 00 FF") + bytes(511) + b"\xe7"
    art_net = "41 72 74 2D 4E 65 74 00 00 50 00 0E 01 00 00 00 00 02 FF 80"
    assert dmx.art_dmx(0, 1, b"\xff\x80") == bytes.fromhex(art_net)
    assert dmx.art_dmx(0x1234, 1, b"\1\2\3")[14:] == bytes.fromhex("34 12 00 04 01 02 03 00")
    assert color_i5.crc(b"123456789") == 0x89A1897F


def test_a_frames_fields_go_where_its_layout_says():
    layout = {"frame": "[ 31 {address} 33 {2} 36 {1} 39 ] {checksum} 0d", "checksum_byte_order": "little"}
    profile = CubeProfile(**CUBE | layout | {"byte_order": "little", "checksum": "CRC-16/MODBUS"})
    assert profile.frame_for([0x3837, 0x3534], 0x32) == b"123456789\x37\x4b\r"  # the catalogue's check value


def test_a_reply_for_another_cube_or_frame_acknowledges_nothing():
    reply = ECHOING.fill(ECHOING.reply, {"{address}": b"\2", "??": b"\7", "{frame}": FRAME}.__getitem__)
    assert acknowledgement(ECHOING, FRAME, 2, reply)
    for frame, address in [(FRAME, 1), (FRAME[::-1], 2)]:
        with pytest.raises(BadReplyError):
            acknowledgement(ECHOING, frame, address, reply)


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
