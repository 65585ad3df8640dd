"""What a protocol is given, and what it gives back.

A protocol is a function `prepare(setup, ledger, request) -> Plan`. It refuses a step that comes too early,
and no light changes and no run is made until it has returned.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict

from .apparatus import Apparatus, Lighting
from .booth import Booth
from .cabinets import Cabinets
from .clock import Clock
from .desk import Desk
from .instruments import CabinetName, Spectrophotometer
from .orders import Orders
from .outages import Outages
from .records.events import Event, Progress, Prompt, Reading
from .records.ledger import Ledger
from .records.recorder import Recorder
from .records.revisions import Calibration, Dose, Entry, Filled
from .spectrum import Floats
from .study.config import Exhibit
from .study.folder import Setup

P = ParamSpec("P")
T = TypeVar("T")


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    job: str
    observer: str = ""
    simulate: bool = False
    speed: float | None = None
    options: dict[str, Any] = {}
    """The protocol's own."""


@dataclass(frozen=True)
class Plan:
    run: Callable[["Job"], Awaitable[dict[str, Any]]]
    """Returns the job's result. The daemon darkens the lamps however it ends."""
    calibration: Calibration | None = None
    """Without one, light needs empty cabinets."""
    revisions: dict[str, str] = field(default_factory=dict)
    instruments: tuple[str, ...] | None = None
    """Those to connect, unless they are the lamps and the meter."""
    is_session: bool = False
    takes_orders: bool = False
    is_by_hand: bool = False
    """A person works it, so time does not jump even on a simulated rig."""
    resumes: Path | None = None
    """The folder of an unfinished run, whose journal this job goes on with."""


class Worker(Protocol):
    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...


@dataclass
class Job:
    name: str
    number: int
    setup: Setup
    ledger: Ledger
    clock: Clock
    desk: Desk
    booth: Booth
    cabinets: Cabinets
    request_export: Callable[[], None]
    """Has the HDF5 file brought up to date in the background."""
    outages: Outages
    apparatus: Apparatus
    spectrophotometer: Spectrophotometer | None
    _recorder: Recorder
    _worker: Worker
    _exhibit: str | None
    orders: Orders = field(default_factory=Orders)

    @property
    def folder(self) -> Path:
        return self._recorder.path.parent

    @property
    def write_failure(self) -> str:
        return self._recorder.failure

    async def emit(self, *events: Event) -> None:
        await self._recorder.emit(*events)

    async def emit_behind(self, event: Event) -> None:
        """Sync the event while the job goes on. As ever, no listener hears of it before it is on disk."""
        await self._recorder.emit_behind(event)

    async def sync(self) -> None:
        await self._recorder.sync()

    async def progress(self, done: int, total: int, label: str, remaining_s: float | None = None) -> None:
        await self.emit(Progress(done=done, total=total, label=label, remaining_s=remaining_s))

    async def keep(self, *entries: Entry) -> None:
        """Add to the ledger, after the events that the entries rest on."""
        await self._recorder.sync(then=partial(self.ledger.add, *entries))

    async def compute(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in the worker process, so that the loop keeps time."""
        return await self._worker.run(function, *args, **kwargs)

    async def wait(self, duration_s: float) -> None:
        await self.clock.sleep_until(self.clock.now_s() + duration_s)

    async def show(self, drives: Lighting) -> None:
        """Set these lamps, and return once their light is steady."""
        await self.apparatus.show(drives)

    async def measure(self, cabinet: CabinetName, purpose: str) -> Floats:
        """Record a raw reading, and return it as irradiance on the grid."""
        spectrum, too_dark = await self.apparatus.read(cabinet)
        drives = self.cabinets.drives
        await self.emit(Reading(cabinet=cabinet, purpose=purpose, drives=drives, too_dark=too_dark, **vars(spectrum)))
        return self.setup.rig.geometry.irradiance(spectrum)

    async def fill_cabinets(self, exhibit: Exhibit | None, prompt: Prompt | None) -> None:
        """Have the operator put an exhibit in both cabinets, or leave them with none. With no prompt, they have."""
        if exhibit is not None:
            # It is in the light before anyone confirms it, so its ceiling holds from now.
            for name, drives in self.cabinets.drives.items():
                self.cabinets.check(name, drives, exhibit.max_lux)
        if prompt:
            await self.desk.ask(prompt)
        await self.keep_dose(is_leaving=True)
        self._exhibit = exhibit.name if exhibit else None
        self.cabinets.ceiling_lux = exhibit.max_lux if exhibit else None
        await self.keep(Filled(stamp=self.ledger.stamp, exhibit=self._exhibit))
        await self.keep_dose()  # for what shines on it

    async def keep_dose(self, *, is_leaving: bool = False) -> None:
        lux_hours, damage = self.cabinets.take_dose()
        shining = self.cabinets.shining() if self.cabinets.ceiling_lux is not None and not is_leaving else {}
        if self._exhibit is not None and (shining or any(lux_hours.values())):
            stamp, exhibit = self.ledger.stamp, self._exhibit
            await self.keep(
                Dose(stamp=stamp, exhibit=exhibit, lux_hours=lux_hours, damage_j_m2=damage, shining=shining)
            )
