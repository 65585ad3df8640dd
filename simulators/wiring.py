"""Which simulated device stands behind each of a rig's drivers."""

from pathlib import Path
from typing import Any, Protocol

from labctl.errors import InputError
from labctl.spectrum import Floats, parse_unit
from labctl.study.rig import Rig

from .devices import Device, Fixture, Verdict
from .devices.color_i5 import SimulatedColorI5
from .devices.dmx import Patch, SimulatedArtNetNode, SimulatedEnttec
from .devices.exporter import QtxExporter, SpectrumExporter
from .devices.invented import SimulatedCubes, SimulatedMeter
from .devices.photo_research import SimulatedPhotoResearch
from .devices.specbos import SimulatedSpecbos
from .faults import Faults
from .serving import Servers

Table = dict[str, Any]


class World(Protocol):
    faults: dict[str, Faults]
    fixtures: dict[str, Fixture]

    def reflect(self, specular: str) -> Floats: ...

    async def expose(self) -> Floats | Verdict: ...


async def wire_up(
    rig: Rig, world: World, servers: Servers, folder: Path, *, on_pty: bool, takes_time: bool
) -> dict[str, Table]:
    """Serve each instrument, and return the settings that lead its driver there. Lamps that can share a port do."""
    tables = {name: each.model_dump() for name, each in rig.instruments.items()}
    groups = [[name] for name in tables]
    lamps = [rig.cabinets[name] for name in rig.cabinets.names]
    if len(lamps) > 1 and lamps[0].can_share_port(lamps[1]) and lamps[0].driver != "bridge":
        groups[:2], world.faults["reference"] = [["test", "reference"]], world.faults["test"]
    leads: dict[str, Table] = {}
    for names in groups:
        faults, table, lead = world.faults[names[0]], tables[names[0]], dict[str, Any]()
        faults.device = _device(rig, {name: tables[name] for name in names}, world, takes_time)
        if table["driver"] == "folder":
            suffix, is_continuous = ".csv" if names == ["meter"] else ".qtx", table["exports"] == "continuous"
            lead = {"pattern": f"*{suffix}", "stable_s": table["stable_s"] if takes_time or is_continuous else 0.003}
            again_after_s = 5 * lead["stable_s"] * is_continuous
            lead["port"] = servers.in_folder(faults, folder / f"simulated-{names[0]}", suffix, again_after_s)
        elif table["driver"] == "artnet":
            lead["port"] = await servers.on_datagrams(faults)
        else:
            lead["port"] = await (servers.on_pty if on_pty and table["driver"] != "bridge" else servers.on_socket)(
                faults
            )
        if "character_gap_s" in table and not takes_time:
            lead["character_gap_s"] = 0
        leads |= dict.fromkeys(names, lead)
    return leads


def _device(rig: Rig, tables: dict[str, Table], world: World, takes_time: bool) -> Device:
    (name, table), *_ = tables.items()
    settings = rig.simulator.model_dump() if rig.simulator else {}
    match name, table["driver"]:
        case "test" | "reference", "ledcube" | "bridge":
            return SimulatedCubes({each.get("address"): world.fixtures[lamp] for lamp, each in tables.items()})
        case "test" | "reference", "enttec" | "artnet" as driver:
            keys = ("universe", "address", "bits", "fine_first", "constants")
            patches = [Patch(world.fixtures[lamp], *(each[key] for key in keys)) for lamp, each in tables.items()]
            return SimulatedEnttec(patches) if driver == "enttec" else SimulatedArtNetNode(patches)
        case "meter", "src200s" | "bridge":
            return SimulatedMeter(world.expose)
        case "meter", "photo_research":
            return SimulatedPhotoResearch(world.expose, settings["photo_research_model"], is_slow=takes_time)
        case "meter", "specbos":
            has_diffuser = rig.geometry.meter_reads == "irradiance"
            return SimulatedSpecbos(world.expose, settings["specbos_model"], table["baud"], has_diffuser)
        case "meter", "folder":
            return SpectrumExporter(world.expose, 1 / parse_unit(table["unit"])[1])
        case "spectrophotometer", "color_i5":
            return SimulatedColorI5(world.reflect)
        case "spectrophotometer", "folder":
            return QtxExporter(world.reflect)
    raise InputError(f"rig.toml: nothing simulates the {name}'s driver {table['driver']!r}. Rehearse with another.")
