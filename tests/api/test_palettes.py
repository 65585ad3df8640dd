"""Palettes of made-up images, whose colours are known, from Python and from the command line."""

import json
import re
from unittest.mock import Mock

import colour
import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import labctl
from labctl.errors import InputError
from labctl.imaging.palettes import pixels
from labctl.imaging.palettes.batch import analyse_all
from tests.support.commands import labctl as run
from tests.support.commands import labctl_json

RED, BLUE, GOLD, GREEN = (170, 40, 50), (40, 70, 150), (220, 180, 60), (50, 130, 80)
CREAM, WHITE, BLACK = (240, 228, 200), (255, 255, 255), (25, 25, 25)


def bands(widths, height=60):
    return np.repeat([[*widths]], [*widths.values()], axis=1).repeat(height, axis=0).astype(np.uint8)


def noisy(image, sd=3):
    return np.rint(image + np.random.default_rng(0).normal(0, sd, image.shape)).clip(0, 255).astype(np.uint8)


def on(backdrop, exhibit):
    image = np.full((exhibit.shape[0] + 80, exhibit.shape[1] + 80, 3), backdrop, np.uint8)
    image[40:-40, 40:-40] = exhibit
    return image


def saved(path, image):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def assert_has(found, ratios, within=1.5, ratios_within=0.005):
    assert found.rgb == pytest.approx(np.array([*ratios]), abs=within)
    assert found.ratios == pytest.approx([*ratios.values()], abs=ratios_within)


ROBE, ROBE_RATIOS = bands({RED: 50, BLUE: 30, GOLD: 20}), {RED: 0.5, BLUE: 0.3, GOLD: 0.2}


@pytest.mark.parametrize(("options", "rule"), [({}, "elbow"), ({"colours": 3}, "fixed"), ({"within": 3}, "within")])
def test_each_rule_finds_the_planted_colours(options, rule):
    found = labctl.palette(noisy(ROBE), background="keep", **options)
    assert_has(found, ROBE_RATIOS)
    assert found.images[0].chosen_by == rule
    lab = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(found.rgb / 255))
    assert np.array([each.lab for each in found.colours]) == pytest.approx(lab, abs=0.02)
    assert found.distances["de00"][0, 1] == pytest.approx(colour.delta_E(lab[0], lab[1]), abs=0.02)


def test_a_flat_image_is_one_colour_and_no_backdrop():
    found = labctl.palette(noisy(bands({RED: 60})))
    assert_has(found, {RED: 1})
    assert (found.images[0].chosen_by, found.images[0].background, found.quality.silhouette) == ("flat", "none", None)
    assert labctl.palette(bands({RED: 60}), 4).notes == ["Only 1 of the 4 colours asked for can be told apart."]


def test_a_limit_out_of_reach_is_reported():
    image = np.random.default_rng(0).integers(256, size=(12, 12, 3), dtype=np.uint8)
    assert "too few for array 1" in labctl.palette(image, within=1).notes[0]


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.lists(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 6), st.just(3))), min_size=1, max_size=3),
    st.none() | st.integers(1, 12),
    st.sampled_from(["auto", "remove", "keep"]),
)
def test_any_images_give_a_whole_palette(images, count, background):
    found = labctl.palette(images, count, background=background, resamples=2)
    json.dumps(found.summary(), allow_nan=False)
    assert found.ratios.sum() == pytest.approx(1)
    assert (np.diff(found.ratios) <= 1e-12).all()
    assert found.ratios.min() > 0
    assert len(np.unique(found.rgb, axis=0)) == len(found.rgb) <= (count or 10)


@pytest.mark.parametrize("background", ["auto", "remove"])
@pytest.mark.parametrize("backdrop", [WHITE, (200, 205, 215)])
def test_a_backdrop_is_left_out(backdrop, background):
    image = noisy(on(backdrop, ROBE))
    found = labctl.palette(image, 3, background=background)
    assert_has(found, ROBE_RATIOS)
    assert found.images[0].background_share == pytest.approx(1 - ROBE.size / image.size, abs=0.002)
    assert labctl.palette(image, 4, background="keep").rgb[0] == pytest.approx(backdrop, abs=2)


def test_a_cream_part_is_not_lost_with_a_white_backdrop():
    robe = bands({BLUE: 80, CREAM: 70, RED: 50}, height=150)
    assert_has(labctl.palette(noisy(on(WHITE, robe)), 3), {BLUE: 0.4, CREAM: 0.35, RED: 0.25}, ratios_within=0.01)


def test_a_cream_robe_may_run_off_the_picture():
    image = on(WHITE, bands({BLUE: 50, CREAM: 100, RED: 30}, height=150))[:-40]
    found = labctl.palette(noisy(image), 3)
    assert_has(found, {CREAM: 100 / 180, BLUE: 50 / 180, RED: 30 / 180}, ratios_within=0.015)


def test_a_shaded_backdrop_goes_whole_though_it_fills_two_clusters():
    image = on(WHITE, bands({RED: 100}))
    shaded = np.where(image == 255, np.linspace(160, 235, len(image))[:, None, None], image)
    assert_has(labctl.palette(noisy(shaded)), {RED: 1})


def test_a_painted_ground_is_no_backdrop():
    strokes = np.random.default_rng(0).normal(0, 9, (14, 18, 1)).repeat(10, 0).repeat(10, 1)
    painting = noisy(on(GREEN, ROBE) + strokes)
    assert labctl.palette(painting).images[0].background == "none"
    assert labctl.palette(painting, background="remove").images[0].background == "border"


@pytest.mark.parametrize("background", ["auto", "keep"])
def test_transparency_and_masks_take_precedence(tmp_path, background):
    image, kept = on(RED, ROBE), on((0, 0, 0), np.full_like(ROBE, 255))[..., 0]
    assert_has(labctl.palette(np.dstack([image, kept]), 3, background=background), ROBE_RATIOS)
    for mask in (kept, kept > 0, kept // 255, kept[::2, ::2], np.dstack([0 * image, kept])):
        found = labctl.palette(image, 3, mask=saved(tmp_path / "mask.png", mask), background=background)
        assert_has(found, ROBE_RATIOS)
    for mask, cause in ((kept[:50], "180 x 50, and its image 180 x 140"), (0 * kept, "keeps nothing")):
        with pytest.raises(InputError, match=cause):
            labctl.palette(image, mask=saved(tmp_path / "mask.png", mask))


def test_masks_are_found_by_name_and_are_not_taken_for_images(tmp_path):
    for name in ("a.bmp", "b.bmp"):
        saved(tmp_path / name, ROBE)
    saved(tmp_path / "masks" / "A.png", bands({WHITE: 50, (0, 0, 0): 50}))
    found = labctl.palette(tmp_path, mask=tmp_path / "masks", background="keep")
    assert [(image.background, len(image.rgb)) for image in found.images] == [("mask", 1), ("kept", 3)]
    assert found.notes == [f"There is no mask for {tmp_path / 'b.bmp'}."]


def test_a_large_image_is_sampled_without_blending_its_threads(monkeypatch):
    monkeypatch.setattr(pixels, "MOST_PIXELS", 40_000)
    weave = np.tile(bands({RED: 3, BLUE: 1}, 1200), (1, 300, 1))
    found = labctl.palette(weave, 2, background="keep")
    assert_has(found, {RED: 0.75, BLUE: 0.25}, within=0, ratios_within=0.05)
    assert found.adjacent[0, 1] == pytest.approx(0.25, abs=0.05)


def test_images_count_equally_and_pixels_inherit_the_collections_colours():
    images = [bands({RED: 300, BLUE: 100}, 100), bands({RED: 2, GOLD: 2}, 1), bands({RED: 4}, 4)]
    found = labctl.palette(images, background="keep")
    assert_has(found, {RED: 2.25 / 3, GOLD: 0.5 / 3, BLUE: 0.25 / 3}, within=0)
    together, red_blue = found.cooccurrence, 100 / (399 * 100 + 400 * 99)
    assert together["adjacent"][0, 1:] == pytest.approx([1 / 9, red_blue / 3])
    assert np.triu(together["adjacent"]).sum() == pytest.approx(1)
    assert together["relative"][0, 1:] == pytest.approx([1, 3 * red_blue])
    assert together["images"] == pytest.approx(np.array([[3, 1, 1], [1, 1, 0], [1, 0, 1]]) / 3)
    assert found.edges == [(0, 1)]
    assert labctl.palette(images, background="keep", network="images").edges == [(0, 1), (0, 2)]
    assert np.array_equal(labctl.palette(images[::-1], background="keep").rgb, found.rgb)


def test_like_images_give_no_twins_and_a_stable_palette():
    found = labctl.palette([noisy(ROBE + np.uint8(step % 3)) for step in range(12)], background="keep")
    assert_has(found, ROBE_RATIOS, within=2)
    assert found.stability.worst_de00 < 1


def test_resampling_shows_a_colour_that_one_image_brings_and_the_t_test_does_not():
    images = [bands({RED: 50, BLUE: 30, GOLD: 20})] * 6 + [bands({RED: 40, GREEN: 60}), bands({BLACK: 10, WHITE: 10})]
    stability = labctl.palette(images, 4, background="keep").stability
    assert stability.worst_de00 > 20
    assert min(stability.t_test_p.values()) > 0.05


def test_works_are_sorted_by_tone_with_the_most_typical_first():
    works = [{RED: 90, GOLD: 10}, {RED: 50, GOLD: 50}, {RED: 10, GOLD: 90}, {BLUE: 60, GREEN: 30, RED: 10}]
    works += [{RED: 50, BLUE: 50}, {CREAM: 70, BLACK: 28, RED: 2}]
    tones = labctl.palette([*map(bands, works)], background="keep", resamples=0).summary()["tones"]
    typical = {"warm": "array 2", "cool": "array 4", "mixed": "array 5", "ink-like": "array 6"}
    assert {kind: each["typical"] for kind, each in tones.items()} == typical
    assert len(tones["warm"]["files"]) == 3


@pytest.fixture
def robes(tmp_path):
    for name, widths in {"a.png": {RED: 70, GOLD: 30}, "b.TIF": {BLUE: 60, GOLD: 40}, "c&d.png": {RED: 100}}.items():
        saved(tmp_path / "robes" / name, on(WHITE, bands(widths)))
    (tmp_path / "robes" / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    return tmp_path / "robes"


def test_the_command_names_an_unreadable_file_and_goes_on(robes):
    done = run(robes, "palette", robes / "*.*", "--colours", 3, "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 0
    assert "torn.jpg" in done.stderr
    assert [each["file"] for each in found["unreadable"]] == [str(robes / "torn.jpg")]
    assert [tuple(each["rgb"]) for each in found["colours"]] == [RED, GOLD, BLUE]
    assert [each["ratio"] for each in found["colours"]] == pytest.approx([1.7 / 3, 0.7 / 3, 0.2], abs=0.01)
    refused = run(robes, "palette", robes / "torn.jpg")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "torn.jpg" in refused.stderr


def test_the_report_and_every_other_file(robes):
    out, design = robes.parent / "out", saved(robes / "design.png", on(WHITE, bands({GREEN: 30, BLACK: 70})))
    (grades := robes / "grades.csv").write_text("expert,<b>accuracy\nA,5\nB,5\nC,4\n")
    arguments = ["palette", robes, "--report", out / "r.html", "--regions", design, "--redesign", out / "new.png"]
    done = run(robes, *arguments, "--panel", grades, "--save", out / "p.gpl", "--save", out / "p.csv")
    assert "Images: 3." in done.stdout, done.stderr
    assert "totally acceptable" in done.stdout
    page = (out / "r.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("#aa2832", "c&amp;d.png", "&lt;b&gt;accuracy", "torn.jpg", "Stability"))
    figures = {"elbow", "lab", "hue-wheel", "distances", "cooccurrence", "network"}
    assert {file.stem for file in (out / "r-parts").glob("*.svg")} == figures
    assert page.count('class="labels"') == 3
    gimp = (out / "p.gpl").read_text().splitlines()
    assert gimp[0] == "GIMP Palette"
    assert [tuple(map(int, line.split()[:3])) for line in gimp[4:]] == [RED, GOLD, BLUE]
    stored = json.loads((out / "r-parts" / "palette.json").read_text())
    assert labctl.read_samples(out / "p.csv").lab.tolist() == [each["lab"] for each in stored["colours"]]
    with Image.open(out / "new.png") as image:
        assert [image.getpixel((x, 70)) for x in (5, 50, 100)] == [WHITE, GOLD, RED]
    assert len(labctl.palette([out / "..", robes / "absent.png"], resamples=0).images) == 5
    again = run(robes, *arguments)
    assert (again.returncode, "overwrites nothing" in again.stderr) == (2, True)


def test_a_panel_needs_no_images(tmp_path):
    (tmp_path / "grades.csv").write_text("expert,accuracy\nA,3\nB,3\nC,4\n")
    assert (
        labctl_json(tmp_path, "palette", "--panel", tmp_path / "grades.csv")["panel"]["max_min"]["verdict"] == "neutral"
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"colours": 0}, "--colours cannot be 0"),
        ({"each": "some"}, "or elbow"),
        ({"colours": 3, "within": 5}, "Give one"),
        ({"within": float("nan")}, "--within"),
        ({"background": "white"}, "auto, remove, keep"),
        ({"families_deg": [20, 400]}, "--families"),
        ({"report": "r.pdf"}, ".html"),
        ({"mask": "absent.png"}, "absent.png does not exist"),
        ({"images": ROBE / 255}, "uint8"),
        ({"images": np.zeros((4, 4, 4), np.uint8)}, "wholly transparent"),
        ({"images": []}, "no images"),
        ({"images": "absent.jpg"}, "absent.jpg cannot be read"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        labctl.palette(**{"images": ROBE} | options)


@pytest.mark.thorough
def test_workers_give_what_one_process_does(robes):
    one, two = (labctl_json(robes, "palette", robes, "--jobs", jobs) for jobs in (1, 2))
    assert all(one[key] == two[key] for key in ("colours", "stability", "unreadable", "cooccurrence"))


@pytest.mark.thorough
@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_report_of_one_image_with_few_or_many_colours(tmp_path, count):
    labctl.palette(noisy(ROBE, 20), count, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count('class="face"') == count


def test_real_robes_lose_their_backdrop_and_real_banners_keep_their_ground(reference_data):
    found = labctl.palette(reference_data / "images/textiles", resamples=0)
    for image in found.images:
        assert (image.background == "border") == ("dragon_robe" in image.name), image.name
        assert image.lab[:, 0].max() < 90
    assert "robe_blue" in found.tones["cool"][0].name


def test_palettes_start_no_more_workers_than_there_are_cores(monkeypatch):
    parallel = Mock(return_value=lambda work: [])
    monkeypatch.setattr(joblib, "Parallel", parallel)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    list(analyse_all([Mock()] * 100, Mock(), None, jobs=1000))
    assert parallel.call_args.args == (2,)
