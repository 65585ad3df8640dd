"""The rig's drivers, their ports' locks and, on a simulated rig, the bench that answers them."""

import asyncio
from collections.abc import Collection
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, cast

from .. import plugins
from ..address import PRIVATE_FOLDER, lit_mark
from ..cabinets import dark_drives, on_each
from ..errors import InputError, InstrumentError
from ..instruments import SIMULATED_ELSEWHERE, CabinetName, InstrumentSettings, LightSource, Site, Spectroradiometer
from ..roles import Bench
from ..study.rig import NO_LAMPS, Rig
from .watched import Watched, claim

MAY_BE_ON = "THAT LAMP MAY STILL BE ON. Cut its power, or mend the link and run `labctl off`."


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


class Hardware:
    """Opened once for a rig, and kept until rig.toml changes. Instruments are connected anew for each job."""

    def __init__(self, rig: Rig, study: Path) -> None:
        self.rig, self._study = rig, study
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
            exits.push_async_callback(lambda: on_each({name: each.close() for name, each in self.drivers.items()}))
            for name, each in settings.items():
                self.drivers[name] = await asyncio.to_thread(Watched, name, each, site)  # which imports its driver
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

    def mark(self, *, lit: bool) -> None:
        if self.rig.has_bench or not self.sources:  # either says nothing of real lamps that were left on
            return
        if lit:
            lit_mark(self._study).touch()
        else:
            lit_mark(self._study).unlink(missing_ok=True)

    async def darken(self) -> None:
        try:
            await self.connect(self.rig.cabinets.names)
        except Exception as error:
            raise InstrumentError(f"{error}\n{MAY_BE_ON}") from error
        self.mark(lit=False)

    async def _connect_dark(self, name: str) -> str:
        found: str = await self.drivers[name].connect()
        await self.drivers[name].apply(dark_drives(self.rig)[cast(CabinetName, name)])
        return found

    async def close(self) -> None:
        await self._exits.aclose()
