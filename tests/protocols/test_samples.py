import asyncio
import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest

import labctl
from labctl.errors import InputError, LabError
from labctl.light import white
from labctl.records.revisions import Dose
from labctl.samples.masks import BANDS_NM, WhiteReference
from labctl.spectrum import GRID_NM
from labctl.study.folder import read_rig
from labctl.tui.app import LabApp
from labctl_drivers.color_i5 import ColorI5
from labctl_simulators.glazes import glaze_reflectance
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.lab import do_jobs, open_lab
from tests.support.studies import ledger_of
from tests.support.waiting import wait_for

PORT_NM = np.arange(360, 751, 10)
BARE = 'format_version = 1\nname = "Bare"\n'
I5 = '[spectrophotometer]\ndriver = "color_i5"\nport = "simulator"\n'


@pytest.fixture
def bench(folder):
    """A spectrophotometer, and nothing else."""
    folder.mkdir()
    (folder / "study.toml").write_text(BARE)
    (folder / "rig.toml").write_text(BARE + I5)
    return folder


def by_hand(folder, answer, **options):
    """The names that were asked for, and the last event. `answer` may return a choice, or "stop"."""

    async def main():
        asked = []
        async with open_lab(folder) as lab:
            async for event in lab.follow("samples", speed=200, options={"by_hand": True} | options):
                if event["type"] != "prompt":
                    continue
                choice = None
                if event["choices"]:
                    asked.append(event["on_port"])
                    choice = answer(lab, event, len(asked))
                await (lab.stop() if choice == "stop" else lab.operator.confirm(event["id"], choice or ""))
            return asked, event

    return asyncio.run(main())


def truth(name, spots=1):
    return np.mean([glaze_reflectance(name, PORT_NM, spot) for spot in range(spots)], axis=0)


def slip_in(lab, name):
    """The next thing on the port is this, whatever is asked for."""

    def carry_out(prompt):
        lab.bench.on_port = name
        del lab.bench.carry_out

    lab.bench.carry_out = carry_out


def test_spots_are_averaged_into_the_library(bench):
    (bench / "tray.txt").write_text("name\nblack-01\n")
    options = {"names": ["red-07"], "series": ["cyan-09..10"], "file": "tray.txt", "spots": 2}
    result, kept = do_jobs(bench, "samples", options=options), labctl.library(bench)
    assert kept.names == [row["name"] for row in result["samples"]] == ["red-07", "cyan-09", "cyan-10", "black-01"]
    assert (kept.set_name, kept["red-07"].spots, 0 < kept["red-07"].spread_de00 < 0.5) == ("simulated SCI", 2, True)
    for sample in kept:
        assert sample.values == pytest.approx(truth(sample.name, 2), abs=0.002)


def test_the_last_sample_or_any_can_be_redone_or_skipped(bench):
    def answer(lab, prompt, count):
        if count == 2:
            slip_in(lab, "cyan-01")
        return {3: "redo", 5: "skip", 7: "redo CYAN-01"}.get(count)

    asked, ended = by_hand(bench, answer, series=["cyan-01..04"])
    assert [name and name[-1] for name in asked] == ["1", "2", "3", "2", "3", "4", None, "1", None]
    assert (ended["result"]["skipped"], labctl.library(bench).names) == (["cyan-03"], ["cyan-01", "cyan-02", "cyan-04"])
    assert labctl.library(bench)["cyan-02"].values == pytest.approx(truth("cyan-02"), abs=0.01)
    assert ended["result"]["samples"][1]["change_de00"] > 5
    assert len(labctl.read_exhibit(bench).names) == 3


def test_a_sample_that_was_not_swapped_is_noticed_and_a_wrong_choice_is_refused(bench):
    def answer(lab, prompt, count):
        if count == 2:
            slip_in(lab, "cyan-01")
            for choice, message in [("redo cyan-09", "not among"), ("keep", "no choice"), ("skip x", "alone")]:
                with pytest.raises(InputError, match=message):
                    lab.operator.confirm(prompt["id"], choice).send(None)

    by_hand(bench, answer, series=["cyan-01..02"])
    assert "same as 'cyan-01'" in labctl.library(bench)["cyan-02"].warning


@pytest.mark.parametrize("choice", [None, "keep"])
def test_a_stray_spot_is_measured_again_or_kept_with_a_warning(bench, choice):
    def answer(lab, prompt, count):
        if count == 2:
            slip_in(lab, "red-01")
        assert ("Spot 2 of" in prompt["text"]) == (count == 4)
        return choice if count == 4 else None

    by_hand(bench, answer, names=["cyan-01"], spots=3)
    sample = labctl.library(bench)["cyan-01"]
    assert (sample.spread_de00 > 5, "spot 2" in sample.warning) == (bool(choice),) * 2


def test_a_stopped_tray_resumes_with_its_pending_redo(bench):
    _, ended = by_hand(
        bench, lambda lab, prompt, count: {4: "redo cyan-01", 5: "stop"}.get(count), series=["cyan-01..04"]
    )
    assert (ended["outcome"], len(labctl.library(bench))) == ("stopped", 3)
    asked, ended = by_hand(bench, lambda *_: None, resume=True)
    assert (asked, len(ended["result"]["samples"]), len(labctl.load(bench))) == (["cyan-01", "cyan-04", None], 4, 1)
    with pytest.raises(InputError, match="No tray is unfinished"):
        do_jobs(bench, "samples", options={"resume": True})


def test_a_calibration_that_runs_out_at_a_prompt_is_done_again_first(bench, monkeypatch):
    def answer(lab, prompt, count, now_s=time.time):
        monkeypatch.setattr("labctl_protocols.samples.port.time.time", lambda: now_s() + 9 * 3600)

    by_hand(bench, answer, names=["a"])
    assert labctl.load(bench)[0].tables["samples"]["name"].tolist() == ["white tile", "white tile", "a"]


@pytest.mark.parametrize(
    ("key", "modes", "sets"),
    [("specular", ["SCI", "SCE"], ["SCI", "SCE"]), ("mode", ["M0", "M2"], ["M0 SCI", "M2 SCI"])],
)
def test_each_mode_of_one_reading_goes_to_a_set_of_its_own(bench, monkeypatch, key, modes, sets):
    async def in_two_modes(self, measure=ColorI5.measure):
        (reading,) = await measure(self)
        return [replace(reading, **{key: mode}) for mode in modes]

    monkeypatch.setattr(ColorI5, "measure", in_two_modes)
    result = do_jobs(bench, "samples", options={"names": ["a"], "spots": 2})
    assert [labctl.library(bench, each)["a"].spots for each in sets] == [2, 2]
    assert "never mixed" in result["notes"][0]


def test_mistakes_are_refused_before_a_run_is_made(bench):
    async def main():
        async with open_lab(bench) as lab:
            for job, options, message in [
                ("samples", {"names": ["a", "A "]}, "named twice"),
                ("samples", {"series": ["a-9..1"]}, "no series"),
                ("samples", {"names": ["White tile"]}, "Choose another"),
                ("samples", {"names": ["a"], "resume": True}, "keeps its names"),
                ("samples", {"names": ["a"], "max_lux": 50}, "go with --cabinet"),
                ("samples", {"names": ["a"], "cabinet": "test", "max_lux": 50}, "needs a lamp"),
                *((job, {}, "needs a lamp") for job in ("calibrate", "sweep", "manual")),
            ]:
                with pytest.raises(InputError, match=message):
                    await lab.do(job, options=options)

    asyncio.run(main())
    assert not (bench / "runs").exists()


@pytest.mark.parametrize(("text", "simulated"), [("", False), ("[simulator]\nseed = 2\n", True)])
def test_a_rig_needs_no_instruments(bench, text, simulated):
    async def main():
        async with open_lab(bench) as lab:
            with pytest.raises(InputError, match="samples import"):
                await lab.do("samples", options={"names": ["a"]})
            return await lab.check(), await lab.off(), lab.status()

    (bench / "rig.toml").write_text(BARE + text)
    checked, *others = asyncio.run(main())
    assert (checked["instruments"], {each["simulated"] for each in (checked, *others)}) == ({}, {simulated})


def test_a_real_spectrophotometer_ignores_the_simulator_and_half_a_cabinet_is_refused(study):
    text = (study / "rig.toml").read_text(encoding="utf-8")
    for start, end, lacking in [("[meter]", "# For `labctl", r"\[meter\]"), ("[geometry]\n", "# Lights", "geometry")]:
        (study / "rig.toml").write_text(text[: text.index(start)] + text[text.index(end) :], encoding="utf-8")
        with pytest.raises(InputError, match=f"lacks .*{lacking}"):
            read_rig(study)
    (study / "rig.toml").write_text(BARE + I5.replace("simulator", "COM5") + "[simulator]\n")
    assert (read_rig(study).simulated, read_rig(study).has_bench) == (False, False)


def readings_of(light, noise):
    return light + np.random.default_rng(1).normal(0, noise, (4, GRID_NM.size))


def test_weak_or_noisy_wavelengths_are_masked():
    light = np.interp(GRID_NM, [390, 410, 700, 760], [0, 1, 1, 0])
    quiet, noisy = (WhiteReference.of(readings_of(light, noise)) for noise in (1e-4, 8e-3))
    values = quiet.reflectance(0.5 * light / 0.98, np.full(GRID_NM.size, 0.98))
    assert BANDS_NM[np.isnan(values)].tolist() == [380, 385, 760, 765, 770, 775, 780]
    assert values[~np.isnan(values)] == pytest.approx(0.5, abs=0.002)
    assert noisy.is_strong.sum() < quiet.is_strong.sum() - 2


@pytest.mark.parametrize("light", [0 * GRID_NM, 1.0 * (np.abs(GRID_NM - 500) > 30)])
def test_a_light_with_a_wide_gap_gives_no_colour(light):
    with pytest.raises(LabError, match="too weak at"):
        WhiteReference.of(readings_of(light, 1e-4))


@pytest.mark.thorough
def test_the_meter_measures_under_the_exhibits_ceiling_and_counts_its_dose(tuned, tmp_path):
    async def main():
        async with open_lab(tuned) as lab:
            seen_lux, carry_out = [], lab.bench.carry_out
            lab.bench.carry_out = lambda p: (
                p.on_port and seen_lux.append(white.lux(lab.bench.look("test"))),
                carry_out(p),
            )
            options = {"series": ["red-01..03"], "cabinet": "test", "exhibit": "ink", "max_lux": 5000.0}
            return await lab.do("samples", options=options), seen_lux

    (result, seen_lux), ceiling = asyncio.run(main()), ledger_of(tuned)._study.exhibits[-1].max_lux
    assert 0.8 * ceiling < min(seen_lux) <= max(seen_lux) < ceiling
    kept = labctl.library(tuned)
    for sample in kept:
        known = ~np.isnan(sample.values)
        assert sample.values[known] == pytest.approx(glaze_reflectance(sample.name, BANDS_NM)[known] - 0.04, abs=0.02)
    assert (kept.set_name, kept.rows()[0]["masked_nm"][-1][1], "masked" in result["notes"][0]) == (
        "simulated cabinet",
        780,
        True,
    )
    doses = [dose for dose in ledger_of(tuned).entries(Dose) if dose.lux_hours["test"]]
    assert ({dose.exhibit for dose in doses}, ledger_of(tuned).exhibit_in_cabinets()) == ({"ink"}, None)
    assert labctl.library(kept.export(tmp_path / "a.csv"))["red-01"].wavelength_nm.tolist() == BANDS_NM[known].tolist()
    with pytest.raises(InputError, match="--max-lux"):
        do_jobs(tuned, "samples", options={"names": ["a"], "cabinet": "test"})


@pytest.mark.thorough
def test_a_light_that_drifts_marks_the_samples_since_the_last_white(tuned):
    def answer(lab, prompt, count):
        lab.bench.look = lambda cabinet, look=lab.bench.look: 1.02 * look(cabinet)

    _, ended = by_hand(tuned, answer, names=["a"], cabinet="test", max_lux=200.0)
    assert "MEASURE AGAIN a" in ended["result"]["notes"][1]
    with pytest.raises(InputError, match="no samples"):
        labctl.library(tuned)
    assert run_labctl(tuned, "samples", "restore", "a").returncode == 0
    assert "white tile" in labctl.library(tuned)["a"].warning


@pytest.mark.thorough
def test_a_killed_daemon_loses_no_sample(bench):
    with labctl.connect(bench) as client:
        run = client.start("samples", series=["cyan-01..03"], by_hand=True)
        for event in client.events(run):
            if event["type"] == "prompt" and event["on_port"] == "cyan-03":
                break
            if event["type"] == "prompt":
                client.confirm(event["id"])
        os.kill(client.status()["pid"], getattr(signal, "SIGKILL", signal.SIGTERM))
        wait_for(lambda: client.status()["state"] == "stopped")
        assert labctl.library(bench).names == ["cyan-01", "cyan-02"]
        assert labctl_json(bench, "resume", "--detach")["run"] == run
        prompts = []
        assert len(client.wait(client.status()["run"], prompts.append)["samples"]) == 3
    assert [text for text in prompts if "cyan" in text] == ["Put 'cyan-03' on the port."]
    assert run_labctl(bench, "probe", "spectrophotometer").returncode == 0


@pytest.mark.thorough
def test_the_ui_answers_a_tray_and_shows_its_swatch(bench):
    async def main(client):
        async with (app := LabApp(client)).run_test() as pilot:

            async def press(key, when):
                while when not in (app.live.status.get("prompt") or {}).get("text", ""):
                    await pilot.pause(0.05)
                await pilot.pause(0.8)
                await pilot.press(key)

            for key, when in [("y", "white"), ("y", "black"), ("y", "check"), ("y", "red-01"), ("r", "red-02")]:
                await press(key, when)
            await press("tab", "red-01")
            await pilot.press("tab")
            return app.query_one("#swatch").styles.background.hex.lower()

    with labctl.connect(bench) as client:
        client.start("samples", series=["red-01..02"], by_hand=True)
        assert asyncio.run(asyncio.wait_for(main(client), 60)) == labctl.library(bench).rows()[0]["srgb"]
