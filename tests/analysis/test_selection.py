"""Which sessions an analysis takes."""

from types import SimpleNamespace

import numpy as np

import labctl
from labctl.analysis.pool import choose_sessions, pool


def session(name, simulated, design_id):
    attrs = {"run": name, "observer": name, "simulated": simulated, "pilot": False, "design_id": design_id}
    trials = {"scored": np.array([True]), "voided": np.array([False]), "rating": np.array([4.0])}
    return SimpleNamespace(attrs=attrs, tables={"trials": trials})


def test_an_excluded_observer_of_a_later_design_displaces_no_session():
    runs = [session("A", True, "first"), session("B", True, "second")]
    chosen, left_out = choose_sessions(runs, simulated=True, exclude=["b"])
    assert ([each.attrs["run"] for each in chosen], left_out) == (["A"], {"B": "excluded in study.toml"})


def test_a_later_rehearsal_of_other_lights_displaces_no_real_session():
    runs = [session("A", False, "first"), session("B", True, "first"), session("C", True, "second")]
    chosen, left_out = choose_sessions(runs, simulated=False)
    assert ([each.attrs["run"] for each in chosen], left_out) == (["A"], {"B": "simulated", "C": "simulated"})


def test_a_scale_that_names_sides_is_turned_round_on_swapped_trials(rated):
    """The observer always prefers the test light, which is on the left unless the sides are swapped."""
    sessions = labctl.load(rated)[3:]
    for number, run in enumerate(sessions):
        trials = run.tables["trials"]
        trials["swapped"] = trials["trial"] % 2 == number
        trials["rating"] = np.where(trials["swapped"], 2.0, 1.0)
        run.study["scale"] |= {"low": 1.0, "high": 2.0, "low_label": "Left", "high_label": "the right one"}
    assert set(pool(sessions).ratings.rating) == set(sessions[0].ratings.rating) == {1}
    for run in sessions:
        run.study["scale"] |= {"low_label": "left and right differ", "high_label": "left and right match"}
    assert set(pool(sessions).ratings.rating) == {1, 2}
