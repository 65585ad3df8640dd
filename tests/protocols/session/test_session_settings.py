"""What study.toml says of a session is what the observer gets."""

import asyncio
import itertools
import re
from collections import Counter

import numpy as np
import pytest

import labctl
from labctl.analysis.study import fit_study
from labctl.errors import InputError
from labctl.records.study_status import forecast
from labctl.report.page import write_report
from labctl.study.folder import read_setup
from labctl.study.steps import SCORED
from tests.support.colour_science import by_colour_science
from tests.support.lab import do_jobs, open_lab, play
from tests.support.schedules import schedule
from tests.support.studies import edit, make_brief, set_keys

CONDITIONS = [f"c{number}" for number in range(6)]


def steps_of(study, place, observer="P", **session):
    set_keys(study / "study.toml", **session)
    return schedule(read_setup(study).study, CONDITIONS, observer, place)


def test_sides_and_copies_are_balanced_over_four_observers(study):
    steps = [step for place in range(4) for step in steps_of(study, place, f"P{place}", swap_sides=True)]
    cells = Counter((s.exhibit, s.condition, s.swapped, s.test_copy) for s in steps if s.kind == "trial")
    assert (len(cells), set(cells.values())) == (4 * 6 * 2 * 2, {1})
    assert all({step.test_copy, step.reference_copy} == {"A", "B"} for step in steps if step.exhibit)
    first_exhibits = {(steps_of(study, place)[1].exhibit, steps_of(study, place)[1].test_copy) for place in range(8)}
    assert len(first_exhibits) == 8


def test_the_order_of_exhibits_and_the_copies_can_be_fixed_or_random(study):
    def order(place, observer, how):
        steps = steps_of(study, place, observer, exhibit_order=how, swap_copies=False)
        return tuple((step.exhibit, step.test_copy) for step in steps if step.kind == "exhibit")

    listed = tuple((name, "A") for name in ("mixed", "cool", "warm", "ink"))
    assert order(1, "P", "listed") == listed
    drawn = {order(0, f"P{number}", "random") for number in range(12)}
    assert len(drawn) > 4
    assert drawn <= set(itertools.permutations(listed))


def test_check_gives_the_duration_that_the_session_takes(tuned):
    edit(tuned / "study.toml", "rest_s = 5", "adapt_s = 7\nrest_s = 5")
    set_keys(tuned / "study.toml", phases=["rest", "adapt", "view", "rest", "rate"], step=0.5)
    planned_s = 900 + 3 * 300 + 4 * (6 * 5 + 8 * (5 + 7 + 15 + 5 + 5) + 120)
    assert forecast(read_setup(tuned))["session_s"] == planned_s
    do_jobs(tuned, "run", observer="A", simulate=True)
    tables = labctl.load(tuned)[-1].tables
    phases = tables["phases"]
    assert phases["actual_s"][-1] + 5 - phases["actual_s"][1] == pytest.approx(planned_s, abs=2)
    assert phases["cue"][phases["trial"] == 2].tolist() == ["close", "surround", "compare", "close", "rate"]
    assert (tables["trials"]["rating"] % 0.5 == 0).all()


def test_with_no_rest_the_viewing_still_waits_for_the_light(tuned):
    set_keys(tuned / "study.toml", phases=["view", "rate"])
    do_jobs(tuned, "run", observer="A", simulate=True)
    tables = labctl.load(tuned)[-1].tables
    phases, switched_s = tables["phases"], tables["switches"]["time_s"]
    settle_s = read_setup(tuned).rig.cabinets.test.profile.settle_s
    for onset_s in phases["actual_s"][phases["phase"] == "view"]:
        assert onset_s - switched_s[switched_s < onset_s + 19.99].max() == pytest.approx(settle_s)
    assert settle_s > 0
    assert not phases["late"].any()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"phases": ["rest", "rate"]}, 'needs a "view"'),
        ({"phases": ["rate", "view", "rate"]}, 'one "rate" at its end'),
        ({"step": 3}, "do not reach high"),
        ({"copies": ["A"]}, "copies"),
        ({"catch_trials": 1}, "needs lights that design .* lacks. Run `labctl design`"),
    ],
)
def test_a_procedure_that_cannot_be_run_is_refused(tuned, keys, message):
    set_keys(tuned / "study.toml", **keys)
    with pytest.raises(InputError, match=message):
        do_jobs(tuned, "run", observer="A", simulate=True)


@pytest.mark.thorough
def test_swapped_and_catch_trials_show_the_lights_that_their_rows_name(tuned):
    set_keys(tuned / "study.toml", swap_sides=True, catch_trials=1)
    seen = []

    async def main():
        async with open_lab(tuned) as lab:
            assert not (await lab.do("design", "tune"))["failures"]
            look = lab.bench.look

            def observer(_):
                async def respond(question):
                    seen.append({cabinet: look(cabinet) for cabinet in ("test", "reference")})
                    return 2 if "reference" in question.condition else len(seen) % 10, 1

                return type("Observer", (), {"respond": staticmethod(respond), "look": look})

            lab.bench.observer = observer
            await lab.do("run", observer="A", simulate=True)

    asyncio.run(main())
    tables = labctl.load(tuned)[-1].tables
    trials, measured = tables["trials"], {}
    for lights in (tables["lights/test"], tables["lights/reference"]):
        measured |= dict(zip(lights["measurement_id"], lights["irradiance"], strict=True))
    assert trials["swapped"][trials["kind"] == "trial"].sum() == 12
    assert (trials["kind"] == "catch").sum() == 4
    for row, truth in enumerate(seen):
        test, reference = [truth["test"], truth["reference"]][:: -1 if trials["swapped"][row] else 1]
        for role, spectrum in [("test", test), ("reference", reference)]:
            named = measured[trials[f"{role}_measurement_id"][row]]
            assert np.linalg.norm(spectrum - named) < 0.015 * np.linalg.norm(named)
        if trials["kind"][row] == "catch":
            assert np.linalg.norm(test - reference) < 0.03 * np.linalg.norm(reference)
        elif trials["swapped"][row] and trials["kind"][row] in SCORED and row < 18:
            assert by_colour_science(test).R_f == pytest.approx(
                float(trials["condition"][row].split("-")[1][2:]), abs=0.6
            )
    fit = fit_study(read_setup(tuned))
    assert (fit.trials, fit.conditions) == (28, 6)
    assert any("catch trials, where the lights are alike, only 2" in note for note in fit.notes)


@pytest.mark.thorough
def test_the_operator_is_prompted_and_the_room_and_screening_are_recorded(tuned):
    make_brief(tuned, rest_s=1, view_s=1, rate_s=20, copies=["2019", "2021"], recovery_check="Ask for the dim chart.")
    prompts = []

    async def on_event(lab, event):
        prompts.extend([event["text"]] if event["type"] == "prompt" else [])
        if event.get("phase") == "rate":
            await (lab.stop() if event["trial"] == 9 else lab.answer(event["trial"], 5))

    for screening, message in [({"sex": "f"}, "one of: female, male"), ({"name": "x"}, "unknown field 'name'")]:
        with pytest.raises(InputError, match=message):
            play(tuned, on_event, options={"screening": screening})
    play(tuned, on_event, options={"screening": {"AGE": " 23", "Sex": "Female", "acuity": ""}})
    expected = ["grey card.*ambience cabinets at 50 lx, 3300 K", "Bring the observer"]
    expected += ["'mixed': copy 2019 in the test cabinet, and copy 2021 in the ref", "'cool'", "Ask for the dim chart"]
    assert [bool(re.search(*pair)) for pair in zip(expected, prompts, strict=True)] == [True] * 5
    tables = labctl.load(tuned)[-1].tables
    assert [tables["screening"][name].tolist() for name in ("field", "answer")] == [["age", "sex"], ["23", "female"]]
    assert (tables["room_lights"]["lux"].tolist(), set(tables["trials"]["test_copy"])) == ([50], {"2019"})
    assert "female (1)" in write_report(read_setup(tuned))[0].read_text(encoding="utf-8")
