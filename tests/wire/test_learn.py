"""Learning a profile from captures. Every dialect here is invented, and has an encoder of its own."""

import json
import random
import sys
import tomllib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import xor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labctl.cli import main
from labctl.errors import InputError
from labctl.formats.captures_table import read_captures
from labctl.settings import read_toml
from labctl.wire.checksums import CHECKSUMS
from labctl.wire.learn import AmbiguousCapturesError, learn
from labctl.wire.learn_interpretations import Capture
from labctl.wire.learn_spans import checksums_of
from labctl.wire.learn_toml import as_toml
from labctl.wire.profiles import CubeProfile

# Width, polynomial, initial value, whether it is reflected, final XOR, and the catalogue's check value.
CRCS = {
    "crc-8/smbus": (8, 0x07, 0, False, 0, 0xF4),
    "crc-8/maxim-dow": (8, 0x31, 0, True, 0, 0xA1),
    "crc-8/sae-j1850": (8, 0x1D, 0xFF, False, 0xFF, 0x4B),
    "crc-8/rohc": (8, 0x07, 0xFF, True, 0, 0xD0),
    "crc-16/modbus": (16, 0x8005, 0xFFFF, True, 0, 0x4B37),
    "crc-16/arc": (16, 0x8005, 0, True, 0, 0xBB3D),
    "crc-16/xmodem": (16, 0x1021, 0, False, 0, 0x31C3),
    "crc-16/ibm-3740": (16, 0x1021, 0xFFFF, False, 0, 0x29B1),
    "crc-16/kermit": (16, 0x1021, 0, True, 0, 0x2189),
    "crc-16/dnp": (16, 0x3D65, 0, True, 0xFFFF, 0xEA82),
}
SUMS = ["sum8", "negated-sum8", "inverted-sum8", "xor8", "sum16", "negated-sum16", "inverted-sum16"]


@cache
def mirrored(value, width):
    return int(f"{value:0{width}b}"[::-1], 2)


def checksum(name, data):
    if name == "xor8":
        return reduce(xor, data, 0)
    if name in SUMS:
        total = {"s": sum(data), "n": -sum(data), "i": -sum(data) - 1}[name[0]]
        return total % (65536 if "16" in name else 256)
    width, polynomial, register, is_reflected, final, _ = CRCS[name]
    for byte in data:
        register ^= (mirrored(byte, 8) if is_reflected else byte) << width - 8
        for _ in range(8):
            register = (register << 1 ^ polynomial * (register >> width - 1)) % 2**width
    return (mirrored(register, width) if is_reflected else register) ^ final


@dataclass(frozen=True)
class Dialect:
    body: tuple = (b"\xaa", b"\x07", 2, 0, 1)
    """Constant bytes, channels' indices, and None for the address."""
    top: int = 1023
    order: str = "big"
    checksum: str | None = "sum8"
    span: slice = None
    checksum_order: str = "big"
    trailer: bytes = b"\r"

    @property
    def channels(self):
        return len({item for item in self.body if isinstance(item, int)})

    def encode(self, levels, address=None):
        values = {None: bytes([address or 0])}
        values |= {n: level.to_bytes(1 + (self.top > 255), self.order) for n, level in enumerate(levels)}
        pieces = [values.get(item, item) for item in self.body]
        if self.checksum:
            value = checksum(self.checksum, b"".join(pieces[self.span or slice(1, None)]))
            pieces.append(value.to_bytes(1 + ("16" in self.checksum), self.checksum_order))
        return b"".join(pieces) + self.trailer

    def varied(self, count, seed=0, top=None):
        rng = random.Random(seed)
        return [[rng.randint(0, top or self.top) for _ in range(self.channels)] for _ in range(count)]

    def captures(self, rows, addresses=(None,)):
        at = [addresses[n % len(addresses)] for n in range(len(rows))]
        return [Capture(n + 2, tuple(row), self.encode(row, at[n]), at[n]) for n, row in enumerate(rows)]


def random_dialect(rng):
    def constants(most):
        return [bytes([rng.choice([0, 0, 1, 0xFF, rng.randrange(256)])]) for _ in range(rng.randint(0, most))]

    channels, top = rng.choice([3, 3, 4, 5, 11, 14, 15, rng.randint(3, 64)]), rng.choice([255, 1023, 4095, 65535])
    order = rng.sample(range(channels), channels) if rng.random() < 0.5 else range(channels)
    between = rng.choice([list, list, lambda: [b"\0"], lambda: constants(1)])
    body = [*constants(3), *([None] if rng.random() < 0.3 else []), *[bytes([channels])] * rng.randint(0, 1)]
    body += [item for channel in order for item in (*between(), channel)] + constants(2)
    start = rng.choice([0, 1, 2, rng.randrange(len(body))])
    span = slice(start, rng.choice([len(body), rng.randint(start + 1, len(body))]))
    name = rng.choice([None, *SUMS, rng.choice(SUMS), *rng.sample(sorted(CRCS), 5)])
    orders = rng.choices(["big", "little"], k=2)
    return Dialect(tuple(body), top, orders[0], name, span, orders[1], b"".join(constants(2)))


def poor_rows(dialect, rng):
    rows, count = dialect.varied(rng.randint(1, 5), rng.random()), dialect.channels
    return rng.choice(
        [
            rows[:2],
            [[row[0]] * count for row in rows],
            [[row[1], *row[1:]] for row in rows],
            [[*row[:-1], rng.choice([0, 0, 1])] for row in rows],
            [[level % rng.choice([2, 100, 256]) for level in row] for row in rows],
            [[level // 256 * 257 % (dialect.top + 1) for level in row] for row in rows],
            [rng.sample(rows[0], count) for _ in rows],
            [[dialect.top * (n == hot) for n in range(count)] for hot in range(min(count, 15))],
            [[0] * count],
        ]
    )


def learnt(captures, max_level=None):
    return as_toml(learn(captures, max_level), captures, max_level, None, None)[0]


def settled(dialect, captures):
    """Do as the messages say, as an owner would."""
    max_level = None
    for _ in range(8):
        try:
            return learnt(captures, max_level)
        except AmbiguousCapturesError as error:
            probes, advice = error.probes, error.advice
        highest = max(max(capture.levels) for capture in captures)
        asked = max((max(probe.levels) for probe in probes), default=0)
        assert asked <= (max_level or (1023 if "--max-level 255" in advice else highest))
        if not probes or asked > dialect.top:
            assert "--max-level" in advice
            max_level = dialect.top
        else:
            assert not set(probes) & {(capture.levels, capture.address) for capture in captures}
            captures = [*captures, *(Capture(0, p.levels, dialect.encode(*p), p.address) for p in probes)]
    raise AssertionError("the suggestions do not settle it")


def assert_speaks(profile, dialect):
    for n, levels in enumerate([*dialect.varied(6, "fresh"), [0] * dialect.channels, [dialect.top] * dialect.channels]):
        assert profile.frame_for(levels, n * 36) == dialect.encode(levels, n * 36)


@pytest.mark.parametrize("name", CRCS)
def test_the_encoder_gives_the_catalogues_check_values(name):
    assert checksum(name, b"123456789") == CRCS[name][-1]


def test_the_search_agrees_with_the_library_on_every_checksum():
    frames, starts, ends = [random.Random(n).randbytes(20) for n in range(4)], [0, 3, 19], [20, 11, 20]
    for name, (size, of) in CHECKSUMS.items():
        expected = [[of(frame[a:b]) % 256**size for frame in frames] for a, b in zip(starts, ends, strict=True)]
        assert checksums_of(name, frames, np.array(starts), np.array(ends)).tolist() == expected


def test_the_captures_that_the_guide_asks_for_are_nearly_always_enough():
    settled_at_once = 0
    for seed in range(750, 850):
        dialect = random_dialect(random.Random(seed))
        rows = [[0] * dialect.channels, [dialect.top] * dialect.channels, *dialect.varied(4, seed)]
        captures = dialect.captures(rows, (1, 2, 7) if None in dialect.body else (None,))
        could_be_wider = dialect.top == 255 and dialect.body.count(b"\0") + dialect.trailer.count(0) >= dialect.channels
        with suppress(InputError):  # it asks for one more
            assert_speaks(learnt(captures, 255 if could_be_wider else None), dialect)
            settled_at_once += 1
    assert settled_at_once >= 95


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(st.integers(0, 2**32))
def test_poor_captures_and_the_suggestions_lead_to_the_right_profile(seed):
    rng = random.Random(seed)
    dialect = random_dialect(rng)
    addresses = rng.choice([(0,), (1,), (1, 2)]) if None in dialect.body else (None,)
    assert_speaks(settled(dialect, dialect.captures(poor_rows(dialect, rng), addresses)), dialect)


@pytest.mark.parametrize(
    ("dialect", "frame"),
    [
        (Dialect((b"\xaa", b"\0", 0, 1, 2, b"\0")), "AA 00 [ {1} {2} {3} 00 ] {checksum} 0D"),
        (Dialect((b"\xaa", b"U", b"U", 0, 1, 2), checksum="xor8"), "AA 55 55 [ {1} {2} {3} ] {checksum} 0D"),
        (Dialect((b"\xaa", b"\x07", 0, 1, 2), span=slice(2)), "AA 07 {1} {2} {3} B1 0D"),
        (Dialect((b"\0", 0, 1, 2), top=255, checksum=None), "00 {1} {2} {3} 0D"),
        (Dialect((0, 1, 2, 0), checksum=None), "{1} {2} {3} {1} 0D"),
    ],
)
def test_readings_that_always_agree_are_one_and_the_simplest_is_kept(dialect, frame):
    assert learnt(dialect.captures(dialect.varied(4))).frame == frame


ROWS = Dialect().varied(5)


@pytest.mark.parametrize(
    ("dialect", "rival", "rows", "reason"),
    [
        ({}, {"body": (b"\xaa", b"\x07", 2, 1, 0)}, [[a, a, c] for a, _, c in ROWS], "always equal in channels 1-2"),
        ({}, {"body": (b"\xaa", b"\x07", b"\0\5", 0, 1)}, [[a, b, 5] for a, b, _ in ROWS], "changes in channel 3"),
        (
            {"body": (b"\xaa", 0, 1, 2, b"\0")},
            {"body": (b"\xaa", b"\0", 0, 1, 2), "order": "little"},
            Dialect().varied(5, top=255),
            "No level is over 255",
        ),
        (
            {},
            {"checksum": None, "trailer": b"\x45\r"},
            [[300, 8, 9], [8, 300, 9], [9, 8, 300], [300, 9, 8]],
            "checksum is open: none; sum8",
        ),
        ({}, {"checksum": "xor8"}, [[8, 16, 32], [64, 8, 16], [32, 128, 8]], "sum8 .* xor8"),
    ],
)
def test_a_suggestion_tells_two_dialects_apart(dialect, rival, rows, reason):
    dialect, rival = Dialect(**dialect), Dialect(**rival)
    assert dialect.captures(rows) == rival.captures(rows)
    with pytest.raises(AmbiguousCapturesError, match=reason) as caught:
        learn(dialect.captures(rows))
    assert any(dialect.encode(*probe) != rival.encode(*probe) for probe in caught.value.probes)


def test_an_8_bit_cube_with_zeros_between_its_levels_needs_its_highest_level():
    dialect = Dialect((b"\xaa", b"\0", 0, b"\0", 1, b"\0", 2), top=255)
    captures = dialect.captures(dialect.varied(5))
    with pytest.raises(AmbiguousCapturesError, match="--max-level 255"):
        learn(captures)
    assert learnt(captures, 255).level_bytes == 1
    with pytest.raises(InputError, match="over --max-level 100"):
        learn(captures, 100)
    with pytest.raises(InputError, match="cannot hold 1023"):
        learn(Dialect(top=255).captures(dialect.varied(5)), 1023)


def test_readings_that_differ_only_above_the_levels_seen_are_not_guessed_between():
    dialect = Dialect(top=255, checksum="sum16")
    with pytest.raises(AmbiguousCapturesError, match="Give the cube's highest as --max-level") as caught:
        learn(dialect.captures(dialect.varied(6, top=50)))
    assert not caught.value.probes


def test_one_address_is_not_told_from_a_constant():
    with pytest.raises(AmbiguousCapturesError, match="remove the address column") as caught:
        learn(Dialect().captures(ROWS, [7]))
    assert caught.value.probes[0].address != 7


def test_a_checksum_that_may_fit_by_chance_needs_another_capture():
    dialect = Dialect((b"\xaa", *range(5)), checksum="crc-8/smbus")
    with pytest.raises(AmbiguousCapturesError, match="may be chance"):
        learn(dialect.captures(dialect.varied(2)))


def flipped(frame, at):
    return frame[:at] + bytes([frame[at] ^ 16]) + frame[at + 1 :]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (lambda n, row: Dialect((b"\xaa", bytes([n]), 0, 1, 2)).encode(row), "nothing explains byte 2 of the 10"),
        (lambda n, row: Dialect(checksum=None).encode(row) + random.Random(n).randbytes(2), "explains bytes 10-11"),
        (lambda n, row: Dialect().encode([level * 4 for level in row]), "levels of channels 1-3, and .* bytes 3-9"),
        (lambda n, row: Dialect().encode(row) + (b"\x00" if n == 2 else b""), "10 bytes, except on line 4"),
        (lambda n, row: b"SET %d,%d,%d\r" % tuple(row), "ASCII text"),
        (lambda n, row: b"\2%04X%04X%04X\3" % tuple(row), "ASCII text"),
        (lambda n, row: flipped(Dialect().encode(row), 3) if n == 1 else Dialect().encode(row), "line 3 .* byte 4"),
        (lambda n, row: flipped(Dialect().encode(row), 8) if n == 4 else Dialect().encode(row), "line 6 .* byte 9"),
    ],
)
def test_what_nothing_explains_is_named(frame, message):
    with pytest.raises(InputError, match=f"{message}.*bridge"):
        learn([Capture(n + 2, tuple(row), frame(n, row)) for n, row in enumerate(ROWS)])


@pytest.mark.parametrize(
    ("reply", "layout"),
    [
        (lambda capture: b"\6", "06"),
        (lambda capture: capture.frame + b"\6", "{frame} 06"),
        (lambda capture: bytes([6, capture.address, capture.frame[-2]]), "06 {address} ??"),
        (lambda capture: b"\6" if capture.line > 2 else b"", None),
    ],
)
def test_replies_are_learnt_as_far_as_they_agree(reply, layout):
    captures = Dialect((b"\xaa", None, 0, 1, 2)).captures(ROWS, (1, 2))
    assert learnt([capture._replace(reply=reply(capture)) for capture in captures]).reply == layout


@pytest.mark.parametrize("frame", ["AA 01 0F", "aa010f", "0xAA 0x1 0x0f", "AA:01:0F", "aa-01-0f", '"0xAA, 0x01, 0x0F"'])
def test_hexadecimal_is_read_however_it_is_pasted(tmp_path, frame):
    (tmp_path / "c.csv").write_text(f"Frame,Levels,Address\n{frame},1  2 3,0x10\n")
    assert read_captures(tmp_path / "c.csv") == [(2, (1, 2, 3), b"\xaa\1\x0f", 16, b"")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has 0 captures"),
        ("1 2,AA\n" * 201, "has 201 captures"),
        ("1 2,AA\n" * 300_000, "limit of 2 MB"),
        ("1 " * 100 + ",AA", "line 2: 100 levels"),
        ("1 2," + "AA" * 601, "line 2: 601 bytes"),
        ("1 2,AA\n1,AA", "line 3: the levels number 1, and 2 on line 2"),
        ("1 50%,AA", "line 2: '50%' is not a level"),
        ("1 65536,AA", "'65536' is not a level"),
        ("1 2,AA0", "'aa0' is not hexadecimal"),
        ("1 2,1.02E+11", "not hexadecimal"),
        ("1 2,", "frame is missing"),
        ("1 2,AA,256", "'256' is not an address"),
        ("1 2,AA,1\n1 2,AA,", "line 3: only one"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused(tmp_path, rows, message):
    (tmp_path / "c.csv").write_text(f"levels,frame,address\n{rows}")
    with pytest.raises(InputError, match=message):
        read_captures(tmp_path / "c.csv")


@pytest.fixture
def profile_command(tmp_path, monkeypatch, capsys):
    def run(*arguments, rows=ROWS):
        dialect = replace(Dialect(), checksum="crc-16/modbus", checksum_order="little")
        lines = [f"{' '.join(map(str, row))},{dialect.encode(row).hex()}" for row in rows]
        (tmp_path / "c.csv").write_text("\n".join(["levels,frame", *lines]))
        monkeypatch.setattr(sys, "argv", ["labctl", "profile", *arguments])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def test_a_profile_is_saved_once_and_gives_frames(profile_command, tmp_path):
    assert profile_command("learn", "c.csv", "--save", "p.toml")[0] == 0
    profile, text = read_toml(tmp_path / "p.toml", CubeProfile)
    assert (profile.source, profile.serial, profile.reply) == ("Learnt from 5 captures", None, None)
    assert profile_command("learn", "c.csv")[1] == text
    assert profile_command("learn", "c.csv", "--save", "p.toml", "--baud", "9600")[0] == 2
    assert (tmp_path / "p.toml").read_text() == text

    frame = Dialect(checksum="crc-16/modbus", checksum_order="little").encode([0, 512, 1023]).hex(" ").upper()
    assert profile_command("frame", "p.toml", "0,512,1023") == (0, frame + "\n", "")
    assert json.loads(profile_command("frame", "p.toml", "0,512,1023", "--json")[1])["frame"] == frame
    for wrong in (["0,512"], ["0,1,x"], ["0,1,2", "--address", "1"]):
        assert profile_command("frame", "p.toml", *wrong)[0] == 2


def test_the_port_and_the_reply_come_from_options(profile_command):
    result = json.loads(profile_command("learn", "c.csv", "--baud", "9600", "--reply=", "--json")[1])
    assert (tomllib.loads(result["toml"])["serial"], result["profile"]["reply"]) == ({"baud": 9600}, "")
    status, _, errors = profile_command("learn", "c.csv", "--reply", "OK")
    assert (status, "--reply" in errors) == (2, True)


def test_open_readings_save_nothing(profile_command, tmp_path):
    status, output, errors = profile_command("learn", "c.csv", "--save", "p.toml", "--json", rows=[[300, 300, 0]])
    assert (status, (tmp_path / "p.toml").exists()) == (2, False)
    assert " ".join(map(str, json.loads(output)["capture_next"][0]["levels"])) in errors
