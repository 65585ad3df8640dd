"""A table of rig.toml for each driver, and a driver on its own simulated instrument."""

import tomllib
from contextlib import AsyncExitStack, asynccontextmanager

import numpy as np

from labctl.daemon.hardware import start_bench
from labctl.daemon.managed_driver import ManagedDriver
from labctl.instruments import Site
from labctl.study.folder import create, read_rig
from labctl_drivers.bridge import BRIDGES
from labctl_simulators import RIG_TEMPLATE
from tests.support.studies import write_rig

CUBE, METER = (
    tomllib.loads((RIG_TEMPLATE / "profiles" / f"simulated-{name}.toml").read_text()) for name in ("cube", "meter")
)
EXAMPLE = ["python", str(BRIDGES / "example.py")]
BINARY = {
    "values": "float32",
    "byte_order": "little",
    "identify": b"ID?\r\n".hex(),
    "identity_prefix": b"ID labctl".hex(),
    "measure": b"BINARY\r\n".hex(),
    "spectrum": "02 [ {values} ] {checksum}",
    "checksum": "sum16",
    "too_dark": b"ERROR 2\r\n".hex(),
    "overload": b"ERROR 3\r\n".hex(),
    "errors": {},
}
ADDRESSED = CUBE | {"frame": "53 49 41 {address} [ {levels} ] {checksum}"}


def lamps(kind, timeout_s=2):
    """Both cabinets' tables."""
    lamp, waits = {"channels": 14, "max_drive": 1023}, {"timeout_s": timeout_s}
    dmx = lamp | {"bits": 16, "settle_s": 0.05}
    first, second = {
        "cube": [{"driver": "ledcube", "profile": CUBE | waits}] * 2,
        "cubes on one port": [{"driver": "ledcube", "profile": ADDRESSED | waits, "address": n} for n in (1, 2)],
        "bridged cube": [{"driver": "bridge", "command": EXAMPLE, "confirms": True, "settle_s": 0.1, **waits}] * 2,
        "enttec": [
            dmx | waits | {"driver": "enttec", "address": 2, "constants": [[1, 255]]},
            dmx | waits | {"driver": "enttec", "address": 485, "fine_first": True},
        ],
        "art-net": [dmx | {"driver": "artnet", "address": 1, "universe": n} for n in (0, 300)],
        "8-bit art-net": [dmx | {"driver": "artnet", "address": n, "bits": 8, "max_drive": 255} for n in (1, 15)],
    }[kind]
    return {"test": lamp | first, "reference": lamp | second}


def meter(kind, timeout_s=5):
    waits, both = {"timeout_s": timeout_s}, {"timeout_s": timeout_s, "reply_timeout_s": timeout_s}
    folder = {"driver": "folder", "pattern": "*.csv", "unit": "mW/sr/m2/nm", "stable_s": 0.02, **waits}
    table, simulator = {
        "text profile": ({"driver": "src200s", "profile": METER | waits}, {}),
        "binary profile": ({"driver": "src200s", "profile": METER | BINARY | waits}, {}),
        "bridged meter": ({"driver": "bridge", "command": EXAMPLE, "unit": "mW/sr/m2/nm", **waits}, {}),
        "folder": (folder | {"exports": "operator"}, {}),
        "continuous folder": (folder | {"exports": "continuous"}, {}),
        "PR-655": ({"driver": "photo_research", **both}, {}),
        "PR-670": ({"driver": "photo_research", **both}, {"photo_research_model": "PR-670"}),
        "specbos 1211": ({"driver": "specbos", **both}, {}),
        "specbos 1201": ({"driver": "specbos", "baud": 115200, **both}, {"specbos_model": "1201"}),
    }[kind]
    return {"meter": table, "simulator": simulator}


def spectrophotometer(kind, timeout_s=5):
    table = {
        "Color i5": {"driver": "color_i5", "reply_timeout_s": timeout_s},
        "QTX folder": {"driver": "folder", "pattern": "*.qtx", "exports": "operator"},
    }[kind]
    return {"spectrophotometer": table | {"timeout_s": timeout_s}}


@asynccontextmanager
async def on_bench(folder, name, tables, record=None, **options):
    """Yields the driver, its settings and the bench, before whose meter `bench.show` puts any radiance."""
    if not (folder / "rig.toml").exists():
        create(folder, "fidelity")
    rig = read_rig(write_rig(folder, **tables))
    async with AsyncExitStack() as exits:
        bench, served = await start_bench(rig, folder, exits, **options)

        def show(radiance):
            bench.look = lambda _: np.array(radiance * rig.geometry.irradiance_per_reading())

        bench.show = show
        yield ManagedDriver(name, served[name], Site(folder, rig.geometry.meter_reads), record), served[name], bench
