"""`labctl attribute` from folders to answers, on the filters, which need no torch."""

import json
import os
import shutil
import sys

import h5py
import numpy as np
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

import labctl
from labctl.cli import app
from labctl.errors import InputError
from labctl.imaging.attribution import collection, spaces
from labctl.imaging.attribution.cache import Cache
from labctl.imaging.attribution.extractors import Filters
from labctl.imaging.attribution.model import no_progress
from tests.support.commands import json_of
from tests.support.paintings import PALETTES, paint, painting, recompressed


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("attribution")
    paint(home / "known", 5)
    paint(home / "new", 2, first=100)
    return home


@pytest.fixture(scope="module")
def trained(home):
    options = ["--backbone", "filters", "--repeats", 1, "--cache", home / "cache", "--save", home / "model"]
    return json_of("attribute", "train", home / "known", *options)


@pytest.fixture
def model(home, trained):
    return home / "model"


@pytest.fixture
def known(home, tmp_path):
    return shutil.copytree(home / "known", tmp_path / "known")


def run(*arguments):
    return CliRunner().invoke(app, ["attribute", *map(str, arguments)], catch_exceptions=False)


def read(folder, keep_duplicates=False):
    return collection.read_collection(folder, Cache(None), keep_duplicates, no_progress)


def test_training_reports_the_seven_combinations_beside_the_baseline(trained):
    assert trained["artists"] == dict.fromkeys(PALETTES, 5)
    assert list(trained["combinations"]) == ["rgb", "hsv", "lab", "rgb+hsv", "rgb+lab", "hsv+lab", "rgb+hsv+lab"]
    assert [trained[key] for key in ("accuracy", "balanced_accuracy", "auc")] == [1, 1, 1]
    assert trained["interval"] == pytest.approx([0.796, 1], abs=1e-3)
    assert trained["majority_baseline"] == pytest.approx(1 / 3)
    assert trained["confusion"] == (5 * np.eye(3)).tolist()
    assert sum(trained["times_chosen"].values()) == 5


def test_a_saved_model_ranks_the_painters_of_new_works(home, model):
    found = json_of("attribute", "predict", model, home / "new")
    assert [each["file"] for each in found] == [str(file) for file in sorted(home.glob("new/*/*"))]
    assert [each["artist"] for each in found] == np.repeat(list(PALETTES), 2).tolist()
    for each in found:
        chances = [candidate["probability"] for candidate in each["ranking"]]
        assert chances == sorted(chances, reverse=True)
        assert (sum(chances), chances[0], each["copy_of"]) == (pytest.approx(1), each["probability"], None)
        assert each["nearest"].startswith(each["artist"])


def test_python_gives_what_the_commands_give_from_the_cache_alone(home, model, trained, known, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(spaces, "read_image", None)
        fresh = labctl.train_attribution(known, backbone="filters", repeats=1, cache=home / "cache")
    assert json.loads(fresh.evaluation.model_dump_json()) | {"model": str(model)} == trained
    assert labctl.attribute(fresh, home / "new" / "Chen") == labctl.attribute(str(model), [str(home / "new" / "Chen")])


def test_predict_tells_of_a_training_picture_a_strange_one_and_an_unreadable_one(model, tmp_path):
    ImageOps.mirror(painting("Chen", 3)).save(tmp_path / "a copy.jpg")
    Image.effect_noise((99, 99), 80).save(tmp_path / "b noise.png")
    (tmp_path / "c broken.jpg").write_bytes(b"\xff\xd8")
    copy, noise, broken = labctl.attribute(model, tmp_path)
    assert (copy.copy_of, noise.copy_of, noise.unfamiliar, broken.artist) == ("Chen/3.png", None, True, None)
    done = run("predict", model, tmp_path / "*")
    assert "learnt from this picture, as Chen/3.png" in done.stdout
    assert "perhaps by none of these painters" in done.stdout
    assert "c broken.jpg" in done.stderr
    with pytest.raises(InputError, match=r"c broken\.jpg"):
        run("predict", model, tmp_path / "c broken.jpg")


def test_what_lies_under_transparency_does_not_count(model, tmp_path):
    for colour in ("red", "blue"):
        image = Image.new("RGBA", (200, 128), colour)
        image.putalpha(0)
        image.paste(painting("Chen", 50))
        image.save(tmp_path / f"{colour}.png")
    blue, red = labctl.attribute(model, tmp_path)
    assert blue.ranking == red.ranking


def test_sharpness_gives_no_painter_away_in_training_or_after(known, model, tmp_path):
    for file in known.glob("Chen/*"):
        Image.open(file).resize((640, 512)).save(file, compress_level=0)
    found = read(known)
    assert found.details == {"Amber": 158, "Bleu 藍": 158, "Chen": 448}
    assert {found.image(each).size for each in found.paintings} == {(160, 128), (177, 141)}
    work = painting("Chen", 50)
    grain = np.random.default_rng(0).normal(0, 25, (512, 640, 1))
    sharp = Image.fromarray((np.asarray(work.resize((640, 512))) + grain).clip(0, 255).astype(np.uint8))
    for name, image in {"a": sharp, "b": sharp.resize((177, 141)), "c": work.reduce(2)}.items():
        image.save(tmp_path / f"{name}.bmp")
    scan, reduced, small = labctl.attribute(model, sorted(tmp_path.glob("*.bmp")))
    assert scan.ranking == reduced.ranking
    assert (scan.coarse, reduced.coarse, small.coarse) == (False, False, True)


def test_the_summary_the_figure_and_the_warnings(home, trained, known, tmp_path):
    (known / "Amber" / "torn.jpg").write_text("no image")
    (known / "Chen").rename(known / "[red]$x_$")
    options = ["--backbone", "Filters", "--spaces", "CIELAB, RGB", "--repeats", 1, "--cache", home / "cache"]
    done = run("train", known, *options, "--plot", tmp_path / "figure.svg")
    assert "15 works by 3 painters" in done.stdout
    assert "3 [red]$x_$ " in done.stdout
    assert "rgb+lab" in done.stdout
    assert "hsv" not in done.stdout
    assert "Left out Amber/torn.jpg" in done.stderr
    assert "[red]$x_$" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


def test_a_copy_counts_once_and_one_under_two_painters_not_at_all(known):
    recompressed(painting("Amber", 0)).save(known / "Amber" / "small.jpg")
    shutil.copy(known / "Amber" / "1.png", known / "Chen" / "misfiled.png")
    shutil.copy(known / "Amber" / "2.png", known / "loose.png")
    Image.new("RGB", (8, 8)).save(known / "Chen" / "icon.png")
    found = read(known)
    assert found.duplicates == [["Amber/0.png", "Amber/small.jpg"], ["Amber/1.png", "Chen/misfiled.png"]]
    assert set(found.left_out) == {"Amber/small.jpg", "Amber/1.png", "Chen/misfiled.png", "loose.png", "Chen/icon.png"}
    assert "filed under Amber and Chen" in found.left_out["Amber/1.png"]
    assert len(found.paintings) == 14
    assert len(set(read(known, keep_duplicates=True).truth.works)) == 17


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_names_that_are_not_unicode_are_escaped(known, model):
    odd = (known / "Chen").rename(known / os.fsdecode(b"Chen\xff"))
    assert read(known).painters[-1] == "Chen\\udcff"
    assert json_of("attribute", "predict", model, odd / "0.png")[0]["artist"] == "Chen"


def test_a_folder_is_one_work_and_a_copy_joins_two(known):
    for folder, seeds in {"album": (7, 8), "album again": (8, 9)}.items():
        (known / "Chen" / folder).mkdir()
        for seed in seeds:
            painting("Chen", seed).save(known / "Chen" / folder / f"{seed}.png")
    found = read(known)
    assert sorted(np.bincount(found.truth.works)) == [1] * 15 + [3]


def test_folders_that_cannot_be_learnt_are_refused_by_cause(known, monkeypatch):
    for folder, message in {known / "nowhere": "is not a folder", known / "Chen": "two painters or more"}.items():
        with pytest.raises(InputError, match=message):
            read(folder)
    for seed in range(3):
        (known / "Chen" / f"{seed}.png").write_text("lost")
    with pytest.raises(InputError, match=r"(?s)needs 3 works, and Chen has 2.*Left out Chen/0\.png"):
        read(known)
    monkeypatch.setattr(collection, "MOST_IMAGES", 14)
    with pytest.raises(InputError, match="15 images, over the limit of 14"):
        read(known)


def test_two_painters_in_ink_with_three_works_each_are_enough_to_run(tmp_path):
    for seed in range(6):
        (folder := tmp_path / "AB"[seed % 2]).mkdir(exist_ok=True)
        painting("Chen", seed).convert("L").save(folder / f"{seed}.png")
    found = labctl.train_attribution(tmp_path, backbone="filters", spaces=["hsv", "lab"], repeats=1, cache=False)
    assert "not clearly better than guessing" in found.evaluation.warnings[-1]
    assert 0.5 <= found.predict(tmp_path / "A" / "0.png")[0].probability < 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "vgg16"}, "Choose from densenet121, densenet169, filters"),
        ({"spaces": "rgb,xyz"}, "'xyz' is not known"),
        ({"spaces": ""}, "--spaces"),
        ({"pooling": "max"}, "Choose from standard, weighted"),
        ({"repeats": 0}, "--repeats 0 is out of range"),
        ({"seed": -1}, "--seed -1 is out of range"),
        ({"epochs": 3}, "Give --finetune"),
        ({"finetune": True, "repeats": 2}, "one split"),
        ({"finetune": True, "pooling": "standard", "backward": "gradient"}, "the weighted pooling's"),
        ({"finetune": True, "backbone": "filters"}, "no network"),
        ({}, r'vision extra.*python -m pip install -e "\.\[vision\]"'),
    ],
)
def test_bad_options_and_a_missing_extra_are_refused_before_any_work(options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(InputError, match=message):
        labctl.train_attribution("nowhere", **options)


def test_a_model_that_could_not_be_saved_is_not_trained(model):
    for path, message in {model: "overwrites nothing", model / "inside": "cannot be written"}.items():
        with pytest.raises(InputError, match=message):
            run("train", "nowhere", "--save", path)
    with pytest.raises(InputError, match="overwrites nothing"):
        labctl.read_attribution(model).save(model)


def test_a_damaged_foreign_or_later_model_is_refused(home, model, tmp_path):
    content, path = model.read_bytes(), tmp_path / "model.h5"
    with h5py.File(model) as file:
        at = file["coefficients"].id.get_chunk_info(0).byte_offset
    flipped = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
    for damaged in (b"", content[:-100], flipped, (home / "known" / "Chen" / "0.png").read_bytes()):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a whole attribution model"):
            labctl.read_attribution(path)
    path.write_bytes(content)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match="later labctl"):
        labctl.read_attribution(path)


def test_the_cache_follows_content_and_survives_damage(tmp_path, caplog):
    cache = Cache(tmp_path / "cache")
    assert [cache.get(*key, lambda n=n: np.array([n]))[0] for n, key in enumerate(["ax", "ax", "bx", "ay"])] == [
        0,
        0,
        2,
        3,
    ]
    for file in cache.folder.iterdir():
        file.write_bytes(file.read_bytes()[:-3])
    assert cache.get("a", "x", lambda: np.array([9]))[0] == 9
    assert Cache(file / "no folder").get("a", "x", lambda: np.array([7]))[0] == 7
    assert "not being cached" in caplog.text


def test_the_filters_tell_strokes_apart_where_the_colours_are_the_same():
    stripes = Image.fromarray(np.tile(np.uint8([0, 0, 0, 0, 255, 255, 255, 255]), (224, 28))).convert("RGB")
    upright, lying = (Filters().features(each, "rgb") for each in (stripes, stripes.rotate(90)))
    assert len(upright) == sum(Filters.parts)
    assert upright[:48] == pytest.approx(lying[:48])
    assert upright[48] > 0.5 > 0.01 > lying[48]
