import csv
import json
import re

import colour
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.light import tm30
from labctl.light.table_cache import disk_cached
from labctl.light.targets import Target, Tolerance
from labctl.spectrum import GRID_NM, on_grid
from tests.support.colour_science import by_colour_science, lux_by_colour_science


def illuminant(name):
    distribution = colour.SDS_ILLUMINANTS[name]
    return distribution.wavelengths, distribution.values


def peak(centre_nm, width_nm, at_nm=GRID_NM):
    return np.exp(-(((at_nm - centre_nm) / width_nm) ** 2))


def assert_agrees(spectra):
    """Return how many spectra differ in Rg because a sample lies on the edge of a hue bin."""
    ours, exceptions = labctl.metrics(GRID_NM, spectra), 0
    for row, spectrum in enumerate(spectra):
        theirs = by_colour_science(spectrum)
        assert ours.cct_k[row] == pytest.approx(theirs.CCT, abs=1)
        assert ours.duv[row] == pytest.approx(theirs.D_uv, abs=0.00002)
        assert ours.rf[row] == pytest.approx(theirs.R_f, abs=0.05)
        hues = theirs.colorimetry_data[1].JMh[:, 2]
        if np.abs((hues + 11.25) % 22.5 - 11.25).min() < 0.005 and abs(ours.rg[row] - theirs.R_g) > 1e-2:
            exceptions += abs(ours.rg[row] - theirs.R_g) > 0.05
            continue
        assert ours.rg[row] == pytest.approx(theirs.R_g, abs=0.05)
    return exceptions


@pytest.fixture
def library(reference_data):
    with (reference_data / "reference" / "tm30_library_344_spds.csv").open(encoding="utf-8") as file:
        return np.array([row[4:] for row in list(csv.reader(file))[1:]], dtype=float)


def test_the_tm30_library_agrees_with_colour_science(library):
    assert len(library) == 344
    assert assert_agrees(library) <= 1
    ours = labctl.metrics(GRID_NM, library)
    theirs = [colour.colour_rendering_index(colour.SpectralDistribution(each, GRID_NM), True) for each in library]
    assert ours.ra == pytest.approx([each.Q_a for each in theirs], abs=0.02)
    assert ours.r9 == pytest.approx([each.Q_as[9].Q_a for each in theirs], abs=0.06)


def test_the_official_calculators_agree(reference_data, library):
    official = json.loads((reference_data / "reference" / "tm30_calculator_values.json").read_bytes())
    sample = official["cie224_sample"]
    ours = labctl.metrics(sample["wavelength_nm"], sample["spd"])
    assert ours.rf == pytest.approx(sample["Rf"], abs=0.05)
    # Two samples lie beside hue-bin edges here, and each is worth 0.1. colour-science differs by as much.
    assert ours.rg == pytest.approx(sample["Rg"], abs=0.25)
    assert_agrees([on_grid(sample["wavelength_nm"], sample["spd"])])
    assert ours.cct_k == pytest.approx(sample["CCT"], abs=1)
    assert ours.duv == pytest.approx(sample["Duv"], abs=0.00002)
    for name in ("FL1", "FL2"):  # printed to one decimal
        assert labctl.metrics(*illuminant(name)).rf == pytest.approx(official[f"cie224_{name}"]["Rf"], abs=0.1)
    ours, printed = labctl.metrics(GRID_NM, library[1]), official["tm30_18_FL2"]
    assert (round(ours.rf), round(ours.rg), round(ours.duv, 4)) == (printed["Rf"], printed["Rg"], printed["Duv"])
    assert ours.cct_k == pytest.approx(printed["CCT"], abs=1)
    assert ours.rf_hue == pytest.approx(printed["Rf_hue"], abs=0.51)
    assert 100 * ours.chroma_shift == pytest.approx(printed["Rcs_percent"], abs=0.51)
    assert ours.hue_shift == pytest.approx(printed["Rhs"], abs=0.0051)
    ours, printed = labctl.metrics(GRID_NM, library[11]), official["tm30_web_FL12"]
    assert ours.rf_hue == pytest.approx(printed["Rf_hue"], abs=0.51)
    assert ours.chroma_shift == pytest.approx(printed["Rcs_fraction"], abs=0.0051)
    samples = tm30.sample_appearance(library[:1])[0].T
    assert samples == pytest.approx(np.array(official["tm30_18_FL1"]["cam02ucs_test_Jab"]), abs=0.01)


@given(st.floats(2300, 9000), st.floats(420, 680), st.floats(-0.5, 1))
def test_whites_on_both_sides_of_the_locus_agree_with_colour_science(cct_k, centre_nm, height):
    spectrum = colour.sd_blackbody(cct_k, colour.SpectralShape(380, 780, 1)).values
    assert_agrees([spectrum * (1 + height * peak(centre_nm, 20))])


def test_hue_bins_agree_with_colour_science():
    spectrum = on_grid(*illuminant("LED-RGB1"))
    ours, theirs = labctl.metrics(GRID_NM, spectrum), by_colour_science(spectrum)
    assert ours.rf_sample == pytest.approx(theirs.R_s, abs=0.01)
    assert ours.rf_hue == pytest.approx(theirs.R_fs, abs=0.01)
    assert 100 * ours.chroma_shift == pytest.approx(theirs.R_cs, abs=0.01)
    assert ours.hue_shift == pytest.approx(theirs.R_hs, abs=0.0001)


def test_illuminance_is_absolute():
    assert labctl.metrics(GRID_NM, GRID_NM == 555).lux == pytest.approx(683)
    spectrum = peak(560, 80) / 1000
    assert labctl.metrics(GRID_NM, spectrum).lux == pytest.approx(lux_by_colour_science(spectrum), rel=1e-4)


def test_dark_and_coloured_light_are_undefined_and_spare_the_batch():
    ours = labctl.metrics(GRID_NM, [0 * GRID_NM, peak(530, 10), peak(660, 10), on_grid(*illuminant("A"))])
    assert np.isnan([ours.cct_k[:3], ours.duv[:3], ours.rf[:3], ours.rg[:3]]).all()
    assert ours.cct_k[3] == pytest.approx(2856, abs=1)
    for reason, cause in zip(ours.undefined, ["dark", "coloured", "outside 1000-25000 K|coloured", "^$"], strict=True):
        assert re.search(cause, reason)
    assert np.isfinite(ours.x[1:]).all()


def test_a_dark_reading_is_not_taken_for_a_white():
    noise = np.random.default_rng(1).normal(1e-8, 1e-7, (2000, GRID_NM.size))
    ours = labctl.metrics(GRID_NM, noise)
    assert set(ours.undefined) == {"the light is dark"}
    assert np.isnan([ours.cct_k, ours.x, ours.rf]).all()


@pytest.mark.parametrize("name", ["A", "D50", "D65", "FL2", "FL11", "HP1", "LED-B3", "LED-RGB1"])
def test_the_other_metrics_agree_with_colour_science(name):
    spectrum = on_grid(*illuminant(name))
    ours, distribution = labctl.metrics(GRID_NM, spectrum), colour.SpectralDistribution(spectrum, GRID_NM)
    theirs = colour.colour_rendering_index(distribution, True)
    assert (ours.ra, ours.r9) == pytest.approx((theirs.Q_a, theirs.Q_as[9].Q_a), abs=0.1)
    xy = colour.XYZ_to_xy(spectrum @ colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM])
    assert (ours.x, ours.y, ours.u_prime, ours.v_prime) == pytest.approx([*xy, *colour.xy_to_Luv_uv(xy)], abs=1e-9)
    assert ours.efficacy_lm_w == pytest.approx(colour.luminous_efficacy(distribution), rel=0.005)


@pytest.mark.parametrize(
    ("name", "ratio"), [("D65", 1), ("A", 0.496), ("E", 0.906), ("FL11", 0.562), ("LED-B3", 0.632)]
)
def test_melanopic_edi_agrees_with_the_ratios_of_cie_s_026(name, ratio):
    ours = labctl.metrics(*illuminant(name))
    assert ours.melanopic_edi_lux / ours.lux == pytest.approx(ratio, abs=0.002)


@pytest.mark.parametrize(("material", "per_nm"), [("paint", 0.0115), ("low-grade-paper", 0.038)])
def test_damage_counts_the_ultraviolet_that_was_measured(material, per_nm):
    for first_nm in (300, 380):
        at_nm = np.arange(first_nm - 0.5, 781, 0.25)
        ours = labctl.metrics(at_nm, np.ones(at_nm.size), material=material)
        integral = (np.exp(-per_nm * (first_nm - 300.5)) - np.exp(-per_nm * 480.5)) / per_nm
        assert ours.damage_w_m2 == pytest.approx(integral, rel=0.001)
        assert ours.damage_is_lower_bound == (first_nm > 300)


def test_units_decide_which_absolute_values_there_are():
    line = GRID_NM == 555
    assert labctl.metrics(GRID_NM, line, "µW/cm²/nm").lux == pytest.approx(6.83)
    for unit in ("W m-2 nm-1", "W/m^2/nm", "W·m⁻²·nm⁻¹"):
        assert labctl.metrics(GRID_NM, line, unit).lux == pytest.approx(683)
    radiance, relative = labctl.metrics(GRID_NM, line, "mW/(sr m2 nm)"), labctl.metrics(GRID_NM, line, None)
    assert radiance.luminance_cd_m2 == pytest.approx(0.683)
    assert np.isnan([radiance.lux, radiance.melanopic_edi_lux, relative.lux, relative.luminance_cd_m2]).all()
    assert relative.efficacy_lm_w == pytest.approx(683)
    with pytest.raises(InputError, match="not a known unit"):
        labctl.metrics(GRID_NM, line, "W/m2")


def test_efficacy_is_not_guessed_from_a_spectrum_that_is_cut_off():
    at_nm = np.arange(400, 701, 5)
    ours = labctl.metrics(at_nm, [colour.SDS_ILLUMINANTS["A"][at_nm], peak(550, 60, at_nm)])
    assert np.isnan(ours.efficacy_lm_w).tolist() == [True, False]
    assert "cut off" in ours.undefined[0]
    assert ours.cct_k[0] == pytest.approx(2856, abs=15)


def test_a_batch_over_several_chunks_gives_each_spectrum_its_own_values():
    at_nm = np.arange(350, 801, 5)
    spectra = np.array([peak(590, 110, at_nm) + height * peak(450, 30, at_nm) for height in np.linspace(0, 2, 300)])
    rows = list(labctl.metrics(at_nm, spectra).rows())
    for row in (0, 127, 128, 299):
        alone = next(labctl.metrics(at_nm, spectra[row]).rows())
        assert rows[row].keys() == alone.keys()
        for name, value in alone.items():
            assert rows[row][name] == pytest.approx(value)


def test_fixed_bins_remove_the_jump_in_rg_near_2650_k():
    shape = colour.SpectralShape(380, 780, 1)
    dents = 1 - 0.7 * peak(578, 18)
    spectra = np.array([colour.sd_blackbody(cct_k, shape).values * dents for cct_k in range(2450, 2850, 2)])
    standard = labctl.metrics(GRID_NM, spectra)
    near = np.abs(standard.cct_k - 2650) < 30
    fixed = Target(cct_k=2650, lux=50).within(Tolerance()).values(spectra, ["rg"])[:, 0]
    assert np.abs(np.diff(standard.rg[near])).max() > 0.1
    assert np.abs(np.diff(fixed[near])).max() < 0.02


@pytest.mark.parametrize("step_nm", [0.3, 1, 2, 4, 5, 10])
def test_a_smooth_spectrum_gives_the_same_on_any_grid(step_nm):
    def smooth(at_nm):
        return peak(590, 110, at_nm) + 0.3 * peak(450, 50, at_nm)

    at_nm = np.arange(830, 349, -step_nm)
    ours, exact = labctl.metrics(at_nm, smooth(at_nm)), labctl.metrics(GRID_NM, smooth(GRID_NM))
    assert ours.lux == pytest.approx(exact.lux, rel=0.002)
    assert ours.cct_k == pytest.approx(exact.cct_k, abs=5)
    assert ours.rf == pytest.approx(exact.rf, abs=0.1)


@given(st.floats(420, 680), st.floats(0.1, 0.9))
def test_a_narrow_line_keeps_its_power(centre_nm, step_nm):
    at_nm = np.arange(370, 790, step_nm)
    line = peak(centre_nm, 0.3, at_nm)
    resampled = on_grid(at_nm, line)
    assert resampled.sum() == pytest.approx(np.trapezoid(line, at_nm), rel=1e-4)
    assert resampled.min() > -1e-12


@pytest.mark.parametrize(
    ("wavelengths_nm", "values", "cause"),
    [
        (np.arange(450, 651), np.ones(201), "covering at least 400-700"),
        (GRID_NM / 1000, np.ones(401), "in nm"),
        ([400, 700], [1, 1], "gap after 400"),
        (np.append(GRID_NM, 500), np.ones(402), "500 nm appears twice"),
        (GRID_NM, np.full(401, np.nan), "NaN"),
        (GRID_NM, np.ones((401, 3)), "one spectrum a row"),
    ],
)
def test_a_bad_spectrum_is_refused(wavelengths_nm, values, cause):
    with pytest.raises(InputError, match=cause):
        labctl.metrics(wavelengths_nm, values)


def test_a_damaged_cache_of_tables_is_made_anew(tmp_path, monkeypatch):
    monkeypatch.setattr("labctl.light.table_cache.user_cache_path", lambda *_, **__: tmp_path)
    made = []

    @disk_cached
    def squares(count):
        made.append(count)
        return np.arange(count) ** 2.0

    assert [squares(count).sum() for count in (1000, 1000, 3)] == [332833500, 332833500, 5]
    largest = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[4000] ^= 1
    largest.write_bytes(content)
    assert (squares(1000).sum(), made) == (332833500, [1000, 3, 1000])
