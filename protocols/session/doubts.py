"""Which ratings a fault puts in doubt, and what becomes of them.

A lamp that replies is known to have worked until its last reply. Any lamp is known to have given the right light
until its last measured check. When one is found wrong, every rating since then is in doubt, and does not count. Its
trial is shown again, unless the operator knows that the light was right and keeps it.
"""

from collections import Counter
from functools import partial
from pathlib import Path

from labctl.apparatus import LampFault
from labctl.job import Job
from labctl.records.amendments import amend_afterwards, keep_doubted
from labctl.records.events import CheckPassed, Event, Prompt
from labctl.records.fullest import read_journal
from labctl.records.inventory import take_inventory
from labctl.records.playlist import Playlist
from labctl.study.schedule import Step

_KEEP = {"keep": "keep them as they are, if you know that the light was right"}


class Doubts:
    def __init__(self, job: Job, playlist: Playlist) -> None:
        self._job = job
        self._playlist = playlist
        self.last_shown: Step | None = None
        """The step whose light the lamps last acknowledged."""

    async def on_lamp_fault(self, fault: LampFault) -> None:
        """Put in doubt what was rated since that lamp was last seen to be right."""
        if fault.is_in_the_light or self._playlist.has_silent_lamp:
            await self.add(self._playlist.unchecked, fault.reason)
        elif self.last_shown:
            await self.add(self._trials_shown_with(self.last_shown), fault.reason)

    def _trials_shown_with(self, step: Step) -> list[int]:
        if not step.showing:
            return [step.trial]
        return [each.trial for each in self._playlist.steps if each.showing == step.showing]

    async def add(self, trials: list[int], reason: str) -> None:
        await self._store(*self._playlist.doubt(trials, reason))

    async def add_never_checked(self) -> None:
        """Put in doubt what a silent lamp lit before a break-off. A later check would miss a fault since mended."""
        await self._store(*self._playlist.doubt_unchecked_silent())

    async def settle(self) -> None:
        """Have the operator keep the ratings in doubt, or else queue their trials again."""
        owed = self._playlist.owed
        if not owed:
            return
        reason = Counter(self._playlist.doubts[step.trial] for step in owed).most_common(1)[0][0]
        count = "1 rating is" if len(owed) == 1 else f"{len(owed)} ratings are"
        text = (
            f"{count} IN DOUBT, since {reason}. Go on to have that much rated again. "
            "If the observer has gone, stop the session: `labctl resume` asks again."
        )
        choice = await self._job.desk.ask(Prompt(text=text, choices=_KEEP))
        if not self._playlist.owed:  # they were restored by a command meanwhile
            return
        if choice:
            await self._store(*keep_doubted(self._playlist, "The operator kept it."))
        else:
            await self._store(*self._playlist.repeat_owed())

    def remark(self) -> str:
        """Say how many ratings a session that ends early leaves in doubt. Empty if there is none."""
        if not (count := len(self._playlist.owed)):
            return ""
        return (
            f"Ratings in doubt, which do not count: {count}. `labctl resume` has them rated again. "
            f"If you know that their light was right, run `labctl unvoid --doubtful --session {self._job.name}`."
        )

    async def _store(self, *events: Event) -> None:
        if events:
            await self._job.emit(*events)
            await self._job.sync()


def doubt_earlier_sessions(study: Path, run_name: str, tuning_id: str, reason: str) -> list[str]:
    """Put in doubt what other sessions rated under these lights since any check passed, and name those sessions."""
    from labctl.records.runs import export

    doubted = []
    for run in reversed(take_inventory(study).runs):
        if not run.start.observer or run.start.revisions.get("tuning") != tuning_id:
            continue
        session = run.session()
        if session and session[1].unchecked and run.is_unfinished and run.name != run_name:
            amend_afterwards(run.folder, partial(_doubt_unchecked, reason=reason))
            export(run.folder)
            doubted.append(run.name)
        with read_journal(run.folder) as journal:
            if journal.count(CheckPassed):
                break
    return doubted


def _doubt_unchecked(playlist: Playlist, reason: str) -> list[Event]:
    return [*playlist.doubt(playlist.unchecked, reason)]
