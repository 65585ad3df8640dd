"""Which simulated device stands behind each of a rig's drivers."""

from pathlib import Path
from typing import Any, Protocol

from labctl.errors import InputError
from labctl.spectrum import Floats, parse_unit
from labctl.study.rig import Rig

from .devices import Device, Fixture, OutOfRange
from .devices.color_i5 import SimulatedColorI5
from .devices.dmx import DmxPatch, SimulatedArtNetNode, SimulatedEnttec
from .devices.exporter import QtxExporter, SpectrumExporter
from .devices.invented import SimulatedCubes, SimulatedMeter
from .devices.photo_research import SimulatedPhotoResearch
from .devices.specbos import SimulatedSpecbos
from .faults import Faults
from .serving import Servers

Table = dict[str, Any]
"""An instrument's settings, or some of them, by their keys in rig.toml."""
_QUICK_STABLE_S = 0.003
_STABLE_PERIODS_BETWEEN_EXPORTS = 5


class World(Protocol):
    """What the devices need of the bench: their faults, the lamps to set, and readings to report."""

    faults: dict[str, Faults]
    fixtures: dict[str, Fixture]

    def reflect(self, specular: str) -> Floats: ...

    async def expose(self) -> Floats | OutOfRange: ...


async def wire_up(
    rig: Rig, world: World, servers: Servers, folder: Path, *, on_pty: bool, takes_time: bool
) -> dict[str, Table]:
    """Serve each instrument, and return the settings that lead its driver there. Lamps that can share a port do."""
    tables = {name: settings.model_dump() for name, settings in rig.instruments.items()}
    names_by_port = [[name] for name in tables]
    if _lamps_share_port(rig):
        names_by_port[:2] = [["test", "reference"]]
        world.faults["reference"] = world.faults["test"]

    overrides_by_name: dict[str, Table] = {}
    for names in names_by_port:
        first = names[0]
        table = tables[first]
        faults = world.faults[first]
        faults.device = _make_device(rig, {name: tables[name] for name in names}, world, takes_time)
        if table["driver"] == "folder":
            overrides = _serve_in_folder(servers, faults, first, table, folder, takes_time)
        else:
            overrides = {"port": await _serve_on_port(servers, faults, table["driver"], on_pty)}
        if "character_gap_s" in table and not takes_time:
            overrides["character_gap_s"] = 0
        for name in names:
            overrides_by_name[name] = overrides
    return overrides_by_name


def _lamps_share_port(rig: Rig) -> bool:
    lamps = [rig.cabinets[name] for name in rig.cabinets.names]
    return len(lamps) > 1 and lamps[0].can_share_port(lamps[1]) and lamps[0].driver != "bridge"


async def _serve_on_port(servers: Servers, faults: Faults, driver: str, on_pty: bool) -> str:
    if driver == "artnet":
        return await servers.on_datagrams(faults)
    if on_pty and driver != "bridge":
        return await servers.on_pty(faults)
    return await servers.on_socket(faults)


def _serve_in_folder(
    servers: Servers, faults: Faults, name: str, table: Table, parent: Path, takes_time: bool
) -> Table:
    """Start an instrument's exporting program, and return the settings that find its exports."""
    suffix = ".csv" if name == "meter" else ".qtx"
    is_continuous = table["exports"] == "continuous"
    stable_s = table["stable_s"] if takes_time or is_continuous else _QUICK_STABLE_S
    again_after_s = _STABLE_PERIODS_BETWEEN_EXPORTS * stable_s if is_continuous else 0
    port = servers.in_folder(faults, parent / f"simulated-{name}", suffix, again_after_s)
    return {"pattern": f"*{suffix}", "stable_s": stable_s, "port": port}


def _make_device(rig: Rig, tables: dict[str, Table], world: World, takes_time: bool) -> Device:
    """Make the device behind one port, from the tables of the instruments that use the port."""
    name, table = next(iter(tables.items()))
    simulator = rig.simulator.model_dump() if rig.simulator else {}
    match name, table["driver"]:
        case "test" | "reference", "ledcube" | "bridge":
            return SimulatedCubes({cube.get("address"): world.fixtures[lamp] for lamp, cube in tables.items()})
        case "test" | "reference", "enttec":
            return SimulatedEnttec(_dmx_patches(tables, world))
        case "test" | "reference", "artnet":
            return SimulatedArtNetNode(_dmx_patches(tables, world))
        case "meter", "src200s" | "bridge":
            return SimulatedMeter(world.expose)
        case "meter", "photo_research":
            return SimulatedPhotoResearch(world.expose, simulator["photo_research_model"], is_slow=takes_time)
        case "meter", "specbos":
            has_diffuser = rig.geometry.meter_reads == "irradiance"
            return SimulatedSpecbos(world.expose, simulator["specbos_model"], table["baud"], has_diffuser)
        case "meter", "folder":
            _, scale_to_si = parse_unit(table["unit"])
            return SpectrumExporter(world.expose, 1 / scale_to_si)
        case "spectrophotometer", "color_i5":
            return SimulatedColorI5(world.reflect)
        case "spectrophotometer", "folder":
            return QtxExporter(world.reflect)
    raise InputError(f"rig.toml: nothing simulates the {name}'s driver {table['driver']!r}. Rehearse with another.")


def _dmx_patches(tables: dict[str, Table], world: World) -> list[DmxPatch]:
    return [
        DmxPatch(
            fixture=world.fixtures[name],
            universe=table["universe"],
            address=table["address"],
            bits=table["bits"],
            fine_first=table["fine_first"],
            constants=table["constants"],
        )
        for name, table in tables.items()
    ]
