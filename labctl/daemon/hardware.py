"""The rig's drivers, their ports' locks and, on a simulated rig, the bench that answers them."""

import asyncio
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, cast

from .. import plugins
from ..errors import InputError, InstrumentError
from ..instruments import SIMULATED_ELSEWHERE, CabinetName, InstrumentSettings, LightSource, Site, Spectroradiometer
from ..job.lamps import dark_drives, on_each
from ..job.simulation import Bench
from ..study.daemon_address import Address
from ..study.paths import PRIVATE_FOLDER
from ..study.rig import NO_LAMPS, Rig
from .darkening import MAY_BE_ON, LitMark
from .managed_driver import ManagedDriver, claim_port


async def start_bench(
    rig: Rig, study: Path, exits: AsyncExitStack, **options: bool
) -> tuple[Bench, dict[str, InstrumentSettings]]:
    """Start the simulated bench. Return it, and the settings with which each instrument is reached on it."""
    plugin = plugins.find("simulators", "bench")

    def build() -> Bench:
        bench_type = plugin.load()
        return cast(Bench, bench_type(rig, study / PRIVATE_FOLDER))

    bench = await asyncio.to_thread(build)
    exits.push_async_callback(bench.close)
    connections = await bench.start(**options)
    settings = {}
    for name, connection in connections.items():
        changes = connection | {"port": SIMULATED_ELSEWHERE + connection["port"]}
        settings[name] = rig.instruments[name].model_copy(update=changes)
    return bench, settings


def _remove(file: Path) -> None:
    with suppress(OSError):  # two lamps may share a port, and on Windows a client may be reading it
        file.unlink()


class Hardware:
    """One rig's drivers, which are kept until rig.toml changes. Instruments are connected anew for each job."""

    def __init__(self, rig: Rig, study: Path, daemon_address: Address | None) -> None:
        self.rig = rig
        self.was_reopened = False
        """Whether a lamp's link proved to have been broken, when the lamps were last darkened."""
        self.bench: Bench | None = None
        self.drivers: dict[str, Any] = {}
        self._study = study
        self._daemon_address = daemon_address
        self._exits = AsyncExitStack()

    async def open(self) -> None:
        """Start the bench or claim the ports, and build the drivers. If any step fails, all are undone."""
        async with AsyncExitStack() as exits:
            instruments = self.rig.instruments
            site = Site(self._study, self.rig.geometry.meter_reads)
            if self.rig.has_bench:
                self.bench, instruments = await start_bench(self.rig, self._study, exits)
            else:
                self._claim_ports(exits)
            exits.push_async_callback(self._close_drivers)
            for name, settings in instruments.items():
                # In a thread, since it imports the driver's module.
                self.drivers[name] = await asyncio.to_thread(ManagedDriver, name, settings, site)
            self._exits = exits.pop_all()

    def _claim_ports(self, exits: AsyncExitStack) -> None:
        """Lock each port, and publish who holds it, so that another study's `off` can reach this daemon."""
        for name, settings in self.rig.instruments.items():
            claim_port(name, settings, exits)
            if self._daemon_address:
                address_file = self._daemon_address.publish_for_port(settings.port_key)
                exits.callback(_remove, address_file)

    async def _close_drivers(self) -> None:
        await on_each({name: driver.close() for name, driver in self.drivers.items()})

    @property
    def sources(self) -> dict[CabinetName, LightSource]:
        return {name: self.drivers[name] for name in self.rig.cabinets.names}

    @property
    def meter(self) -> Spectroradiometer:
        """The meter's driver. On a rig with none, `connect` refuses every job that would use it."""
        return cast(Spectroradiometer, self.drivers.get("meter"))

    @property
    def health(self) -> dict[str, dict[str, Any]]:
        return {name: driver.health for name, driver in self.drivers.items() if driver.health}

    async def connect(self, names: Collection[str]) -> dict[str, str]:
        """Connect these instruments, and say what each driver found. Lamps go dark, whatever a crash left on."""
        if "meter" in names and self.rig.meter is None:
            raise InputError(NO_LAMPS)
        calls = {}
        for name in names:
            is_lamp = name in self.sources
            calls[name] = self._connect_dark(name) if is_lamp else self.drivers[name].connect()
        return await on_each(calls)

    def mark_lit(self) -> None:
        """Note on disk that real lamps may be lit, in case the daemon dies."""
        if self.rig.has_real_lamps:
            LitMark(self._study, self.rig).set()

    async def darken(self) -> None:
        """Darken every lamp, and clear the lit mark. Raise InstrumentError if one may still be on."""
        self.was_reopened = False
        try:
            await self.connect(self.rig.cabinets.names)
        except Exception as error:
            raise InstrumentError(f"{error}\n{MAY_BE_ON}") from error
        if self.rig.has_real_lamps:  # other rigs say nothing of real lamps that were left on
            LitMark(self._study, self.rig).clear()

    async def _connect_dark(self, name: str) -> str:
        lamp = self.drivers[name]
        identity: str = await lamp.connect()
        link_was_broken = await lamp.apply(dark_drives(self.rig)[cast(CabinetName, name)])
        if link_was_broken:
            self.was_reopened = True
        return identity

    async def close(self) -> None:
        await self._exits.aclose()
