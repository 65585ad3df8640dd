"""The pooling, the colour spaces, the classifier and its figures, against independent values."""

import colorsys

import colour
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from labctl.imaging.attribution import augmentation, choosing, spaces, training, validation
from labctl.imaging.attribution.classifier import Scaling, Setting
from labctl.imaging.attribution.collection import Truth
from labctl.imaging.attribution.model import no_progress
from labctl.imaging.attribution.pooling import weighted_pool
from tests.support.pooling import passed_back

WINDOW = np.pad(np.arange(1.0, 10).reshape(3, 3), ((1, 0), (1, 0)))
"""Placed so that the second window in each direction is 1..9."""
ONLY_THAT_WINDOW = np.array([[0, 0], [0, 1.0]])
maps = arrays(float, array_shapes(min_dims=2, max_dims=3, max_side=7), elements=st.floats(-10, 10))


def test_the_window_one_to_nine():
    assert weighted_pool(WINDOW)[1, 1] == pytest.approx(285 / 45)
    proportional, gradient = (
        passed_back(WINDOW, ONLY_THAT_WINDOW, rule)[1:, 1:].ravel() for rule in ("proportional", "gradient")
    )
    assert proportional == pytest.approx(np.arange(1, 10) / 45)
    assert gradient == pytest.approx(np.linspace(-0.096296, 0.259259, 9), abs=1e-6)
    assert (proportional.sum(), gradient.sum()) == pytest.approx((1, 0.733333), abs=1e-6)


@given(maps)
def test_pooling_lies_between_the_mean_and_the_maximum(values):
    padded = np.pad(values.clip(0), [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(-2, -1))[..., ::2, ::2, :, :]
    assert (weighted_pool(values) >= windows.mean(axis=(-2, -1)) - 1e-9).all()
    assert (weighted_pool(values) <= windows.max(axis=(-2, -1)) + 1e-9).all()


@pytest.mark.parametrize("rule", ["proportional", "gradient"])
def test_a_window_with_nothing_positive_gives_and_takes_nothing(rule):
    values = np.array([[0, -1.0], [-2, 0]])
    assert not weighted_pool(values).any()
    assert not passed_back(values, np.ones((1, 1)), rule).any()


def test_only_the_true_gradient_matches_finite_differences_where_windows_overlap():
    generator = np.random.default_rng(0)
    values, arriving = generator.normal(1, 1, (5, 6)), generator.normal(size=(3, 3))
    steps = 1e-6 * np.eye(30).reshape(30, 5, 6)
    slopes = ((weighted_pool(values + steps) - weighted_pool(values - steps)) * arriving).sum(axis=(1, 2)).reshape(
        5, 6
    ) / 2e-6
    assert passed_back(values, arriving, "gradient") == pytest.approx(slopes, abs=1e-6)
    assert np.abs(passed_back(values, arriving, "proportional") - slopes).max() > 0.05
    assert passed_back(values, arriving, "proportional").sum() == pytest.approx(arriving.sum())


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_hsv_is_the_standard_librarys_and_each_space_stays_within_one(rgb):
    found = {space: spaces.to_space(Image.new("RGB", (1, 1), rgb), space)[0, 0] for space in spaces.SPACES}
    assert found["hsv"] == pytest.approx(colorsys.rgb_to_hsv(*np.divide(rgb, 255)), abs=1e-6)
    assert all(0 <= each.min() <= each.max() <= 1 for each in found.values())


def test_cielab_of_srgb_red():
    lab = spaces.to_space(Image.new("RGB", (1, 1), "red"), "lab")[0, 0] * [100, 255, 255] - [0, 128, 128]
    assert lab == pytest.approx([53.24, 80.09, 67.20], abs=0.05)


def test_the_spaces_are_colour_sciences_on_which_saved_models_were_trained():
    rgb = np.random.default_rng(0).integers(256, size=(200, 256, 3), dtype=np.uint8)
    rgb[0] = np.arange(256)[:, None]
    lab = (colour.XYZ_to_Lab(colour.sRGB_to_XYZ(rgb / 255)) + np.array([0, 128, 128])) / [100, 255, 255]
    for space, expected in (("hsv", colour.RGB_to_HSV(rgb / 255)), ("lab", lab)):
        assert np.abs(spaces.to_space(Image.fromarray(rgb), space) - expected).max() < 1e-7


def test_a_scroll_keeps_its_shape_up_to_nine_to_one():
    sizes = [spaces.resize_to_area(Image.new("RGB", size), 224).size for size in ((100, 400), (2000, 20))]
    assert sizes == [(112, 448), (672, 75)]


def test_augmentation_varies_the_view_and_fills_in_nothing():
    ramp = Image.fromarray(np.tile(np.linspace(100, 250, 256, dtype=np.uint8), (256, 1))).convert("RGB")
    generator = np.random.default_rng(0)
    views = np.array([augmentation.augment(ramp, generator).getchannel(0) for _ in range(40)], float)
    assert views.shape == (40, 224, 224)
    assert views.min() >= 99
    across, down = views[:, 112, -1] - views[:, 112, 0], views[:, -1, 112] - views[:, 0, 112]
    assert across.min() < -100 < 100 < across.max()  # mirrored
    assert 15 < np.abs(down).max() < 40  # turned
    assert np.ptp(np.abs(across)) > 15  # scaled
    assert np.ptp(views[:, 112, 112]) > 15  # shifted


def clusters(works=20, painters=3, apart=(1, 0, 0), seed=0):
    generator, labels = np.random.default_rng(seed), np.repeat(np.arange(painters), works)
    features = {
        space: generator.normal(size=(len(labels), 12)) + gap * np.eye(12)[labels]
        for space, gap in zip(spaces.SPACES, apart, strict=False)
    }
    return features, Truth(labels, np.arange(len(labels)))


@pytest.mark.parametrize("painters", [2, 4])
def test_the_stored_machines_are_scikit_learns_rbf_on_the_joined_features(painters):
    (features, truth), (new, _) = (clusters(painters=painters, apart=(2, 1, 1), seed=seed) for seed in (0, 1))
    ours = choosing.Training(features, (4, 8), truth).fit(Setting(("rgb", "lab"), gamma=1, c=3))
    seen, unseen = (np.hstack([ours.scalings[s](each[s]) for s in ("rgb", "lab")]) / 2**0.5 for each in (features, new))
    theirs = OneVsRestClassifier(SVC(gamma=1, C=3)).fit(seen, truth.labels).decision_function(unseen)
    theirs = np.column_stack([-theirs, theirs]) if painters == 2 else theirs
    assert ours.decisions(ours.distances(new)) == pytest.approx(theirs, abs=5e-3)


def test_rounding_puts_no_training_image_at_a_negative_distance_from_itself():
    features, truth = clusters()
    assert choosing.Training(features, (12,), truth).fit(Setting(("rgb",))).distances(features).min() == 0


def test_each_group_of_features_has_the_same_say_and_a_constant_one_has_none():
    rows = np.hstack([np.random.default_rng(0).normal(size=(50, 22)) * ([1e3] * 2 + [1] * 20), np.ones((50, 3))])
    scaling = Scaling.of(rows, (2, 20, 3))
    assert [(part**2).sum() / 50 for part in np.split(scaling(rows), [2, 22], axis=1)] == pytest.approx(
        [1 / 3, 1 / 3, 0]
    )
    assert not scaling(rows + 1)[:, 22:].any()


@given(st.lists(st.lists(st.integers(1, 3), min_size=3, max_size=12), min_size=2, max_size=4), st.integers(0, 99))
def test_no_split_parts_a_work_or_leaves_a_painter_unlearnt(images_by_work, seed):
    counts, generator = np.concatenate(images_by_work), np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(images_by_work)), [len(each) for each in images_by_work])
    truth = Truth(np.repeat(labels, counts), np.repeat(np.arange(len(counts)), counts))
    outer = choosing.folds(truth, generator)
    assert sorted(np.concatenate([new for _, new in outer])) == list(range(counts.sum()))
    inner = [(seen[a], seen[b]) for seen, _ in outer for a, b in choosing.folds(truth[seen], generator)]
    for parts in [*outer, *inner, training.three_parts(truth, generator)]:
        works = np.concatenate([np.unique(truth.works[rows]) for rows in parts])
        assert len(works) == len(set(works))
        assert set(truth.labels[parts[0]]) == set(labels)


def test_the_papers_split():
    parts = training.three_parts(clusters(works=20)[1], np.random.default_rng(0))
    assert [len(each) for each in parts] == [42, 6, 12]


@pytest.mark.parametrize(
    ("apart", "chosen"), [((0, 4, 0), {"hsv"}), ((2, 2, 2), {"rgb", "hsv", "lab"}), ((4, 0, 0), {"rgb"})]
)
def test_the_spaces_that_tell_the_painters_apart_are_chosen(apart, chosen):
    features, truth = clusters(works=30, apart=apart)
    best = choosing.Training(features, (12,), truth).fit_best(choosing.folds(truth, np.random.default_rng(0)))
    assert chosen <= set(best.setting.spaces)


def test_a_lucky_lead_does_not_displace_the_first():
    noise = np.tile([1.0, -1], 50)
    assert choosing.clear_winner(np.array([0 * noise, noise - 0.1])) == 0
    assert choosing.clear_winner(np.array([0 * noise, noise - 0.3, 9 * noise - 0.5])) == 1


def test_the_held_out_works_reach_no_fit_and_no_choice():
    features, truth = clusters(works=8, apart=(2, 2))
    split = seen, new = validation.outer_folds(truth, 1, 0)[0]
    inner = choosing.folds(truth[seen], np.random.default_rng(0))
    before, _ = validation.evaluate_split(features, (12,), truth, split, inner)
    truth.labels[new] = 0
    for rows in features.values():
        rows[new[1:]] *= 100
    after, _ = validation.evaluate_split(features, (12,), truth, split, inner)
    assert after.probabilities[0] == pytest.approx(before.probabilities[0], abs=1e-12)


def test_views_of_one_work_do_not_make_noise_look_like_skill():
    features, truth = clusters(works=15, apart=(0,))
    thrice = np.repeat(np.arange(45), 3)
    tests = validation.cross_validate({"rgb": features["rgb"][thrice]}, (12,), truth[thrice], 1, 0, no_progress)
    answers = validation.HeldOutAnswers(tests, truth[thrice])
    assert answers.scores("default").interval[0] < 1 / 3
    assert answers.confusion().sum(axis=1) == pytest.approx([15] * 3)
    assert answers.probabilities.max(axis=1).mean() < 0.5


def test_calibration_recovers_the_sharpness_that_drew_the_labels():
    generator = np.random.default_rng(0)
    decisions = generator.normal(size=(4000, 4))
    labels = generator.multinomial(1, softmax(2.5 * decisions, axis=1)).argmax(axis=1)
    assert choosing.calibration(decisions, Truth(labels, np.arange(4000)))[0] == pytest.approx(2.5, rel=0.05)


def test_a_few_works_all_placed_rightly_give_the_rule_of_succession():
    decisions = np.eye(3)[labels := np.arange(6) % 3]
    sharpness, _ = choosing.calibration(decisions, Truth(labels, np.arange(6)))
    assert softmax(sharpness * decisions[0])[0] == pytest.approx(7 / 8, abs=1e-3)


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_scipys(count, share):
    right = round(share * count)
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert validation.wilson(right / count, count) == pytest.approx(tuple(expected), abs=1e-9)


def test_scores_worked_by_hand_are_the_same_when_repeated():
    decisions, labels = np.array([[3, 0], [2, 0], [-1, 0], [0.5, 0], [1, 0], [-2, 0]]), np.array([0, 0, 0, 0, 1, 1])
    decisions[:, 1] = -decisions[:, 0]
    for rows in (np.arange(6), np.tile(np.arange(6), 5)):
        found = validation.scores(decisions[rows], Truth(labels, np.arange(6))[rows])
        assert (found.accuracy, found.balanced_accuracy, found.auc) == pytest.approx(
            (4 / 6, (3 / 4 + 1 / 2) / 2, 6 / 8)
        )
        assert found.interval == pytest.approx((0.300, 0.903), abs=1e-3)
