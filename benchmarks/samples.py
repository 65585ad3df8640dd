"""A library of 3,000 samples, beside colour-science on the same reflectances."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import colour
import numpy as np
import pandas as pd
from harness import reference_file, report

import labctl
from labctl.light.differences import delta_e00
from labctl.study.folder import create

COUNT, PEER_COUNT = 3000, 100
AT_NM = np.arange(360, 751, 10)


def cpu_s(work, rounds=3):
    def once():
        began_s = time.process_time()
        work()
        return time.process_time() - began_s

    return min(once() for _ in range(rounds))


def race(work, ours_s, theirs_s):
    ratio = theirs_s / ours_s
    report(work, f"{ours_s:.3g} s", f"colour-science {theirs_s:.3g} s", f"{ratio:.1f}", "2x", ratio >= 2)


def accuracy():
    pairs = pd.read_csv(reference_file("reference/sharma_ciede2000.csv")).to_numpy()[:, -7:]
    worst = np.abs(delta_e00(pairs[:, :3], pairs[:, 3:6]) - pairs[:, 6]).max()
    report("dE00 of Sharma's 34 pairs, largest error", f"{worst:.5f}", "", "", "0.00005", worst <= 5e-5)
    file = reference_file("reference/pigment_mockups_45_0.csv")
    errors = delta_e00(labctl.library(file).lab(), pd.read_csv(file)[["L", "a", "b"]])
    figures = f"{errors.mean():.3f}, {errors.max():.3f}"
    report("229 paints from the vendor, mean and most dE00", figures, "", "", "0.1", errors.max() <= 0.1)


def run():
    accuracy()
    waves = np.random.default_rng(0).normal(size=(COUNT, 4)) @ np.cos(np.outer(range(4), np.linspace(0, np.pi, 40)))
    values = 0.05 + 0.8 / (1 + np.exp(-waves))
    functions, light = colour.MSDS_CMFS["CIE 1964 10 Degree Standard Observer"], colour.SDS_ILLUMINANTS["A"]
    theirs = colour.MultiSpectralDistributions(values[:PEER_COUNT].T, AT_NM)
    with tempfile.TemporaryDirectory() as name:
        create(study := Path(name) / "study", "sweep")
        frame = pd.DataFrame(values, pd.Index([f"glaze {n}" for n in range(COUNT)], name="name"), AT_NM)
        frame.to_csv(file := Path(name) / "glazes.csv", float_format="%.4f")
        import_s = cpu_s(lambda: labctl.import_samples(study, file, specular="SCI"), 1)
        size_mb = (study / "ledger.sqlite").stat().st_size / 1e6
        report(f"Import {COUNT:,} samples", f"{import_s:.2f} s, {size_mb:.1f} MB", "", "", "", True)
        race(
            f"Open {COUNT:,} samples, and CIELAB under A",
            cpu_s(lambda: labctl.library(study).lab("A")),
            cpu_s(lambda: colour.msds_to_XYZ(theirs, functions, light)) * COUNT / PEER_COUNT,
        )
        glazes = labctl.library(study)
        lab = glazes.lab()
        race("dE00 of every pair", cpu_s(glazes.differences), cpu_s(lambda: colour.delta_E(lab[:, None], lab[None]), 1))
        nearest_s = cpu_s(lambda: [glazes.nearest(f"glaze {n}") for n in range(100)]) / 100
        report("The nearest five", f"{1000 * nearest_s:.1f} ms", "", "", "", True)
        tracemalloc.start()
        (glazes := labctl.library(study)).shifts()
        glazes.differences()
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        report("Memory for shifts and every pair", f"{peak_mb:.0f} MB", "", "", "1 GB", peak_mb < 1000)
