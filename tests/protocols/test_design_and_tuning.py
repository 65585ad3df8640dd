"""Calibrate, design and tune, judged by colour-science on the light that the scene really emits."""

import asyncio
import itertools
import re

import colour
import numpy as np
import pytest
from scipy.optimize import minimize

import labctl
from labctl.instruments import OTHER_CABINET
from labctl.light.targets import HEADLINE
from labctl.records.revisions import Tuning
from labctl.report.page import write_report
from labctl.spectrum import GRID_NM
from labctl.study.folder import create, read_setup
from tests.support.colour_science import assert_meets, by_colour_science, lux_by_colour_science
from tests.support.lab import do_jobs, is_dark, open_lab
from tests.support.studies import edit, ledger_of, set_keys, tuning_of


def truth_at_each_confirmation(lab):
    """Collects the scene's light at each exposure, keyed by both lamps' drives and the meter's cabinet."""
    seen, look = {}, lab.bench.look

    def spy(cabinet):
        drives = {name: lamp.state.drives for name, lamp in lab.bench.scene.lamps.items()}
        seen[cabinet, drives[cabinet]] = (look(cabinet), drives[OTHER_CABINET[cabinet]])
        return look(cabinet)

    lab.bench.look = spy
    return seen


def chromaticity_10_degrees(spectrum):
    functions = colour.MSDS_CMFS["CIE 1964 10 Degree Standard Observer"][GRID_NM]
    return colour.xy_to_Luv_uv(colour.XYZ_to_xy(spectrum @ functions))


@pytest.mark.parametrize("scene", ["parametric", "measured cube"])
@pytest.mark.thorough
def test_the_whole_study_is_lit_within_tolerance(scene, folder, request):
    create(folder, "fidelity", seed=7)
    if scene == "measured cube":
        table = request.getfixturevalue("reference_data") / "lamps" / "ledcube14_channels.csv"
        set_keys(folder / "rig.toml", lamp_table=str(table), lamp_scale=0.7)

    async def main():
        async with open_lab(folder) as lab:
            await lab.do("calibrate", "design")
            truths = truth_at_each_confirmation(lab)
            result = await lab.do("tune")
            tuned_truths = dict(truths)
            for observer in "AB":
                await lab.do("run", observer=observer, simulate=True)
            return result, tuned_truths

    result, truths = asyncio.run(main())
    assert (result["passed"], result["conditions"], result["supporting"]["passed"]) == (60, 60, 6)
    lights = {(light.cabinet, light.name): light for light in tuning_of(folder).lights}
    conditions = [light for light in lights.values() if light.role == "condition"]
    assert np.median([max(light.drives) for light in conditions]) == pytest.approx(512, abs=130)

    for light in lights.values():
        truth, partner_drives = truths[light.cabinet, light.drives]
        for spectrum in (truth, light.irradiance):
            theirs = by_colour_science(spectrum)
            assert pytest.approx(light.target.cct_k, abs=10) == theirs.CCT
            assert theirs.D_uv == pytest.approx(light.target.duv, abs=0.0005)
            assert lux_by_colour_science(spectrum) == pytest.approx(50, rel=0.01)
            if light.role == "condition":
                assert theirs.R_f == pytest.approx(light.target.rf, abs=0.5)
                assert theirs.R_g == pytest.approx(light.target.rg, abs=0.5)
            else:
                assert theirs.R_f > 98
        assert light.confirmations >= 3
        assert light.uncertainties["cct_k"] < 10 / 3
        if light.role == "condition":
            assert partner_drives == lights["reference", f"{light.target.cct_k:.0f}K-reference"].drives
    assert (lights["test", "D65"].target.cct_k, lights["test", "D65"].target.duv) == pytest.approx((6504, 0.0032), 0.02)

    for cct_k in (2650, 3150, 3650, 4150):
        places = np.array([(each.target.rf, each.target.rg) for each in conditions if each.target.cct_k == cct_k])
        assert len(places) == 15
        assert (places >= (65, 80)).all()
        assert (places <= (100, 120)).all()
        assert (np.ptp(places, axis=0) >= (25, 28)).all()
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(places, 2)) >= 3

    for light in conditions:
        pair = (light.irradiance, lights["reference", light.partner].irradiance)
        tint = np.linalg.norm(np.subtract(*map(chromaticity_10_degrees, pair)))
        assert light.values["tint_uv"] == pytest.approx(tint, abs=1e-6)
    assert np.median([light.values["tint_uv"] for light in conditions]) < 0.0015  # 0.003 when left to chance

    for light in (*conditions, lights["test", "D65"]):  # the two cabinets' whites match, as well as meeting the target
        partner = lights["reference", light.partner]
        test, reference = (by_colour_science(truths[each.cabinet, each.drives][0]) for each in (light, partner))
        assert abs(test.CCT - reference.CCT) <= 10
        assert abs(test.D_uv - reference.D_uv) <= 0.0005

    # Lights of like Rf and Rg still differ in how they render red.
    red = [by_colour_science(light.irradiance).R_cs[0] for light in conditions]
    plane = np.array([(1, each.target.rf, each.target.rg, each.target.rf * each.target.rg) for each in conditions])
    assert np.std(red - plane @ np.linalg.lstsq(plane, red)[0]) > 3

    report, fit = write_report(read_setup(folder))
    assert report.read_text(encoding="utf-8").count("<img") == 13
    assert fit.models["default"].rmse < fit.models["constant"].rmse


def test_calibration_finds_the_room_light_and_the_leakage(tuned):
    for lamp in ledger_of(tuned).calibration().lamps.values():
        assert lux_by_colour_science(lamp.room_irradiance) == pytest.approx(1, rel=0.03)
        assert pytest.approx(3300, abs=30) == by_colour_science(lamp.room_irradiance).CCT
        assert lamp.leakage == pytest.approx(0.005, rel=0.05)
        assert np.abs(lamp.ramps[11].irradiance[0, GRID_NM > 600].mean()) < 1e-7  # a violet channel holds no room light


def test_the_reference_has_the_highest_rf_that_another_optimiser_finds(tuned):
    lamp = ledger_of(tuned).calibration().lamps["reference"].lamp()
    light = next(light for light in tuning_of(tuned).lights if light.name == "2650K-reference")

    def measured(hundreds):
        return labctl.metrics(GRID_NM, lamp.spectrum(100 * hundreds))

    def white(hundreds):
        each = measured(hundreds)
        return [(each.cct_k - 2650) / 100, each.duv * 200, each.lux / 5 - 10]

    start, constraint = np.array(light.drives) / 100 + 0.05, {"type": "eq", "fun": white}
    best = minimize(lambda x: -measured(x).rf, start, bounds=[(0, 10.23)] * 14, constraints=constraint, method="SLSQP")
    assert np.abs(white(best.x)).max() < 0.01
    assert light.values["rf"] > -best.fun - 0.5


def test_whites_can_be_held_for_the_10_degree_observer(tuned):
    set_keys(tuned / "study.toml", observer_deg=10)
    assert not do_jobs(tuned, "design", "tune")["failures"]
    for light in tuning_of(tuned).lights:
        planckian = colour.sd_blackbody(light.target.cct_k, colour.SpectralShape(380, 780, 1)).values
        if light.role != "adaptation":
            gap = chromaticity_10_degrees(light.irradiance) - chromaticity_10_degrees(planckian)
            assert np.linalg.norm(gap) < 0.001


@pytest.mark.thorough
def test_after_a_session_tuning_returns_to_the_same_spectra(rated):
    before = tuning_of(rated)
    do_jobs(rated, "calibrate", "tune")
    after = tuning_of(rated)
    assert after.id != before.id
    for then, now in zip(before.lights, after.lights, strict=True):
        assert np.linalg.norm(now.irradiance - then.irradiance) < 0.02 * np.linalg.norm(then.irradiance)


def test_a_dead_channel_fails_frozen_lights_and_blocks_sessions(rated):
    async def main():
        async with open_lab(rated) as lab:
            lab.bench.scene.lamps["test"]._gains[13] = 0  # far red: other channels can meet the targets without it
            result = await lab.do("tune")
            assert any("earlier observers saw" in failure for failure in result["failures"])
            with pytest.raises(Exception, match="failed tuning"):
                await lab.do("run", observer="C", simulate=True)

    asyncio.run(main())


def test_a_room_that_is_brighter_than_at_calibration_is_tuned_out(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            lab.bench.scene.room *= 3
            truths = truth_at_each_confirmation(lab)
            await lab.do("tune")
            return truths

    truths = asyncio.run(main())
    for light in tuning_of(tuned).lights:
        assert_meets(truths[light.cabinet, light.drives][0], **light.target.model_dump(include={*HEADLINE}))


@pytest.mark.thorough
def test_a_studys_aim_lowers_its_damage(tuned):
    damages = []
    for aim in ("smoothness", "damage"):
        set_keys(tuned / "study.toml", aim=aim)
        do_jobs(tuned, "design")
        spectra = [light.irradiance for light in ledger_of(tuned).design().lights if light.role == "condition"]
        damages.append(np.sum(spectra @ np.exp(-0.0115 * GRID_NM)))
    assert damages[1] < 0.97 * damages[0]


@pytest.mark.thorough
def test_a_lamp_too_bright_for_its_steps_is_cured_by_the_filter_that_is_named(study):
    set_keys(study / "rig.toml", lamp_scale=40)
    with pytest.raises(AssertionError, match="neutral filter of density") as refusal:
        do_jobs(study, "calibrate", "design")
    density = float(re.search(r"density ([\d.]+)", str(refusal.value))[1])
    set_keys(study / "rig.toml", lamp_scale=40 * 10**-density)
    assert not do_jobs(study, "calibrate", "design", "tune")["failures"]


@pytest.mark.parametrize("lamp", [{"channels": 4}, {"channels": 8, "max_drive": 255, "lamp_scale": 0.4}])
def test_a_study_works_on_smaller_lamps(study, lamp):
    set_keys(study / "rig.toml", **lamp)

    async def main():
        async with open_lab(study) as lab:
            await lab.do("calibrate", "design")
            truths = truth_at_each_confirmation(lab)
            await lab.do("tune")
            return truths

    truths, lights = asyncio.run(main()), tuning_of(study).lights
    assert len({light.name for light in lights if light.role == "condition"}) == 6
    for light in lights:
        assert_meets(truths[light.cabinet, light.drives][0], **light.target.model_dump(include={*HEADLINE}))


@pytest.mark.thorough
def test_a_noisy_meter_cannot_pass_a_light_by_luck(study):
    set_keys(study / "rig.toml", meter_gain_noise=0.03)
    edit(study / "study.toml", "[scale]", "[tune]\nmost_confirmations = 5\n[scale]")
    result = do_jobs(study, "calibrate", "design", "tune")
    assert result["passed"] == 0
    assert all("too uncertain" in light.problem for light in ledger_of(study).latest(Tuning).lights)


def test_a_lamp_that_is_still_warming_fails_tuning(tuned):
    set_keys(tuned / "rig.toml", warm_up_s=30)
    with pytest.raises(AssertionError, match=r"did not hold still.*Raise warm_up_s"):
        do_jobs(tuned, "tune")


def test_a_meter_left_in_the_wrong_cabinet_is_noticed(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            lab.bench.state.meter_in = "reference"
            lab.bench.carry_out = lambda prompt: None
            ended = await lab.finish("tune")
            assert ended["outcome"] == "failed"
            assert "does not see the test lamp" in ended["message"]
            assert is_dark(lab.bench)

    asyncio.run(main())


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"lux = 50": "lux = 5000", "lux = 75": "lux = 9000"}, "lamp is too dim"),
        ({"[65, 100]": "[99, 100]", "[80, 120]": "[115, 120]"}, "Widen"),
        ({"lux = 50": "lux = 1"}, "Stray light is too strong"),
    ],
)
def test_unreachable_lights_are_named_with_the_fix(tuned, changes, advice):
    for old, new in changes.items():
        edit(tuned / "study.toml", old, new)

    async def main():
        async with open_lab(tuned) as lab:
            return await lab.finish("design")

    ended = asyncio.run(main())
    assert (ended["outcome"], ended["exit_status"]) == ("failed", 2)
    assert advice in ended["message"]


@pytest.mark.thorough
def test_a_listed_spectrum_keeps_its_own_white_through_tuning_and_into_the_report(tuned):
    (light,) = labctl.design(tuned, {"cct_k": 2750, "duv": -0.006, "lux": 50}, aim="fidelity")
    with (tuned / "study.toml").open("a", encoding="utf-8") as study:
        study.write(f'[[lights.listed]]\nname = "pink"\ncct_k = 2650\nspectrum = {light.spectrum.tolist()}\n')
    do_jobs(tuned, "design", "tune")
    theirs = by_colour_science(next(each for each in tuning_of(tuned).lights if each.name == "pink").irradiance)
    assert (theirs.CCT, theirs.D_uv) == (pytest.approx(2750, abs=15), pytest.approx(-0.006, abs=0.0007))
    do_jobs(tuned, "run", observer="A", simulate=True)
    assert "kept their own whites" in labctl.write_report(tuned).read_text(encoding="utf-8")
