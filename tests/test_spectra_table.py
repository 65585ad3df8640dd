import colour
import numpy as np
import pytest
from helpers import labctl, labctl_json
from hypothesis import given
from hypothesis import strategies as st

from labctl.errors import InputError
from labctl.formats.reader import read_spectra

AT_NM = np.arange(380, 781, 5)
LAMPS = {"Gië Bäfé": colour.SDS_ILLUMINANTS["FL2"][AT_NM], "dark": 0 * AT_NM, "green": 250.5 * (AT_NM == 530)}
BY_ROW = [["name", *map(str, AT_NM)], *([name, *(f"{v:.2f}" for v in values)] for name, values in LAMPS.items())]
BY_COLUMN = [["Wavelength (nm)", *LAMPS], *map(list, list(zip(*BY_ROW, strict=True))[1:])]
WITH_UNITS_AND_REMARKS = [[*row, "ok"] for row in (BY_COLUMN[0], ["nm", "-", "-", "-"], *BY_COLUMN[1:])]
CLEAN = "\n".join(map(",".join, BY_COLUMN))


@given(
    rows=st.sampled_from([BY_ROW, BY_COLUMN, BY_COLUMN[:1] + BY_COLUMN[:0:-1], WITH_UNITS_AND_REMARKS]),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "Lamps, measured in May 2026"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_as_people_save_it_gives_the_same_spectra(tmp_path_factory, rows, dialect, ending, title, encoding):
    path = tmp_path_factory.mktemp("spectra") / "lamps.csv"
    path.write_bytes(
        ending.join([title, *(dialect[0].join(r).replace(".", dialect[1]) for r in rows)]).encode(encoding)
    )
    spectra = read_spectra(path)
    assert spectra.names == list(LAMPS)
    assert spectra.values[:, np.argsort(spectra.wavelength_nm)] == pytest.approx(np.array([*LAMPS.values()]))
    assert sorted(spectra.wavelength_nm) == AT_NM.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("\n380,1.18", "\n380,NaN"), "line 2, column 'Gië Bäfé'"),
        (CLEAN.replace("\n380,1.18", "\n380,oops"), "line 2, .* is not a number"),
        (CLEAN.replace("\n500,", "\n5OO,"), "line 26"),
        (CLEAN.replace(".", ","), "separate the columns with semicolons"),
        ("hello", "no header with wavelengths"),
    ],
    ids=range(5),
)
def test_a_bad_table_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "lamps.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_spectra(tmp_path / "lamps.csv")


def test_the_command_goes_on_past_undefined_lights_and_guesses_no_unit(tmp_path):
    (tmp_path / "lamps.csv").write_text(CLEAN, encoding="utf-8")
    np.savetxt(tmp_path / "bare.txt", np.column_stack([AT_NM, colour.SDS_ILLUMINANTS["A"][AT_NM]]))
    white, dark, green, bare = labctl_json(tmp_path, "metrics", tmp_path / "lamps.csv", tmp_path / "b*.txt")
    assert (white["name"], white["lux"], bare["name"]) == ("Gië Bäfé", None, "bare")
    assert (white["x"], white["y"]) == pytest.approx((0.3721, 0.3751), abs=0.0002)  # CIE 15's, as is Ra
    assert (round(white["ra"]), len(white["rf_sample"]), len(white["chroma_shift"])) == (64, 99, 16)
    assert (dark["cct_k"], dark["x"], green["rf"], round(bare["cct_k"], -1)) == (None, None, None, 2860)
    assert ("dark" in dark["undefined"], "coloured" in green["undefined"]) == (True, True)
    green = labctl_json(tmp_path, "metrics", tmp_path / "lamps.csv", "--unit", "mW/m2/nm")[2]
    assert green["lux"] == pytest.approx(0.2505 * 5 * 683 * 0.862, rel=0.005)

    (tmp_path / "narrow.csv").write_text("\n".join(CLEAN.split("\n")[:50]), encoding="utf-8")
    refused = labctl(tmp_path, "metrics", tmp_path / "narrow.csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "narrow.csv: The wavelengths run from 380 to 620" in refused.stderr
