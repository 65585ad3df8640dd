import csv
import json

import colour
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.light.differences import delta_e00, delta_e76, lab_to_srgb, srgb_to_lab
from labctl.records.samples import current_samples
from labctl.samples.conditions import conditions_of
from labctl.samples.names import read_names, series
from labctl.spectrum import GRID_NM
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.studies import ledger_of, tuning_of

AT_NM = np.arange(380, 781, 5)
CHART = {
    name: colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"][name][AT_NM]
    for name in ("dark skin", "light skin", "blue sky", "foliage", "red", "green", "blue")
}
LABS = st.tuples(st.floats(0, 100), *[st.integers(-12000, 12000).map(lambda n: n / 100)] * 2)
OBSERVERS = {2: "CIE 1931 2 Degree Standard Observer", 10: "CIE 1964 10 Degree Standard Observer"}


def write(path, rows=CHART, at_nm=AT_NM, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        pairs = rows.items() if isinstance(rows, dict) else rows
        csv.writer(file).writerows([["name", *columns, *at_nm], *([n, *columns.values(), *row] for n, row in pairs)])
    return path


def make_real(folder):
    (folder / "rig.toml").write_text('format_version = 1\nname = "Pad only"\n')
    return folder


def their_xyz(values, illuminant, observer_deg=10):
    shape = colour.SpectralShape(380, 780, 5)
    functions = colour.MSDS_CMFS[OBSERVERS[observer_deg]].copy().align(shape)
    light = colour.SDS_ILLUMINANTS[illuminant].copy().align(shape)
    return colour.sd_to_XYZ(colour.SpectralDistribution(values, AT_NM), functions, light, method="Integration") / 100


def their_lab(values, illuminant, observer_deg=10):
    white = their_xyz(np.ones(AT_NM.size), illuminant, observer_deg)
    return colour.XYZ_to_Lab(their_xyz(values, illuminant, observer_deg), colour.XYZ_to_xy(white))


def test_ciede2000_agrees_with_sharmas_pairs(reference_data):
    pairs = np.loadtxt(reference_data / "reference" / "sharma_ciede2000.csv", delimiter=",", skiprows=1)[:, -7:]
    assert len(pairs) == 34
    assert delta_e00(pairs[:, :3], pairs[:, 3:6]) == pytest.approx(pairs[:, 6], abs=5e-5)
    assert delta_e00(pairs[:, 3:6], pairs[:, :3]) == pytest.approx(pairs[:, 6], abs=5e-5)


def test_cielab_agrees_with_the_vendors_for_the_paint_mock_ups(reference_data):
    file = reference_data / "reference" / "pigment_mockups_45_0.csv"
    with file.open(encoding="utf-8") as opened:
        vendors = {row["name"]: [float(row[key]) for key in "Lab"] for row in csv.DictReader(opened)}
    paints = labctl.library(file)
    assert len(paints) == 229
    assert delta_e00(paints.lab(), [vendors[name] for name in paints.names]).max() < 0.1


@given(LABS, LABS)
def test_differences_agree_with_colour_science(one, other):
    assert delta_e76(one, other) == pytest.approx(colour.delta_E(one, other, method="CIE 1976"), abs=1e-9)
    if abs(one[1] * other[2] - one[2] * other[1]) > 1e-9:  # at exactly opposite hues, the formula jumps
        assert delta_e00(one, other) == pytest.approx(colour.delta_E(one, other), abs=1e-6)


@given(st.tuples(*[st.floats(0, 1)] * 3))
def test_srgb_goes_to_cielab_and_back(rgb):
    lab = srgb_to_lab(rgb)
    assert lab == pytest.approx(colour.XYZ_to_Lab(colour.sRGB_to_XYZ(rgb)), abs=0.03)
    back, is_outside = lab_to_srgb(lab)
    assert (back, is_outside) == (pytest.approx(rgb, abs=1e-6), False)


def test_a_colour_beyond_srgb_is_flagged():
    assert lab_to_srgb([[50, -90, 0], [100, 0, 0], [105, 0, 0]])[1].tolist() == [True, False, True]


@pytest.mark.parametrize(("illuminant", "observer_deg"), [("D65", 10), ("A", 2), ("D50", 2), ("LED-B3", 10)])
def test_cielab_for_any_viewing(tmp_path, illuminant, observer_deg):
    theirs = [their_lab(values, illuminant, observer_deg) for values in CHART.values()]
    assert labctl.library(write(tmp_path / "c.csv")).lab(illuminant, observer_deg) == pytest.approx(
        np.array(theirs), abs=0.1
    )


def test_a_shift_is_cat02s_and_a_grey_has_none(tmp_path):
    chart = labctl.library(write(tmp_path / "c.csv", {"red": CHART["red"], "grey": 0.3 + 0 * AT_NM}))
    red, grey = chart.shifts("a")
    whites = [their_xyz(np.ones(AT_NM.size), name) for name in ("A", "D65")]
    adapted = colour.adaptation.chromatic_adaptation_VonKries(their_xyz(CHART["red"], "A"), *whites, "CAT02")
    theirs = colour.XYZ_to_Lab(adapted, colour.XYZ_to_xy(whites[1]))
    assert red["lab"] == pytest.approx(theirs, abs=0.1)
    assert red["de00"] == pytest.approx(colour.delta_E(theirs, their_lab(CHART["red"], "D65")), abs=0.03)
    assert red["de76"] ** 2 == pytest.approx(red["dl"] ** 2 + red["dc"] ** 2 + red["dh"] ** 2)
    assert grey["de00"] == pytest.approx(0, abs=1e-6)
    lamp = write(tmp_path / "lamp.csv", {"ours": colour.SDS_ILLUMINANTS["A"][AT_NM]})
    assert chart.shifts(lamp)[0]["de00"] == pytest.approx(red["de00"], abs=0.01)
    with pytest.raises(InputError, match="far from white"):
        chart.shifts((GRID_NM, np.exp(-(((GRID_NM - 450) / 10) ** 2))))
    with pytest.raises(InputError, match="CIE illuminant"):
        chart.shifts("D66")


def test_a_light_that_falls_where_nothing_was_measured_gives_no_colour(tmp_path):
    short = labctl.library(write(tmp_path / "c.csv", {"red": CHART["red"][8:61]}, AT_NM[8:61]))
    peaks = ((405, 25), (450, 0.3), (540, 1), (610, 1))
    (row,) = short.shifts(
        (GRID_NM, sum(height * np.exp(-(((GRID_NM - nm) / 8) ** 2)) / 5 ** (nm < 420) for nm, height in peaks))
    )
    assert (row["de00"], "not measured" in row["undefined"]) == (None, True)
    assert short.shifts("A")[0]["de00"] > 1


@pytest.mark.thorough
def test_shifts_under_the_studys_own_lights(tuned, tmp_path):
    labctl.import_samples(tuned, write(tmp_path / "c.csv"))
    light = next(each for each in tuning_of(tuned).lights if each.role == "condition")
    rows = {row["light"]: row for row in labctl_json(tuned, "samples", "shift", "red")}
    (direct,) = labctl.library(tuned).select("red").shifts((GRID_NM, light.irradiance))
    assert (rows[light.name]["de00"], rows[light.name]["simulated"]) == (pytest.approx(direct["de00"]), True)
    assert labctl.library(tuned).shifts("lab:D65", against="lab:d65")[0]["de00"] == 0


def test_nearest_samples_and_differences(tmp_path):
    (file := tmp_path / "g.csv").write_text("name,L,a,b\nA,71.52,-0.78,2.44\nB,73.91,-0.12,3.02\nC,40.98,-6.69,13.3\n")
    glazes = labctl.library(file)
    assert [glazes.difference("a", "B")[key] for key in ("de76", "de00")] == pytest.approx([2.546, 2.103], abs=5e-4)
    assert [row["name"] for row in glazes.nearest("A")] == ["B", "C"]
    assert [glazes.nearest(each, 1)[0]["name"] for each in ("42,-6.02,12.67", (72, 0, 2), "#556644")] == [*"CAC"]
    assert glazes.differences() == pytest.approx(colour.delta_E(glazes.lab()[:, None], glazes.lab()[None]))
    for call, message in [
        (lambda: glazes.nearest("120,300"), "is no colour"),
        (lambda: glazes.nearest("D"), "no sample"),
        (lambda: glazes.nearest("A", formula="cmc"), "de00 or de76"),
        (lambda: glazes.lab("A"), "only CIELAB"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_modes_and_geometries_are_never_mixed(study, tmp_path):
    labctl.import_samples(study, write(tmp_path / "in.csv", specular="spin", geometry="D/8°"))
    labctl.import_samples(study, write(tmp_path / "more.csv", {"tile": CHART["red"]}), geometry="di:8")
    assert [each.name for each in current_samples(ledger_of(study))] == [*CHART, "tile"]
    result = labctl.import_samples(study, write(tmp_path / "flat.csv"), geometry="45°a:0°")
    assert (result["sets"], "samples use" in result["notes"][0]) == ({"45/0": 7}, True)
    with pytest.raises(InputError, match=r"SCI \(8\), 45/0 \(7\)"):
        current_samples(ledger_of(study))
    labctl.use_samples(study, "45/0")
    assert (len(current_samples(ledger_of(study))), len(labctl.library(study, "sci"))) == (7, 8)
    with pytest.raises(InputError, match="specular SCI, and not SCE"):
        labctl.import_samples(study, tmp_path / "in.csv", specular="SCE")


def test_real_samples_outlast_a_rehearsal_and_simulated_ones_do_not(study, tmp_path):
    labctl.import_samples(study, write(tmp_path / "real.csv"))
    labctl.import_samples(study, made_up := write(tmp_path / "s.csv", {"x": CHART["red"]}, simulated="TRUE"))
    with pytest.raises(InputError, match="never mixed"):
        labctl.library(study)
    labctl.use_samples(study, "simulated unmarked")
    kept = labctl.library(make_real(study))
    assert (kept.names, kept.simulated) == ([*CHART], False)
    with pytest.raises(InputError, match="is simulated, and this rig is real"):
        labctl.import_samples(study, made_up)


def test_an_import_overwrites_nothing_and_a_removal_can_be_undone(study, tmp_path):
    labctl.import_samples(study, first := write(tmp_path / "a.csv"))
    assert labctl.import_samples(study, first)["unchanged"] == 7
    second = write(tmp_path / "b.csv", {"new": CHART["blue"], "red": CHART["green"]})
    with pytest.raises(InputError, match="--replace"):
        labctl.import_samples(study, second)
    assert "new" not in labctl.library(study)
    labctl.import_samples(study, second, replace=True)
    assert labctl.library(study).difference("red", "green")["de76"] == 0
    assert labctl.remove_samples(study, "*skin", "NEW")["removed"] == ["dark skin", "light skin", "new"]
    assert labctl.library(study).names == [*CHART][2:]
    labctl.restore_samples(study, "*skin")
    assert labctl.library(study).names == [*CHART]


def test_repeated_names_are_averaged_only_when_asked(study, tmp_path):
    file = write(tmp_path / "a.csv", [("g", level + 0 * AT_NM) for level in (0.2, 0.2, 0.5)])
    with pytest.raises(InputError, match="--repeats"):
        labctl.import_samples(study, file)
    assert labctl.library(file).names == ["g (1)", "g (2)", "g (3)"]
    labctl.import_samples(study, file, repeats="average")
    grey = labctl.library(study)["g"]
    assert (grey.spots, grey.lab[0], grey.warning[:6]) == (3, pytest.approx(116 * 0.3 ** (1 / 3) - 16), "spot 3")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.cxf"])
def test_an_export_comes_back_with_its_conditions(study, tmp_path, name):
    rows = {"=釉 <1>": CHART["red"], "b": CHART["blue"]}
    labctl.import_samples(study, write(tmp_path / "in.csv", rows, simulated="TRUE"), geometry="45/0", aperture="4 mm")
    back = labctl.library(labctl.library(study).export(tmp_path / name))
    assert (back.names, back.set_name, back["b"].aperture) == ([*rows], "simulated 45/0", "4 mm")
    assert back["b"].values == pytest.approx(CHART["blue"])
    with pytest.raises(InputError, match="overwrites nothing"):
        back.export(tmp_path / name)


def test_cielab_for_another_viewing_is_not_taken_for_d65(study, tmp_path):
    chart = labctl.library(write(tmp_path / "c.csv", specular="SCE"))
    back = labctl.library(chart.export(tmp_path / "d65.csv", lab=True))
    assert (back.lab(), back.set_name) == (pytest.approx(chart.lab(), abs=1e-4), "SCE")
    with pytest.raises(InputError, match="for D50/2"):
        labctl.import_samples(study, chart.export(tmp_path / "d50.csv", lab=True, illuminant="D50", observer_deg=2))


def test_vendors_files_keep_their_conditions(reference_data):
    assert labctl.library(reference_data / "files/cxf3/sample.cxf").set_name == "45/0"
    dyed = labctl.library(reference_data / "files/qtx/332hs628.qtx")
    assert (len(dyed), dyed.set_name, dyed.samples[0].aperture) == (14, "SCE", "SAV")


def test_conditions_that_contradict_or_are_unknown_are_refused():
    assert conditions_of({"specular": "Specular Excluded", "geometry": "8:de"}) == {
        "specular": "SCE",
        "geometry": "8/d",
    }
    for stated in ({"specular": "glossy"}, {"specular": "SCE", "geometry": "di:8"}):
        with pytest.raises(InputError):
            conditions_of(stated)


@pytest.mark.parametrize(
    "text",
    [
        "sample 1\n\nsample 2\n",
        "Tray 4\nName\nsample 1\nsample 2",
        "# tray 4\r\nsample 1;\r\nsample 2;\r\n",
        "kiln;Sample name\n1;sample 1\n2;sample 2\n",
    ],
)
def test_a_list_of_names_as_people_save_it(tmp_path, text):
    (file := tmp_path / "tray.csv").write_bytes(text.encode("utf-8-sig"))
    assert read_names(file) == ["sample 1", "sample 2"]


def test_a_list_in_doubt_is_refused(tmp_path):
    (file := tmp_path / "tray.csv").write_text("1,celadon\n2,oxblood\n")
    with pytest.raises(InputError, match="several columns"):
        read_names(file)


@given(st.text("ab-_ 釉.", max_size=4).map(lambda text: f"g{text}"), st.integers(0, 120), st.integers(0, 20))
def test_a_series_counts_up_with_its_zeros(stem, first, more):
    expected = [f"{stem}{number:03}" for number in range(first, first + more + 1)]
    assert series(f"{expected[0]}..{first + more}") == series(f"{expected[0]}..{expected[-1]}") == expected


@pytest.mark.thorough
def test_the_commands_need_no_daemon(study, tmp_path):
    file = write(tmp_path / "c.csv", CHART | {"[b]\x1b[31m": CHART["red"]})
    assert labctl_json(study, "samples", "import", file, "--specular", "SCI")["added"] == 8
    assert "\x1b" not in run_labctl(study, "samples", "list").stdout
    (row,) = labctl_json(study, "samples", "list", "red", "--illuminant", "A", "--observer", 2)
    assert row["lab"] == pytest.approx(their_lab(CHART["red"], "A", 2), abs=0.1)
    assert labctl_json(tmp_path, "samples", "nearest", "blue", "--from", file)[0]["name"] == "blue sky"
    assert json.dumps(labctl_json(study, "samples", "difference", "red", "red")["de00"]) == "0.0"
    assert (run_labctl(study, "samples", "remove", "rde").returncode, labctl_json(study, "status")["state"]) == (
        2,
        "stopped",
    )


def test_samples_with_only_cielab_have_no_colour_under_another_light(study, tmp_path):
    (file := tmp_path / "lab.csv").write_text("name,L,a,b\nby\N{NO-BREAK SPACE}eye,50,0,0\n", encoding="utf-8")
    labctl.import_samples(study, [file, write(tmp_path / "c.csv")])
    mixed = labctl.library(study)
    first, second = mixed.shifts("A")[:2]
    assert (first["name"], first["de00"], first["srgb"], second["de00"] > 0) == ("by eye", None, None, True)
    assert (mixed.rows("A")[0]["lab"], len(mixed.nearest("red", 99, illuminant="A"))) == (None, 6)
    with pytest.raises(InputError, match="add --lab"):
        mixed.export(tmp_path / "out.csv")
