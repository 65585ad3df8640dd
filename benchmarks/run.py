"""Run the benchmarks that are named, or all of them, and exit with 1 if a target is missed."""

import importlib
import os
import sys
import warnings

NAMES = (
    "colorimetry",
    "design",
    "prediction",
    "tuning",
    "ladders",
    "sweep",
    "timing",
    "adjustment",
    "interfaces",
    "listeners",
    "reading",
    "samples",
    "intervals",
    "choices",
    "active_pairs",
    "thresholds",
    "effects",
    "models",
    "semantic",
    "planning",
    "palettes",
    "attribution",
    "fuzz",
    "demo",
    "everything",
    "soak",
)

if __name__ == "__main__":
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # for us and the peers alike
    import harness

    warnings.filterwarnings("ignore", module="colour")
    for name in sys.argv[1:] or NAMES:
        importlib.import_module(name).run()
    sys.exit(bool(harness.missed))
