"""The default scene has the figures that docs/simulator.md gives it."""

import asyncio

import numpy as np
import pytest

from labctl.job.simulation import SeenLight, Viewing
from labctl.spectrum import GRID_NM
from labctl.study.folder import read_rig
from labctl.trials.questions import Scale
from labctl_simulators.bench import SimulatedBench
from labctl_simulators.emitters import CUBE
from labctl_simulators.observers import SimulatedRater
from labctl_simulators.scene import DRIFT_PERIOD_S, LampState, SimulatedLamp
from labctl_simulators.settings import BenchSettings
from labctl_simulators.truths import true_score, true_similarity
from tests.support.colour_science import by_colour_science

HOUR_S = 3600


def output(drives, at_s, seed):
    lamp = SimulatedLamp(CUBE, 1023, BenchSettings(seed=seed), "test", LampState())
    lamp.set(tuple(drives), 0)
    return lamp.emission(at_s).sum()


def test_units_differ_warm_up_and_drift():
    alone = [500] + [0] * 13
    cold, after_5_min, warm, aged = (
        np.array([output(alone, at_s, seed) for seed in range(300)]) for at_s in (0, 300, HOUR_S, DRIFT_PERIOD_S)
    )
    assert np.log(cold).std() == pytest.approx(0.05, rel=0.15)
    assert (1 - warm / cold).mean() == pytest.approx(0.03, rel=0.1)
    assert ((cold - after_5_min) / (cold - warm)).mean() == pytest.approx(1 - np.exp(-1), rel=0.01)
    assert np.log(aged / warm).std() == pytest.approx(0.015, rel=0.15)


def test_a_mixture_is_up_to_one_percent_below_its_parts():
    parts = sum(output(drives.tolist(), 0, 1) for drives in 500 * np.eye(14, dtype=int))
    assert 0.99 < output([500] * 14, 0, 1) / parts < 0.999


def test_the_channels_resemble_the_measured_cube(reference_data):
    summary = np.genfromtxt(reference_data / "lamps" / "ledcube14_summary.csv", delimiter=",", names=True)

    def centre_nm(spectrum):
        top = spectrum >= spectrum.max() / 2
        return np.average(GRID_NM[top], weights=spectrum[top])

    for led, measured in zip(CUBE, summary, strict=True):
        full = led.at(1)
        assert GRID_NM[full.argmax()] == pytest.approx(measured["peak_nm"], abs=2)
        assert np.ptp(GRID_NM[full >= full.max() / 2]) == pytest.approx(measured["half_max_span_nm"], rel=0.15)
        assert led.at(0.5).sum() / full.sum() == pytest.approx(measured["output_at_half_drive"], abs=0.01)
        if measured["half_max_span_nm"] < 50:
            assert centre_nm(full) - centre_nm(led.at(127 / 1023)) == pytest.approx(measured["peak_shift_nm"], abs=1)


def test_the_meter_is_noisy_and_slower_in_dim_light(study):
    bench = SimulatedBench(read_rig(study), study)

    def expose():
        began_s = bench.now_s()
        return asyncio.run(bench.expose()) * np.pi / 0.98, bench.now_s() - began_s

    _, dim_s = expose()
    bench.scene.lamps["test"].set((100,) * 14, -HOUR_S)
    readings, times_s = zip(*(expose() for _ in range(200)), strict=True)
    truth = bench.look("test")
    assert dim_s > 2 * times_s[0]
    assert (np.sum(readings, axis=1) / truth.sum()).std() == pytest.approx(0.001, rel=0.2)
    assert np.std(readings, axis=0)[-10:].mean() == pytest.approx(0.001 * truth.max(), rel=0.1)


def test_observers_rate_the_light_that_they_see_with_a_bias_and_noise():
    reference = GRID_NM - 350
    dented = [reference * (1 - depth * np.exp(-(((GRID_NM - 575) / 25) ** 2))) for depth in (0, 0.3, 0.5)]
    assert np.all(np.diff([by_colour_science(light).R_f for light in dented]) < 0)
    assert np.all(np.diff([true_score(light, reference) for light in dented]) < 0)

    lights = {"test": dented[2], "reference": reference}
    question = Viewing("ink", "c", Scale(low=0, high=100), 5, tuple(map(SeenLight, lights, lights.values())))
    observers = [SimulatedRater(str(number), BenchSettings(), lights.get) for number in range(100)]
    ratings = np.array([[asyncio.run(observer.respond(question))[0] for _ in range(20)] for observer in observers]) / 10
    assert ratings.mean() == pytest.approx(true_similarity(dented[2], reference), abs=0.7)
    assert ratings.std(axis=1, ddof=1).mean() == pytest.approx(1.1, rel=0.1)
    assert ratings.mean(axis=1).std() == pytest.approx(np.hypot(0.7, 0.5), rel=0.25)
