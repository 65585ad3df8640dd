"""The vision extra. `make vision` runs these, and downloads densenet121's weights."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import labctl
from labctl.errors import InputError
from labctl.imaging.attribution import pooling
from labctl.imaging.attribution.extractors import Recipe
from tests.support.commands import json_of
from tests.support.paintings import PALETTES, paint, painting
from tests.support.pooling import passed_back

pytestmark = pytest.mark.vision


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture(scope="module")
def network():
    from labctl.imaging.attribution import network

    return network


@pytest.fixture(scope="module")
def pretrained(network):
    return network.starting_weights("densenet121", None, 0)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return paint(tmp_path_factory.mktemp("known"), 3)


def frozen(backbone="densenet121", pooling="standard"):
    return Recipe(backbone=backbone, pooling=pooling, finetuned=False)


def offline(tmp_path, *arguments):
    """On a computer that has never downloaded anything."""
    settings = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty"), "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "labctl", "attribute", *map(str, arguments)]
    return subprocess.run(command, env=settings, capture_output=True, encoding="utf-8", timeout=300)


@pytest.mark.parametrize("rule", ["proportional", "gradient"])
def test_autograd_agrees_with_the_written_out_rules(torch, network, rule):
    generator = np.random.default_rng(0)
    values, arriving = generator.normal(size=(2, 3, 9, 8)), generator.normal(size=(2, 3, 5, 4))
    values[0, 0] = 0
    result = network.WeightedPooling(rule)(tensor := torch.tensor(values, requires_grad=True))
    result.backward(torch.tensor(arriving))
    assert result.detach().numpy() == pytest.approx(pooling.weighted_pool(values))
    assert tensor.grad.numpy() == pytest.approx(passed_back(values, arriving, rule))


def test_the_papers_backbone_has_its_size_and_four_weighted_pools(torch, network):
    weights = network.starting_weights("densenet169", "random", 0)
    built = network.densenet(frozen("densenet169", "weighted"), weights, "cpu")
    assert sum(each.numel() for each in built.parameters()) == pytest.approx(12.5e6, rel=0.005)
    assert [len(built.get_submodule(f"denseblock{n}")) for n in range(1, 5)] == [6, 12, 32, 32]
    assert [type(each) for each in built.modules() if "Pool" in type(each).__name__] == [network.WeightedPooling] * 4
    assert built(torch.zeros(1, 3, 224, 224)).shape == (1, 1664, 7, 7)


def test_the_deepest_means_are_timms_own_features(torch, network, pretrained):
    import timm
    from torchvision.transforms import functional

    image = painting("Chen", 0).resize((224, 224))
    theirs = timm.create_model("densenet121.tv_in1k", pretrained=True, num_classes=0).eval()
    views = [functional.to_tensor(image), functional.to_tensor(image.resize((448, 448))).flip(-1)]
    scaling = theirs.pretrained_cfg["mean"], theirs.pretrained_cfg["std"]
    with torch.inference_mode():
        expected = sum(theirs(functional.normalize(view, *scaling)[None])[0] for view in views).numpy() / 2
    ours = network.Frozen(frozen(), pretrained, "cpu")
    assert ours.parts == (256, 256, 512, 512, 1024, 1024, 1024, 1024)
    assert ours.features(image, "rgb")[-2048:-1024] ** 2 == pytest.approx(expected, abs=1e-4)


def test_weights_come_from_a_folder_or_torchvisions_file_and_the_cache_tells_them_apart(
    torch, network, pretrained, tmp_path
):
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download("timm/densenet121.tv_in1k", "model.safetensors"), tmp_path)
    old = {f"features.{name.replace('.norm1.', '.norm.1.')}": torch.tensor(each) for name, each in pretrained.items()}
    torch.save(old, tmp_path / "old.pth")
    sources = (None, tmp_path, tmp_path / "old.pth", "random")
    names = [
        network.Frozen(frozen(), network.starting_weights("densenet121", each, 0), "cpu").identity for each in sources
    ]
    assert names[0] == names[1] == names[2] != names[3]
    assert names[0] != network.Frozen(frozen(pooling="weighted"), pretrained, "cpu").identity


def test_wrong_weights_and_devices_are_refused(network, pretrained, known, tmp_path):
    (tmp_path / "page.safetensors").write_text("<html>")
    for options, message in [
        ({"weights": tmp_path}, "does not exist"),
        ({"weights": tmp_path / "page.safetensors"}, "not a file of weights"),
        ({"device": "cuda:99"}, "--device cpu"),
        ({"device": "gpu"}, "--device cpu"),
    ]:
        with pytest.raises(InputError, match=message):
            labctl.train_attribution(known, cache=False, **options)
    with pytest.raises(InputError, match="not a densenet169's"):
        network.Frozen(frozen("densenet169"), pretrained, "cpu")


def test_training_offline_says_how_to_bring_the_weights(known, tmp_path):
    done = offline(tmp_path, "train", known, "--no-cache", "--save", tmp_path / "model")
    assert done.returncode == 1
    assert "huggingface.co/timm/densenet121.tv_in1k" in done.stderr
    assert "--weights" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "model").exists()


def test_the_default_model_predicts_offline(known, tmp_path):
    found = json_of("attribute", "train", known, "--no-cache", "--repeats", 1, "--save", tmp_path / "model")
    assert (found["weights"], found["pooling"], len(found["combinations"])) == (
        "timm/densenet121.tv_in1k",
        "standard",
        7,
    )
    done = offline(tmp_path, "predict", tmp_path / "model", paint(tmp_path / "new", 1, first=100))
    assert done.returncode == 0, done.stderr
    assert [line.split(".png")[1].split()[0] for line in done.stdout.splitlines()[1:] if ".png" in line] == [
        name.split()[0] for name in PALETTES
    ]


@pytest.mark.parametrize(
    "options", [{"pooling": "weighted", "spaces": "hsv"}, {"finetune": True, "epochs": 1, "spaces": "rgb lab"}]
)
def test_the_papers_backbone_runs_on_random_weights_and_survives_saving(known, tmp_path, options):
    model = labctl.train_attribution(known, backbone="densenet169", weights="random", cache=False, **options)
    assert "random weights" in model.evaluation.warnings[0]
    model.save(tmp_path / "model")
    assert labctl.attribute(tmp_path / "model", known / "Chen" / "0.png") == model.predict(known / "Chen" / "0.png")


def test_finetuning_learns_and_changes_the_weights(pretrained, tmp_path):
    model = labctl.train_attribution(paint(tmp_path, 7), finetune=True, epochs=10, spaces="lab", cache=False)
    found, epochs = model.evaluation, model.evaluation.history["lab"]
    assert (found.pooling, found.tested_works, len(model.names)) == ("weighted", 3, 18)
    assert epochs[-1].loss < 0.6 * epochs[0].loss
    assert epochs[-1].validation_loss < 0.6 * epochs[0].validation_loss
    assert found.accuracy == 1
    assert not np.allclose(model.weights["lab.conv0.weight"], pretrained["conv0.weight"])
