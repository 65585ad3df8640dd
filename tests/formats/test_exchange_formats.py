"""Exchange formats and meters' exports: made-up files, and real ones with their programs' values."""

import re

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.formats.cxf import write_cxf
from labctl.formats.reader import read_batches, read_reflectances
from tests.support.commands import json_of
from tests.support.sample_files import ARGYLL, AT_NM, CGATS, CXF, FLAT_LUX, OCEAN, QTX, SEKONIC, TM27, UPRTEK

JAZ = OCEAN.replace("\t", "\t9,5\t7,5\t").replace("<<<<<\n", "<<<<<\nW\tD\tS\tP\n")
PAIRS = "CGATS.17\nBEGIN_DATA_FORMAT\nSPECTRAL_NM SPECTRAL_PCT\nEND_DATA_FORMAT\nBEGIN_DATA\n{}END_DATA".format(
    "".join(f"{nm} 0.5\n" for nm in AT_NM)
)
UPRTEK_LOG = "\n".join(map(",".join, zip(*(line.split("\t") for line in UPRTEK.splitlines()), strict=True)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("formats") / "file.dat"

    def save(text, encoding="utf-8"):
        file.write_bytes(text.encode(encoding))
        return file

    return save


@pytest.mark.parametrize(
    ("text", "names", "kind", "value"),
    [
        (TM27, ["灯 1"], "irradiance", 0.5),
        (TM27.replace('"iestm2714"', '"http://www.ies.org/iestm2714"'), ["灯 1"], "irradiance", 0.5),
        (TM27.replace("</Header>", "<Comments>In mW/m2/nm</Comments></Header>"), ["灯 1"], "irradiance", 5e-4),
        (TM27.replace("irradiance", "radiance"), ["灯 1"], "radiance", 0.5),
        (TM27.replace("irradiance", "flux"), ["灯 1"], "relative", 0.5),
        (TM27.replace("irradiance", "R-Factor"), ["灯 1"], "reflectance", 0.5),
        (CXF, ["釉 1"], "reflectance", 0.125),
        (CXF.replace("ReflectanceSp", "EmissiveSp"), ["釉 1"], "relative", 0.125),
        (QTX, ["Trial 1", "Trial 1"], "reflectance", 0.125),
        (ARGYLL, ["file"], "irradiance", 0.05),
        (ARGYLL.replace("AMBIENT", "EMISSION"), ["file"], "radiance", 0.05),
        (ARGYLL.replace("AMBIENT", "AMBIENT_FLASH"), ["file"], "relative", 50),
        (ARGYLL.replace('MEAS_TYPE "AMBIENT"', ""), ["file"], "relative", 50),
        (ARGYLL.replace("AMBIENT", "REFLECTIVE").replace('"1.0"', '"100"'), ["file"], "reflectance", 0.5),
        (ARGYLL.replace("50.0 " * 53, "50.0 " * 53 + "\n"), ["file"], "irradiance", 0.05),
        (CGATS, ["pale grey", "black"], "reflectance", 0.5),
        (PAIRS, ["file"], "reflectance", 0.005),
        (SEKONIC, ["Desk"], "irradiance", 0.001),
        (SEKONIC.replace(",", ";").replace(".", ","), ["Desk"], "irradiance", 0.001),
        (SEKONIC.replace("[lx]", "[lx·s]"), ["Desk"], "relative", 0.001),
        (UPRTEK, ["desk", "wall"], "irradiance", 0.001),
        (UPRTEK_LOG, ["desk", "wall"], "irradiance", 0.001),
        (UPRTEK.replace("LUX\t", "LUX\t5").replace("\t145", "\t5145"), ["desk", "wall"], "relative", 1),
        (OCEAN, ["file"], "relative", 0.5),
        (JAZ, ["file"], "relative", 0.5),
    ],
    ids=range(25),
)
def test_each_format_gives_its_names_and_unit_whatever_its_extension(saved, text, names, kind, value):
    for file in (text, "utf-8"), (text.replace("\n", "\r\n"), "utf-16"):
        spectra = labctl.read_spectra(saved(*file))
        assert (spectra.names, spectra.kind, spectra.values[0, 0]) == (names, kind, pytest.approx(value))


def test_grids_are_the_instruments_own(saved):
    assert labctl.read_spectra(saved(ARGYLL)).wavelength_nm[:4] == pytest.approx([380, 383.333, 386.667, 390], abs=1e-3)
    assert len(labctl.read_spectra(saved(SEKONIC)).wavelength_nm) == 81
    assert [row["lux"] for row in json_of("metrics", saved(UPRTEK))] == pytest.approx(
        [FLAT_LUX / 1000, FLAT_LUX / 500], rel=1e-4
    )
    file = saved(QTX.replace("BAT_REFLLOW=400,", "BAT_REFLLOW=390,"))
    assert [each.wavelength_nm[0] for each in read_reflectances(file)] == [390, 400]
    assert labctl.read_spectra(file).values[:, [0, 20, -1]] == pytest.approx(
        np.array([[0.125, 0.131, 0.098], [0.085, 0.085, 0.098]])
    )
    (sample,) = read_reflectances(saved(CXF))
    assert (sample.specular, sample.aperture) == ("SCE", "6mm")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE x [<!ENTITY a "b">]>' + CXF, "declares XML entities"),
        (TM27.replace("\n", '\n<!DOCTYPE x [<!ENTITY a SYSTEM "other.txt">]>', 1), "declares XML entities"),
        (TM27[:-9], "not whole, plain XML"),
        (TM27.replace('390">0.5', '390">NaN'), "line 5 holds 'NaN'"),
        (TM27.replace('"390"', '"380"'), "380 nm appears twice, in line 4 and line 5"),
        (TM27.replace("irradiance", "transmittance"), "holds transmittance"),
        (CXF.replace("0,125", "nan"), "line 3: the spectrum of '釉 1' holds 'nan'"),
        (CXF.replace("0,125", "12.5"), "CxF has 1 for 100%"),
        (CXF.replace('Increment="10"', 'Increment="0"'), "appears twice"),
        (QTX.replace("12.5, ", ""), "line 5: 'Trial 1' has 30 values"),
        (CGATS.replace("0,5 ", "", 1), "line 7 does not have a value for each of 43 fields"),
        (CGATS.replace("0,02", "NaN", 1), "line 8 holds 'NaN'"),
        (CGATS.replace("SETS 2", "SETS 3"), "has 2 sets, and NUMBER_OF_SETS says 3"),
        (CGATS.removesuffix("END_DATA\n"), "cut short"),
        (SEKONIC[:-300].rpartition("\n")[0], "cut short"),
        (SEKONIC.replace("385[nm],0.001", "385[nm],NaN"), "line 48"),
        (OCEAN.rpartition("780")[0], "has 40 wavelengths, and its header says 41"),
        (OCEAN.replace("Wavelengths", "Pixels"), "Pixels for its X axis"),
    ],
    ids=range(18),
)
def test_a_bad_file_is_named_with_its_line(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        labctl.read_spectra(saved(text))


@settings(max_examples=300)
@given(
    st.sampled_from([QTX, CXF, TM27, ARGYLL, CGATS, PAIRS, SEKONIC, UPRTEK, UPRTEK_LOG, OCEAN, JAZ]),
    st.text('"\t\n ,;.-#%=<>[]019eé\0', max_size=5),
    st.floats(0, 1),
    st.sampled_from([0, 1, 3, 10, 100, 10_000]),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved, text, patch, place, lost):
    start = int(place * len(text))
    try:
        batches = read_batches(saved(text[:start] + patch + text[start + lost :]))
    except InputError:
        return
    for each in batches:
        assert each.values.shape == (len(each.names), len(each.wavelength_nm))
        assert np.isfinite(each.values).all()
        assert (np.diff(each.wavelength_nm) > 0).all()


@pytest.fixture
def real(reference_data):
    return lambda pattern: next((reference_data / "files").glob(pattern))


def test_uprteks_own_values(real):
    (row,) = json_of("metrics", real("uprtek/*"))
    assert (round(row["lux"], 2), round(row["ra"], 3)) == (695.16, 92.957)  # 695.1549 and 695.1553, unrounded
    assert (row["x"], row["y"]) == pytest.approx((0.339663, 0.345975), abs=1.5e-6)
    assert (row["duv"], row["r9"]) == (pytest.approx(-0.00062, abs=1.5e-5), pytest.approx(77.613, abs=0.2))
    assert round(colour.uv_to_CCT(colour.xy_to_UCS_uv([row["x"], row["y"]]), "Robertson 1968")[0]) == 5198
    assert row["cct_k"] == pytest.approx(5198, abs=1.5)
    # Its Rf and Rg are TM-30-15's. These are luxpy's by TM-30-18.
    assert (row["rf"], row["rg"]) == pytest.approx((89.411, 98.983), abs=0.01)


def test_sekonics_own_values(real, saved):
    (row,) = json_of("metrics", file := real("sekonic/*"))
    assert [round(row[key], 1) for key in ("lux", "ra", "r9")] == [30.1, 87.5, 31.2]
    assert (round(row["rf"]), round(row["rg"])) == (87, 98)
    assert (row["cct_k"], row["duv"]) == (pytest.approx(3262, abs=1.5), pytest.approx(-0.0029, abs=1e-4))
    coarse = labctl.read_spectra(saved("\n".join(file.read_text("utf-8").split("\n")[:127])))
    xyz = 683 * 5 * coarse.values[0] @ colour.MSDS_CMFS["cie_2_1931"][coarse.wavelength_nm]
    assert xyz.round(4).tolist() == [32.1626, 30.0794, 15.0951]  # so the vendor sums its 5 nm list


def test_the_colours_stored_in_real_reflectance_files(real):
    rows = json_of("metrics", file := real("cxf3/*"), "--illuminant", "D50", "--observer", 2)
    stored = np.array(re.findall(r"<cc:L>(.*)</cc:L>\s*<cc:A>(.*)</cc:A>\s*<cc:B>(.*)<", file.read_text()), float)
    assert (np.abs([row["lab"] for row in rows] - stored).max(axis=0) < [0.02, 0.15, 0.03]).all()
    rows = json_of("metrics", file := real("qtx/*"), "--illuminant", "F11")
    stored = np.array(re.findall(r"_X=(.*),\s+\w+_Y=(.*),\s+\w+_Z=(.*),", file.read_text()), float)
    assert np.abs([row["xyz"] for row in rows] - stored).max() < 0.12
    assert (len(rows), rows[0]["name"], rows[0]["specular"]) == (14, "Blue Nylon 33445", "SCE")


def test_real_cgats_files(real):
    rows = json_of("metrics", real("argyll-cgats/CC*"), "--illuminant", "D50", "--observer", 2)
    chart = colour.CCS_COLOURCHECKERS["BabelColor Average"]
    theirs = {name: colour.XYZ_to_Lab(colour.xyY_to_XYZ(xyy), chart.illuminant) for name, xyy in chart.data.items()}
    assert len(rows) == 24
    for row in rows[:3]:
        assert row["lab"] == pytest.approx(theirs[row["name"].lower()], abs=0.3)
    (led,) = json_of("metrics", file := real("argyll-cgats/*.sp"))
    assert (led["kind"], led["lux"]) == ("relative", None)
    (led,) = json_of("metrics", file, "--unit", "mW/m2/nm")
    assert led["lux"] == pytest.approx(1923.813455, rel=0.002)  # its SPECTRAL_NORM


def test_real_tm27_and_ocean_files(real):
    for name in ("Fluorescent", "IES_TM_27_20_Example"):
        ours, theirs = labctl.read_spectra(file := real(f"tm27/{name}*")), colour.SpectralDistribution_IESTM2714(file)
        assert (ours.wavelength_nm.tolist(), ours.values[0].tolist()) == (theirs.domain.tolist(), theirs.range.tolist())
    lamp, short = json_of("metrics", real("tm27/Fl*"), real("tm27/IES*"))
    assert (lamp["lux"], lamp["cct_k"] > 0, short["cct_k"], "400-650" in short["undefined"]) == (None, True, None, True)
    point, comma = (labctl.read_spectra(real(f"ocean/*{end}.SS*"), "uW/cm2/nm") for end in ("spectrum", "comma"))
    assert np.array_equal(point.values, comma.values)
    assert (len(comma.wavelength_nm), comma.wavelength_nm[3], comma.values[0, 3]) == (
        1044,
        201.5,
        pytest.approx(1.3742),
    )


def test_reflectances_wholly_below_the_range_of_cxf_are_refused(saved, tmp_path):
    batches = read_batches(saved(CXF.replace('StartWL="400"', 'StartWL="40"')))
    with pytest.raises(InputError, match="The wavelengths run from 40 to 340"):
        write_cxf(tmp_path / "a.cxf", batches)
