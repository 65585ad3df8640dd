import json
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.preprocessing import scale

import labctl
from labctl.analysis.estimators import Networks, models
from labctl.analysis.features import Components
from labctl.analysis.gaussian_process import GaussianProcess
from labctl.analysis.model import Meaning
from labctl.analysis.network import Network
from labctl.analysis.validation import ModelComparison
from labctl.errors import InputError
from labctl.light import starts, tables, tm30
from labctl.light.targets import Target, Tolerance
from labctl.spectrum import GRID_NM
from labctl_simulators.truths import true_score
from tests.support.colour_science import assert_meets, by_colour_science
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.studies import ledger_of, toml_value, tuning_of


def true_scores(spectra):
    references = tm30.reference_illuminant(labctl.metrics(GRID_NM, spectra).cct_k)
    return np.array([true_score(*pair) for pair in zip(spectra, references, strict=True)])


@pytest.fixture(scope="module")
def lights(tuned_original):
    """260 whites of the simulated lamp, and each one's ratings by 12 raters."""
    lamp, rng = labctl.read_lamp(tuned_original).model, np.random.default_rng(0)
    goals = [Target(cct_k=cct_k, lux=50).within(Tolerance()) for cct_k in (2700, 3300, 4000)]
    spectra = np.vstack([starts.metamers(lamp, goal, lamp.limits(0.9), rng)[1][100:] for goal in goals])
    spectra = rng.permutation(spectra[labctl.metrics(GRID_NM, spectra).rf > 65])[:260]
    return spectra, (true_scores(spectra)[:, None] + rng.normal(0, 0.5, 12) + rng.normal(0, 1, (260, 12))).clip(0, 10)


@pytest.fixture(scope="module")
def fitted(lights, tmp_path_factory):
    """From tables of the first 60, as another lab might send them."""
    folder, names = tmp_path_factory.mktemp("tables"), pd.Index([f"Lamp {n}" for n in range(60)], name="name")
    pd.DataFrame(lights[0][:60], names, GRID_NM).assign(unit="W/m2/nm").to_csv(folder / "s.csv")
    ratings = pd.DataFrame(lights[1][:60], names.str.upper().rename("condition")).rename_axis(columns="observer")
    ratings.stack().rename("rating").to_csv(folder / "r.csv", sep=";", decimal=",")
    files = ["--spectra", folder / "s.csv", "--ratings", folder / "r.csv", "--ends", 0, 10]
    return folder, files, json_of("fit", *files, "--save", folder / "model.json")


@given(st.integers(0, 999))
def test_the_networks_jacobian_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    network, x = Network.nguyen_widrow(5, 10, rng), rng.random((4, 5))
    assert len(network.weights) == 71
    numeric = approx_fprime(network.weights, lambda weights: Network(weights, 10)(x))
    assert network.jacobian(x) == pytest.approx(numeric, abs=1e-5)


def test_the_network_learns_a_curved_function():
    x = np.random.default_rng(0).random((400, 5))
    y = np.sin(5 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2
    errors = Networks(count=3).fit(x[:300], y[:300]).predict(x[300:]) - y[300:]
    assert errors.std() < 0.05 * y.std()


def test_the_gaussian_process_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    x, noises = rng.normal(size=(50, 3)), rng.uniform(0.5, 2, 40)
    y = np.sin(x[:40, 0]) + x[:40, 1] / 2 + rng.normal(0, 0.1, 40)
    ours = GaussianProcess.fitted([x[:40]], 1, y, noises)

    def theirs(logs):
        t, linear, height, noise = np.exp(logs)
        kernel = height * kernels.Matern((1.5 / t) ** 0.5, nu=2.5) + linear / 3 * kernels.DotProduct(1e-12) + 1
        return GaussianProcessRegressor(kernel, alpha=noise * noises, optimizer=None).fit(x[:40], y)

    def log_posterior(logs):
        return theirs(logs).log_marginal_likelihood_value_ - np.square((logs - [-3, -3, -0.5, -3.5]) / 2).sum() / 2

    logs = np.log([3 * ours.curved[0], 3 * ours.linear[0], ours.height, ours.noise])
    mean, sd = theirs(logs).predict(x[40:], return_std=True)
    assert np.array(ours.predict(x[40:])) == pytest.approx(np.array([mean, sd**2]))
    assert np.abs(approx_fprime(logs, log_posterior, 1e-6)).max() < 0.02


def test_the_components_are_scikit_learns():
    spectra = np.random.default_rng(0).random((40, 401))
    ours = Components.of(spectra).scores(spectra)
    assert ours == pytest.approx(PCA(5).fit_transform(scale(spectra[:, ::5] / spectra[:, ::5].max(axis=1)[:, None])))


@pytest.mark.parametrize("name", ["paper", "default", "ridge"])
def test_validation_rewards_signal_and_not_memory(name):
    rng, model = np.random.default_rng(0), clone(models()[name])
    heights = rng.random((150, 4))
    spectra = 1 + heights @ np.exp(-(((GRID_NM - np.array([[450], [520], [590], [650]])) / 25) ** 2))
    signal, noise = 5 + 4 * (heights[:, 0] - heights[:, 2]), rng.normal(5, 1, 150)
    assert ModelComparison(spectra, signal, np.ones(150), (3, 6)).judge(model).rmse < 0.4 * signal.std()
    assert ModelComparison(spectra, noise, np.ones(150), (3, 6)).judge(model).rmse > 0.95 * noise.std()


def test_a_saved_model_scores_new_lamps_within_its_intervals_and_knows_its_limits(fitted, lights, tmp_path):
    folder, _, fit = fitted
    errors = {name: each["rmse"] for name, each in fit["models"].items()}
    assert fit["noise_floor"] == pytest.approx(12**-0.5, rel=0.1)
    assert fit["noise_floor"] * 0.8 < errors["default"] < 0.8 * min(errors["paper"], errors["rf"], errors["ridge"])

    rows = pd.DataFrame(labctl.predict(folder / "model.json", (GRID_NM, 1000 * lights[0][60:])))
    observed = pd.Series(lights[1][60:].mean(axis=1))
    assert 0.9 <= observed.between(rows.low, rows.high).mean() < 1
    assert (rows.outside != "").mean() < 0.2
    assert set(rows.group_k) == {2700, 3500, 4000}
    assert (rows.groupby("group_k").score.rank(ascending=False) == rows["rank"]).all()
    assert (rows.level == pd.cut(rows.score, [-1, 10 / 3, 20 / 3, 11], labels=["low", "medium", "high"])).all()

    lamps = {name: tables.illuminant(name) for name in ("D65", "HP1")} | {
        "blue": 1.0 * (GRID_NM < 480),
        "off": 0 * GRID_NM,
    }
    pd.DataFrame(lamps, pd.Index(GRID_NM, name="nm")).to_csv(tmp_path / "lamps.csv")
    daylight, sodium, blue, off = json_of("predict", folder / "model.json", tmp_path / "lamps.csv")
    assert "its CCT is 650" in daylight["outside"]
    assert "its Rf is" in sodium["outside"]
    assert (blue["score"], off["score"], off["outside"]) == (None, None, "No score: the light is dark.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model | {"format_version": 3}, "later labctl"),
        (lambda model: model | {"feature_sds": [1.0]}, "not a whole labctl model"),
        (lambda model: model | {"ranges": {}}, "not a whole labctl model"),
        (lambda model: [model], "not a whole labctl model"),
    ],
)
def test_a_damaged_model_is_refused(fitted, tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(change(json.loads((fitted[0] / "model.json").read_bytes()))))
    with pytest.raises(InputError, match=message):
        labctl.read_model(tmp_path / "m.json")


def test_a_saved_model_keeps_what_its_scores_mean(fitted, tmp_path):
    meaning = Meaning(name="cool-warm", labels=("cool", "warm"), against="")
    labctl.read_model(fitted[0] / "model.json").model_copy(update={"meaning": meaning}).save(tmp_path / "m.json")
    assert labctl.read_model(tmp_path / "m.json").description() == (
        "Scores are mean ratings on cool-warm. They run from 0 (cool) to 10 (warm), where high is good. "
        "Each light was judged alone."
    )


def test_tables_that_cannot_be_fitted_say_why(fitted, lights):
    spectra = {f"lamp {n}": each for n, each in enumerate(lights[0][:60])}
    ratings = pd.read_csv(fitted[0] / "r.csv", sep=";", decimal=",")
    for given_spectra, options, message in [
        (dict([*spectra.items()][1:]), {}, "1 of the 60 rated conditions have no spectrum, such as 'LAMP 0'"),
        (spectra | {"lamp 0": spectra["lamp 1"]}, {}, "have one spectrum"),
        (spectra | {"lamp 0": 2 * spectra["lamp 1"]}, {}, "differ only in level. Give their unit"),
        (spectra | {"lamp 0": 1.0 * (GRID_NM < 480)}, {}, "'LAMP 0' has no TM-30 values"),
        (spectra, {"ends": (1, 5)}, "beyond the scale's ends"),
        (spectra, {"level_edges": (7, 3)}, "edges should rise"),
    ]:
        with pytest.raises(InputError, match=message):
            labctl.fit(spectra=(GRID_NM, given_spectra), ratings=ratings, **options)
    with pytest.raises(InputError, match="12 conditions and there are 5"):
        labctl.fit(spectra=(GRID_NM, spectra), ratings=ratings[:60]).require_model()
    with pytest.raises(InputError, match="overwrites nothing"):
        json_of("fit", *fitted[1], "--save", fitted[0] / "r.csv")


@pytest.mark.parametrize(("best", "first_level"), [(None, "high"), ("low", "low")])
def test_the_good_end_is_high_unless_the_user_says_otherwise(fitted, lights, best, first_level):
    ratings = pd.read_csv(fitted[0] / "r.csv", sep=";", decimal=",").eval("rating = 7 - 0.6 * rating")[:240]
    fit = labctl.fit(spectra=fitted[0] / "s.csv", ratings=ratings, best=best)
    rows = labctl.predict(fit.model, fitted[0] / "s.csv")
    group = [row for row in rows if row["group_k"] == rows[0]["group_k"]]
    scores = [row["score"] for row in sorted(group, key=lambda row: row["rank"])]
    assert (fit.model.best, scores) == (first_level, sorted(scores, reverse=first_level == "high"))


@pytest.mark.parametrize(
    ("scores", "printed"),
    [([0] * 5, -0.851954), ([0.5] * 5, 0.990950), ([1] * 5, 1.300912), ([0.1, 0.3, 0.5, 0.7, 0.9], 0.438625)],
)
def test_the_published_weights_give_the_fixtures(scores, printed):
    assert json_of("published", "--scores", *scores)[0]["output"] == pytest.approx(printed, abs=1e-6)


def test_the_published_network_scores_a_spectrum_only_with_the_missing_constants(tmp_path):
    spectrum = np.interp(GRID_NM, [380, 385, 390, 395, 400, 405], [1, 3, 5, 7, 9, 10])
    with pytest.raises(InputError, match="does not print its eigenvectors"):
        labctl.published(spectra=(GRID_NM, spectrum))
    constants = {"normalise": "peak", "loadings": (2 * np.eye(81, 5)).tolist(), "rating_min": 2, "rating_max": 12}
    constants |= {"score_min": [0] * 5, "score_max": [2] * 5}
    (tmp_path / "c.toml").write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in constants.items()))
    (row,) = labctl.published(spectra=(GRID_NM, spectrum), constants=tmp_path / "c.toml")
    assert row["rating"] == pytest.approx(6.38625, abs=1e-5)
    # At the middle of -1..1 only the biases count, and adding them mirrors the network about the middle.
    assert labctl.published([0.5] * 5, bias="add", inputs="-1..1")[0]["output"] == pytest.approx((1 + 0.851954) / 2)


@pytest.mark.thorough
def test_a_models_best_lights_keep_their_limits_and_become_a_study(fitted, lights, tuned, tmp_path):
    model, most_damage = fitted[0] / "model.json", 0.21
    for options, message in [
        ({"cct_k": 6500}, r"knows lights of 2\d+-40\d0 K"),
        ({"lux": 500}, "knows only 50 lx"),
        ({"cct_k": 4000, "most_damage_mw_lm": 0.1}, "the least damage is 0.2"),
    ]:
        with pytest.raises(InputError, match=message):
            labctl.best_lights(model, tuned, **options)
    limits = ["--cct-range", 3000, 3500, "--max-damage", most_damage, "--steps", 3]
    outputs = ["--follow-up", tmp_path / "next", "--plot", tmp_path / "curve.svg"]
    rows = pd.DataFrame(json_of("-C", tuned, "design", "--model", model, *limits, *outputs))
    assert len(rows) == 3
    assert rows.simulated.all()
    assert rows.score.is_monotonic_decreasing
    assert rows.damage_mw_lm.is_monotonic_decreasing
    assert rows.damage_mw_lm.max() <= most_damage
    spectra = labctl.read_lamp(tuned).spectrum([*rows.drives])
    assert not any(row["outside"] for row in labctl.predict(model, (GRID_NM, spectra)))
    rated = labctl.metrics(GRID_NM, lights[0][:60])
    allowed = lights[0][:60][(np.abs(rated.cct_k - 3250) < 250) & (rated.damage_mw_lm <= most_damage)]
    assert true_scores(spectra[:1]) > true_scores(allowed).max()

    do_jobs(tmp_path / "next", "design", "tune")
    assert do_jobs(tmp_path / "next", "run", observer="A", simulate=True)["trials"] == 16
    shown = {light.name: light.irradiance for light in tuning_of(tmp_path / "next").lights}
    for (_, row), spectrum in zip(rows.iterrows(), spectra, strict=True):
        assert_meets(shown[row["name"]], row.target["cct_k"], 50)
        assert np.linalg.norm(shown[row["name"]] - spectrum) < 0.06 * np.linalg.norm(spectrum)
    assert ledger_of(tmp_path / "next").calibration().id.startswith(tuned.name)


def test_colour_vectors_agree_with_colour_science():
    theirs = by_colour_science(spectrum := tables.illuminant("FL11"))
    reference, test = (each[0] for each in tm30.colour_vectors(spectrum[None], np.array([theirs.CCT])))
    seen, ideal = (each @ [1, 1j] for each in (theirs.averages_test, theirs.averages_reference))
    assert test - reference == pytest.approx((seen - ideal) / theirs.average_norms, abs=1e-3)
    hues = [theirs.colorimetry_data[1].JMh[theirs.bins == hue, 2].mean() for hue in range(16)]
    assert np.angle(reference, deg=True) % 360 == pytest.approx(hues, abs=0.05)


def test_a_report_of_tables_has_its_numbers_figures_and_tables(fitted, tmp_path):
    _, files, fit = fitted
    json_of("report", *files, "--out", tmp_path / "ours.html", "--pdf")
    page, parts = (tmp_path / "ours.html").read_text(encoding="utf-8"), tmp_path / "ours-parts"
    assert "12 observers gave 720 ratings of 60 lights" in page
    assert f"held-out RMSE of {fit['models']['default']['rmse']:.2f}" in page
    assert "SIMULATED" not in page
    assert page.count("<img") == len([*parts.glob("*.pdf")]) == len([*map(ET.parse, parts.glob("*.svg"))]) == 7
    assert pd.read_csv(parts / "models.csv", index_col="name").rmse["ridge"] == pytest.approx(
        fit["models"]["ridge"]["rmse"]
    )
    assert pd.read_csv(parts / "conditions.csv").shape[0] == 60
