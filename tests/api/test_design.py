"""Design with no rig, judged by colour-science on each lamp's true light."""

import csv
import itertools
from dataclasses import replace

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator
from scipy.optimize import minimize

import labctl
from labctl.errors import InputError
from labctl.formats.target_table import read_targets
from labctl.spectrum import GRID_NM
from tests.support.colour_science import assert_meets, by_colour_science, lux_by_colour_science
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.odd_lamps import ODD_LAMPS, OddLamp, band

PLAIN = OddLamp()
PLACES = [(92, 100), (85, 94), (85, 107), (70, 110), (72, 88)]
TARGETS = [{"cct_k": k, "lux": 100, "rf": rf, "rg": rg} for k in (2700, 6000) for rf, rg in PLACES]
XYZ = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return PLAIN.write(tmp_path_factory.mktemp("lamp") / "lamp.csv")


@pytest.fixture(scope="module")
def lamp(table):
    return labctl.read_lamp(table)


@pytest.mark.parametrize("name", ODD_LAMPS)
def test_odd_lamps_meet_their_targets(name, tmp_path):
    odd = ODD_LAMPS[name]
    lights = labctl.design(odd.write(tmp_path / "lamp.csv", levels=129 if odd.ripple else 33), TARGETS)
    for light, target in zip(lights, TARGETS, strict=True):
        assert light.reachable, light.problem
        assert all(type(drive) is int and 0 <= drive <= odd.max_drive for drive in light.drives)
        assert odd.dead is None or light.drives[odd.dead] == 0
        assert_meets(odd.light(light.drives), **target)


@pytest.mark.parametrize("channels", [3, 4, 5])
def test_a_lamp_with_few_channels_reaches_what_it_can_mix(channels, tmp_path):
    odd = OddLamp(channels=channels, max_drive=4095)
    lamp = labctl.read_lamp(odd.write(tmp_path / "lamp.csv"))
    mixed = odd.light([2500, 300, 500, 600, 800][:channels])
    theirs = by_colour_science(mixed)
    target = {"cct_k": theirs.CCT, "duv": theirs.D_uv, "lux": lux_by_colour_science(mixed)}
    target |= {"rf": theirs.R_f, "rg": theirs.R_g}
    met, missed = labctl.design(lamp, [target, target | {"rf": 99, "rg": 100}])
    assert (met.reachable, missed.reachable) == (True, False)
    assert_meets(odd.light(met.drives), **target)


@pytest.mark.parametrize(("file", "lux"), [("ledcube14_channels.csv", 70), ("ledcube11_full_on.csv", 200)])
def test_the_measured_cubes_meet_their_targets(reference_data, file, lux):
    rows = np.loadtxt(reference_data / "lamps" / file, delimiter=",", dtype=str)
    at_nm, rows = rows[0, 2:].astype(float), rows[1:].astype(float)
    ramps = [rows[rows[:, 0] == channel, 1:] for channel in np.unique(rows[:, 0])]
    ramps = [ramp if len(ramp) > 1 else np.pad(ramp, ((1, 0), (0, 0))) for ramp in ramps]
    curves = [PchipInterpolator(ramp[:, 0], ramp[:, 1:]) for ramp in ramps]
    places = [(88, 100), (80, 92), (80, 108), (70, 100)]
    targets = [{"cct_k": k, "lux": lux, "rf": rf, "rg": rg} for k in (2650, 4150) for rf, rg in places]
    for light, target in zip(labctl.design(reference_data / "lamps" / file, targets), targets, strict=True):
        assert light.reachable, light.problem
        predicted = sum(curve(drive) for curve, drive in zip(curves, light.drives, strict=True) if drive)
        assert_meets(PchipInterpolator(at_nm, predicted)(GRID_NM), **target)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 400), min_size=11, max_size=11))
def test_any_white_that_the_lamp_gives_is_found_again(lamp, drives):
    theirs = labctl.metrics(GRID_NM, PLAIN.light([600, *drives]))
    target = {name: getattr(theirs, name) for name in ("cct_k", "duv", "lux", "rf", "rg")}
    (light,) = labctl.design(lamp, target)
    assert light.reachable, light.problem
    assert_meets(PLAIN.light(light.drives), **target)


def test_chroma_shifts_are_held(lamp):
    for shift in (-0.08, 0.08):
        (light,) = labctl.design(lamp, {"cct_k": 3500, "lux": 100, "rf": 80, "rg": 100, "rcs_h1": shift})
        assert_meets(PLAIN.light(light.drives), 3500, 100, rf=80, rg=100)
        assert by_colour_science(PLAIN.light(light.drives)).R_cs[0] == pytest.approx(100 * shift, abs=0.5)


def test_a_chromaticity_need_not_be_white(lamp):
    uv = colour.xy_to_Luv_uv([0.25, 0.6])
    for light in labctl.design(
        lamp, [{"x": 0.25, "y": 0.6, "lux": 40}, {"u_prime": uv[0], "v_prime": uv[1], "lux": 40}]
    ):
        assert colour.xy_to_Luv_uv(colour.XYZ_to_xy(PLAIN.light(light.drives) @ XYZ)) == pytest.approx(uv, abs=0.0005)
        assert (light.reachable, light.row()["cct_k"]) == (True, None)


def test_an_illuminant_or_a_file_is_matched(lamp, tmp_path):
    drives = [200, 0, 300, 100, 50, 400, 0, 250, 90, 500, 30, 120]
    np.savetxt(tmp_path / "wanted.txt", np.column_stack([GRID_NM, 7 * PLAIN.light(drives)]))
    lux = lux_by_colour_science(PLAIN.light(drives))
    own, daylight = labctl.design(lamp, [{"match": tmp_path / "wanted.txt", "lux": lux}, {"match": "d65", "lux": 100}])
    assert own.drives == pytest.approx(drives, abs=3)
    assert own.spectral_error < 0.005
    assert colour.XYZ_to_xy(PLAIN.light(daylight.drives) @ XYZ) == pytest.approx([0.31272, 0.32903], abs=0.0005)
    assert by_colour_science(PLAIN.light(daylight.drives)).R_f > 95
    assert daylight.spectral_error > 0.1  # the lamp has no far red, and says so


@pytest.mark.parametrize(
    ("aim", "burden"),
    [
        ("damage", lambda spectrum: spectrum @ np.exp(-0.0115 * (GRID_NM - 300))),
        ("efficacy", lambda spectrum: spectrum.sum()),
        ("smoothness", lambda spectrum: np.linalg.norm(np.diff(spectrum))),
    ],
)
def test_each_aim_does_as_well_as_another_optimiser(lamp, aim, burden):
    target = {"cct_k": 3500, "lux": 100, "rf": 88, "rg": 102}
    lights = {each: labctl.design(lamp, target, aim=each)[0] for each in ("smoothness", "damage", "efficacy")}
    ours = burden(PLAIN.light(lights[aim].drives))

    def misses(hundreds):
        found = labctl.metrics(GRID_NM, PLAIN.light(100 * hundreds))
        return [found.cct_k / 100 - 35, found.duv * 200, found.lux / 10 - 10, found.rf / 5 - 17.6, found.rg / 5 - 20.4]

    for light in lights.values():
        best = minimize(
            lambda hundreds: 10 * burden(PLAIN.light(100 * hundreds)) / ours,
            np.array(light.drives) / 100,
            bounds=[(0, 10.23)] * PLAIN.channels,
            constraints={"type": "eq", "fun": misses},
            method="SLSQP",
        )
        assert np.abs(misses(best.x)).max() < 0.01
        assert best.fun / 10 > 0.96
        assert ours <= 1.01 * burden(PLAIN.light(light.drives))


@pytest.mark.parametrize(
    ("change", "kept", "cause"),
    [
        ({"rf": 95, "rg": 120}, ("cct_k", "lux"), "outside what the lamp reaches"),
        ({"lux": 50_000}, ("cct_k", "rf"), "too dim"),
    ],
)
def test_an_unreachable_target_comes_with_the_nearest_light(lamp, change, kept, cause):
    target = {"cct_k": 3500, "lux": 100, "rf": 85, "rg": 100} | change
    (light,) = labctl.design(lamp, target)
    assert not light.reachable
    assert cause in light.problem
    assert light.row()["target"].items() >= target.items()
    nearest = {name: light.row()[name] for name in target}
    assert {name: nearest[name] for name in kept} == pytest.approx({name: target[name] for name in kept}, rel=0.01)
    assert_meets(PLAIN.light(light.drives), **nearest)
    further = {name: value + 0.15 * (target[name] - value) for name, value in nearest.items()}
    assert not labctl.design(lamp, further)[0].reachable


def test_a_colour_outside_the_gamut_is_unreachable(lamp):
    (light,) = labctl.design(lamp, {"x": 0.05, "y": 0.8, "lux": 10})
    assert "cannot mix this colour" in light.problem


def test_the_filter_that_is_named_cures_coarse_steps(tmp_path):
    bright, target = OddLamp(max_drive=255), {"cct_k": 3000, "lux": 3, "rf": 85, "rg": 105}
    (light,) = labctl.design(bright.write(tmp_path / "bright.csv"), target)
    assert not light.reachable
    assert f"neutral filter of density {light.filter_density:g}" in light.problem
    dimmed = replace(bright, scale=bright.scale * 10**-light.filter_density)
    (light,) = labctl.design(dimmed.write(tmp_path / "dimmed.csv"), target)
    assert_meets(dimmed.light(light.drives), **target)


@pytest.mark.parametrize("aim", ["smoothness", "damage", "efficacy", "fidelity"])
def test_no_aim_keeps_a_coarse_lamp_from_a_white_that_it_can_give(tmp_path, aim):
    odd = OddLamp(channels=4, max_drive=255, scale=0.02)
    lamp = labctl.read_lamp(odd.write(tmp_path / "lamp.csv"))
    for drives in ([0, 9, 30, 21], [3, 5, 19, 31], [1, 14, 40, 22]):
        theirs = by_colour_science(odd.light(drives))
        target = {"cct_k": theirs.CCT, "duv": theirs.D_uv, "lux": lux_by_colour_science(odd.light(drives))}
        assert_meets(odd.light(labctl.design(lamp, target, aim=aim)[0].drives), **target)


def test_the_region_is_edged_by_real_lights_with_nothing_beyond(lamp):
    edge = labctl.region(lamp, cct_k=3000, lux=100, lowest_rf=70)
    for light in edge:
        assert_meets(PLAIN.light(light.drives), 3000, 100, rf=light.metrics.rf, rg=light.metrics.rg)
    assert [light.metrics.rg for light in edge] == sorted(light.metrics.rg for light in edge)
    assert (edge[0].metrics.rf, edge[-1].metrics.rf) == pytest.approx((70, 70), abs=1)
    for light, (by_rg, reachable) in itertools.product((edge[1], edge[-2]), [(-2, True), (2, False)]):
        rg = light.metrics.rg + by_rg * np.sign(light.metrics.rg - 100)
        (found,) = labctl.design(lamp, {"cct_k": 3000, "lux": 100, "rf": light.metrics.rf, "rg": rg})
        assert found.reachable == reachable


def test_the_command_needs_no_study_and_marks_what_it_cannot_reach(table, tmp_path):
    text = "Mes cibles\nName;CCT (K);Duv;Rf;Rg;Lux;Rcs,h1\n=1+1;3000;0,001;85;;100;-5%\n\nfar;3000;0;95;125;100;\n"
    (tmp_path / "targets.csv").write_text(text, encoding="utf-8-sig")
    options = ["--lamp", table, "--targets", tmp_path / "targets.csv", "--save", tmp_path / "out.csv"]
    met, missed = labctl_json(tmp_path, "design", *options, "--plot", tmp_path / "out.png")
    assert (met["reachable"], missed["reachable"]) == (True, False)
    assert_meets(PLAIN.light(met["drives"]), 3000, 100, duv=0.001, rf=85)
    assert met["chroma_shift"][0] == pytest.approx(-0.05, abs=0.005)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        saved = list(csv.DictReader(file))
    assert [(row["name"], row["reachable"]) for row in saved] == [("'=1+1", "TRUE"), ("far", "FALSE")]
    assert (saved[1]["target_rg"], float(saved[1]["rg"])) == ("125", pytest.approx(missed["rg"]))
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    again = run_labctl(tmp_path, "design", *options)
    assert (again.returncode, "overwrites nothing" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cct_k,lux,rff\n3000,50,90", "line 2: unknown column 'rff'. Did you mean 'rf'"),
        ("cct_k,lux,rf\n3000,,90", "lux: is missing"),
        ("cct_k,lux,x,y\n3000,50,0.3,0.3", "in one way"),
        ("x,y,lux,rf\n0.2,0.7,50,90", "not a white"),
        ("cct_k,lux,rcs_h1\n3000,50,5", "is a fraction"),
        ('cct_k,lux\n3000,"1,000"', "could be 1000 or a fraction"),
        ("cct_k;lux\n3000;1.000", "could be 1000 or a fraction"),
        ("cct_k,cct,lux\n3000,4000,50", "two columns for cct_k"),
        ("match,lux\nD64,50", "neither a file nor a CIE illuminant"),
        ("cct_k,lux,aim\n3000,50,pretty", "unknown aim 'pretty'.*smoothness"),
        ("cct_k,lux,rcs_h17\n3000,50,0.1", "from 1 to 16"),
        ("cct_k,lux\n", "has 0 targets"),
        ("cct_k,rf\n3000,90", "no header with lux"),
    ],
)
def test_a_bad_target_is_named(lamp, tmp_path, text, cause):
    (tmp_path / "targets.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        labctl.design(lamp, tmp_path / "targets.csv")


def test_comments_and_percent_headings_are_understood(tmp_path):
    (tmp_path / "targets.csv").write_bytes(
        "name,cct_k,lux,Rcs h1 (%)\n# off,4000,50\n#1 grün,3000,50,0.5".encode("cp1252")
    )
    ((name, target),) = read_targets(tmp_path / "targets.csv")
    assert (name[:5], target.chroma_shifts) == ("#1 gr", {1: 0.005})


def test_light_at_drive_0_is_stray_light_and_counts_once(tmp_path):
    rows = np.loadtxt(PLAIN.write(tmp_path / "lamp.csv"), delimiter=",", skiprows=1)
    room = 1e-4 * band(600, 150)
    header = (tmp_path / "lamp.csv").read_text().partition("\n")[0]
    np.savetxt(tmp_path / "lamp.csv", rows + np.pad(room, (2, 0)), delimiter=",", header=header, comments="")
    (light,) = labctl.design(tmp_path / "lamp.csv", TARGETS[0])
    assert_meets(PLAIN.light(light.drives) + room, **TARGETS[0])
