"""TM-30 of a batch beside luxpy, and of one spectrum beside colour-science."""

import timeit
import tracemalloc

import colour
import numpy as np
from harness import peer, reference_file, report

import labctl
from labctl.spectrum import GRID_NM


def varied_lamps(count):
    """The TM-30 library, tilted at random so that no cache can answer."""
    file = reference_file("reference/tm30_library_344_spds.csv")
    library = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(4, 405), quotechar='"')
    rng = np.random.default_rng(0)
    return library[rng.integers(len(library), size=count)] * (GRID_NM / 560) ** rng.normal(0, 0.1, (count, 1))


def working_mb(spectra):
    """The peak beyond the spectra given and the results returned."""
    tracemalloc.start()
    results = labctl.metrics(GRID_NM, spectra)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del results
    return (peak - kept) / 1e6


def run():
    spectra = varied_lamps(1000)
    ours_s = min(timeit.repeat(lambda: labctl.metrics(GRID_NM, spectra), number=1, repeat=5))
    peer_s = peer("luxpy_batch", spectra=spectra)
    ratio = peer_s / ours_s
    report("Metrics of 1,000 spectra", f"{ours_s:.3f} s", f"luxpy {peer_s:.2f} s", f"{ratio:.0f}x", "15x", ratio >= 15)
    small_mb, large_mb = working_mb(spectra), working_mb(varied_lamps(100_000))
    ratio = large_mb / small_mb
    report(
        "Working memory at 100,000",
        f"{large_mb:.1f} MB",
        f"at 1,000 {small_mb:.1f} MB",
        f"{ratio:.2f}",
        "flat",
        ratio < 1.2,
    )

    distributions = [colour.SpectralDistribution(spectrum, GRID_NM) for spectrum in spectra]
    tm30, ours, theirs = colour.quality.colour_fidelity_index_ANSIIESTM3018, [], []
    for spectrum_batch, batch in zip(np.split(spectra, 10), np.split(np.arange(1000), 10), strict=True):
        ours += [timeit.timeit(lambda s=s: labctl.metrics(GRID_NM, s), number=1) for s in spectrum_batch]
        theirs += [timeit.timeit(lambda n=n: tm30(distributions[n], True), number=1) for n in batch]
    ours_ms, peer_ms = 1000 * np.median(ours), 1000 * np.median(theirs)
    ratio = peer_ms / ours_ms
    report(
        "Metrics of one spectrum",
        f"{ours_ms:.2f} ms",
        f"colour-science {peer_ms:.2f} ms",
        f"{ratio:.1f}x",
        "8x",
        ratio >= 8,
    )
