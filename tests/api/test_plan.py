"""`labctl plan`: noise from a pilot, the designs compared, and the recommendation written."""

import tomllib

import numpy as np
import pytest

from labctl import fit
from labctl.analysis import designs
from labctl.analysis.effects import effects
from labctl.analysis.raters import Raters, measure
from labctl.analysis.ratings import Ratings
from labctl.api.plan import plan
from labctl.errors import InputError
from labctl.records.ledger import Ledger
from labctl.records.revisions import PlaceTaken
from labctl.study.folder import create, read_setup
from labctl.study.rewriting import rewrite
from labctl.study.steps import SCORED
from tests.support.commands import labctl, labctl_json
from tests.support.lab import do_jobs, real_rig
from tests.support.schedules import schedules, study_of
from tests.support.studies import set_keys


@pytest.fixture
def template(folder, monkeypatch):
    monkeypatch.setattr(designs, "STUDIES", 4)
    create(folder, "fidelity")
    return folder


def rate(raters, observer, exhibit, condition, rng):
    """Ratings about 5, unclipped, and the true scores."""
    observers, exhibits, conditions = (each.max() + 1 for each in (observer, exhibit, condition))
    truth = rng.normal(size=conditions)
    truth = (truth - truth.mean()) / truth.std() * raters.spread
    shared = (truth + rng.normal(0, raters.unexplained, conditions))[condition]
    shared += rng.normal(0, raters.exhibit_by_condition, (exhibits, conditions))[exhibit, condition]
    own = rng.normal(0, raters.offset, observers)[observer] + rng.normal(0, raters.trial, len(observer))
    own += rng.normal(0, raters.observer_by_condition, (observers, conditions))[observer, condition]
    rating = 5 + rng.normal(1, raters.gain, observers)[observer] * shared + own
    return Ratings.of(observer, exhibit, condition, rating, simulated=True), 5 + truth


def crossed(*counts):
    return np.indices(counts).reshape(3, -1)


def pilot_of(raters, *counts):
    ratings = rate(raters, *crossed(*counts), np.random.default_rng(1))[0]
    columns = {key: getattr(ratings, key) for key in ("observer", "exhibit", "condition")}
    return columns | {"rating": ratings.rating.clip(0, 10)}


def test_a_large_pilot_gives_back_the_noise_that_was_put_in():
    put_in = Raters(1.5, offset=1, gain=0.3, observer_by_condition=0.8, exhibit_by_condition=0.5, trial=0.6)
    trials = crossed(150, 4, 80)
    found = measure(
        rate(put_in, *trials[:, np.random.default_rng(0).random(48_000) < 0.7], np.random.default_rng(0))[0], (0, 10)
    )
    assert vars(found.raters) == pytest.approx(vars(put_in), rel=0.15)
    assert found.exhibits_disagree is False


@pytest.mark.parametrize(
    ("counts", "given"),
    [
        ((3, 4, 60), {"spread", "trial", "observer_by_condition", "exhibit_by_condition"}),
        ((6, 1, 60), {"spread", "offset", "gain", "trial"}),
        ((1, 4, 60), {"spread", "trial"}),
        ((1, 1, 60), set()),
        ((2, 2, 2), set()),
    ],
)
def test_a_small_pilot_gives_only_what_it_can(counts, given):
    found = measure(rate(Raters(), *crossed(*counts), np.random.default_rng(0))[0], (0, 10))
    assert set(found.names) == given
    assert found.raters.trial == pytest.approx(1.1, rel=0.2)


@pytest.mark.parametrize("keys", [{}, {"conditions_each": 24, "exhibits_each": 1}])
def test_the_expected_noise_of_a_score_is_that_of_real_schedules(keys):
    study, rng = study_of(15, 4, preview_s=0, **keys).model_copy(update={"observers": 16}), np.random.default_rng(0)
    steps = [(place, step) for place, steps in enumerate(schedules(study, 16)) for step in steps]
    trials = np.array([(place, int(s.exhibit[1]), int(s.condition)) for place, s in steps if s.kind in SCORED]).T
    errors = [
        effects(given.cells()[0]).scores - truth for given, truth in (rate(Raters(), *trials, rng) for _ in range(100))
    ]
    expected = designs.design_of(study).score_variance(Raters(), 4) + Raters().panel_variance(16)
    assert np.mean(np.square(errors)) == pytest.approx(expected, rel=0.12)


def test_the_recommendation_is_cheaper_no_worse_and_written_with_the_comments_kept(template):
    path = template / "study.toml"
    path.write_bytes(before := path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    found = plan(template, apply=True)
    now, best, study = found.now, found.recommended, read_setup(template).study
    assert (found.simulated, now.hours, now.error_ratio) == (True, pytest.approx(34 * 10_660 / 3600), 1)
    assert best.hours < now.hours
    assert max(best.error_ratio, best.worst_error_ratio) <= 1
    assert max(each.session_s for each in [best, *found.alternatives]) <= now.session_s
    assert sum(step.duration_s for steps in schedules(study, study.observers) for step in steps) == pytest.approx(
        best.hours * 3600
    )
    printed, written, after = tomllib.loads(found.toml), tomllib.loads(path.read_text("utf-8")), path.read_bytes()
    assert printed["session"].items() <= written["session"].items()
    assert after.count(b"\n") == after.count(b"\r\n") == before.count(b"\n")
    assert all(line.rpartition(b"# ")[2] in after for line in before.splitlines() if b"# " in line)


def test_exhibits_that_disagree_are_all_kept_and_a_budget_is_met(template):
    found = plan(template, pilot=pilot_of(Raters(1.2, exhibit_by_condition=1.2), 3, 4, 60), hours=40)
    assert "disagree" in found.warnings[0]
    assert {each.exhibits_each for each in [found.recommended, *found.alternatives]} == {4}
    assert 30 < found.recommended.hours <= 40
    assert found.assumed == ["offset", "gain", "unexplained"]


def test_a_pilot_that_does_not_follow_the_lights_is_set_aside(template):
    pilot = pilot_of(Raters(), 2, 2, 30)
    found = plan(template, pilot=pilot | {"rating": np.full(120, 5.0)}, hours=12)
    assert (found.noise, found.assumed) == (vars(Raters()), [*vars(Raters())])
    assert "hardly follow the lights" in found.warnings[0]


def test_a_real_rig_takes_no_simulated_pilot_and_keeps_a_design_that_was_rated(template):
    before = (template / "study.toml").read_bytes()
    with real_rig(template):
        with pytest.raises(InputError, match="pilot is simulated"):
            plan(template, pilot=pilot_of(Raters(), 3, 4, 20) | {"simulated": True})
        ledger = Ledger(read_setup(template))
        ledger.add(PlaceTaken(stamp=ledger.stamp, run_number=4, design_id="d", tuning_id="t"))
        with pytest.raises(InputError, match="its design must stay"):
            plan(template, apply=True)
    assert (template / "study.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hours": 0}, "above 0"),
        ({"hours": float("nan")}, "above 0"),
        ({"seed": -1}, "from 0 up"),
        ({"pilot": {"observer": ["A", "B"], "condition": ["x", "x"], "rating": [5, 70]}}, "beyond the study's scale"),
    ],
)
def test_bad_input_is_named(template, options, message):
    with pytest.raises(InputError, match=message):
        plan(template, **options)


def test_a_file_that_was_edited_or_would_be_invalid_is_left_alone(template):
    setup = read_setup(template)
    with pytest.raises(InputError, match="exhibits_each"):
        rewrite(setup, {"session": {"exhibits_each": 9}})
    assert read_setup(template).study == setup.study
    set_keys(template / "study.toml", view_s=9)
    with pytest.raises(InputError, match="edited meanwhile"):
        rewrite(setup, {"observers": 9})
    assert read_setup(template).study.observers == 34


@pytest.mark.thorough
def test_the_recommended_study_is_designed_tuned_run_and_fitted(folder):
    create(folder, "fidelity")
    set_keys(folder / "study.toml", voice=False)
    best = labctl_json(folder, "plan", "--apply")["recommended"]
    do_jobs(folder, "calibrate", "design", "tune")
    observers = 2 * best["conditions"] // (best["conditions_each"] - best["anchors"]) + 1
    for number in range(observers):
        do_jobs(folder, "run", observer=f"P{number}", simulate=True)
    found = fit(folder)
    assert found.conditions == best["conditions"]
    assert found.models["default"].rmse < 0.7 * found.models["constant"].rmse
    assert f"simulated ratings by {observers} observers in this study's sessions" in labctl(folder, "plan").stdout
