"""Files just past a stated limit, and small files that would unpack to huge ones."""

import io
import struct
import tracemalloc
import zlib

import pytest
import xlsxwriter

import labctl
from labctl.analysis.model import Model
from labctl.errors import InputError
from labctl.formats.captures_table import read_captures
from labctl.formats.images import read_image
from labctl.formats.lamp_table import read_lamp_table
from labctl.formats.panel_table import read_panel
from labctl.formats.sheets import read_sheets
from labctl.formats.spectra_layout import find_spectra
from labctl.formats.target_table import read_targets
from labctl.samples.names import read_names, series
from labctl.study.folder import read_rig
from tests.support.sample_files import AT_NM

WAVELENGTHS, FLAT = ",".join(map(str, AT_NM)), ",".join(["1"] * len(AT_NM))
SPECTRUM, LAMP = f"name,{WAVELENGTHS}\na,{FLAT}\n", f"channel,drive,{WAVELENGTHS}\n"


def png_head(width, height):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), b"IDAT"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )


def workbook(*sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for place, value in cells.items():
                sheet.write(place, value)
    return file.getvalue()


def rig(file):
    return read_rig(file.parent)


PAST = {
    "TOML's size": (rig, lambda: "#" * 1_000_001, "limit of 1 MB"),
    "TOML's brackets": (rig, lambda: "a = " + "[" * 100_000, "too deeply"),
    "TOML's dotted keys": (rig, lambda: "a." * 100_000 + "a = 1", "too deeply"),
    "TOML's values": (rig, lambda: "a = [" + "{}," * 100_000 + "]", "limit of 100,000 values"),
    "a model's brackets": (Model.read, lambda: "[" * 100_000, "not a whole labctl model"),
    "lines before a header": (labctl.read_spectra, lambda: "x\n" * 401 + SPECTRUM, "has no header"),
    "lines": (labctl.read_spectra, lambda: SPECTRUM + "\n" * 3_000_000, "limit of 3,000,000 lines"),
    "a line's length": (labctl.read_spectra, lambda: "a," * 2_500_001, "line 1 is over the limit of 5,000,000"),
    "XML's tags": (labctl.read_spectra, lambda: "<CxF>" + "<a/>" * 3_000_000, "limit of 3,000,000 tags"),
    "XML's size": (labctl.read_spectra, lambda: "<CxF>" + " " * 50_000_000, "limit of 50 MB"),
    "cells over all sheets": (
        labctl.read_spectra,
        lambda: workbook({"A1": 1}, {"J1000000": 1}),
        "over 10,000,000 cells",
    ),
    "one long text in many cells": (
        labctl.read_spectra,
        lambda: workbook({f"A{row + 1}": "a" * 30_000 for row in range(7000)}),
        "needs over 350 MB of memory",
    ),
    "short rows under a wide header": (
        labctl.read_ratings,
        lambda: "observer,condition,rating" + ",note" * 16_000 + "\na,b,1" * 100_000,
        "line 2 is short",
    ),
    "megapixels": (read_image, lambda: png_head(17_500, 10_001), "limit of 175 megapixels"),
    "an image's side": (read_image, lambda: png_head(1, 1_000_001), "side of over 1,000,000 pixels"),
    "targets": (read_targets, lambda: "cct_k,lux\n" + "3000,50\n" * 20_001, "from 1 to 20000"),
    "far more targets": (read_targets, lambda: "cct_k,lux\n" + "3000,50\n" * 30_000, "limit of 20,000 rows"),
    "samples": (labctl.read_samples, lambda: "L,a,b\n" + "50,0,0\n" * 100_001, "100,001 samples, over the limit"),
    "far more samples": (labctl.read_samples, lambda: "L,a,b\n" + "50,0,0\n" * 110_000, "limit of 100,000 rows"),
    "far more reflectances": (labctl.read_samples, lambda: SPECTRUM + "a,1\n" * 110_000, "limit of 100,000 rows"),
    "far more names": (read_names, lambda: "a\n" * 20_000, "limit of 10,000 rows"),
    "far more levels": (read_lamp_table, lambda: LAMP + "1,1\n" * 70_000, "limit of 65,536 rows"),
    "a panel's size": (read_panel, lambda: " " * 5_000_001, "limit of 5 MB"),
    "captures": (read_captures, lambda: "levels,frame\n" + "1 2,AA\n" * 201, "Give 1 to 200"),
    "a capture's channels": (read_captures, lambda: f"levels,frame\n{'1 ' * 100},AA", "up to 99"),
    "a capture's bytes": (read_captures, lambda: f"levels,frame\n1 2,{'AA' * 601}", "limit of 600"),
    "a lamp's channels": (read_lamp_table, lambda: f"{LAMP}65,1,{FLAT}", "from 1 to 64"),
    "a lamp's drive": (read_lamp_table, lambda: f"{LAMP}1,65536,{FLAT}", "up to 65535"),
    "a lamp's levels": (
        read_lamp_table,
        lambda: LAMP + "".join(f"1,{drive},{FLAT}\n" for drive in range(1025)),
        "over 1024 rows",
    ),
    "a series": (lambda file: series(file.read_text()), lambda: "a1..10001", "up to 10,000"),
}


@pytest.mark.parametrize("limit", PAST)
def test_a_file_past_a_limit_is_refused(tmp_path, limit):
    read, make, message = PAST[limit]
    (file := tmp_path / "rig.toml").write_bytes(made.encode() if isinstance(made := make(), str) else made)
    with pytest.raises(InputError, match=message):
        read(file)


def test_the_empty_rows_that_excel_saves_count_for_no_targets(tmp_path):
    (tmp_path / "a.csv").write_text("cct_k,lux\n3000,50\n" + ",\n" * 30_000)
    assert len(read_targets(tmp_path / "a.csv")) == 1


def test_memory_does_not_grow_as_the_remarks_times_the_spectra(tmp_path):
    text = SPECTRUM + f"b,{FLAT}\n" * 2000 + "".join(f"# note {number}: fine\n" for number in range(5000))
    (file := tmp_path / "a.csv").write_text(text)
    (sheet,) = read_sheets(file)
    tracemalloc.start()
    try:
        assert len(find_spectra(sheet).names) == 2001
        assert tracemalloc.get_traced_memory()[1] < 20e6  # a list for each remark would take 80 MB
    finally:
        tracemalloc.stop()


def test_no_value_is_held_as_a_text_of_its_own(tmp_path):
    """Not even among many other columns, or beside a name with a % in it."""
    header = "name" + "".join(f",note {number}" for number in range(60)) + "," + ",".join(map(str, range(380, 781)))
    (file := tmp_path / "a.csv").write_text(header + ("\nLED at 50%" + "," * 60 + ",0.125" * 401) * 2000)
    (sheet,) = read_sheets(file)
    tracemalloc.start()
    try:
        assert find_spectra(sheet).values.shape == (2000, 401)
        assert tracemalloc.get_traced_memory()[1] < 30e6  # such texts would take 50 MB
    finally:
        tracemalloc.stop()
