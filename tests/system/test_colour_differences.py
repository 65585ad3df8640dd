"""A study of colour differences by a grey scale, from `init` to `report`, with SIMULATED raters."""

import re
from pathlib import Path

import colour
import numpy as np
import pandas as pd
import pytest

import labctl as package
from labctl.errors import InputError
from labctl.messages.status_text import fit_text
from labctl.study.folder import read_setup
from tests.support.commands import json_of, labctl, labctl_json
from tests.support.graded_pairs import close_pairs
from tests.support.lab import do_jobs
from tests.support.semantic_studies import add_samples, set_in
from tests.support.studies import edit, set_keys
from tests.support.waiting import wait_for

SAMPLES, PAIRS = close_pairs()


def edit_study(folder, pairs, scale, **keys):
    """Put the listed pairs and one scale in place of the template's."""
    path = folder / "study.toml"
    text = re.sub(r"\[\[scales\]\]\n.*\n.*\n", "", path.read_text(encoding="utf-8"))
    path.write_text(f"{text}\n[[scales]]\n{scale}\n", encoding="utf-8")
    set_keys(path, **{"count": 0, "repeats": 4, "practice_trials": 1} | keys)
    set_in(folder, "stimuli", f"listed = {pairs}")


def by_colour_science(by_pair, formula, samples=SAMPLES):
    first, second = (np.array([samples[pair[side]] for pair in by_pair]) for side in ("first", "second"))
    return colour.delta_E(first, second, formula)


def stress(first, second):
    return 100 * colour.index_stress(np.array(first), np.array(second))


@pytest.mark.thorough
def test_a_grey_scale_study_recovers_the_raters_true_differences(folder, tmp_path):
    pd.DataFrame(SAMPLES, index=[*"Lab"]).T.to_csv(tmp_path / "tiles.csv", index_label="name")
    labctl_json(tmp_path, "init", folder, "--template", "semantic")
    edit_study(folder, PAIRS, 'name = "grade"\nvisual_difference = "grey_scale"')
    labctl_json(folder, "samples", "import", tmp_path / "tiles.csv")
    with package.connect(folder) as lab:
        for number in range(10):
            labctl_json(folder, "run", "--observer", f"S{number}", "--simulate")
        wait_for(lambda: not lab.status()["refitting"])
        after_session = lab.status()["fit"]

    fit = labctl_json(folder, "fit")
    found = fit["differences"]["grade"]
    visual = np.array([pair["visual_difference"] for pair in found["by_pair"]])
    truth = by_colour_science(found["by_pair"], "DIN99")
    de00 = by_colour_science(found["by_pair"], "CIE 2000")
    assert fit["simulated"]
    assert visual == pytest.approx(truth, rel=0.3, abs=0.3)
    assert sum(pair["low"] < true < pair["high"] for pair, true in zip(found["by_pair"], truth, strict=True)) >= 10
    assert found["formulas"]["dE00"]["stress"] == pytest.approx(stress(de00, visual))
    assert found["formulas"]["dE00"]["low"] < stress(de00, truth) < found["formulas"]["dE00"]["high"]
    assert 15 < found["stress_between"] < 35
    assert 15 < found["stress_within"] < 45

    headline = f"STRESS is {stress(de00, visual):.1f} against dE00"
    assert headline in labctl(folder, "fit").stdout
    assert headline in "\n".join(fit_text(after_session))
    labctl_json(folder, "export", "--ratings", tmp_path / "grades.csv")
    exported = package.fit_semantic(tmp_path / "tiles.csv", tmp_path / "grades.csv", visual_difference="grey_scale")
    assert exported.differences["grade"].formulas["dE00"].stress == pytest.approx(stress(de00, visual))
    report = Path(labctl_json(folder, "report")["report"]).read_text(encoding="utf-8")
    assert 'alt="Visual differences against computed ones"' in report


def rehearsed(folder, scale, samples=SAMPLES, pairs=PAIRS):
    json_of("init", folder, "--template", "semantic")
    add_samples(folder, samples)
    edit_study(folder, pairs, scale, repeats=0)
    for observer in ("S1", "S2"):
        do_jobs(folder, "run", observer=observer, simulate=True)
    return package.fit_semantic(folder, networks=False).summary()


def as_srgb_shows(lab):
    levels = np.round(255 * colour.XYZ_to_sRGB(colour.Lab_to_XYZ(lab)).clip(0, 1))
    return colour.XYZ_to_Lab(colour.sRGB_to_XYZ(levels / 255))


@pytest.mark.thorough
def test_on_the_pad_a_clipped_colour_counts_as_shown_and_rounding_is_stated(folder):
    samples = SAMPLES | {"jade": (55, -90, 10)}
    pairs = [*PAIRS[:3], ["green", "jade"]]
    fit = rehearsed(folder, 'name = "grade"\nvisual_difference = "grey_scale"', samples, pairs)
    by_pair = fit["differences"]["grade"]["by_pair"]
    shown = {name: as_srgb_shows(lab) for name, lab in samples.items()}
    shown_de00 = by_colour_science(by_pair, "CIE 2000", shown | {"jade (as shown)": shown["jade"]})
    (clipped,) = [row for row, pair in enumerate(by_pair) if "jade" in pair["name"]]
    assert by_pair[clipped]["de00"] == pytest.approx(shown_de00[clipped], abs=0.3)
    stated = float(fit["notes"][-1].split()[-1].rstrip("."))
    assert stated == pytest.approx(stress(shown_de00, [pair["visual_difference"] for pair in by_pair]), abs=0.2)


@pytest.mark.thorough
def test_an_unmarked_scale_is_answered_and_analysed_by_its_labels(folder):
    fit = rehearsed(folder, 'low_label = "very different"\nhigh_label = "identical"\nlow = 0\nhigh = 10')
    found = fit["differences"]["very different-identical"]
    assert "distance from 10" in found["taken_as"]
    assert found["formulas"]["dE00"]["r"] > 0.7


def test_a_scale_can_be_marked_after_observers_have_rated(folder):
    rehearsed(folder, 'low_label = "different"\nhigh_label = "same"\nstep = 0.5')
    edit(folder / "study.toml", "step = 0.5", 'step = 0.5\nvisual_difference = "grey_scale"')
    do_jobs(folder, "run", observer="S3", simulate=True)
    fit = package.fit_semantic(folder)
    assert (fit.observers, fit.differences["different-same"].is_marked) == (3, True)


@pytest.mark.parametrize(
    ("kind", "scale", "message"),
    [
        ("singles", 'visual_difference = "grey_scale"', "for pairs of samples"),
        ("pairs", 'visual_difference = "grey_scale"\nhigh = 9', "run from 1 to 5"),
        ("pairs", 'visual_difference = [1, 1]\nlow_label = "a"\nhigh_label = "b"', "only rise or only fall"),
    ],
)
def test_a_study_that_cannot_give_such_differences_is_refused(folder, kind, scale, message):
    json_of("init", folder, "--template", "semantic")
    edit_study(folder, [], scale, kind=kind, count=5)
    with pytest.raises(InputError, match=message):
        read_setup(folder)
