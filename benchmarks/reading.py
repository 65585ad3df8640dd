"""Reading 10,000 spectra, beside pandas.read_csv on the same file."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report

import labctl

COUNT, TARGET, ROUNDS = 10_000, 2, 7


def best_times_s(*readers):
    """In turns, so that a busy moment falls on each alike."""
    times_s = np.empty((ROUNDS, len(readers)))
    for turn, which in np.ndindex(times_s.shape):
        began_s = time.perf_counter()
        readers[which]()
        times_s[turn, which] = time.perf_counter() - began_s
    return times_s.min(axis=0)


def run():
    at_nm, rng = np.arange(380, 781), np.random.default_rng(0)
    values = 1e-3 * rng.random((COUNT, 1)) * np.exp(-(((at_nm - rng.uniform(420, 680, (COUNT, 1))) / 120) ** 2))
    by_row = pd.DataFrame(values, pd.Index([f"lamp {n}" for n in range(COUNT)], name="name"), at_nm)
    for work, frame, dialect in [
        ("one a row", by_row, {}),
        ("one a column", by_row.T.rename_axis("wavelength"), {}),
        ("one a row, like 0,5;0,7", by_row, {"sep": ";", "decimal": ","}),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(file := Path(folder) / "spectra.csv", float_format="%.6g", **dialect)
            ours, theirs = partial(labctl.read_spectra, file), partial(pd.read_csv, file, index_col=0, **dialect)
            np.testing.assert_allclose(ours().values, values, rtol=1e-5)
            ours_s, theirs_s = best_times_s(ours, theirs)
        ratio, peer = ours_s / theirs_s, f"pandas.read_csv {theirs_s:.3f} s"
        report(
            f"Read {COUNT:,} spectra, {work}", f"{ours_s:.3f} s", peer, f"{ratio:.2f}", f"{TARGET}x", ratio <= TARGET
        )
