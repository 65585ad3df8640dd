"""Ladders of 20 steps in u' on the measured cube at 50 lx, judged as measured and by the scene's true light."""

import asyncio
import json
import tempfile
from pathlib import Path

import colour
import numpy as np
from harness import reference_file, report

from labctl.daemon.lab import Lab
from labctl.job import Request
from labctl.records.ledger import Ledger
from labctl.records.revisions import Tuning
from labctl.records.showing import steps_by_ladder
from labctl.spectrum import GRID_NM
from labctl.study.folder import create, read_setup

SEEDS = (31, 32, 33, 34)
STUDY = """
format_version = 1
name = "Ladders"

[conditions]
cct_k = [3000, 4000, 6500]
lux = 50

[choice]
question = "Which light was redder?"

[procedure]
vary = { u_prime = [0.0003, 0.01] }
steps = 20

[session]
voice = false
"""
MATCHING_FUNCTIONS = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM]


async def tuned_ladders(folder):
    """Give each ladder's lights, its standard first, and their true spectra on the warm lamp after the tuning."""
    lab = Lab(folder)
    try:
        await lab.check()
        for job in ("calibrate", "design", "tune"):
            async for _ in await lab.events((await lab.start(Request(job=job)))["run"], 0):
                pass
        bench = lab._hardware.bench
        now_s = bench.now_s()
        lights = Ledger(read_setup(folder)).latest(Tuning).lights
        lamp = bench.scene.lamps["test"]
        truths = {}
        for light in lights:
            lamp.set(light.drives, now_s)
            lamp.state.heat = 1
            truths[light.name] = bench.scene.irradiance("test", now_s)
    finally:
        await lab.close()
    by_name = {light.name: light for light in lights}
    ladders = [[by_name[standard], *steps] for (standard, _), steps in steps_by_ladder(lights).items()]
    return [(ladder, np.array([truths[light.name] for light in ladder])) for ladder in ladders]


def judge(spectra):
    """Give a ladder's u', and the largest differences between its neighbours in spectrum and in lux."""
    xyz = spectra @ MATCHING_FUNCTIONS
    u_prime = colour.xy_to_Luv_uv(colour.XYZ_to_xy(xyz))[:, 0]
    in_spectrum = np.linalg.norm(np.diff(spectra, axis=0), axis=1) / np.linalg.norm(spectra[:-1], axis=1)
    return u_prime, in_spectrum.max(), np.abs(np.diff(xyz[:, 1]) / xyz[:-1, 1]).max()


def run():
    ladders = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            create(folder, "fidelity", seed=seed)
            (folder / "study.toml").write_text(STUDY)
            with (folder / "rig.toml").open("a") as rig:
                rig.write(f"lamp_table = {json.dumps(str(reference_file('lamps/ledcube14_channels.csv')))}\n")
            ladders += asyncio.run(tuned_ladders(folder))

    measured = [judge(np.array([light.irradiance for light in lights])) for lights, _ in ladders]
    true = [judge(truths) for _, truths in ladders]
    for kind, judged in (("as measured", measured), ("in truth", true)):
        u_primes, in_spectrum, in_lux = zip(*judged, strict=True)
        monotone = (np.diff(u_primes) > 0).all(axis=1)
        count = f"{monotone.sum()} of {len(ladders)}"
        report(f"Monotone ladders, {kind}", count, "", "", "all", monotone.all())
        report(f"Neighbours' spectra, {kind}", f"{max(in_spectrum):.2%}", "", "", "2%", max(in_spectrum) <= 0.02)
        report(f"Neighbours' lux, {kind}", f"{max(in_lux):.2%}", "", "", "1%", max(in_lux) <= 0.01)

    steps = [step for lights, _ in ladders for step in lights[1:]]
    passed = sum(not step.problem for step in steps)
    report("Steps that pass tuning", f"{passed} of {len(steps)}", "", "", "all", passed == len(steps))
    true_levels = np.concatenate([u_prime[1:] - u_prime[0] for u_prime, _, _ in true])
    error = np.abs([step.values["level"] for step in steps] - true_levels).max()
    report("Largest error of a measured level, in u'", f"{error:.6f}", "", "", "0.0001, the finest gap", error < 1e-4)
