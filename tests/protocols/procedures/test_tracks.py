"""Staircases and QUEST+: their rules, their interleaving, and what a void changes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from labctl.errors import InputError
from labctl_protocols.procedures.quest import Quest, QuestPlus
from labctl_protocols.procedures.staircase import Staircase, staircase_step
from labctl_protocols.procedures.tracks import TrackAnswer
from labctl_protocols.settings import StaircaseSettings
from tests.support.detectors import LEVELS, Detector, adaptive_track, experiment_on, fitted, ladder_of, outcome_of


def steps_after(marks, **keys):
    """Answer a staircase on 20 steps, with + for right. List the step of each trial, and of the next."""
    rule = StaircaseSettings(**keys)
    answers = []
    for mark in marks:
        answers.append(TrackAnswer(staircase_step(rule, 20, answers), mark == "+"))
    return [answer.step for answer in answers] + [staircase_step(rule, 20, answers)]


def played(procedure, experiment, seed=0):
    rng = np.random.default_rng(seed)
    history = []
    while trial := procedure(experiment, rng).next(history):
        history.append(outcome_of(trial, rng.random() < 0.8))
    return history


def test_steps_halve_at_each_of_the_first_reversals():
    assert steps_after("+++++++-+++-") == [19, 19, 19, 15, 15, 15, 11, 11, 13, 13, 13, 12, 13]


def test_a_weighted_staircase_goes_up_further_than_down_and_stays_on_its_ladder():
    assert steps_after("-+++++-", down=1, step_up=3, coarse_reversals=0) == [19, 19, 18, 17, 16, 15, 14, 17]
    assert steps_after("+" * 9, down=1, step_up=3)[-4:] == [0, 0, 0, 0]


def test_two_up_needs_two_wrong_answers_in_a_row():
    assert steps_after("+++-+--", up=2, step_up=4, coarse_reversals=0) == [19, 19, 19, 18, 18, 18, 18, 19]


@pytest.mark.parametrize(
    ("keys", "share"), [({}, 0.794), ({"down": 2}, 0.707), ({"down": 1, "step_up": 3}, 0.75)]
)  # Levitt's table 1, and Kaernbach's rule
def test_a_staircase_settles_at_the_published_share(keys, share):
    rng = np.random.default_rng(1)
    tracks = [adaptive_track(Staircase, Detector(0.0015), 150, rng, **keys) for _ in range(4)]
    assert np.mean([track.correct[20:] for track in tracks]) == pytest.approx(share, abs=0.025)


@pytest.mark.parametrize("keys", [{"down": 1}, {"down": 2, "up": 2}, {"down": 2, "step_down": 3}])
def test_a_staircase_that_guessing_would_satisfy_is_refused(keys):
    with pytest.raises(ValueError, match="50% correct or less"):
        StaircaseSettings(**keys)


@pytest.mark.parametrize("procedure", [Staircase, Quest])
def test_tracks_are_interleaved_with_balanced_sides_and_depend_on_the_history_alone(procedure):
    ladders = ladder_of("A"), ladder_of("A", "lux"), ladder_of("B"), ladder_of("B", "lux")
    experiment = experiment_on(*ladders, trials=20)
    history = played(procedure, experiment)
    assert len(history) == procedure(experiment, None).expected_trials() == 40
    tracks = [each.condition.rpartition(" ")[0] for each in history]
    assert set(Counter(zip(tracks, (each.swapped for each in history), strict=True)).values()) == {5}
    assert len(set(tracks[:12])) > 2
    assert all(each.condition.startswith(each.against) for each in history)
    for count in (0, 7, 39):
        trial = procedure(experiment, np.random.default_rng()).next(history[:count])
        assert (trial.condition, trial.swapped) == (history[count].condition, history[count].swapped)


@pytest.mark.parametrize("procedure", [Staircase, Quest])
def test_without_a_wrong_answer_the_next_change_is_smaller(procedure):
    ladder = ladder_of()
    chooser = procedure(experiment_on(ladder), None)
    history = []
    for is_correct in [True] * 4 + [False]:
        history.append(outcome_of(chooser.next(history), is_correct))
    after_void = chooser.next(history[:-1]).condition
    assert after_void == history[-1].condition
    assert ladder.lights.index(after_void) < ladder.lights.index(chooser.next(history).condition)


def test_after_an_earlier_void_a_staircase_goes_on_from_where_it_is():
    answers = [TrackAnswer(19, True)] * 2 + [TrackAnswer(15, True)] * 2
    assert staircase_step(StaircaseSettings(), 20, answers) == 15
    assert staircase_step(StaircaseSettings(), 20, [*answers, TrackAnswer(15, True)]) == 11


@pytest.mark.parametrize(
    ("changes", "message"), [({"ladders": ()}, "an axis to vary"), ({"swapped": None}, "gives the answer away")]
)
def test_a_study_that_cannot_give_a_threshold_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Quest(replace(experiment_on(ladder_of()), **changes), None).expected_trials()


def test_quest_chooses_as_questplus_does():
    questplus = pytest.importorskip("questplus")
    spreads, lapses = np.array([0.1, 0.2, 0.4]), np.array([0.01, 0.04])
    logs = np.log10(LEVELS)
    theirs = questplus.QuestPlus(
        stim_domain={"intensity": logs},
        param_domain={"mean": logs, "sd": spreads, "lower_asymptote": [0.5], "lapse_rate": lapses},
        outcome_domain={"response": ["Yes", "No"]},
        func="norm_cdf",
        stim_scale="linear",
    )
    ours = QuestPlus(logs, logs, spreads, lapses)
    rng = np.random.default_rng(1)
    answers = []
    for _ in range(25):
        step = ours.next_step(answers)
        assert logs[step] == theirs.next_stim["intensity"]
        answers.append(TrackAnswer(step, rng.random() < Detector(0.002).chance(LEVELS[step])))
        theirs.update(stim={"intensity": logs[step]}, outcome={"response": "Yes" if answers[-1].is_correct else "No"})


@pytest.mark.parametrize("procedure", [Staircase, Quest])
def test_short_tracks_give_intervals_that_hold(procedure):
    rng = np.random.default_rng(1)
    fits = [fitted(adaptive_track(procedure, Detector(0.002, shape="weibull"), 40, rng)) for _ in range(60)]
    assert np.mean([not each.problem and each.low < 0.002 < each.high for each in fits]) >= 0.9
    assert np.median([each.threshold for each in fits if not each.problem]) == pytest.approx(0.002, rel=0.1)
