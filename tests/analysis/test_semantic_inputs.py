"""Every layout of the same ratings gives the same means."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labctl
from labctl.analysis.semantic.search import nearest_samples
from labctl.analysis.semantic.stimuli import SampleNames
from labctl.errors import InputError
from labctl.light.differences import delta_e76
from labctl_simulators.glazes import glaze_reflectance
from tests.support.commands import labctl as run
from tests.support.commands import labctl_json
from tests.support.glaze_ratings import AT_NM, NAMES, ratings_table, samples_table

# From Tables 2 and 3 of "Color Design Decisions for Ceramic Products Based on Quantification of Perceptual
# Characteristics".
PAPER = """Pair,L1,a1,b1,L2,a2,b2,warm,soft,light,natural,lively
1,29.94,-0.26,-2.2,63.16,-7.88,4.07,1.9,3.58,1.48,2.86,1.72
2,85.51,-1.96,1.64,63.46,-11.03,8.65,1.02,1.12,0.66,4.44,1.08
3,29.86,13.42,21.18,59.49,2.37,18.53,1.78,1.22,1.14,3.64,1.68
4,78.76,0.49,10.75,92.86,1.8,6.44,3.94,1.01,1.02,4.64,1.11
5,64.1,5.27,29.91,71.42,-5.32,-4.6,1.44,1.28,1.3,3.74,1.72
6,79.65,-14.09,-7.1,49.18,11.75,11.01,1.56,1.4,1.8,3.2,1.84
7,34.23,6.49,0.71,35.75,-8.68,7.83,4.62,4.29,1.82,2.92,2
8,67.15,-11.09,7.58,64.1,5.27,29.91,1.92,1.9,1.48,2.8,1.92
500,84.53,1.07,3.77,75.78,-11.62,-1.48,1.02,1.22,1.22,4.16,1.05
"""
# Table 4's predictions for pairs' colours, and the true colour of each.
PREDICTED = [
    [73.91, -0.12, 3.02],
    [93.27, 3.09, 19.12],
    [61.47, -16.06, -8.12],
    [80.27, 2.04, 24.43],
    [42, -6.02, 12.67],
]
ACTUAL = [
    [71.52, -0.78, 2.44],
    [94.95, 2.37, 18.53],
    [59.24, -14.71, -7.72],
    [80.82, 1.76, 26.51],
    [40.98, -6.69, 13.3],
]
LONG = ratings_table(6, 4).drop(columns="simulated")
MEANS = LONG.groupby(["condition", "scale"], as_index=False).rating.mean()


def means_of(ratings, samples=None, **options):
    fit = labctl.fit_semantic(samples_table() if samples is None else samples, ratings, networks=False, **options)
    return {(frozenset(e.name.split(" + ")), name): e.score for name, s in fit.scales.items() for e in s.by_stimulus}


def wide(table, by="scale"):
    return table.pivot(index=[*table.columns.difference([by, "rating"])], columns=by, values="rating").reset_index()


def two_columns(table, first, second):
    return table.drop(columns="condition").join(
        table.condition.str.split(" [+] ", expand=True).set_axis([first, second], axis=1)
    )


def with_colours(table):
    lab = samples_table().set_index("name")
    return table.join(lab.add_suffix("1"), on="first").join(lab.add_suffix("* 2"), on="second")


LAYOUTS = {
    "long": LONG,
    "no spaces": LONG.assign(condition=LONG.condition.str.replace(" ", "").str.upper()),
    "ampersand": LONG.assign(condition=LONG.condition.str.replace("+", "&")),
    "hyphen": LONG.assign(condition=LONG.condition.str.replace(" + ", "-")),
    "either order": LONG.assign(
        condition=LONG.condition.where(
            LONG.observer == "P0", LONG.condition.str.replace(r"(.*) \+ (.*)", r"\2 + \1", regex=True)
        )
    ),
    "two columns": two_columns(LONG, "Glaze 1", "Glaze 2"),
    "a column a scale": wide(LONG).assign(age=30, trial=range(24)),
    "a column an observer": wide(LONG, "observer"),
    "no observers": LONG.drop(columns="observer"),
    "means": MEANS.rename(columns={"rating": "Mean"}).assign(sd=0.5),
    "wide means": wide(MEANS).assign(n=4, warm_sd=0.5),
    "with colours": with_colours(two_columns(wide(MEANS), "first", "second")),
    "colours for names": with_colours(two_columns(wide(MEANS), "first", "second")).drop(columns=["first", "second"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_plain_means(layout):
    expected = {(frozenset(row.condition.split(" + ")), row.scale): row.rating for row in MEANS.itertuples()}
    assert means_of(LAYOUTS[layout]) == pytest.approx(expected)


def test_a_survey_has_a_column_for_each_scale_and_sample():
    survey = pd.DataFrame({"subject": [1, 2], "warm_red-01": [5, 4], "warm_cyan-01": [1, 2], "soft_red-01": [2, 2]})
    assert [*means_of(survey).values()] == pytest.approx([1.5, 4.5, 2])


def test_one_table_may_hold_reflectances_and_means():
    table = pd.DataFrame([glaze_reflectance(name, AT_NM) for name in NAMES[:12]], columns=AT_NM.astype(int))
    fit = labctl.fit_semantic(ratings=table.assign(name=NAMES[:12], **{"calm (0-100)": range(12)}), networks=False)
    assert [(each.name, each.low, each.high) for each in fit.scales.values()] == [("calm", 0, 100)]
    np.testing.assert_allclose(fit.model.lab, samples_table()[[*"Lab"]][:12], atol=0.01)


def test_the_papers_second_pair_is_refused_and_its_glazes_are_17(tmp_path):
    (path := tmp_path / "paper.csv").write_text(PAPER)
    with pytest.raises(InputError, match=r"line 3, column 'light': 0\.66 is beyond the scale's ends, 1 and 5"):
        labctl.fit_semantic(path, path)
    fit = labctl.fit_semantic(ratings=path, ends=(0, 5))
    assert (fit.samples, fit.stimuli, [*fit.scales]) == (17, 9, ["warm", "soft", "light", "natural", "lively"])


def test_the_papers_predictions_snap_to_their_glazes():
    rows = np.array([line.split(",")[1:7] for line in PAPER.splitlines()[1:]], float)
    library = np.vstack([ACTUAL, rows.reshape(-1, 3)])
    assert delta_e76(PREDICTED, ACTUAL) == pytest.approx([2.546, 1.921, 2.637, 2.170, 1.373], abs=1e-3)
    for difference in ("dE76", "dE00"):
        assert nearest_samples(library, np.array(PREDICTED)[:, None], difference)[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_a_samples_own_name_wins_over_a_split_but_not_over_two_columns():
    samples = pd.DataFrame({"name": ["A", "B", "A + B"], "L": [20, 40, 60], "a": 0, "b": 0})
    single = labctl.fit_semantic(samples, {"condition": ["A + B", "A"], "rating": [1, 2]})
    paired = labctl.fit_semantic(samples, {"body": ["A", "A + B"], "trim": ["B", "B"], "rating": [1, 2]})
    assert (single.paired, paired.paired, paired.roles, paired.rated_samples) == (False, True, ("body", "trim"), 3)
    with pytest.raises(InputError, match="could be"):
        SampleNames(["A", "B + C", "A + B", "C"]).find("A + B + C")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.from_regex(r"[a-z釉][a-z0-9 /&_-]{0,6}[a-z0-9]", fullmatch=True), min_size=2, max_size=5, unique=True)
)
def test_any_names_joined_by_a_plus_are_found(names):
    assert SampleNames(names).find(f"{names[1].upper()}+ {names[0]}") == (1, 0)


@pytest.mark.parametrize(
    ("ratings", "options", "message"),
    [
        (LONG.replace({"condition": {LONG.condition[0]: "cyan-01 + mauve"}}), {}, "such as 'cyan-01 \\+ mauve'"),
        (LONG, {"ends": (2, 4)}, "ends, 2 and 4"),
        (LONG, {"ends": (5, 1)}, "low one first"),
        (LONG, {"scales": ["wram"]}, "Did you mean 'warm'"),
        (LONG, {"exclude": ["P9"]}, "unknown observer"),
        (LONG.assign(simulated=LONG.observer == "P0"), {}, "mixes simulated and real"),
        (two_columns(LONG, "first", "second").assign(first=""), {}, "a rating and no condition"),
        (LONG.drop(columns="rating"), {}, "no column of ratings"),
        (wide(MEANS).astype(str).assign(**{"hard-soft": [*"12345", "high"]}), {}, "'high' is not a number"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(ratings, options, message):
    with pytest.raises(InputError, match=message):
        means_of(ratings, **options)


def test_observers_and_scales_can_be_left_out():
    kept = LONG[(LONG.observer != "P1") & (LONG.scale == "hard-soft")]
    assert means_of(LONG, exclude=["p1"], scales=["soft"]) == means_of(kept)


def test_the_ratings_heading_may_give_the_ends():
    fit = labctl.fit_semantic(samples_table(), LONG.rename(columns={"rating": "Rating (-3 to 7)"}))
    assert {(scale.low, scale.high) for scale in fit.scales.values()} == {(-3, 7)}


def test_other_ranges_are_not_taken_for_the_papers():
    scale = labctl.fit_semantic(samples_table(), LONG.assign(rating=LONG.rating - 3)).scales["cold-warm"]
    assert (scale.bounded, scale.low, scale.high) == (False, -2, 2)


@pytest.mark.thorough
def test_the_command_fits_saves_and_overwrites_nothing(tmp_path):
    samples_table().to_csv(tmp_path / "s.csv", index=False)
    ratings_table(20, 3).to_csv(tmp_path / "r.csv", index=False, sep=";")
    arguments = ["semantic", "fit", "--samples", tmp_path / "s.csv", "--ratings", tmp_path / "r.csv"]
    found = labctl_json(tmp_path, *arguments, "--save", tmp_path / "m.json")
    assert found["simulated"]
    assert [each.rmse for each in labctl.read_semantic_model(tmp_path / "m.json").scales] == [
        each["rmse"] for each in found["scales"].values()
    ]
    again = run(tmp_path, *arguments, "--save", tmp_path / "m.json")
    assert (again.returncode, "overwrites nothing" in again.stderr) == (2, True)
    assert "[SIMULATED] 20 pairs rated" in run(tmp_path, *arguments, "--no-networks").stdout


@pytest.mark.parametrize(
    ("table", "refusal"),
    [
        ("Illuminant: A\nname,L,a,b\nx,50,1,2\ny,60,3,4\n", "CIELAB is for A"),
        ("name,L,a,b,specular\nx,50,1,2,SCI\ny,60,3,4,SCE\n", "mixes SCE and SCI"),
    ],
)
def test_a_semantic_fit_refuses_colours_that_cannot_be_compared(tmp_path, table, refusal):
    (tmp_path / "s.csv").write_text(table, encoding="utf-8")
    ratings = {"observer": ["A", "A"], "condition": ["x", "y"], "scale": ["warm"] * 2, "rating": [1, 2]}
    with pytest.raises(InputError, match=refusal):
        labctl.fit_semantic(tmp_path / "s.csv", ratings)
