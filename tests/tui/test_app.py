"""The terminal UI at 80x24, on a daemon of its own: with Textual's pilot, and in a real terminal."""

import asyncio
import shutil
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import numpy as np
import psutil
import pytest

import labctl
from labctl.tui.app import LabApp
from tests.support.adjustments import brief_adjustment
from tests.support.choice_studies import choices_of_lights
from tests.support.studies import edit, make_brief, set_keys, tuning_of
from tests.support.waiting import wait_for


class Operator:
    def __init__(self, pilot):
        self.app, self.pilot = pilot.app, pilot

    def screen(self):
        """What is in view, with its lines joined."""
        return " ".join(" ".join(strip.text for strip in self.app.screen._compositor.render_strips()).split())

    async def sees(self, text, within_s=40):
        deadline_s = time.monotonic() + within_s
        while text not in self.screen():
            assert time.monotonic() < deadline_s, f"no {text!r} in: {self.screen()}"
            await asyncio.sleep(0.03)

    async def does(self, *keys, then=""):
        await self.pilot.press(*keys)
        await self.sees(then)

    async def is_back(self):
        """From a dialog."""
        async with asyncio.timeout(40):
            while len(self.app.screen_stack) > 1:
                await asyncio.sleep(0.03)

    async def confirms(self, *prompts):
        for text in prompts:
            await self.sees(text)
            await self.pilot.press("f9", "y")  # another key between, or it would count as one held y


@asynccontextmanager
async def operator_of(folder):
    with labctl.connect(folder) as client:
        async with LabApp(client).run_test(size=(80, 24)) as pilot:
            yield Operator(pilot)


@pytest.mark.thorough
def test_a_whole_study_is_run_by_pressing_enter(study):
    edit(study / "study.toml", "Museum lighting", "[bold]Museum[/]")

    async def main():
        async with operator_of(study) as operator:
            await operator.sees("✓ meter")
            await operator.sees("[bold]Museum[/]: colour fidelity SIMULATED")
            for step in ("Calibrate", "Design lights", "Tune"):
                await operator.sees(f"▶ {step}")
                await operator.does("enter", then=f"✓ {step}")
            for done, observer in enumerate(["P01", "P02"], start=1):
                await operator.does("enter", then=observer)
                await operator.does("tab", "tab", "down", "down", "enter", "tab", "tab", "2", "3", "enter")
                await operator.sees(f"{done} done so far")
            await operator.does("shift+tab", then="Observers: 2. Ratings: 48 in the scores, and 8 repeats")
            assert "P02 1" in operator.screen()
            assert "Cronbach's alpha" in operator.screen()
            await operator.does("tab", "home", *["down"] * 5, "enter", then="Open the report")
            await operator.does("n", "shift+tab", "w", *"P01", "enter", then="That is not P02")
            await operator.does("backspace", "2", "enter", then="Observers: 1.")
            await operator.is_back()
            set_keys(study / "study.toml", lux=500)
            await operator.does("tab", then="Lower lights.lux")

    asyncio.run(main())
    assert labctl.load(study)[-1].tables["screening"]["answer"].tolist() == ["23"]
    assert (study / "reports" / "simulated-report.html").exists()


@pytest.mark.thorough
def test_a_session_is_answered_amended_and_resumed_blind(tuned):
    make_brief(tuned, rest_s=0.5, view_s=1.5, rate_s=2.5, practice_trials=0)
    names = {light.name for light in tuning_of(tuned).lights} - {"D65"}

    async def main():
        async with operator_of(tuned) as operator:
            await operator.sees("▶ Run an observer")
            await operator.does("enter", then="P01")
            await operator.does("enter")
            await operator.confirms("grey card", "Bring the observer", "Put in 'mixed'")
            await operator.sees("VIEW")
            await operator.does("3", "enter", then="Not counted (3)")
            await operator.sees("RATE")
            assert "mixed · block 1 of 2 · trial 1 of 28" in operator.screen()
            assert "ends about" in operator.screen()
            await operator.does(*"7,5", "enter", then="Stored 7.5")
            await operator.does("v", "6", "enter", then="Ctrl-S accept")  # the observer's Enter voids nothing
            assert not operator.app.live.run.voided
            await operator.does("escape", "p", then="PAUSED")
            assert not [name for name in names if name in operator.screen()]
            await operator.does("tab", then="hidden during a session")
            assert " nm " not in operator.screen()
            await operator.does("shift+tab", "r", *"cough", "enter", then="will come again, as trial 29")
            await operator.is_back()
            await operator.does("n", *"[/]x", "enter", then="Noted: [/]x")
            await operator.is_back()
            await operator.does("c", "y", then="test cabinet: D65")
            await operator.does("p", then="trial 29, number 2 of 29")
            await operator.sees("VIEW")
            assert [name for name in names if name in operator.screen()]
            await operator.sees("RATE")
            await operator.does(
                "tab", "x", "2", "enter", "n", "shift+tab", then="stored 2"
            )  # past any page or question

            psutil.Process(operator.app.live.status["pid"]).kill()
            await operator.sees("The lamps are dark now")
            await operator.sees("▶ Resume P01, at 1 of 28")
            await operator.does("6", "enter", then="do nothing until you press Esc")
            assert operator.app.live.status["state"] == "idle"
            await operator.does("escape", "enter", then="grey card")
            await operator.does("q", then="The job goes on")
            await operator.pilot.press("y")

    asyncio.run(main())
    with labctl.connect(tuned) as client:
        assert client.status()["state"] == "waiting"
    tables = labctl.load(tuned)[-1].tables
    assert tables["trials"]["rating"][:2].tolist() == [7.5, 2]
    assert tables["trials"]["voided"][:2].tolist() == [True, False]
    assert tables["notes"]["text"].tolist() == ["[/]x", "The operator chose to see the conditions."]
    assert tables["rejections"]["entry"].tolist()[:1] == ["3"]


@pytest.mark.thorough
def test_the_lamps_are_set_by_hand_up_to_the_ceiling(tuned):
    async def main():
        async with operator_of(tuned) as operator:
            await operator.sees("✓ meter")
            await operator.does("tab", "tab", "m", then="ceiling 75 lx")
            await operator.does("w", "enter", then="predicted, not measured")
            await operator.sees(" K Duv")
            await operator.is_back()
            await operator.does("r", "y", then="cabinet: measured")
            await operator.does("down", "down", "enter", *"1000", "enter", then="over the exhibit's max_lux of 75")
            await operator.does("escape", "right", "plus", "plus", then="predicted")
            await asyncio.sleep(0.5)
            await operator.does("o", then="Every lamp is dark")

    asyncio.run(main())
    drives = labctl.load(tuned)[-1].tables["switches"]["test_drives"].astype(int)
    assert (drives[-2] - drives[1]).tolist() == [0, 0, 12, *[0] * 11]
    assert not drives[-1].any()


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
@pytest.mark.thorough
def test_run_opens_it_in_a_real_terminal_which_can_be_lost(tuned, tmp_path_factory):
    make_brief(tuned, rest_s=0.5, view_s=0.5, rate_s=2, practice_trials=0)
    socket = tmp_path_factory.mktemp("t") / "s"

    def tmux(*arguments):
        line = ["tmux", "-u", "-f", "/dev/null", "-S", socket, *arguments]
        return subprocess.run(line, capture_output=True, encoding="utf-8").stdout

    def sees(text):
        wait_for(lambda: text in tmux("capture-pane", "-p"))

    tmux("new", "-d", "-x80", "-y24", sys.executable, "-m", "labctl", "-C", tuned, "run", "--observer", "A")
    try:
        sees("grey card")
        for _ in range(40):  # a held y confirms one prompt
            tmux("send-keys", "y")
            time.sleep(0.03)
        for prompt in ("Bring the observer", "Put in"):
            time.sleep(0.8)
            sees(prompt)
            tmux("send-keys", "y")
        sees("RATE")
        tmux("send-keys", "KP6", "KP.", "KP5", "KPEnter")
        sees("Stored 6.5")
    finally:
        tmux("kill-server")
    with labctl.connect(tuned) as client:
        run = client.status()["run"]
        for event in client.events(run, 0):
            if (event.get("phase"), event.get("trial")) == ("rate", 2):
                client.answer(2, 1)
                client.stop()
    np.testing.assert_equal(labctl.load(tuned / "runs" / run).tables["trials"]["rating"], [6.5, 1])


def test_news_that_comes_while_the_screen_is_taken_down_is_ignored(study, monkeypatch):
    async def main():
        async with operator_of(study) as operator:
            await operator.sees("✓ meter")
            app, name = operator.app, operator.app.query_one("#name")
            detach = name._detach

            def detach_and_hear_news():  # the title goes before the footer does
                detach()
                app.take_news()
                heard.append(True)

            monkeypatch.setattr(name, "_detach", detach_and_hear_news)

    heard = []
    asyncio.run(main())
    assert heard


@pytest.mark.thorough
def test_an_adaptive_session_of_choices_is_answered_with_arrows_and_amended_blind(folder):
    choices_of_lights(folder, view_s=1.5)

    async def main():
        async with operator_of(folder) as operator:
            await operator.sees("▶ Run an observer")
            await operator.does("enter", then="P01")
            await operator.does("enter")
            await operator.confirms("Take anything")
            await operator.sees("Simulated reference cabinet Simulated test cabinet")
            await operator.confirms("LEFT cabinet", "Bring the observer")
            await operator.sees("VIEW")
            await operator.does("left", then="Not counted (left arrow)")
            await operator.sees("Question 1 of 2. Which is <b>better</b>?")
            assert "trial 1 of about 4" in operator.screen()
            await operator.does("left", "right", then="> 2▁ right")
            await operator.does("enter", then="Question 2 of 2")
            await operator.does("4", "enter", then="Trial 2: stored acceptable.")
            await operator.does("p", then="PAUSED")
            await operator.does("v", "tab", "tab", "down", "down", "enter", "ctrl+s", then="Trial 1 is void.")
            await operator.is_back()
            assert "000K" not in operator.screen()
            await operator.does("x", "y", then="▶ Resume")
            await operator.does("left", "enter", then="do nothing until")
            assert not operator.app.live.job

    asyncio.run(main())
    trials = labctl.load(folder)[-1].tables["trials"]
    assert (trials["rating"][:2].tolist(), trials["voided"][:2].tolist()) == ([2, 4], [True, True])


@pytest.mark.thorough
def test_a_light_is_adjusted_with_the_arrows_and_accepted_with_enter(folder):
    brief_adjustment(folder, "vary = { duv = [-0.01, 0.01] }\nsteps = 11\ntrials = 2\n")

    async def main():
        async with operator_of(folder) as operator:
            await operator.sees("▶ Run an observer")
            await operator.does("enter", then="P01")
            await operator.does("enter")
            await operator.confirms("Take anything", "Bring the observer")
            await operator.sees("ADJUST")
            assert "Press ← pinker, → greener. Enter accepts the light." in operator.screen()
            await operator.does("up", "7", "right", "enter", then="Trial 1: stored a setting.")
            await operator.does("x", "y", then="▶ Resume")

    asyncio.run(main())
    moves = labctl.load(folder).frame("adjustments").query("trial == 1")
    assert (moves["duv_by"].tolist(), moves["source"].tolist()) == ([0, 1], ["start", "keyboard"])
