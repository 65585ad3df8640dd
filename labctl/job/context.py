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

from ..clock import Clock
from ..instruments import CabinetName, Spectrophotometer
from ..records.events import Event, Progress, Prompt, RawReading
from ..records.ledger import Ledger
from ..records.recorder import Recorder
from ..records.revisions import Calibration, Dose, Filled, LedgerEntry
from ..spectrum import Floats
from ..study.config import ExhibitSettings
from ..study.folder import Setup
from .apparatus import Apparatus, DrivesByCabinet
from .lamps import GuardedLamps
from .manual_commands import ManualQueue
from .operator import OperatorPrompts
from .reconnect import Reconnector
from .responses import Responses
from .stalls import StallDetector

P = ParamSpec("P")
T = TypeVar("T")
UNATTENDED_LIMIT_S = 1200
"""How long an exhibit stays lit while a job waits for a person or an instrument."""


class Request(BaseModel):
    """What a client asks the daemon to run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    job: str
    observer: str = ""
    simulate: bool = False
    scripted: bool = False
    """The simulated observer's answers come from the client."""
    speed: float | None = None
    options: dict[str, Any] = {}
    """The protocol's own."""


@dataclass(frozen=True)
class Plan:
    """A job that its protocol has accepted, and what the daemon must ready for it."""

    run: Callable[["Job"], Awaitable[dict[str, Any]]]
    """Returns the job's result. The daemon darkens the lamps however it ends."""
    calibration: Calibration | None = None
    """Without one, light needs empty cabinets."""
    revisions: dict[str, str] = field(default_factory=dict)
    instruments: tuple[str, ...] | None = None
    """Those to connect, unless they are the lamps and the meter."""
    is_session: bool = False
    takes_manual_commands: bool = False
    is_by_hand: bool = False
    """A person works it, so time does not jump even on a simulated rig."""
    resumes: Path | None = None
    """The folder of an unfinished run, whose journal this job goes on with."""
    setup: Setup | None = None
    """To run under, if it is not the one given: as when a session needs none of the rig's instruments."""


class WorkerProtocol(Protocol):
    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...


@dataclass
class Job:
    """All that a running protocol may use."""

    name: str
    number: int
    setup: Setup
    ledger: Ledger
    clock: Clock
    operator: OperatorPrompts
    responses: Responses
    lamps: GuardedLamps
    request_export: Callable[[], None]
    """Has the HDF5 file brought up to date in the background."""
    reconnector: Reconnector
    apparatus: Apparatus
    spectrophotometer: Spectrophotometer | None
    _recorder: Recorder
    _worker: WorkerProtocol
    stalls: StallDetector
    exhibit: str | None
    """What the cabinets hold, as far as is known."""
    manual_commands: ManualQueue = field(default_factory=ManualQueue)
    on_unattended: Callable[[str], Awaitable[None]] | None = None
    """Darkens the lamps in such a way that the job can go on later. Without it, the job is stopped."""
    on_early_end: Callable[[], Awaitable[str]] | None = None
    """Called once the lamps are dark, if the job was stopped or failed. It returns what the operator should know."""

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

    async def add_to_ledger(self, *entries: LedgerEntry) -> None:
        """Add to the ledger, after the events that the entries rest on."""
        await self._recorder.sync(then=partial(self.ledger.add, *entries))

    async def compute(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in the worker process, so that the loop keeps time."""
        return await self._worker.run(function, *args, **kwargs)

    async def wait(self, duration_s: float) -> None:
        await self.clock.sleep_until(self.clock.now_s() + duration_s)

    async def show(self, drives: DrivesByCabinet) -> None:
        """Set these lamps, and return once their light is steady."""
        await self.apparatus.show(drives)

    async def measure(self, cabinet: CabinetName, purpose: str) -> Floats:
        """Record a raw reading, and return it as irradiance on the grid."""
        spectrum, too_dark = await self.apparatus.read(cabinet)
        drives = self.lamps.drives
        await self.emit(
            RawReading(cabinet=cabinet, purpose=purpose, drives=drives, too_dark=too_dark, **vars(spectrum))
        )
        return self.setup.rig.geometry.irradiance(spectrum)

    async def fill_cabinets(self, exhibit: ExhibitSettings | None, prompt: Prompt | None) -> str:
        """Have the operator put an exhibit in both cabinets, or leave them with none. With no prompt, they have.

        Returns what they chose, if the prompt has choices.
        """
        if exhibit is not None:
            # It is in the light before anyone confirms it, so its ceiling holds from now, and it counts as lit.
            for name, drives in self.lamps.drives.items():
                self.lamps.check(name, drives, exhibit.max_lux)
            if self.lamps.ceiling_lux is None:
                await self._take_as_filled(exhibit)
        choice = ""
        if prompt:
            choice = await self.operator.ask(prompt)
        if exhibit is None or (self.exhibit, self.lamps.ceiling_lux) != (exhibit.name, exhibit.max_lux):
            await self._take_as_filled(exhibit)
        return choice

    async def _take_as_filled(self, exhibit: ExhibitSettings | None) -> None:
        """Close the dose of what the cabinets held, and hold the lamps to this exhibit's ceiling from now on."""
        await self.record_dose(is_leaving=True)
        self.exhibit = exhibit.name if exhibit else None
        self.lamps.ceiling_lux = exhibit.max_lux if exhibit else None
        await self.add_to_ledger(Filled(stamp=self.ledger.stamp, exhibit=self.exhibit))
        await self.record_dose()  # for what shines on it

    async def record_dose(self, *, is_leaving: bool = False) -> None:
        """Add the exhibit's dose since the last call to the ledger, with the light that is still on it."""
        lux_hours, damage_j_m2 = self.lamps.take_dose()
        stays_in_the_light = self.lamps.ceiling_lux is not None and not is_leaving
        shining = self.lamps.shining() if stays_in_the_light else {}
        if self.exhibit is not None and (shining or any(lux_hours.values())):
            dose = Dose(
                stamp=self.ledger.stamp,
                exhibit=self.exhibit,
                lux_hours=lux_hours,
                damage_j_m2=damage_j_m2,
                shining=shining,
            )
            await self.add_to_ledger(dose)
