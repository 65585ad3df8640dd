"""An exhibit's typical colours, the fidelity index on them, and lights designed for them."""

import csv
import json

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import labctl
from labctl.cli import app
from labctl.errors import InputError
from labctl.formats.target_table import named_target
from labctl.light import feedback, tables, typical
from labctl.light.targets import Target, Tolerance
from labctl.spectrum import GRID_NM
from tests.support.colour_science import assert_meets, by_colour_science
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.odd_lamps import OddLamp, band

AT_NM = np.arange(400.0, 701, 10)
PIGMENTS = {
    "red": 0.05 + 0.6 / (1 + np.exp((600 - AT_NM) / 10)),
    "blue": 0.06 + 0.4 * np.exp(-np.square((AT_NM - 460) / 45)),
    "grey": np.full(AT_NM.size, 0.4),
}
COUNTS = {"red": 5, "blue": 3, "grey": 1}
PAINTS = {f"{name} {n}": PIGMENTS[name] * (1 + 0.01 * n) for name, count in COUNTS.items() for n in range(count)}
LIGHTS = np.array([tables.illuminant(name) for name in ("FL2", "FL11", "LED-B3", "LED-RGB1", "FL7")])
WHITE = {"cct_k": 3000, "lux": 100}


def write(path, rows=PAINTS, at_nm=AT_NM, **columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        cells = zip(rows.items(), *(np.broadcast_to(each, len(rows)) for each in columns.values()), strict=True)
        csv.writer(file).writerows([["name", *columns, *at_nm], *([name, *more, *row] for (name, row), *more in cells)])
    return path


def washes(count, seed):
    return np.random.default_rng(seed).dirichlet([0.5] * 3, count) @ [*PIGMENTS.values()]


def ucs_by_colour_science(light, reflectances):
    weights = light[:, None] * colour.MSDS_CMFS["CIE 1964 10 Degree Standard Observer"][GRID_NM]
    weights *= 100 / weights[:, 1].sum()
    seen = colour.XYZ_to_CIECAM02(reflectances @ weights, weights.sum(axis=0), 100, 20, discount_illuminant=True)
    return colour.JMh_CIECAM02_to_CAM02UCS(np.column_stack([seen.J, seen.M, seen.h]))


def differences_by_colour_science(light, reflectances):
    reference = by_colour_science(light).sd_reference[GRID_NM]
    return np.linalg.norm(np.subtract(*(ucs_by_colour_science(s, reflectances) for s in (light, reference))), axis=1)


def as_index(difference):
    return 10 * np.log(np.exp((100 - 6.73 * difference) / 10) + 1)


@pytest.fixture(scope="module")
def lamp(tmp_path_factory):
    return labctl.read_lamp(OddLamp().write(tmp_path_factory.mktemp("lamp") / "lamp.csv"))


def test_each_group_of_paints_gives_its_middle_one():
    found = labctl.colours((AT_NM, PAINTS))
    assert (found.names, [*found.weights]) == (["red 2", "blue 1", "grey 0"], [5, 3, 1])
    assert found.reflectances.tolist() == [PAINTS[name].tolist() for name in found.names]
    assert [*found.stands_for] == [0] * 5 + [1] * 3 + [2]
    assert found.lab[2] == pytest.approx([116 * 0.4 ** (1 / 3) - 16, 0, 0], abs=1e-6)
    assert found.srgb[2] == "#aaaaaa"
    daylight = tables.illuminant("D65")
    own, ces = (ucs_by_colour_science(daylight, each) for each in (found.on_grid, tables.evaluation_samples()))
    apart = np.linalg.norm(own[:, None] - ces, axis=2)
    assert [*found.nearest_ces] == [*apart.argmin(axis=1) + 1]
    assert found.ces_distances == pytest.approx(apart.min(axis=1), abs=0.01)
    nearest = apart.min(axis=1).argmin()
    coverage = found.coverage(apart.min() + 0.02)
    assert (coverage["covered"], coverage["weight_share"]) == (1, pytest.approx([5, 3, 1][nearest] / 9))


def test_tm30_covers_its_own_samples_and_their_index_is_rf():
    samples = (GRID_NM, tables.evaluation_samples())
    found = labctl.colours(samples, 99, covered_within=0.001)
    assert (found.coverage()["share"], [*found.nearest_ces]) == (1, [int(name) + 1 for name in found.names])
    ours, standard = labctl.exhibit_fidelity(GRID_NM, LIGHTS, samples), labctl.metrics(GRID_NM, LIGHTS)
    assert ours.rf_exhibit == pytest.approx(standard.rf, abs=0.002)
    assert ours.rf_colour == pytest.approx(standard.rf_sample, abs=0.02)


def test_the_weighted_index_agrees_with_colour_science():
    weights = np.arange(1.0, 10)
    exhibit = labctl.read_exhibit((AT_NM, PAINTS), weights=weights)
    found = labctl.exhibit_fidelity(GRID_NM, [*LIGHTS, band(630, 20), 0 * GRID_NM], exhibit)
    for row, light in enumerate(LIGHTS):
        theirs = differences_by_colour_science(light, exhibit.on_grid)
        assert found.rf_exhibit[row] == pytest.approx(as_index(np.average(theirs, weights=weights)), abs=0.02)
        assert found.rf_worst_colour[row] == pytest.approx(as_index(theirs.max()), abs=0.05)
        assert found.worst_colour[row] == [*PAINTS][theirs.argmax()]
    assert [*found.rows()][-2:] == [{"rf_exhibit": None, "worst_colour": None, "rf_worst_colour": None}] * 2
    assert labctl.exhibit_fidelity(GRID_NM, LIGHTS[1], exhibit).rf_exhibit == pytest.approx(found.rf_exhibit[1])


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(1, 25), st.floats(1, 15), st.floats(0.5, 1), st.integers(0, 1000))
def test_the_rule_holds_in_any_order_and_a_repeat_is_a_weight(count, within, share, seed):
    values, rng = washes(count, seed), np.random.default_rng(seed)
    repeats = rng.integers(1, 4, count)
    weighted = labctl.read_exhibit((AT_NM, values), weights=repeats)
    rule = {"within": within, "share": share, "seed": seed}
    found = labctl.colours(weighted, **rule)
    again = labctl.colours((AT_NM, rng.permutation(values.repeat(repeats, axis=0))), **rule)
    assert (found.reflectances.tolist(), [*found.weights]) == (again.reflectances.tolist(), [*again.weights])
    points, own = (ucs_by_colour_science(tables.illuminant("D65"), each.on_grid) for each in (weighted, found))
    apart = np.linalg.norm(points[:, None] - own, axis=2).min(axis=1)
    assert np.average(apart <= within + 0.01, weights=repeats) >= share
    if len(found.names) > 1:
        assert labctl.colours(weighted, len(found.names) - 1, **rule).share_within < share


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_saved_colours_keep_their_weights_and_marks_for_metrics(tmp_path, suffix):
    paints = {f"=$朱{name}": row for name, row in PAINTS.items()}
    source, saved = write(tmp_path / "p.csv", paints, simulated="TRUE", specular="SCE"), tmp_path / f"t{suffix}"
    summary = json_of("colours", source, "--save", saved)
    assert [(row["name"], row["samples"]) for row in summary["colours"][:1]] == [("=$朱red 2", 5)]
    exhibit = labctl.read_exhibit(saved)
    assert ([*exhibit.weights], exhibit.specular, exhibit.simulated) == ([5, 3, 1], "SCE", True)
    assert [*labctl.read_exhibit([saved, source]).weights] == [5, 3, 1, *[1] * 9]
    (row,) = json_of("metrics", write(tmp_path / "lamp.csv", {"FL2": LIGHTS[0]}, GRID_NM), "--exhibit", saved)
    theirs = differences_by_colour_science(LIGHTS[0], exhibit.on_grid)
    assert row["rf_exhibit"] == pytest.approx(as_index(theirs @ [5, 3, 1] / 9), abs=0.02)
    assert (row["worst_colour"], row["simulated"]) == (exhibit.names[theirs.argmax()], True)
    with pytest.raises(InputError, match="overwrites nothing"):
        json_of("colours", source, "--save", saved)


def test_the_screen_and_the_figure_say_that_colours_are_simulated(tmp_path):
    arguments = ["colours", write(tmp_path / "p.csv", simulated="TRUE"), "--plot", tmp_path / "p.svg"]
    screen = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout
    assert screen.startswith("[SIMULATED]")
    assert "Samples: 9. Typical colours: 3." in screen
    assert "SIMULATED" in (tmp_path / "p.svg").read_text("utf-8")


def test_unlike_readings_are_not_pooled_unasked(tmp_path, caplog):
    both, plain = write(tmp_path / "both.csv", specular=["SCI"] * 5 + ["sce"] * 4), write(tmp_path / "plain.csv")
    for source, cause in [
        (both, "SCE and SCI"),
        ([plain, write(tmp_path / "sci.csv", specular="SCI")], "SCI and unmarked"),
        ([plain, write(tmp_path / "sim.csv", simulated="TRUE")], "simulated and some are real"),
    ]:
        with pytest.raises(InputError, match=cause):
            labctl.colours(source)
    assert labctl.read_exhibit(both, specular="sce").names == [*PAINTS][5:]
    assert json_of("colours", both, "--specular", "mixed")["specular"] == "mixed"
    with pytest.raises(InputError, match="No reading is marked SCE"):
        labctl.read_exhibit(plain, specular="SCE")
    assert labctl.read_exhibit(write(tmp_path / "some.csv", simulated=["TRUE"] + ["FALSE"] * 8)).simulated
    assert "all count as simulated" in caplog.text


def test_a_file_of_lamps_with_no_unit_is_not_taken_for_reflectances(tmp_path):
    rows = [["name", *GRID_NM], ["FL11", *LIGHTS[1] / LIGHTS[1].max()]]
    (file := tmp_path / "lamps.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    for read in (labctl.read_exhibit, labctl.read_samples):
        with pytest.raises(InputError, match="'FL11' has a narrow peak"):
            read(file)
        assert read(file, "fraction").names == ["FL11"]


def test_a_studys_samples_come_without_its_white_tile(study):
    with (study / "rig.toml").open("a", encoding="utf-8") as rig:
        rig.write('\n[spectrophotometer]\ndriver = "color_i5"\nport = "simulator"\n')
    with pytest.raises(InputError, match="samples measure"):
        labctl.colours(study)
    do_jobs(study, "samples", options={"names": ["celadon", "oxblood"]})
    summary = json_of("-C", study, "colours", "--colours", 2)
    assert ({row["name"] for row in summary["colours"]}, summary["simulated"]) == ({"celadon", "oxblood"}, True)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ((AT_NM, PAINTS), {"count": 10}, "only 9 different"),
        ((AT_NM, PAINTS), {"count": 2.5}, "1 to 300"),
        ((AT_NM, PAINTS), {"within": np.nan}, "colour differences"),
        ((AT_NM, PAINTS), {"share": 95}, "fraction"),
        ((AT_NM, PAINTS), {"seed": -1}, "seed"),
        ((AT_NM, 100 * PIGMENTS["red"]), {}, "Correct the unit"),
        ((AT_NM, -PIGMENTS["red"]), {}, "no surface can"),
        ((AT_NM, np.nan * AT_NM), {}, "NaN"),
        ((AT_NM[8:], PIGMENTS["red"][8:]), {}, "420-680"),
        ([], {}, "no samples"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, options, cause):
    with pytest.raises(InputError, match=cause):
        labctl.colours(source, **options)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"colour_weight": "much"}, "plain number"),
        ({"colour_weight": 0}, "weight of 0"),
        ({"unit": "W/m2/nm"}, "lights"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, columns, cause):
    with pytest.raises(InputError, match=cause):
        labctl.colours(write(tmp_path / "p.csv", **columns))


def test_a_design_for_the_exhibit_beats_one_for_rf_and_tuning_keeps_that(lamp):
    exhibit, wanted = labctl.read_exhibit((AT_NM, PAINTS)), WHITE | {"rg": 106}
    own, general = labctl.design(lamp, [wanted, wanted | {"aim": "fidelity"}], exhibit=exhibit)
    assert (own.row()["target"]["aim"], general.row()["target"]["aim"]) == ("exhibit", "fidelity")
    assert general.target.exhibit is None

    def index(light):
        return as_index(differences_by_colour_science(light, exhibit.on_grid).mean())

    assert_meets(light := OddLamp().light(own.drives), **wanted)
    assert own.row()["rf_exhibit"] == pytest.approx(index(light), abs=0.1)
    assert index(light) > index(OddLamp().light(general.drives)) + 1

    stored = Target.model_validate(json.loads(own.target.model_dump_json()), strict=False)
    assert stored == own.target
    faded, drives = lamp.model.scaled(np.linspace(0.95, 1.05, lamp.model.channels)), np.array(own.drives)
    drift = feedback.Drift.unknown(lamp.model.channels).after(lamp.model, drives, faded.spectrum(drives))
    tuned = faded.spectrum(feedback.propose(lamp.model, drift, stored.within(Tolerance()), own.spectrum, None))
    assert_meets(tuned, **wanted)
    assert index(tuned) > index(light) - 0.3


def test_a_scripts_target_carries_its_exhibit_and_takes_no_other_aim(tmp_path):
    wanted = WHITE | {"exhibit": write(tmp_path / "p.csv", colour_weight=range(1, 10))}
    sent = named_target(wanted, "target")[1].model_dump(mode="json", exclude_unset=True)
    assert (sent["aim"], sent["exhibit"]["weights"]) == ("fidelity", [*range(1, 10)])
    assert sent["exhibit"]["reflectances"][0][4:65:2] == pytest.approx(PAINTS["red 0"], abs=1e-5)
    with pytest.raises(InputError, match="takes the place of the aim"):
        named_target(wanted | {"aim": "damage"}, "target")


def test_a_large_exhibit_is_aimed_at_by_its_typical_colours_and_judged_whole(lamp, monkeypatch):
    monkeypatch.setattr("labctl.light.aims.MOST_AIMED_COLOURS", 12)
    exhibit = labctl.read_exhibit((AT_NM, washes(600, seed=1)))
    (light,) = labctl.design(lamp, WHITE | {"rf": 90}, exhibit=exhibit)
    assert (len(light.target.exhibit.weights), sum(light.target.exhibit.weights)) == (12, 600)
    theirs = as_index(differences_by_colour_science(light.spectrum, exhibit.on_grid))
    assert light.exhibit_fidelity.rf_colour == pytest.approx(theirs, abs=0.05)
    assert light.exhibit_fidelity.rf_exhibit > 95


def test_a_rule_that_needs_too_many_colours_is_warned_of(tmp_path, monkeypatch):
    monkeypatch.setattr(typical, "MOST_AIMED_COLOURS", 2)
    assert "too few for that rule" in CliRunner().invoke(app, ["colours", str(write(tmp_path / "p.csv"))]).stderr


@pytest.mark.parametrize(
    ("target", "exhibit", "cause"),
    [
        (WHITE | {"aim": "exhibit"}, None, "needs an exhibit"),
        (WHITE | {"exhibit": "p.csv"}, None, "every target"),
        ({"x": 0.25, "y": 0.6, "lux": 10}, (AT_NM, PAINTS), "not a white"),
    ],
)
def test_a_design_that_cannot_aim_at_an_exhibit_is_refused(lamp, target, exhibit, cause):
    with pytest.raises(InputError, match=cause):
        labctl.design(lamp, target, exhibit=exhibit)


def test_on_the_measured_cube_the_gain_holds_for_mock_ups_left_out(reference_data, tmp_path):
    paints = labctl.read_spectra(reference_data / "reference" / "pigment_mockups_45_0.csv")
    seen, unseen = ((paints.wavelength_nm, paints.values[half::2]) for half in (0, 1))
    labctl.colours(seen, 20).save(tmp_path / "typical.csv")
    lamp = labctl.read_lamp(cube := reference_data / "lamps" / "ledcube14_channels.csv")
    options = ["design", "--lamp", cube, "--cct", 3000, "--lux", 50, "--exhibit", tmp_path / "typical.csv"]
    for limit, least_gain in [([], 0), (["--rg", 105], 1)]:
        drives = [json_of(*options, *limit, "--aim", aim)[0]["drives"] for aim in ("exhibit", "fidelity")]
        own, general = labctl.exhibit_fidelity(GRID_NM, lamp.spectrum(drives), unseen).rf_exhibit
        assert own > general + least_gain
