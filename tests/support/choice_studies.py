"""Small studies in which a person chooses, with next to no waiting."""

from labctl.study.folder import create
from tests.support.lab import do_jobs
from tests.support.semantic_studies import add_samples
from tests.support.studies import set_keys

CATEGORIES = ["completely unacceptable", "unacceptable", "neutral", "acceptable", "completely acceptable"]
_QUESTIONS = f"""
[choice]
question = "Which is <b>better</b>?"
[[scales]]
labels = {CATEGORIES}
[session]
adaptation_s = 0
practice_trials = 0
catch_trials = 0
rest_s = 0.1
measured_check = false
voice = false
"""
_WINNER_STAYS = """
from labctl.trials import Procedure, Trial

class WinnerStays(Procedure):
    def next(self, history):
        lights = list(self.experiment.conditions)
        if len(history) == len(lights) - 1:
            return None
        return Trial(history[-1].chosen if history else lights[0], lights[len(history) + 1])
"""


def _write(folder, template, tables, view_s):
    create(folder, template)
    text = f'format_version = 1\nname = "Choices"\n{tables}\n{_QUESTIONS}view_s = {view_s}\n'
    (folder / "study.toml").write_text(text, encoding="utf-8")


def choices_of_lights(folder, view_s=0.1):
    """Two adaptive trials of three lights, with a choice and a labelled scale. The test cabinet is on the right."""
    tables = '[conditions]\ncct_k = [3000, 4000, 5000]\nlux = 50\n[procedure]\nkind = "winner_stays.py"'
    _write(folder, "fidelity", tables, view_s)
    (folder / "winner_stays.py").write_text(_WINNER_STAYS, encoding="utf-8")
    rig = folder / "rig.toml"
    lines = [line for line in rig.read_text(encoding="utf-8").splitlines() if not line.startswith("left_cabinet")]
    rig.write_text("\n".join(['left_cabinet = "reference"', *lines]), encoding="utf-8")
    do_jobs(folder, "calibrate", "design", "tune")
    set_keys(rig, warm_up_s=0)
    return folder


def choices_of_swatches(folder):
    """One pair of swatches, a red and a grey, with a choice and a labelled scale."""
    _write(folder, "semantic", '[stimuli]\nkind = "singles"\nshown_as = "swatch"\ncount = 2', view_s=0.1)
    add_samples(folder, {"grey": (30, 0, 0), "red": (53.24, 80.09, 67.2)})
    return folder
