"""The peers' side of each benchmark. It runs in the peers' own environment, and imports nothing of labctl's."""

import asyncio
import json
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

GRID_NM = np.arange(380.0, 781.0)


def luxpy_batch(spectra):
    import luxpy

    stacked = np.vstack([GRID_NM, spectra])
    # Its quickest call that gives the hue bins; spd_to_ies_tm30_metrics takes twice as long.
    return min(
        timeit.repeat(lambda: luxpy.cri.spd_to_cri(stacked, cri_type="ies-tm30", out="data"), number=1, repeat=3)
    )


def pysilsub_predictions(levels, spectra, mixtures):
    import pandas as pd
    from pysilsub.devices import StimulationDevice

    channels = len(spectra)
    index = pd.MultiIndex.from_product([range(channels), [0, *levels.astype(int)]], names=["Primary", "Setting"])
    with_dark = np.pad(spectra, ((0, 0), (1, 0), (0, 0))).reshape(-1, GRID_NM.size)
    table = pd.DataFrame(with_dark, index, pd.Index(GRID_NM.astype(int), name="Wavelength"))
    device = StimulationDevice(table, [380, 781, 1], [int(levels[-1])] * channels, ["red"] * channels)
    return [device.predict_multiprimary_spd(drives).tolist() for drives in mixtures.tolist()]


def qcodes_point_s(counts):
    """Seconds a point for each count, by do1d, which is many times quicker here than a Measurement loop."""
    from qcodes.dataset import do1d, initialise_or_create_database_at, load_or_create_experiment
    from qcodes.parameters import Parameter, ParameterWithSetpoints
    from qcodes.validators import Arrays

    values, shape = np.random.default_rng(0).random(GRID_NM.size), Arrays(shape=GRID_NM.shape)
    wavelength = Parameter("wavelength", get_cmd=lambda: GRID_NM, vals=shape)
    spectrum = ParameterWithSetpoints("spectrum", setpoints=(wavelength,), get_cmd=lambda: values, vals=shape)
    drive = Parameter("drive", set_cmd=None)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        initialise_or_create_database_at(Path(folder) / "sweeps.db")
        load_or_create_experiment("sweeps", "lamp")

        def point_s(count):
            return timeit.timeit(lambda: do1d(drive, 0, 1, count, 0, spectrum, show_progress=False), number=1) / count

        point_s(100)
        return [point_s(int(count)) for count in counts]


def psychopy_lateness_s(durations_s):
    """Each wait is to an absolute deadline, as ours are. Also the share of a core that the waiting takes."""
    from psychopy import core

    began_s, busy_s, lateness_s = time.perf_counter(), time.process_time(), []
    for deadline_s in began_s + np.cumsum(durations_s):
        core.wait(deadline_s - time.perf_counter())
        lateness_s.append(time.perf_counter() - deadline_s)
    return lateness_s, (time.process_time() - busy_s) / (time.perf_counter() - began_s)


def asyncio_lateness_s(durations_s):
    async def wait():
        lateness_s = []
        for deadline_s in time.perf_counter() + np.cumsum(durations_s):
            await asyncio.sleep(deadline_s - time.perf_counter())
            lateness_s.append(time.perf_counter() - deadline_s)
        return lateness_s

    return asyncio.run(wait())


def pingouin_agreement(table):
    import pandas as pd
    import pingouin

    wide = pd.DataFrame(table)
    long = wide.reset_index().melt("index")

    def figures():
        icc = pingouin.intraclass_corr(long, "variable", "index", "value").ICC
        return [pingouin.cronbach_alpha(wide.T)[0], icc[1], icc[4]]

    return figures(), min(timeit.repeat(figures, number=1, repeat=3))


def clusters_of_pixels(rgb, lab, start, lab_start):
    """Fuzzy c-means, then k-means and the mixture that starts from it. Gives their centres, and the CPU time."""
    import skfuzzy
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    rgb, lab = rgb.reshape(-1, 3).astype(float), lab.reshape(-1, 3)
    memberships = 1 / np.maximum(((rgb - start[:3, None]) ** 2).sum(axis=2), 1e-9)
    began_s = time.process_time()
    # It stops on the norm of all memberships' change. So the usual 0.005 is loosened to suit the count.
    error = 0.005 * (len(rgb) / 1000) ** 0.5
    fuzzy = skfuzzy.cmeans(rgb.T, 3, 2, error, 300, init=memberships / memberships.sum(axis=0))[0]
    labels = KMeans(len(start), init=lab_start).fit_predict(lab)
    parts = [rgb[labels == label] for label in range(len(start))]
    mixture = GaussianMixture(
        len(start),
        weights_init=[len(part) / len(rgb) for part in parts],
        means_init=[part.mean(axis=0) for part in parts],
        precisions_init=[np.linalg.inv(np.cov(part.T, bias=True)) for part in parts],
    ).fit(rgb)
    return fuzzy.tolist(), mixture.means_.tolist(), time.process_time() - began_s


def pylette_palettes(files, count):
    from pylette import extract_colors

    def palettes():
        return [[[*map(int, each.rgb)] for each in extract_colors(file, int(count)).colors] for file in files.tolist()]

    return palettes(), min(timeit.repeat(palettes, timer=time.process_time, number=1, repeat=3))


if __name__ == "__main__":
    with np.load(Path(sys.argv[2]) / "arguments.npz") as arguments:
        result = globals()[sys.argv[1]](**arguments)
    (Path(sys.argv[2]) / "result.json").write_text(json.dumps(result))
