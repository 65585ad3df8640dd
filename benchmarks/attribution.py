"""Attribution of the nine painters, beside plain frozen features on the same folds. It needs the vision extra."""

import shutil
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import reference_file, report
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import labctl
from labctl.imaging.attribution.cache import Cache
from labctl.imaging.attribution.collection import read_collection
from labctl.imaging.attribution.model import no_progress
from labctl.imaging.attribution.spaces import SPACES, to_space
from labctl.imaging.attribution.validation import outer_folds

REPEATS = 5


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def plain_features(files, space, sides=(224,)):
    """What timm gives out of the box: the last layer's average. On a CPU, batches would be no faster."""
    import timm
    import torch

    network = timm.create_model("densenet121.tv_in1k", pretrained=True, num_classes=0).eval()
    mean, sd = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))

    def of_one(file, side):
        picture = torch.tensor(to_space(Image.open(file).resize((side, side)), space))[None]
        return network(((picture - mean) / sd).permute(0, 3, 1, 2).contiguous()).numpy()

    with torch.inference_mode():
        return timed(lambda: np.concatenate([sum(of_one(file, side) for side in sides) for file in files]))


def plain_accuracy(features, truth):
    machine = make_pipeline(StandardScaler(), SVC(C=10))
    splits = outer_folds(truth, REPEATS, 0)
    return np.concatenate(
        [
            machine.fit(features[seen], truth.labels[seen]).predict(features[new]) == truth.labels[new]
            for seen, new in splits
        ]
    ).mean()


def compare(work, ours, name, theirs, is_target=True):
    is_met = ours >= theirs - 1e-9 or not is_target
    report(work, f"{ours:.1%}", f"{name} {theirs:.1%}", f"{ours / theirs:.2f}", "1" if is_target else "none", is_met)


def finetuning(folder, painters):
    """Small enough for a CPU. Twelve test works cannot rank the poolings; they show that each learns."""
    with tempfile.TemporaryDirectory() as few:
        for painter in painters:
            shutil.copytree(folder / painter, Path(few) / painter)
        for options in ({"backward": "proportional"}, {"backward": "gradient"}, {"pooling": "standard"}):
            found = labctl.train_attribution(
                few, finetune=True, epochs=8, spaces="rgb", cache=False, **options
            ).evaluation
            first, *_, last = found.history["rgb"]
            ours, ratio = f"loss {first.loss:.2f} to {last.loss:.2f}", last.loss / first.loss
            work = f"fine-tuning, {next(iter(options.values()))}"
            report(work, ours, f"test {found.accuracy:.0%}", f"{ratio:.2f}", "falls", ratio < 1)


def run():
    if not find_spec("timm"):
        return print("attribution is skipped, since it needs the vision extra: make vision")
    folder = reference_file("images/by-artist")
    collection = read_collection(folder, Cache(None), False, no_progress)
    files = [each.file for each in collection.paintings]
    plain = {space: plain_features(files, space)[0] for space in SPACES}
    with tempfile.TemporaryDirectory() as cache:

        def train(**options):
            return labctl.train_attribution(folder, repeats=REPEATS, cache=Path(cache), device="cpu", **options)

        (model, first_s), (_, again_s) = timed(train), timed(train)
        weighted = train(pooling="weighted", spaces="rgb").evaluation
        filters = labctl.train_attribution(folder, backbone="filters", repeats=REPEATS, cache=False).evaluation
    found = model.evaluation
    rgb = found.combinations["rgb"].accuracy
    compare("accuracy on nine painters", found.accuracy, "plain RGB", plain_accuracy(plain["rgb"], collection.truth))
    compare("", found.accuracy, "plain, three", plain_accuracy(np.hstack([*plain.values()]), collection.truth))
    compare("accuracy beside our RGB alone", found.accuracy, "our RGB", rgb)
    compare("accuracy beside the aim", found.accuracy, "the aim", 0.75)
    for name, scores in found.combinations.items():
        compare(f"  {name}", scores.accuracy, "our RGB", rgb, False)
    compare("  rgb, with weighted pooling", weighted.combinations["rgb"].accuracy, "our RGB", rgb, False)
    compare("  the filters", filters.accuracy, "our RGB", rgb, False)
    miss = sum(band.share * abs(band.probability - band.accuracy) for band in found.calibration)
    print(f"  interval {found.interval}, AUC {found.auc:.3f}, top 3 {found.top_3_accuracy:.1%}, calibration {miss:.1%}")
    print(
        f"  training took {first_s:.0f} s of one core, and {again_s:.1f} s from the cache; chosen {found.times_chosen}"
    )

    some = files[::6]
    model.predict(some[0])
    ours_s = timed(lambda: model.predict(some))[1] / len(some) / len(model.classifier.setting.spaces)
    for work, sides in {"at our two sizes": (224, 448), "at 224 pixels alone": (224,)}.items():
        theirs_s = plain_features(some, "rgb", sides)[1] / len(some)
        ratio = theirs_s / ours_s
        report(f"predicting; timm {work}", f"{ours_s:.3f} s", f"{theirs_s:.3f} s", f"{ratio:.2f}", "2", ratio >= 2)
    return finetuning(folder, collection.painters[:3])
