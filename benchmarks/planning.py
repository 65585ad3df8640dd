"""Simulated: the design that `labctl plan` recommends for the template study, against the paper's."""

import tempfile
from pathlib import Path

import numpy as np
import truths
from harness import report

from labctl.analysis.effects import effects
from labctl.analysis.model import Model
from labctl.analysis.ratings import Ratings
from labctl.api.plan import plan
from labctl.study.folder import create, read_setup
from labctl.study.schedule import Material, Schedule
from labctl.study.steps import SCORED

STUDIES = 60
DESIGN_SEEDS = (11, 12)
NEW_LIGHTS = {"per_cct": 40, "seed": 13}


def trials_of(study):
    """Each scored trial's observer, exhibit and condition, from the real schedules. And the observer-hours."""
    exhibits = [each.name for each in study.exhibits]
    schedules = [Schedule(study, Material.before_design(study), f"P{place}", place) for place in range(study.observers)]
    steps = [(place, step) for place, schedule in enumerate(schedules) for step in schedule.steps]
    trials = [(place, exhibits.index(s.exhibit), int(s.condition)) for place, s in steps if s.kind in SCORED]
    return np.array(trials).T, sum(step.duration_s for _, step in steps) / 3600


def squared_error(trials, lights, new, truth, rng):
    cells = Ratings.of(*trials, truths.rated(truth(*lights), *trials, rng), simulated=True).cells()[0]
    observers = np.bincount(np.unique([cells.condition, cells.observer], axis=1)[0]).astype(float)
    model = Model.fitted(truths.measured(lights[0], rng), effects(cells).scores, (0, 10), observers)
    return np.mean((model.estimate(truths.measured(new[0], rng)).score - truth(*new)) ** 2)


def run():
    with tempfile.TemporaryDirectory() as scratch:
        create(folder := Path(scratch) / "study", "fidelity")
        papers = read_setup(folder).study
        best = plan(folder, apply=True).recommended
        studies = [read_setup(folder).study, papers]
    trials, hours = zip(*map(trials_of, studies), strict=True)
    print(
        f"Simulated. Planned: {best.observers} observers rate {best.conditions_each} of {best.conditions} lights on "
        f"{best.exhibits_each} of 4 exhibits, for an expected {best.error_ratio:.2f} of the error."
    )
    new, ratios = truths.designed(**NEW_LIGHTS), []
    for number, name in enumerate(truths.NAMES):
        squares = np.zeros((STUDIES, 2))
        for repeat in range(STUDIES):
            rng, seed = np.random.default_rng([7001, number, repeat]), DESIGN_SEEDS[repeat % len(DESIGN_SEEDS)]
            truth = truths.truth(name, *new, rng)
            for at, study in enumerate(studies):
                squares[repeat, at] = squared_error(
                    trials[at], truths.designed(study.lights.per_cct, seed), new, truth, rng
                )
        ours, theirs = squares.mean(axis=0) ** 0.5
        doubt = ours / theirs / 2 * np.std(squares / squares.mean(axis=0) @ [1, -1], ddof=1) / STUDIES**0.5
        ratios.append(ratio := ours / theirs)
        figures = f"{ours:.3f}", f"paper's design {theirs:.3f}", f"{ratio:.2f}"
        report(f"Simulated RMSE, {name} (+/-{doubt:.2f})", *figures, "1", ratio <= 1)
    share, figures = hours[0] / hours[1], (f"{hours[0]:.1f} h", f"paper's design {hours[1]:.1f} h")
    report(
        "Simulated observer-hours, for no more error",
        *figures,
        f"{share:.2f}",
        "0.5",
        share <= 0.5 and max(ratios) <= 1,
    )
