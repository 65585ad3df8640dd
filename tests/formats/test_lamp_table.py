import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.formats.lamp_table import read_lamp_table
from labctl.study.folder import read_rig
from labctl_simulators.scene import Scene
from tests.support.sample_files import LAMP_ROWS
from tests.support.studies import set_keys

WAVELENGTHS = range(400, 701, 20)
ROWS = [
    ["channel", "drive", *map(str, WAVELENGTHS)],
    *([str(c), str(d), *[f"{c * d / 1000:.3f}"] * 16] for c in (2, 1, 3) for d in (255, 125)),
]
CLEAN = "\n".join(",".join(row) for row in ROWS)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "lamp.csv").write_bytes(text.encode(encoding))
    return read_lamp_table(tmp_path / "lamp.csv")


@given(
    separator=st.sampled_from([",", ";", "\t", ", ", "  "]),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Cube 2, measured in May", "Mesuré à l'étude"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    unit=st.sampled_from(["", "nm"]),
)
def test_a_table_as_people_save_it_gives_the_same_lamp(
    tmp_path_factory, separator, decimal, ending, title, encoding, case, unit
):
    decimal = "." if "," in separator else decimal
    rows = [[*ROWS[0][:2], *(cell + unit for cell in ROWS[0][2:])], *ROWS[1:]]
    text = ending.join([title, *(case(separator.join(row)).replace(".", decimal) for row in rows)])
    table = read(tmp_path_factory.mktemp("table"), text, encoding)
    assert [drives.tolist() for drives in table.drives] == [[125, 255]] * 3
    assert np.array(table.spectra)[:, :, 170] == pytest.approx(np.outer([1, 2, 3], [0.125, 0.255]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.510", "n/a", 1), "line 2, column '400': 'n/a' is not a number"),
        (CLEAN.replace("0.510", "nan", 1), "line 2"),
        (CLEAN.replace(",0.510", "", 1), "line 2 is short"),
        (CLEAN.replace(".", ","), "separate the columns with semicolons"),
        (CLEAN.replace(",", ";").replace("0.510", "0,510"), "line 2"),
        (CLEAN.replace("\n1,125", "\n1,255"), "line 5 repeats channel 1"),
        (CLEAN.replace("\n1,255", "\n1,200"), "no row for channel 1 at full scale"),
        (CLEAN.replace("\n1,", "\n0,"), "channel from 1"),
        (CLEAN.replace("420", "400"), "400 nm appears twice"),
        (CLEAN.replace("420", "42O"), "column 4 lies among the wavelengths"),
        (CLEAN.replace("drive", "level"), "no header"),
        ("", "no header"),
    ],
    ids=range(12),
)
def test_a_bad_table_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_scene_is_the_twin_of_a_table(study):
    (study / "lamp.csv").write_text(CLEAN)
    ideal = dict.fromkeys(["unit_spread", "drift", "warm_up_loss", "non_additivity", "room_lux"], 0)
    set_keys(study / "rig.toml", lamp_table="lamp.csv", lamp_scale=2, **ideal)
    with pytest.raises(InputError, match="Set channels = 3 and max_drive = 255"):
        Scene(read_rig(study), read_rig(study).simulator, {})
    set_keys(study / "rig.toml", channels=3, max_drive=255)
    scene = Scene(read_rig(study), read_rig(study).simulator, {})
    scene.lamps["test"].set((125, 0, 255), 0)
    assert scene.irradiance("test", 10)[170] == pytest.approx(2 * (0.125 + 0.765))


def test_a_calibration_is_in_watts_unless_the_file_or_an_option_says_otherwise(saved_table):
    def level(title, unit=None):
        return labctl.read_lamp(saved_table(LAMP_ROWS, title=[title]), unit=unit).spectrum([9, 0])[170]

    found = [level("Irradiance"), level("In mW/m2/nm"), level("", "uW/cm2/nm"), level("Unit: mW/m²/nm", "mW/m2/nm")]
    assert found == pytest.approx([0.5, 0.0005, 0.005, 0.0005])
    for title in ("W/sr/m2/nm", "Radiance", "In mW/m2", "Values in mW", "Unit: counts"):
        with pytest.raises(InputError, match="a calibration is the spectral irradiance"):
            level(title)
    with pytest.raises(InputError, match="it says mW/m2/nm, and the unit given is W/m2/nm"):
        level("mW/m2/nm", "W/m2/nm")
