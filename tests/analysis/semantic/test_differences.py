"""Colour differences from tables of SIMULATED grades, against colour-science."""

import colour
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import labctl
from labctl.cli import app
from labctl.errors import InputError
from labctl.light.visual_differences import DifferenceSteps
from tests.support.commands import json_of
from tests.support.graded_pairs import ISO_105_A02, close_pairs

SAMPLES, PAIRS = close_pairs()
LIBRARY = pd.DataFrame([(name, *lab) for name, lab in SAMPLES.items()], columns=["name", "L", "a", "b"])
NAMES = [" + ".join(pair) for pair in PAIRS]
FIRST, SECOND = (np.array([SAMPLES[name] for name in side]) for side in zip(*PAIRS, strict=True))
DE00 = pd.Series(colour.delta_E(FIRST, SECOND, "CIE 2000"), NAMES)
DE76 = pd.Series(colour.delta_E(FIRST, SECOND, "CIE 1976"), NAMES)


def graded(observers=6, seed=1):
    """Each observer takes the grade that is nearest to dE00, with a gain of their own and some noise."""
    rng = np.random.default_rng(seed)
    rows = []
    for observer in range(observers):
        seen = DE00 * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.25, len(DE00))
        for pair, difference in zip(PAIRS, seen, strict=True):
            grade = min(ISO_105_A02, key=lambda grade, difference=difference: abs(ISO_105_A02[grade] - difference))
            rows.append((f"P{observer}", *pair, grade, True))
    return pd.DataFrame(rows, columns=["observer", "first", "second", "grade", "simulated"])


def visual_table(table):
    """Tabulate the visual differences as pair by observer."""
    named = table.assign(pair=table["first"] + " + " + table["second"], visual=table.grade.map(ISO_105_A02))
    return named.pivot_table("visual", "pair", "observer").loc[NAMES]


def stress(first, second):
    return 100 * colour.index_stress(np.array(first), np.array(second))


def fit(table, **options):
    return labctl.fit_semantic(LIBRARY, table, networks=False, **options)


def differences(table, visual_difference="grey_scale", **options):
    (found,) = fit(table, visual_difference=visual_difference, **options).differences.values()
    return found


def test_grades_are_the_standards_differences_and_others_are_interpolated():
    steps = DifferenceSteps.of("grey_scale", 1, 5)
    assert steps.difference_at(list(ISO_105_A02)) == pytest.approx(list(ISO_105_A02.values()))
    assert steps.difference_at(1.25) == pytest.approx((13.6 + 9.6) / 2)
    assert [steps.rating_at(each) for each in (0, 4.1, 50)] == pytest.approx([5, 2.75, 1])


def test_the_pairs_and_stress_are_those_of_colour_science():
    table = graded()
    visual = visual_table(table)
    means = visual.mean(axis=1)
    found = differences(table)
    assert [each.name for each in found.by_pair] == NAMES
    assert [each.visual_difference for each in found.by_pair] == pytest.approx(means)
    assert [each.high for each in found.by_pair] == pytest.approx(means + stats.t.ppf(0.975, 5) * visual.sem(axis=1))
    assert [each.de00 for each in found.by_pair] == pytest.approx(DE00)
    assert found.formulas["dE00"].stress == pytest.approx(stress(DE00, means))
    assert found.formulas["dE76"].stress == pytest.approx(stress(DE76, means))
    assert found.stress_between == pytest.approx(np.mean([stress(visual[each], means) for each in visual]))


def test_the_interval_is_the_jackknifes_over_observers():
    table = graded()
    visual = visual_table(table)
    without_one = np.array([stress(DE00, visual.drop(columns=each).mean(axis=1)) for each in visual])
    error = np.sqrt(5 / 6 * np.square(without_one - without_one.mean()).sum())
    found = differences(table).formulas["dE00"]
    assert found.high - found.stress == pytest.approx(stats.t.ppf(0.975, 5) * error)


def test_the_f_test_finds_the_formula_that_made_the_grades():
    found = differences(graded(observers=20))
    f = (found.formulas["dE00"].stress / found.formulas["dE76"].stress) ** 2
    assert (found.f_test.f, found.f_test.p) == pytest.approx((f, 2 * stats.f.cdf(f, 11, 11)))
    assert found.f_test.better == "dE00"


def test_repeats_give_the_stress_within_observers():
    first, again = graded(), graded(seed=2)
    theirs = [stress(visual_table(first)[each], visual_table(again)[each]) for each in visual_table(first)]
    found = differences(pd.concat([first, again]))
    assert [each.stress_within for each in found.by_observer] == pytest.approx(theirs)


def test_a_labs_own_steps_and_plain_differences_give_the_same():
    table = graded()
    expected = differences(table).formulas["dE00"].stress
    own = differences(table.assign(grade=11 - 2 * table.grade), np.sort(list(ISO_105_A02.values())), ends=(1, 9))
    plain = differences(table.assign(grade=table.grade.map(ISO_105_A02)), "rating")
    assert (own.formulas["dE00"].stress, plain.formulas["dE00"].stress) == pytest.approx((expected, expected))


def test_another_scale_in_the_table_need_not_be_grades():
    table = graded()
    assert differences(table.assign(confidence=80), scales=["grade"]) == differences(table)


def test_means_with_no_observers_have_a_stress_and_no_interval():
    table = pd.DataFrame(np.column_stack([FIRST, SECOND, DE76]), columns=["L1", "a1", "b1", "L2", "a2", "b2", "dV"])
    found = labctl.fit_semantic(ratings=table, visual_difference="rating").differences["dV"]
    assert found.formulas["dE00"].stress == pytest.approx(stress(DE00, DE76))
    assert found.formulas["dE76"].stress == pytest.approx(0, abs=1e-4)
    assert (found.formulas["dE00"].low, found.stress_between, found.by_observer) == (None, None, [])


def test_observers_who_each_rated_a_part_give_nearly_the_same():
    table = graded(observers=30)
    whole = differences(table).formulas["dE00"]
    part = differences(table.sample(frac=0.5, random_state=1)).formulas["dE00"]
    assert part.low < whole.stress < part.high
    assert part.high - part.low > whole.high - whole.low


def test_an_unmarked_scale_says_from_which_end_it_was_taken():
    table = graded()
    found = fit(table, ends=(1, 5)).differences["grade"]
    distances = (5 - table.grade).groupby(table["first"] + " + " + table["second"]).mean()[NAMES]
    assert (found.is_marked, found.f_test) == (False, None)
    assert "distance from 5" in found.taken_as
    assert found.formulas["dE00"].stress == pytest.approx(stress(DE00, distances))


def test_an_unmarked_scale_with_no_known_end_gets_only_a_note():
    found = fit(graded())
    assert found.differences == {}
    assert "--visual-difference" in " ".join(found.notes)


def test_an_unmarked_scale_that_does_not_follow_the_differences_gets_no_stress():
    table = graded()
    table["grade"] = np.random.default_rng(1).permutation(table.grade)
    assert fit(table, ends=(1, 5)).differences == {}
    assert "--visual-difference" in " ".join(fit(table.rename(columns={"grade": "difference"})).notes)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda table: table.assign(grade=6 - table.grade), "fall as dE00 rises"),
        (lambda table: table.assign(grade=(table.grade - 2).clip(1)), "largest difference"),
        (lambda table: table.assign(grade=5), "some that differ"),
        (lambda table: table[table["second"] == "red-1"], "at least 3 pairs"),
    ],
)
def test_what_would_mislead_has_a_note(change, note):
    assert note in " ".join(fit(change(graded()), visual_difference="grey_scale").notes)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.assign(grade=table.grade + 2), {}, "beyond the scale's ends"),
        (lambda table: table, {"ends": (0, 8)}, "run from 1 to 5"),
        (lambda table: table.assign(warm=3), {}, "with --scale"),
        (lambda table: table.drop(columns="first").rename(columns={"second": "name"}), {}, "are of pairs"),
        (lambda table: table.assign(grade=-table.grade), {"visual_difference": "rating"}, "0 or more"),
        (lambda table: table, {"visual_difference": "iso"}, "grey_scale, rating, or a list"),
        (lambda table: table, {"visual_difference": [12, 3, 0]}, "--ends 1 5"),
        (lambda table: table, {"visual_difference": [3, 12, 0], "ends": (1, 5)}, "only rise or only fall"),
        (lambda table: table, {"visual_difference": [], "ends": (1, 5)}, "two or more"),
    ],
)
def test_ratings_that_cannot_be_such_differences_are_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        differences(change(graded()), **options)


@pytest.fixture
def command(tmp_path):
    """Fit a table with semicolons and decimal commas, whose half grades are written like 4-5."""
    table = graded()
    table["grade"] = [
        f"{grade:.0f}" if grade % 1 == 0 else f"{grade - 0.5:.0f}-{grade + 0.5:.0f}" for grade in table.grade
    ]
    table.to_csv(tmp_path / "grades.csv", sep=";", index=False)
    LIBRARY.to_csv(tmp_path / "samples.csv", sep=";", decimal=",", index=False)
    return ["semantic", "fit", "--samples", str(tmp_path / "samples.csv"), "--ratings", str(tmp_path / "grades.csv")]


@pytest.mark.parametrize(
    "how",
    ["grey_scale", "Gray-scale", "13.6,9.6,6.8,4.8,3.4,2.5,1.7,0.8,0", "13,6; 9,6; 6,8; 4,8; 3,4; 2,5; 1,7; 0,8; 0"],
)
def test_the_command_reads_half_grades_as_they_are_written(command, how):
    found = json_of(*command, "--visual-difference", how, "--ends", 1, 5)["differences"]["grade"]
    assert found["formulas"]["dE00"]["stress"] == pytest.approx(stress(DE00, visual_table(graded()).mean(axis=1)))
    assert len(found["by_pair"]) == 12


def test_the_command_prints_and_reports_the_stress(command, tmp_path):
    options = ["--visual-difference", "grey_scale", "--report", str(tmp_path / "fit.html")]
    printed = CliRunner().invoke(app, command + options, catch_exceptions=False).stdout
    expected = f"{stress(DE00, visual_table(graded()).mean(axis=1)):.1f}"
    assert printed.startswith("[SIMULATED]")
    assert f"STRESS is {expected} against dE00" in printed
    assert f"<b>{expected}</b>STRESS against" in (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "SIMULATED" in (tmp_path / "fit-parts" / "differences.svg").read_text(encoding="utf-8")
    assert len(pd.read_csv(tmp_path / "fit-parts" / "differences-pairs.csv")) == 12
