"""The palette's arithmetic, against colour-science, scikit-learn, SciPy and the paper's figures."""

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, stats
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from labctl.formats.images import Picture
from labctl.imaging.palettes import collection, kmeans, names, pixels, quality, redesign, spaces
from labctl.imaging.palettes.histogram import BIN_VARIANCE, Cloud, bin_numbers, histogram
from labctl.imaging.palettes.mixture import mixture
from labctl.light.differences import delta_e00

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
CENTRES = np.array([[170.0, 60, 50], [130, 100, 70], [60, 90, 160]])


@pytest.fixture(scope="module")
def blobs():
    """Three slanted clusters, two of which overlap."""
    rng = np.random.default_rng(0)
    parts = [
        centre + rng.normal(size=(n, 3)) @ rng.normal(0, 9, (3, 3))
        for centre, n in zip(CENTRES, (9000, 6000, 3000), strict=True)
    ]
    return np.rint(np.vstack(parts)).clip(0, 255).astype(np.uint8)


def binned(rgb):
    return histogram(bin_numbers(rgb), rgb)[0]


@quick
@given(arrays(np.uint8, (2, 8, 3)))
def test_colorimetry_agrees_with_colour_science(rgb):
    lab = spaces.cielab(rgb)
    assert lab == pytest.approx(
        colour.XYZ_to_Lab(colour.sRGB_to_XYZ(rgb / 255)), abs=0.03
    )  # its matrix has four decimals
    assert delta_e00(*lab) == pytest.approx(colour.delta_E(*lab), abs=1e-5)
    found, expected = spaces.hsv(rgb[0]), colour.RGB_to_HSV(rgb[0] / 255)
    assert found == pytest.approx(expected * (360, 1, 1))


def test_ciede2000_of_many_pairs_round_the_hues():
    lab = np.random.default_rng(0).uniform((0, -90, -90), (100, 90, 90), (2, 20_000, 3))
    assert np.abs(delta_e00(*lab) - colour.delta_E(*lab)).max() < 1e-9


def test_names_are_near_and_fit_to_print():
    assert names.names_of(spaces.cielab([[255, 255, 255], [0, 0, 0], [229, 0, 0]])) == ["white", "black", "red"]
    words = {word for name in names.named_colours()[0] for word in name.split()}
    assert words.isdisjoint({"puke", "vomit", "shit", "poo", "poop", "piss", "snot", "ugly"})
    assert {"ochre", "cerulean", "mahogany", "taupe"} <= words


@quick
@given(arrays(np.uint8, (40, 3)))
def test_a_histogram_keeps_the_count_and_the_mean(rgb):
    cloud = binned(rgb)
    assert len(cloud) == len(np.unique(rgb // 4, axis=0))
    assert cloud.weights.sum() == len(rgb)
    assert cloud.weights @ cloud.points == pytest.approx(rgb.sum(axis=0))


def test_kmeans_agrees_with_scikit_learn_on_all_pixels(blobs):
    assert kmeans.lloyd(binned(blobs), CENTRES) == pytest.approx(
        KMeans(3, init=CENTRES).fit(blobs).cluster_centers_, abs=0.5
    )
    errors = np.array([KMeans(k, n_init=3, random_state=0).fit(blobs).inertia_ / len(blobs) for k in range(1, 7)])
    assert kmeans.squared_errors(binned(blobs), 6, 0) == pytest.approx(errors, rel=0.05)


def test_the_elbow_is_farthest_below_the_chord():
    assert kmeans.elbow(np.array([100, 20, 15, 10, 5.0])) == 2
    assert kmeans.elbow(np.array([100, 70, 40, 10, 8, 6.0])) == 4


def test_fuzzy_cmeans_finds_the_least_of_its_objective(blobs):
    def objective(centres):  # with the best memberships put in, for m = 2
        return (1 / (1 / ((blobs[:, None] - centres.reshape(3, 3)) ** 2).sum(axis=2)).sum(axis=1)).mean()

    expected = optimize.minimize(objective, CENTRES.ravel() + 0.5).x.reshape(3, 3)
    assert kmeans.fuzzy_cmeans(binned(blobs), CENTRES) == pytest.approx(expected, abs=0.3)
    assert kmeans.fuzzy_cmeans(Cloud(CENTRES, np.ones(3)), CENTRES) == pytest.approx(CENTRES, abs=1e-3)


def test_the_mixture_agrees_with_scikit_learn_from_the_same_start(blobs):
    start = metrics.pairwise_distances_argmin(blobs, CENTRES)
    parts = [blobs[start == label] for label in range(3)]
    theirs = GaussianMixture(
        3,
        weights_init=np.bincount(start) / len(start),
        means_init=[part.mean(axis=0) for part in parts],
        precisions_init=[np.linalg.inv(np.cov(part.T, bias=True)) for part in parts],
    ).fit(blobs.astype(float))
    means, labels = mixture(Cloud(blobs.astype(float), np.ones(len(blobs))), start, 1e-6)
    assert means == pytest.approx(theirs.means_, abs=0.01)
    assert (labels == theirs.predict(blobs.astype(float))).mean() > 0.9995
    cloud = binned(blobs)
    assert mixture(cloud, kmeans.nearest_centre(cloud, CENTRES), BIN_VARIANCE)[0] == pytest.approx(
        theirs.means_, abs=0.4
    )


def test_the_quality_figures_agree_with_scikit_learn(blobs):
    rng, points = np.random.default_rng(0), blobs[::100].astype(float)
    counts, labels = rng.integers(1, 4, len(points)), metrics.pairwise_distances_argmin(points, CENTRES)
    counts[0], labels[0] = 1, 3  # alone in its cluster
    cloud, repeated = Cloud(points, counts.astype(float)), (points.repeat(counts, 0), labels.repeat(counts))
    assert quality.silhouette(cloud, labels) == pytest.approx(metrics.silhouette_score(*repeated))
    assert quality.davies_bouldin(cloud, labels) == pytest.approx(metrics.davies_bouldin_score(*repeated))
    cloud, own = binned(blobs), metrics.pairwise_distances_argmin(blobs, CENTRES)
    found = quality.quality(cloud, CENTRES, kmeans.nearest_centre(cloud, CENTRES), 0)
    assert found.silhouette == pytest.approx(metrics.silhouette_score(blobs[::9], own[::9]), abs=0.03)
    assert found.error_rgb == pytest.approx(np.linalg.norm(blobs - CENTRES[own], axis=1).mean(), rel=0.02)


def adjacent(labels, count):
    labels = np.array(labels, np.uint8)
    return pixels.Pixels.of(Picture(np.dstack([labels] * 3), None), 0).adjacent(labels, count)


def test_the_pairs_of_a_small_image():
    assert adjacent([[0, 0, 1], [0, 2, 1]], 3).tolist() == [[2, 1, 2], [1, 1, 1], [2, 1, 0]]
    assert adjacent([[0, 0, 1], [0, 2, 1]], 2).tolist() == [[2, 1], [1, 1]]


@quick
@given(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.integers(0, 3)))
def test_pairs_are_counted_as_by_hand(labels):
    expected = np.zeros((4, 4))
    for (y, x), label in np.ndenumerate(labels):
        for other in (*labels[y + 1 : y + 2, x], *labels[y, x + 1 : x + 2]):
            expected[min(label, other), max(label, other)] += 1
    assert np.array_equal(np.triu(adjacent(labels, 3)), expected[:3, :3])


def test_the_t_test_is_students():
    first, second = np.random.default_rng(0).uniform(0, 255, (2, 10, 3))
    samples = [np.hstack([each, colour.RGB_to_HSV(each / 255)]) for each in (first, second[:7])]
    assert [*collection.t_test(first, second[:7]).values()] == pytest.approx(stats.ttest_ind(*samples).pvalue)
    assert set(collection.t_test(first[:1], second[:1]).values()) == {None}


def families(hues_deg, ratios, *rule, saturations=0.5):
    hsv = np.column_stack(np.broadcast_arrays(hues_deg, saturations, 0.5))
    return redesign.hue_families(hsv, np.array(ratios), *(rule or [30]))


def test_hue_families_part_at_gaps_and_join_across_red():
    hues, ratios = [350, 10, 120, 215, 0], [0.1, 0.15, 0.4, 0.05, 0.3]
    assert families(hues, ratios, saturations=[0.5, 0.5, 0.5, 0.5, 0.09]) == [[2], [4], [1, 0], [3]]
    assert families(hues, ratios, 30, [5, 180]) == [[2, 1], [4, 0, 3]]
    assert families([345, 355, 20, 30, 40], [0.3, 0.3, 0.2, 0.1, 0.1]) == [[0, 1], [2, 3, 4]]
    assert families([0, 0], [0.6, 0.4], saturations=0) == [[0, 1]]


def test_the_redesign_rule_gives_the_papers_seven_colours():
    """Its families' totals are printed. The ratios within them, and the co-occurrences, are made up to fit."""
    palette = {"light beige": (45, 0.18), "mahogany": (355, 0.13), "taupe": (42, 0.15), "warm beige": (40, 0.146)}
    palette |= {"rust brown": (22, 0.1), "dark brown": (5, 0.1), "ochre": (30, 0.078), "cerulean": (205, 0.036)}
    words, (hues, ratios) = [*palette], np.transpose([*palette.values()])
    together = np.full((8, 8), 0.1)
    together[0, 3], together[0, 7] = 0.5, 0.9
    grouped = families(hues, ratios, 30, [15, 35, 100, 300])

    def dressed(regions):
        return [words[row] for row in redesign.choose(grouped, ratios, together, regions)]

    seven = ["light beige", "warm beige", "mahogany", "dark brown", "rust brown", "ochre", "cerulean"]
    assert dressed(7) == seven
    assert dressed(9) == seven + seven[:2]
    assert dressed(5) == ["light beige", "warm beige", "mahogany", "rust brown", "cerulean"]
    assert dressed(2) == ["light beige", "mahogany"]
