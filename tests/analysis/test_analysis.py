from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.analysis.agreement import agreement, stress
from labctl.analysis.pool import choose_sessions, pool
from labctl.errors import InputError
from tests.support.commands import json_of
from tests.support.studies import edit

SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def columns_of(cube):
    """From condition by observer by exhibit, with NaN for a gap."""
    cube = np.atleast_3d(cube)
    labels = (np.char.zfill(each.ravel().astype(str), 3) for each in np.indices(cube.shape))
    return pd.DataFrame(dict(zip(["condition", "observer", "exhibit"], labels, strict=True)) | {"rating": cube.ravel()})


def test_agreement_matches_shrout_and_fleiss(tmp_path):
    columns_of(SHROUT_FLEISS).drop(columns="exhibit").to_csv(tmp_path / "r.csv", index=False)
    found = json_of("reliability", tmp_path / "r.csv")
    assert [found[key] for key in ("alpha", "icc2_1", "icc2_k")] == pytest.approx([0.9093, 0.2898, 0.6201], abs=5e-5)
    assert not found["simulated"]


@pytest.mark.parametrize(
    ("scale", "by_pingouin"),  # 0.7.0: cronbach_alpha, and intraclass_corr's ICC(A,1) and ICC(A,k)
    [("HS", [0.982032513760, 0.496948155228, 0.979346353643]), ("A", [0.952073186929, 0.252962141264, 0.942041657938])],
)
def test_agreement_matches_pingouin_on_48_real_observers(reference_data, scale, by_pingouin):
    ratings = pd.read_csv(reference_data / "ratings" / "bcp37_per_observer.csv").melt("Subject", value_name="Rating")
    ratings[["scale", "condition"]] = ratings.variable.str.split("_", expand=True)
    ratings = ratings.rename(columns={"Subject": "observer"})
    found = labctl.reliability(ratings, scale=scale)
    assert [found.alpha, found.icc2_1, found.icc2_k] == pytest.approx(by_pingouin, abs=1e-9)
    with pytest.raises(InputError, match="2 scales: HS, A"):
        labctl.reliability(ratings)


@given(st.integers(3, 30), st.integers(2, 10), st.integers(0, 999))
def test_alpha_stress_and_each_observers_r_match_their_textbook_formulae(cases, raters, seed):
    table = np.random.default_rng(seed).normal(5, 1, size=(cases, raters))
    found, a, b = labctl.reliability(columns_of(table)), table[:, 0], table.mean(axis=1)
    assert found.alpha == pytest.approx(raters / (raters - 1) * (1 - table.var(axis=0).sum() / table.sum(axis=1).var()))
    assert found.by_observer[0].r == pytest.approx(np.corrcoef(a, table[:, 1:].mean(axis=1))[0, 1])
    factor = a @ a / (a @ b)
    assert stress(a, b) == pytest.approx(100 * np.linalg.norm(a - factor * b) / np.linalg.norm(factor * b))
    assert found.by_observer[0].stress == pytest.approx(stress(a, b))
    assert [*found.scores.values()] == pytest.approx(b)


def test_with_gaps_the_variances_are_unbiased_though_no_observer_is_complete():
    rng, estimates = np.random.default_rng(0), []
    for _ in range(1000):
        table = rng.normal(0, 2, (30, 1)) + rng.normal(0, 1.5, 12) + rng.normal(0, 1, (30, 12))
        table[rng.random(table.shape) < np.linspace(0.3, 0.8, 12)] = np.nan
        estimates.append(agreement(table)[-3:])
    assert np.mean(estimates, axis=0) == pytest.approx([4, 2.25, 1], rel=0.04)


@pytest.mark.parametrize(
    "table", [np.arange(5.0)[:, None], np.ones((5, 3)), [[1, 2, 3]], np.where(np.eye(4), 1, np.nan)]
)
def test_too_little_gives_a_note_and_no_alpha(table):
    found = labctl.reliability(columns_of(table))
    assert (found.alpha, found.noise_floor) == (None, None)
    assert "Agreement needs two observers" in found.notes[-1]
    assert "NaN" not in found.model_dump_json()


def test_a_harsh_observer_who_left_early_does_not_skew_the_scores():
    cube = np.arange(6.0)[:, None, None] + np.array([0, 0, -3])[:, None] + np.array([0, 2])
    cube[3:, 2] = cube[:2, 0, 1] = np.nan
    assert np.diff([*labctl.reliability(columns_of(cube)).scores.values()]) == pytest.approx([1] * 5)


def test_odd_raters_are_flagged_and_kept_and_repeats_and_exhibits_are_judged():
    rng = np.random.default_rng(0)
    true = rng.uniform(1, 9, (60, 1, 1)) + rng.normal(0, [0, 0, 3], (60, 1, 3))
    first, again = true + rng.normal(0, 0.8, (2, 60, 20, 3))
    first[:, 0], first[:, 1], first[:, 2] = rng.uniform(0, 10, (60, 3)), 10 - first[:, 1], 5
    ratings = pd.concat([columns_of(first), columns_of(again).query("observer > '002'")])
    found = labctl.reliability(ratings)
    assert [each.flag for each in found.by_observer] == ["random", "reversed", "constant", *[""] * 17]
    assert (found.observers, len(found.notes)) == (20, 3)
    assert [*found.scores.values()] == pytest.approx(first.mean(axis=(1, 2)))
    assert found.repeatability == pytest.approx(0.8, rel=0.05)
    pairs = np.column_stack([first[:, 3].ravel(), again[:, 3].ravel()])
    assert found.by_observer[3].alpha_within == pytest.approx(
        2 * (1 - pairs.var(axis=0).sum() / pairs.sum(axis=1).var())
    )
    assert [each.r for each in found.exhibit_pairs] == pytest.approx(
        np.corrcoef(first.mean(axis=1).T)[np.triu_indices(3, 1)]
    )
    errors = first.mean(axis=2).std(axis=1, ddof=1) / 20**0.5
    assert [each.standard_error for each in found.by_condition] == pytest.approx(errors, rel=0.1)
    assert labctl.reliability(ratings, exclude=["000", "001", "002"]).icc2_1 > found.icc2_1 + 0.2
    with pytest.raises(InputError, match="unknown observer"):
        labctl.reliability(ratings, exclude=["P99"])


def test_an_excluded_observer_leaves_the_fit_and_the_export_and_is_named(rated):
    edit(rated / "study.toml", "exclude = []", 'exclude = ["a", "Z"]')
    fit = labctl.fit(rated)
    assert (fit.observers, [*fit.left_out.values()]) == (1, ["excluded in study.toml"])
    assert "a is excluded" in fit.notes[0]
    assert "Z, who has no ratings" in fit.notes[1]
    assert set(labctl.load(rated).ratings.observer) == {"B"}


def test_only_like_sessions_are_pooled(rated_original):
    first, second = labctl.load(rated_original)[3:]
    assert len(pool([first, second]).ratings.rating) == 56
    for changed, reason in [({"simulated": False}, "real"), ({"design_id": "older"}, "earlier design")]:
        chosen, left_out = choose_sessions([replace(first, attrs=first.attrs | changed), second], simulated=True)
        assert [run.attrs["observer"] for run in chosen] == ["B"]
        assert reason in left_out[first.attrs["run"]]
    with pytest.raises(InputError, match="twice"):
        pool([first, first])
    second.tables["lights/reference"]["irradiance"][0] *= 1.06
    with pytest.raises(InputError, match=r"2650K-reference differ by 6\.0%"):
        pool([first, second])


def test_a_small_panel_blames_only_its_reversed_rater_and_separate_groups_are_named():
    table = np.arange(10.0)[:, None] * [1, 1, -1] + np.random.default_rng(0).normal(0, 1, (10, 3))
    assert [each.flag for each in labctl.reliability(columns_of(table)).by_observer] == ["", "", "reversed"]
    table = np.arange(8.0)[:, None] + np.where(np.add.outer(range(8), range(6)) % 2, np.nan, 0)
    assert "2 groups that share no condition" in labctl.reliability(columns_of(table)).notes[-1]


@given(st.integers(0, 9999))
def test_noise_never_passes_for_perfect_agreement(seed):
    found = agreement(np.random.default_rng(seed).normal(size=(4, 3)))
    assert all(each is None or each < 1 for each in found[:3])
