"""A simulated bench: one physical scene, instruments that speak bytes on loopback, and observers."""

from pathlib import Path

from labctl.plugins import Plugin, RigTemplate

from .settings import BenchSettings

BENCH = Plugin(f"{__name__}.bench:SimulatedBench", BenchSettings)
RIG_TEMPLATE = Path(__file__).parent / "templates" / "rig"
ONE_LAMP_RIG_TEMPLATE = Path(__file__).parent / "templates" / "one-lamp"
SAMPLES_RIG_TEMPLATE = Path(__file__).parent / "templates" / "samples"
_BRIGHT_LAMP = {"lamp_scale": 1.5}  # for 800 lx
RATINGS_RIG_TEMPLATE = RigTemplate(ONE_LAMP_RIG_TEMPLATE, _BRIGHT_LAMP)
PAIRS_RIG_TEMPLATE = RigTemplate(RIG_TEMPLATE, _BRIGHT_LAMP)
