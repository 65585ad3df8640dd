"""Sessions of any design on the simulated bench, judged by the light that the scene really gave."""

import asyncio
import shutil
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from labctl import fit
from labctl.errors import LabError
from labctl.light import white
from labctl.records.runs import read_run
from labctl.study.folder import read_setup
from tests.support.colour_science import by_colour_science
from tests.support.commands import labctl
from tests.support.experiments import CHOICE, SCALES, write_study
from tests.support.lab import amend_in, do_jobs, open_lab, play
from tests.support.paths import ROOT
from tests.support.studies import ledger_of, set_keys

LIGHTS = "[conditions]\ncct_k = [3000, 6500]\nlux = [50, 600]\n"
SILENT = "[session]\nvoice = false\n"
BRIEF = SILENT + "adaptation_s = 0\npractice_trials = 0\nmeasured_check = false\nrest_s = 1\nview_s = 1\n"


def tuned_study(tmp_path_factory, text):
    folder = write_study(tmp_path_factory.mktemp("experiment"), text)
    assert not do_jobs(folder, "calibrate", "design", "tune")["failures"]
    return folder


@pytest.fixture(scope="module")
def pairs_original(tmp_path_factory):
    return tuned_study(tmp_path_factory, LIGHTS + CHOICE + SILENT)


@pytest.fixture
def pairs(pairs_original, folder):
    return shutil.copytree(pairs_original, folder)


@pytest.fixture
def one_lamp(pairs):
    """A function that makes the study anew from its text, on the same calibration."""

    def make(text):
        assert not do_jobs(write_study(pairs, text), "design", "tune")["failures"]
        return pairs

    return make


def tables_of(folder):
    run = read_run(sorted(folder.glob("runs/*session*"))[-1])
    return {
        name: pd.DataFrame({key: list(values) for key, values in table.items() if key != "wavelength_nm"})
        for name, table in run.tables.items()
    }


def observe(folder, answer, observer="A", **request):
    """Run a session that `answer(viewing)` answers. Return each viewing, and the run's tables."""
    viewings = []

    async def respond(viewing):
        viewings.append(viewing)
        return answer(viewing), 1

    async def main():
        async with open_lab(folder) as lab:
            lab.bench.observer = lambda _: SimpleNamespace(respond=respond, look=lab.bench.look)
            await lab.do("run", observer=observer, simulate=True, **request)

    asyncio.run(main())
    return viewings, tables_of(folder)


def brighter(viewing):
    return 1 + int(np.argmax([white.lux(light.irradiance) for light in viewing.lights]))


@pytest.mark.parametrize("left_cabinet", ["test", "reference"])
def test_each_light_of_a_pair_is_on_target_in_spite_of_its_neighbour_and_the_winner_is_stored(pairs, left_cabinet):
    set_keys(pairs / "rig.toml", left_cabinet=left_cabinet)
    viewings, tables = observe(pairs, brighter)
    targets = {each.name: each.target for each in read_setup(pairs).study.conditions}
    lights = pd.concat([tables["lights/test"], tables["lights/reference"]]).set_index("measurement_id")
    seen = [light for viewing in viewings for light in viewing.lights]
    for light, stored in zip(seen, tables["presentations"].itertuples(), strict=True):
        (cct_k,), _ = white.cct_duv(light.irradiance[None])
        # Left uncorrected, 600 lx next door would add 6% to 50 lx, and move 6500 K by 400 K.
        assert white.lux(light.irradiance) == pytest.approx(targets[light.name].lux, rel=0.01)
        assert cct_k == pytest.approx(targets[light.name].cct_k, abs=20)
        assert (stored.stimulus, stored.cabinet == left_cabinet) == (light.name, stored.position == 1)
        assert lights.lux[stored.measurement_id] == pytest.approx(white.lux(light.irradiance), rel=0.005)
    trials = tables["trials"]
    unlike = trials[trials["first"].str.endswith("600lx") != trials["second"].str.endswith("600lx")]
    assert len(unlike) >= 4
    assert unlike.chosen.str.endswith("600lx").all()
    assert tables["checks"].measurement_id.str.contains(" beside ").any()


def test_only_the_light_tells_the_two_intervals_of_a_sequence_apart(one_lamp):
    folder = one_lamp(LIGHTS + CHOICE + '[trial]\nshow = "sequential"\nadapt_to = "dark"\n' + SILENT)
    viewings, tables = observe(folder, brighter)
    phases, switches = tables["phases"], tables["switches"]
    assert "catch" in set(tables["trials"].kind)
    for step in tables["trials"].step:
        onsets_s = phases[phases.step == step].actual_s.to_numpy()
        assert list(phases[phases.step == step].phase) == ["rest", "view", "rest", "view", "rate"]
        own = switches[switches.time_s.between(onsets_s[0] - 0.11, onsets_s[-1])]
        assert [drives.any() for drives in own.test_drives] == [False, True, False, True, False]
        blank_s, light_s, second_blank_s, second_light_s = np.diff(own.time_s)
        assert (blank_s, light_s) == pytest.approx((second_blank_s, second_light_s))
    assert [[light.name for light in each.lights] for each in viewings] == tables["trials"][
        ["first", "second"]
    ].to_numpy().tolist()
    assert tables["presentations"].onset_s.is_monotonic_increasing


def test_a_light_alone_gets_a_minute_after_a_change_of_white_and_stays_for_all_its_scales(one_lamp):
    folder = one_lamp("[conditions]\ncct_k = [3000, 6500]\nlux = 100\nrf = [80, 90]\n" + SCALES + SILENT)
    viewings, tables = observe(folder, lambda viewing: 2)
    assert all(len(viewing.lights) == 1 for viewing in viewings)
    phases = tables["phases"]
    adapted_s = phases[phases.phase == "view"].actual_s.to_numpy() - phases[phases.phase == "adapt"].actual_s.to_numpy()
    whites = [name[:5] for name in tables["presentations"].stimulus]
    expected_s = [60] + [5 if earlier == later else 60 for earlier, later in pairwise(whites)]
    assert adapted_s == pytest.approx(expected_s)
    assert set(expected_s) == {5, 60}
    assert tables["responses"].presentation.value_counts().tolist() == [2] * len(whites)
    assert not np.stack(tables["switches"].reference_drives).any()


def test_a_session_stops_if_the_operator_sees_the_right_cabinet_lit(pairs):
    async def on_event(lab, event):
        if event["type"] == "prompt" and "LEFT" in event["text"]:
            assert [name for name, lamp in lab.bench.scene.lamps.items() if any(lamp.state.drives)] == ["test"]
            await lab.operator.confirm(event["id"], "right")
            return True
        return False

    assert 'left_cabinet = "reference"' in play(pairs, on_event)["message"]


@pytest.fixture
def winner_stays(pairs):
    shutil.copy(ROOT / "examples" / "winner_stays.py", pairs)
    set_keys(pairs / "rig.toml", warm_up_s=0)
    return write_study(pairs, LIGHTS + CHOICE + '[procedure]\nkind = "winner_stays.py"\n' + BRIEF)


def test_a_labs_own_procedure_follows_the_answers_and_gets_its_null_trials(winner_stays):
    _, tables = observe(winner_stays, brighter)
    scored = tables["trials"].query("scored")
    assert list(scored.condition[1:]) == list(scored.chosen[:-1])
    assert scored.chosen.iloc[-1].endswith("600lx")
    assert sorted(tables["trials"].kind) == ["catch"] * 2 + ["trial"] * 3


def test_a_void_answer_leaves_the_history_and_a_stopped_session_resumes_with_its_stored_trial(winner_stays):
    set_keys(winner_stays / "study.toml", catch_trials=0)

    async def until_the_third_trial(lab, event):
        if event.get("phase") == "rate" and event["trial"] < 3:
            if event["trial"] == 2:
                await amend_in(lab, 1, "a slip", repeat=False)
            await lab.answer(event["trial"], 1)
        if event.get("phase") == "rate" and event["trial"] == 3:
            await lab.stop()

    async def to_the_end(lab, event):
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], 1)

    assert play(winner_stays, until_the_third_trial)["outcome"] == "stopped"
    stored = tables_of(winner_stays)["trials"].iloc[2]
    source = (winner_stays / "winner_stays.py").read_text()
    (winner_stays / "winner_stays.py").write_text(source.replace("waiting[0]", "waiting[-1]"))
    with pytest.raises(LabError, match=r"\[procedure\] in study.toml, or its file, has changed"):
        play(winner_stays, to_the_end, options={"resume": True})
    (winner_stays / "winner_stays.py").write_text(source)
    assert play(winner_stays, to_the_end, options={"resume": True})["result"]["trials"] == 3
    trials = tables_of(winner_stays)["trials"]
    assert trials.iloc[2][["first", "second"]].tolist() == stored[["first", "second"]].tolist()
    assert trials.voided.tolist() == [True, False, False, False]
    counted = trials[~trials.voided]
    assert len({*counted.condition, *counted.against}) == 4  # the light that the void trial put out has its turn again


@pytest.mark.thorough
def test_active_pairs_learn_from_earlier_observers_and_keep_nothing_of_them(pairs):
    write_study(pairs, LIGHTS + CHOICE + '[procedure]\nkind = "active"\ntrials = 12\n' + BRIEF)

    def pairs_of_a_pilot():
        _, tables = observe(pairs, brighter, observer="pilot", options={"pilot": True})
        return tables["trials"].query("scored")[["first", "second"]].to_numpy().tolist()

    alone = pairs_of_a_pilot()
    assert len(alone) == 12
    observe(pairs, brighter, observer="Zebedee")
    assert pairs_of_a_pilot() != alone
    _, zebedee, later = sorted(pairs.glob("runs/*session*"))
    assert not any(b"Zebedee" in file.read_bytes() for file in later.iterdir())
    assert labctl(pairs, "withdraw", "Zebedee", "--yes").returncode == 0
    assert not zebedee.exists()
    labctl(pairs, "shutdown")
    assert pairs_of_a_pilot() == alone


def test_lights_that_differ_only_in_illuminance_render_colours_alike(pairs):
    write_study(pairs, "[conditions]\ncct_k = 6500\nlux = [50, 700]\nrf = 90\n" + SCALES)
    do_jobs(pairs, "design")
    dim, bright, _ = (by_colour_science(light.irradiance) for light in ledger_of(pairs).design().lights)
    assert dim.R_cs == pytest.approx(bright.R_cs, abs=1.5)  # in percent. Designed apart, the reds differ by 9.


def test_a_session_whose_next_trial_waits_for_an_answer_that_never_comes_pauses(winner_stays):
    set_keys(winner_stays / "study.toml", catch_trials=0, self_paced=False, rate_s=1, pause_after_misses=0)
    prompts = []

    async def on_event(lab, event):
        if event["type"] == "prompt" and event["text"].startswith("PAUSED"):
            prompts.append(event["text"])
            await lab.stop()
            return True
        return False

    play(winner_stays, on_event)
    assert ["depends on an answer that has not come" in text for text in prompts] == [True]
    assert len(tables_of(winner_stays)["trials"]) == 6  # three, each of which came once more


def test_a_scale_that_is_sided_without_saying_so_is_named_and_can_be_marked_afterwards(pairs):
    scale = '[[scales]]\nname = "brighter"\nlow_label = "this one"\nhigh_label = "that one"\n'
    text = LIGHTS + '[trial]\nshow = "side_by_side"\n' + BRIEF + scale
    for observer in "AB":
        observe(write_study(pairs, text), lambda viewing: 4 * brighter(viewing) - 3, observer)
    assert any("add sided = true" in note for note in fit(pairs).notes)
    marked = fit(write_study(pairs, text + "sided = true\n"))
    assert not any("add sided = true" in note for note in marked.notes)
    assert marked.scales["brighter"].scores["3000K-50lx vs 6500K-600lx"] == pytest.approx(5)


def test_a_trial_that_was_chosen_from_a_voided_answer_is_chosen_anew(winner_stays):
    set_keys(winner_stays / "study.toml", catch_trials=0)
    paused = []

    async def on_event(lab, event):
        if event.get("phase") == "rate" and event["trial"] == 2 and not paused:
            paused.append(True)
            lab.operator.pause()
        elif event.get("phase") == "rate":
            await lab.answer(event["trial"], 1)
        elif event["type"] == "prompt" and event["text"].startswith("PAUSED"):
            await amend_in(lab, 1, "a slip", repeat=False)

    result = play(winner_stays, on_event)["result"]
    trials = tables_of(winner_stays)["trials"].set_index("trial")
    assert np.isnan(trials.rating[2])
    assert trials.loc[3, ["first", "second"]].tolist() == trials.loc[1, ["first", "second"]].tolist()
    assert result["trials"] == 3
