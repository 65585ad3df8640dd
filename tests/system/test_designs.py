"""Common designs run from `init` to `report` on the simulated bench, and their analysis recovers a known truth."""

import html
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labctl
from labctl.light.tables import illuminant
from labctl.spectrum import GRID_NM
from labctl.trials.questions import Scale
from labctl_simulators.truths import true_rating
from tests.support.commands import json_of
from tests.support.paths import ROOT
from tests.support.studies import set_keys

pytestmark = pytest.mark.thorough

ONE_OBJECT_ONE_SCALE = """
[[conditions.listed]]
name = "incandescent"
match = "A"
lux = 150

[[conditions.listed]]
name = "fluorescent"
match = "FL2"
lux = 150

[[conditions.listed]]
name = "daylight"
match = "D65"
lux = 150

[scale]
question = "How warm does the vase look?"
low_label = "not at all"
high_label = "very"

[[exhibits]]
name = "vase"
max_lux = 200
copies = ["the only one"]
"""
WORD_PAIRS = [
    "cold-warm",
    "dim-bright",
    "unpleasant-pleasant",
    "artificial-natural",
    "blurred-clear",
    "relaxing-stimulating",
    "hard-soft",
    "dull-vivid",
    "dislike-like",
    "cramped-spacious",
    "old-modern",
    "public-private",
]
CCT_BY_ILLUMINANCE = """
[conditions]
cct_k = [2850, 4000, 6500]
lux = [50, 200, 800]
rf = 90
""" + "".join('[[scales]]\nlow_label = "{}"\nhigh_label = "{}"\n'.format(*pair.split("-")) for pair in WORD_PAIRS)
PAIRED_COMPARISON = """
[conditions]
cct_k = [3000, 5000]
lux = [100, 200]

[trial]
show = "{show}"

[choice]
question = "Under which light do you prefer the colours?"

[procedure]
trials = 48
"""
WHITENESS = """
[conditions]
cct_k = [3000, 5000]
duv = [0, -0.01, -0.02, -0.03]
lux = 200

[trial]
adapt_to = "condition"

[scale]
low_label = "tinted"
high_label = "white"
low = 0
high = 100
"""


def prepare(folder, template, study, **rig):
    """Start a study, write its study.toml, and make its lights."""
    json_of("init", folder, "--template", template)
    (folder / "study.toml").write_text(f'format_version = 1\nname = "A design"\n{study}', encoding="utf-8")
    set_keys(folder / "rig.toml", **rig)
    for command in ("check", "calibrate", "design", "tune"):
        assert not json_of("-C", folder, command).get("failures")


def simulate(folder, observers):
    for number in range(observers):
        json_of("-C", folder, "run", "--observer", f"S{number}", "--simulate")


def rehearse(folder, observers, respond):
    with labctl.connect(folder) as lab:
        for number in range(observers):
            lab.rehearse(f"S{number}", respond)


def fit_and_report(folder):
    """Give the fit, once the report is seen to state its findings."""
    fit = json_of("-C", folder, "fit")
    page = html.unescape(Path(json_of("-C", folder, "report")["report"]).read_text(encoding="utf-8"))
    assert fit["simulated"]
    assert "SIMULATED" in page
    findings = page[page.index("<h2>Findings") : page.index("<h2>Contents")]
    scores = [scale["by_condition"] for scale in fit["scales"].values()] or [fit["choices"]["scores"]]
    best = [max(each, key=lambda condition: condition["score"]) for each in scores]
    assert any(each["name"] in findings and f"{each['low']:.2f} to {each['high']:.2f}" in findings for each in best)
    return fit


def seen(light):
    return labctl.metrics(light.wavelength_nm, light.irradiance)


def by_name(rows):
    return {row["name"]: row["score"] for row in rows}


def p_values(scale):
    return {effect["factor"]: effect["p"] for effect in scale["effects"]}


def test_one_lamp_one_object_and_one_scale(folder):
    prepare(folder, "ratings", ONE_OBJECT_ONE_SCALE)
    simulate(folder, 8)
    scores = by_name(fit_and_report(folder)["scales"]["rating"]["by_condition"])

    scale = Scale(low_label="cold", high_label="warm")
    for name, cie_name in {"incandescent": "A", "fluorescent": "FL2", "daylight": "D65"}.items():
        spectrum = illuminant(cie_name)
        irradiance = spectrum * 150 / labctl.metrics(GRID_NM, spectrum).lux
        assert scores[name] == pytest.approx(true_rating(scale, irradiance), abs=1.2)
    assert scores["incandescent"] > scores["fluorescent"] > scores["daylight"]


def test_cct_by_illuminance_on_a_dozen_word_pairs(folder):
    prepare(folder, "ratings", CCT_BY_ILLUMINANCE)
    simulate(folder, 10)
    scales = fit_and_report(folder)["scales"]
    assert sorted(scales) == sorted(WORD_PAIRS)

    warmth = p_values(scales["cold-warm"])
    assert warmth["cct_k"] < 0.001
    assert min(warmth["lux"], warmth["cct_k:lux"]) > 0.01  # the truth has neither
    assert p_values(scales["dim-bright"])["lux"] < 0.001
    assert p_values(scales["unpleasant-pleasant"])["cct_k:lux"] < 0.05
    pleasant = by_name(scales["unpleasant-pleasant"]["by_condition"])
    assert pleasant["2850K-50lx"] > pleasant["6500K-50lx"]
    assert pleasant["2850K-800lx"] < pleasant["6500K-800lx"]


@pytest.mark.parametrize(("show", "template"), [("side_by_side", "pairs"), ("sequential", "ratings")])
def test_preference_by_paired_comparison(folder, show, template):
    """The sequence runs on one lamp. Side by side, the test cabinet is on the observer's right."""
    rig = {"left_cabinet": "reference"} if show == "side_by_side" else {}
    prepare(folder, template, PAIRED_COMPARISON.format(show=show), **rig)
    rng = np.random.default_rng(1)
    bias_to_first = 0.4

    def respond(trial):
        first, second = (np.log2(each.lux) - 0.6 * each.cct_k / 2000 for each in map(seen, trial.lights))
        return 0 if first - second + bias_to_first + rng.normal() > 0 else 1

    rehearse(folder, 6, respond)
    choices = fit_and_report(folder)["choices"]
    truth = {"3000K-200lx": 0.8, "5000K-200lx": 0.2, "3000K-100lx": -0.2, "5000K-100lx": -0.8}
    assert by_name(choices["scores"]) == pytest.approx(truth, abs=0.35)  # three standard errors
    assert choices["bias"]["bias"] == pytest.approx(bias_to_first, abs=0.27)


def test_whiteness_over_cct_and_duv(folder):
    prepare(folder, "ratings", WHITENESS)
    rng = np.random.default_rng(1)

    def whiteness(duv):
        return 80 - 2500 * abs(duv + 0.01)

    rehearse(folder, 5, lambda trial: whiteness(seen(*trial.lights).duv) + rng.uniform(-5, 5))
    scale = fit_and_report(folder)["scales"]["rating"]
    assert len(scale["by_condition"]) == 8
    for condition in scale["by_condition"]:
        assert condition["score"] == pytest.approx(whiteness(condition["levels"]["duv"]), abs=4)
    assert p_values(scale)["duv"] < 0.001
    assert p_values(scale)["cct_k"] > 0.01


def test_the_ratings_demo_recovers_its_truth(folder):
    demo = json_of("demo", folder, "--template", "ratings", "--observers", 4)
    assert len(demo["truth"]) == 5
    assert all(each["r"] > 0.8 and each["rms_error"] < 0.8 for each in demo["truth"].values())


def test_the_example_observer_runs_on_the_pairs_template(folder):
    json_of("init", folder, "--template", "pairs")
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / "own_observer.py", folder]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    assert (lines[1].split()[0], lines[-1].split()[0]) == ("4000K-800lx", "6500K-50lx")
