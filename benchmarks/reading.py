"""Reading 10,000 spectra, beside pandas.read_csv on the same file."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report

import labctl

COUNT = 10_000
TARGET_RATIO = 2
ROUNDS = 7


def best_times_s(*readers):
    """Time each reader's best round. They take turns, so that a busy moment falls on each alike."""
    times_s = np.empty((ROUNDS, len(readers)))
    for turn in range(ROUNDS):
        for index, read in enumerate(readers):
            began_s = time.perf_counter()
            read()
            times_s[turn, index] = time.perf_counter() - began_s
    return times_s.min(axis=0)


def lamps():
    """Make a data frame with a row for each lamp, whose spectrum is one broad peak."""
    rng = np.random.default_rng(0)
    wavelength_nm = np.arange(380, 781)
    heights = 1e-3 * rng.random((COUNT, 1))
    peak_nm = rng.uniform(420, 680, (COUNT, 1))
    values = heights * np.exp(-(((wavelength_nm - peak_nm) / 120) ** 2))
    names = pd.Index([f"lamp {number}" for number in range(COUNT)], name="name")
    return pd.DataFrame(values, names, wavelength_nm)


def compare(layout, frame, expected, **dialect):
    """Save a data frame as CSV, check that labctl reads it rightly, and report both readers' times."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "spectra.csv"
        frame.to_csv(file, float_format="%.6g", **dialect)
        ours = partial(labctl.read_spectra, file)
        theirs = partial(pd.read_csv, file, index_col=0, **dialect)
        np.testing.assert_allclose(ours().values, expected, rtol=1e-5)
        ours_s, theirs_s = best_times_s(ours, theirs)
    ratio = ours_s / theirs_s
    work = f"Read {COUNT:,} spectra, {layout}"
    peer = f"pandas.read_csv {theirs_s:.3f} s"
    report(work, f"{ours_s:.3f} s", peer, f"{ratio:.2f}", f"{TARGET_RATIO}x", ratio <= TARGET_RATIO)


def run():
    """Compare the readers on spectra in rows, in columns, and with decimal commas."""
    by_row = lamps()
    values = by_row.to_numpy()
    compare("one a row", by_row, values)
    compare("one a column", by_row.T.rename_axis("wavelength"), values)
    compare("one a row, like 0,5;0,7", by_row, values, sep=";", decimal=",")
