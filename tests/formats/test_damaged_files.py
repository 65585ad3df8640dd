"""Damaged tables and images are refused by name, with no traceback, warning or long wait."""

import io

import pytest
from PIL import Image

import labctl
from labctl.errors import InputError
from labctl.formats.images import read_image
from tests.support.sample_files import AT_NM, CGATS, CXF, OCEAN, QTX, UPRTEK

COLUMN = "wavelength,lamp\n" + "".join(f"{nm},0.5\n" for nm in AT_NM)
ROW = f"name,{','.join(map(str, AT_NM))}\ntile{',0.5' * len(AT_NM)}\n"
DIGITS = "9" * 5000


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
def test_a_number_beyond_any_reading_is_named(saved_file, text, cause):
    with pytest.raises(InputError, match=cause):
        labctl.read_spectra(saved_file(text))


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
def test_a_long_run_of_one_mark_is_read(saved_file, text):
    """Each took its length squared, which is minutes."""
    assert labctl.read_spectra(saved_file(text), "percent").values[0, 0] in (0.005, 0.125)


def test_a_damaged_avif_is_refused(saved_file):
    Image.new("RGB", (16, 16), "red").save(file := io.BytesIO(), "AVIF")
    start = file.getvalue().index(b"mdat") + 4
    with pytest.raises(InputError, match="that the file is whole"):
        read_image(saved_file(file.getvalue()[:start].ljust(file.tell(), b"\xff")))
