"""What the journal of a tray of samples holds, besides its prompts and raw readings."""

from typing import Any, Literal

from .events import Event
from .fullest import read_journal
from .inventory import Inventory, StoredRun
from .journal import Journal


class TrayPlanned(Event):
    """The samples that a tray is to measure, and how."""

    type: Literal["tray_planned"] = "tray_planned"
    options: dict[str, Any]
    """The job's, with every name spelt out. A resumed tray follows these."""


class SampleKept(Event):
    """A sample is now in the library."""

    type: Literal["sample_kept"] = "sample_kept"
    name: str
    set_name: str
    lab: tuple[float, float, float]
    srgb: str
    specular: str
    geometry: str
    aperture: str
    uv: str
    spots: int
    spread_de00: float | None
    change_de00: float | None
    """From the reading of that name which it replaces."""
    warning: str


class SampleReopened(Event):
    """The operator wants a sample measured again. Until it is, the library keeps the earlier reading."""

    type: Literal["sample_reopened"] = "sample_reopened"
    name: str


def unfinished_tray(inventory: Inventory, simulated: bool) -> StoredRun | None:
    """Find the latest run of `samples measure` that was stopped, failed or crashed."""
    for run in reversed(inventory.of_kind(simulated)):
        if run.start.job != "samples":
            continue
        with read_journal(run.folder) as journal:
            ended = journal.ending()
            if journal.count(TrayPlanned) and not (ended and ended.outcome == "done"):
                return run
    return None


def settled_names(journal: Journal) -> list[str]:
    """List the tray's samples in the order measured, but for those that were reopened and not measured since."""
    kept = {each.name: time_s for time_s, each in journal.timed(SampleKept)}
    reopened = {each.name: time_s for time_s, each in journal.timed(SampleReopened)}
    return [name for name in sorted(kept, key=kept.__getitem__) if kept[name] > reopened.get(name, -1)]
