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
from .managed_driver import ManagedDriver, claim


async def start_bench(
    rig: Rig, study: Path, exits: AsyncExitStack, **options: bool
) -> tuple[Bench, dict[str, InstrumentSettings]]:
    """The bench, and the rig's instruments as they are reached on it."""
    build = plugins.find("simulators", "bench").load
    bench: Bench = await asyncio.to_thread(lambda: build()(rig, study / PRIVATE_FOLDER))
    exits.push_async_callback(bench.close)
    return bench, {
        name: rig.instruments[name].model_copy(update=lead | {"port": SIMULATED_ELSEWHERE + lead["port"]})
        for name, lead in (await bench.start(**options)).items()
    }


def _remove(file: Path) -> None:
    with suppress(OSError):  # two lamps may share a port, and on Windows a client may be reading it
        file.unlink()


class Hardware:
    """Opened once for a rig, and kept until rig.toml changes. Instruments are connected anew for each job."""

    def __init__(self, rig: Rig, study: Path, address: Address | None) -> None:
        """`address` is the daemon's own."""
        self.rig, self._study, self._address = rig, study, address
        self.was_reopened = False
        """Whether a lamp's link proved to have been broken, when the lamps were last darkened."""
        self.bench: Bench | None = None
        self.drivers: dict[str, Any] = {}
        self._exits = AsyncExitStack()

    async def open(self) -> None:
        async with AsyncExitStack() as exits:
            settings, site = self.rig.instruments, Site(self._study, self.rig.geometry.meter_reads)
            if self.rig.has_bench:
                self.bench, settings = await start_bench(self.rig, self._study, exits)
            else:
                for name, each in settings.items():
                    claim(name, each, exits)
                    if self._address:
                        exits.callback(_remove, self._address.publish_for_port(each.place))
            exits.push_async_callback(lambda: on_each({name: each.close() for name, each in self.drivers.items()}))
            for name, each in settings.items():
                self.drivers[name] = await asyncio.to_thread(
                    ManagedDriver, name, each, site
                )  # which imports its driver
            self._exits = exits.pop_all()

    @property
    def sources(self) -> dict[CabinetName, LightSource]:
        return {name: self.drivers[name] for name in self.rig.cabinets.names}

    @property
    def meter(self) -> Spectroradiometer:
        """On a rig with none, `connect` refuses every job that would use it."""
        return cast(Spectroradiometer, self.drivers.get("meter"))

    @property
    def health(self) -> dict[str, dict[str, Any]]:
        return {name: each.health for name, each in self.drivers.items() if each.health}

    async def connect(self, names: Collection[str]) -> dict[str, str]:
        """Darken the lamps among these, whatever a crash left on, and say what each driver found."""
        if "meter" in names and self.rig.meter is None:
            raise InputError(NO_LAMPS)
        calls = {
            name: self._connect_dark(name) if name in self.sources else self.drivers[name].connect() for name in names
        }
        return await on_each(calls)

    def mark_lit(self) -> None:
        if self.rig.has_real_lamps:
            LitMark(self._study, self.rig).set()

    async def darken(self) -> None:
        self.was_reopened = False
        try:
            await self.connect(self.rig.cabinets.names)
        except Exception as error:
            raise InstrumentError(f"{error}\n{MAY_BE_ON}") from error
        if self.rig.has_real_lamps:  # other rigs say nothing of real lamps that were left on
            LitMark(self._study, self.rig).clear()

    async def _connect_dark(self, name: str) -> str:
        found: str = await self.drivers[name].connect()
        if await self.drivers[name].apply(dark_drives(self.rig)[cast(CabinetName, name)]):
            self.was_reopened = True
        return found

    async def close(self) -> None:
        await self._exits.aclose()
