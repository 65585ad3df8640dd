"""`labctl fit` on anyone's tables: ratings with factors and several scales, choices, and models of their scores."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import labctl
from labctl.analysis.model import Model
from labctl.cli import app
from labctl.errors import InputError
from labctl.light import tm30, white
from labctl.spectrum import GRID_NM
from tests.support.commands import json_of
from tests.support.glaze_ratings import ratings_table, samples_table

FACTORS = ["cct_k", "lux"]
AS_OPTIONS = ["--factor", "cct_k", "--factor", "lux"]
SCALES = ["cool-warm", "dim-bright", "pleasant"]


@pytest.fixture(scope="module")
def wide():
    """Warmth falls with CCT, brightness rises with illuminance, and pleasantness is noise."""
    rng = np.random.default_rng(0)
    cells = itertools.product([f"P{number}" for number in range(8)], (3000, 4500, 6500), (50, 200, 1000))
    table = pd.DataFrame(cells, columns=["observer", *FACTORS])
    truths = [9 - table.cct_k / 1000, np.log(table.lux) - 1, 4]
    for name, truth in zip(SCALES, truths, strict=True):
        table[name] = (truth + rng.normal(0, 0.8, len(table))).round().clip(1, 7)
    return table


def as_long(wide):
    return wide.melt(["observer", *FACTORS], var_name="scale", value_name="rating")


def one_scale(wide):
    return wide[["observer", *FACTORS]].assign(rating=wide["dim-bright"])


def test_each_scale_gets_students_intervals_and_the_anova_of_statsmodels(wide, tmp_path):
    from statsmodels.stats.anova import AnovaRM

    as_long(wide).to_csv(tmp_path / "r.csv", index=False)
    fit = json_of("fit", "--ratings", tmp_path / "r.csv", *AS_OPTIONS)
    assert list(fit["scales"]) == SCALES
    for name, scale in fit["scales"].items():
        theirs = AnovaRM(wide.assign(y=wide[name]), "y", "observer", FACTORS).fit().anova_table["F Value"]
        assert {each["factor"]: each["f"] for each in scale["effects"]} == pytest.approx(theirs.to_dict())
        for condition in scale["by_condition"]:
            ratings = wide.query("cct_k == {cct_k} and lux == {lux}".format(**condition["levels"]))[name]
            low, high = stats.ttest_1samp(ratings, 0).confidence_interval()
            assert [condition[key] for key in ("score", "low", "high")] == pytest.approx([ratings.mean(), low, high])


def test_a_wide_table_gives_what_its_long_form_gives(wide):
    long = labctl.fit(ratings=as_long(wide), factors=FACTORS)
    assert labctl.fit(ratings=wide, factors=FACTORS).summary() == long.summary()
    assert labctl.fit(ratings=wide, factors=FACTORS, scale="Pleasant").scales == {"pleasant": long.scales["pleasant"]}


def test_an_only_scale_is_named_rating_and_its_figures_are_the_fits_own(wide):
    fit = labctl.fit(ratings=one_scale(wide), factors=FACTORS)
    summary = fit.summary()
    assert list(summary["scales"]) == ["rating"]
    assert summary["alpha"] == fit.alpha == labctl.reliability(one_scale(wide), factors=FACTORS).alpha
    assert fit.scores["cct_k=3000 lux=50"] == pytest.approx(
        wide.query("cct_k == 3000 and lux == 50")["dim-bright"].mean()
    )
    with pytest.raises(InputError, match="--spectra"):
        fit.require_model()


def test_several_scales_have_no_figures_in_common(wide):
    fit = labctl.fit(ratings=wide, factors=FACTORS, exclude="p0")
    assert (fit.observers, fit.notes[0]) == (7, "Observer P0 is excluded.")
    assert "alpha" not in fit.summary()
    with pytest.raises(AttributeError, match=r"scales\[NAME\]"):
        _ = fit.alpha
    with pytest.raises(InputError, match="Choose one with --scale"):
        labctl.reliability(wide, factors=FACTORS)


def test_the_text_opens_with_the_findings(wide, tmp_path):
    wide.rename(columns={"observer": "Subj"}).to_csv(tmp_path / "r.csv", index=False)
    arguments = ["fit", "--ratings", str(tmp_path / "r.csv"), *AS_OPTIONS, "--column", "observer=Subj"]
    warm, bright, pleasant = CliRunner().invoke(app, arguments).stdout.splitlines()[:3]
    assert warm.startswith("cool-warm: depends on cct_k (p < 0.001). Highest: cct_k=3000")
    assert bright.startswith("dim-bright: depends on lux (p < 0.001).")
    assert pleasant.startswith("pleasant: no factor has a clear effect.")


def test_one_observer_gives_means_and_a_note(wide):
    fit = labctl.fit(ratings=wide.query("observer == 'P0'"), factors=FACTORS)
    assert fit.scales["pleasant"].scores["cct_k=3000 lux=50"] == wide.pleasant[0]
    assert fit.notes.count("Effects need at least two observers.") == 1
    json.dumps(fit.summary(), allow_nan=False)


def test_a_semantic_fit_takes_the_same_names_for_columns():
    ratings = ratings_table(6, 4)
    titles = {"observer": "Who", "condition": "What", "rating": "Antwort"}
    renamed = labctl.fit_semantic(samples_table(), ratings.rename(columns=titles), columns=titles, networks=False)
    assert renamed.summary() == labctl.fit_semantic(samples_table(), ratings, networks=False).summary()


def choices_by(truth, observers=12):
    """Each observer decides every pair both ways round, by Thurstone's model."""
    rng = np.random.default_rng(0)
    rows = [
        (f"P{observer}", first, second, first if rng.normal(truth[first] - truth[second]) > 0 else second)
        for observer in range(observers)
        for first, second in itertools.permutations(truth, 2)
    ]
    return pd.DataFrame(rows, columns=["observer", "first", "second", "chosen"])


def test_choices_give_scores_by_either_model(tmp_path):
    truth = {"a": -0.6, "b": 0.0, "c": 0.6}
    choices_by(truth, 100).rename(columns={"observer": "Who"}).to_csv(tmp_path / "c.csv", index=False)
    table = ["--choices", tmp_path / "c.csv", "--column", "observer=Who"]
    z = {each["name"]: each["score"] for each in json_of("fit", *table)["scores"]}
    logits = {each["name"]: each["score"] for each in json_of("fit", *table, "--model", "bradley-terry")["scores"]}
    assert z == pytest.approx(truth, abs=0.12)
    assert logits["c"] / z["c"] == pytest.approx(1.7, abs=0.1)  # the logistic is about that much wider
    assert len(json_of("reliability", *table)["by_observer"]) == 100


def planckians(ccts_k, illuminances_lux):
    """Lights by name, as irradiance, in a table of spectra."""
    lights = {}
    for cct_k, lux in itertools.product(ccts_k, illuminances_lux):
        shape = tm30.planckian(np.array([float(cct_k)]))
        lights[f"{cct_k}K {lux}lx"] = (shape * lux / white.lux(shape))[0]
    table = pd.DataFrame(lights, GRID_NM).T
    table.attrs["unit"] = "W/(m2 nm)"
    return table


def test_too_few_lights_for_a_model_give_a_note(wide, tmp_path):
    named = wide.assign(condition=[f"{row.cct_k}K {row.lux}lx" for row in wide.itertuples()])
    fit = labctl.fit(ratings=named, spectra=planckians((3000, 4500, 6500), (50, 200, 1000)), factors=FACTORS)
    assert list(fit.spectral) == SCALES
    assert fit.notes == ["No spectral model is fitted, since one needs 12 conditions and there are 9."]
    assert fit.scales["dim-bright"].effects[1].p < 0.001


@pytest.mark.thorough
def test_a_model_of_choices_has_no_ends_and_ranks_across_whites(tmp_path):
    ccts_k = range(2700, 6600, 300)
    truth = {f"{cct_k}K 200lx": (cct_k - 4500) / 1500 for cct_k in ccts_k}
    fit = labctl.fit(choices=choices_by(truth), spectra=planckians(ccts_k, [200]))
    fit.model.save(tmp_path / "m.json")
    rows = labctl.predict(tmp_path / "m.json", planckians((3150, 4650, 6150), [200]))
    assert [row["score"] for row in rows] == pytest.approx([-0.9, 0.1, 1.1], abs=0.2)
    assert [(row["rank"], row["level"]) for row in rows] == [(3, "low"), (2, "medium"), (1, "high")]
    assert "from choices, as Thurstone's z" in Model.read(tmp_path / "m.json").description()
    with pytest.raises(InputError, match="That model is of choice"):
        labctl.predict(fit.model, "D65", scale="warm")


@pytest.mark.thorough
def test_lights_that_differ_only_in_illuminance_give_a_model_of_that():
    rng = np.random.default_rng(0)
    levels_lux = np.geomspace(20, 2000, 12).round().astype(int)
    rows = [
        (observer, f"4000K {lux}lx", "dim-bright", 2 * np.log10(lux) - 1 + rng.normal(0, 0.3))
        for observer, lux in itertools.product("ABCDEF", levels_lux)
    ]
    ratings = pd.DataFrame(rows, columns=["observer", "condition", "scale", "rating"])
    fit = labctl.fit(ratings=ratings, spectra=planckians([4000], levels_lux), ends=(0, 7))
    json.dumps(fit.summary(), allow_nan=False)
    (row,) = labctl.predict(fit.model, planckians([4000], [300]))
    assert row["score"] == pytest.approx(2 * np.log10(300) - 1, abs=0.25)
    assert "on dim-bright" in fit.model.description()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choices": "c.csv"}, "either ratings or choices"),
        ({"model": "thurston"}, "Did you mean 'thurstone'"),
        ({"best": "low"}, "Give those with --spectra"),
        ({"scale": "warmth"}, "unknown scale 'warmth'"),
        ({"exclude": ["P9"]}, "unknown observer"),
    ],
)
def test_options_that_do_not_fit_are_refused(wide, options, message):
    with pytest.raises(InputError, match=message):
        labctl.fit(ratings=wide, factors=FACTORS, **options)
