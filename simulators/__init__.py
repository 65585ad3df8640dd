"""A simulated bench: one physical scene, instruments that speak bytes on loopback, and observers."""

from pathlib import Path

from labctl.plugins import Plugin

from .settings import BenchSettings

BENCH = Plugin(f"{__name__}.bench:SimulatedBench", BenchSettings)
RIG_TEMPLATE = Path(__file__).parent / "templates" / "rig"
ONE_LAMP_RIG_TEMPLATE = Path(__file__).parent / "templates" / "one-lamp"
SAMPLES_RIG_TEMPLATE = Path(__file__).parent / "templates" / "samples"
