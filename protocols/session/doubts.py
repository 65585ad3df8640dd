"""Which ratings a fault puts in doubt, and what becomes of them.

A lamp that replies is known to have worked until its last reply. Any lamp is known to have given the right light
until its last measured check. When one is found wrong, every rating since then is in doubt, and does not count. Its
trial is shown again, unless the operator knows that the light was right and keeps it.
"""

from collections import Counter
from functools import partial
from pathlib import Path

from labctl.job import Job
from labctl.job.apparatus import LampFault
from labctl.records.amendments import amend_afterwards, keep_doubted
from labctl.records.events import CheckPassed, Event, Note, Prompt
from labctl.records.fullest import read_journal
from labctl.records.inventory import StoredRun, take_inventory
from labctl.records.playlist import Playlist
from labctl.study.steps import Step

_LAMP_WAS_WRONG = {"lamp": "say that you have seen a lamp dark or stuck"}
_KEEP = {"keep": "keep them as they are, if you know that the light was right"}


class Doubts:
    """Puts a running session's ratings in doubt, and settles them. `tuning_id` is empty for a session with no lamp."""

    def __init__(self, job: Job, playlist: Playlist, tuning_id: str) -> None:
        self._job = job
        self._tuning_id = tuning_id
        self._remarks: list[str] = []
        self.has_passed_a_check = False
        """Since this job began. If not, a fault may also be older than this session."""
        self._playlist = playlist
        self.last_shown: Step | None = None
        """The step whose light the lamps last acknowledged."""

    async def on_lamp_fault(self, fault: LampFault) -> None:
        """Put in doubt what was rated since that lamp was last seen to be right, by this observer or an earlier one."""
        if fault.is_seen_by_meter or self._playlist.has_silent_lamp:
            await self.add(self._playlist.unchecked, fault.reason)
        elif self.last_shown:
            await self.add(self._trials_shown_with(self.last_shown), fault.reason)
        if fault.is_seen_by_meter and not self.has_passed_a_check:
            await self._doubt_earlier_sessions(fault.reason)

    async def _doubt_earlier_sessions(self, reason: str) -> None:
        job = self._job
        names = await job.compute(doubt_earlier_sessions, job.setup.folder, job.name, self._tuning_id, reason)
        if names:
            text = f"The last ratings of {', '.join(names)} are now in doubt, since no check had followed them."
            self._remarks.append(text)
            await self._store(Note(text=text))

    def choices(self) -> dict[str, str]:
        """Give what a prompt offers an operator who may be about to mend a lamp, unseen by any check."""
        if self._tuning_id and self._playlist.unchecked:
            return _LAMP_WAS_WRONG
        return {}

    async def apply_choice(self, choice: str) -> None:
        """Act on the answer to a prompt that offered `choices`."""
        if choice:
            await self.add(self._playlist.unchecked, "the operator saw that a lamp was wrong")

    def _trials_shown_with(self, step: Step) -> list[int]:
        if not step.showing:
            return [step.trial]
        return [each.trial for each in self._playlist.steps if each.showing == step.showing]

    async def add(self, trials: list[int], reason: str) -> None:
        """Put these trials' ratings in doubt, and return once that is on disk."""
        await self._store(*self._playlist.doubt(trials, reason))

    async def add_never_checked(self) -> None:
        """Put in doubt what a silent lamp lit before a break-off. A later check would miss a fault since mended."""
        await self._store(*self._playlist.doubt_unchecked_silent())

    async def settle(self) -> None:
        """Have the operator keep the ratings in doubt, or else queue their trials again."""
        owed = self._playlist.awaiting_repeat
        if not owed:
            return
        reasons = Counter(self._playlist.doubts[step.trial] for step in owed)
        reason, _ = reasons.most_common(1)[0]
        count = "1 rating is" if len(owed) == 1 else f"{len(owed)} ratings are"
        text = (
            f"{count} IN DOUBT, since {reason}. Go on to have that much rated again. "
            "If the observer has gone, stop the session: `labctl resume` asks again."
        )
        choice = await self._job.operator.ask(Prompt(text=text, choices=_KEEP))
        if not self._playlist.awaiting_repeat:  # they were restored by a command meanwhile
            return
        if choice:
            await self._store(*keep_doubted(self._playlist, "The operator kept it.", self._playlist.awaiting_repeat))
        else:
            await self._store(*self._playlist.queue_awaiting_repeats())

    def remark(self) -> str:
        """Say which ratings a session that ends early leaves in doubt. Empty if there is none."""
        playlist = self._playlist
        doubted = (step for step in playlist.steps if step.trial in playlist.doubts and step.kind != "practice")
        reasons = Counter(playlist.doubts[step.trial] for step in doubted if not playlist.stand_in_for(step))
        lines = list(self._remarks)
        lines += [f"Ratings in doubt, since {reason}: {count}." for reason, count in reasons.items()]
        if reasons:
            lines.append(
                "They do not count, and `labctl resume` has them rated again. If you know that the light was right "
                f"for all of them, run `labctl unvoid --doubtful --session {self._job.name}`."
            )
        return "\n".join(lines)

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
        if _has_unchecked_ratings(run) and run.is_unfinished and run.name != run_name:
            amend_afterwards(run.folder, partial(_doubt_unchecked, reason=reason))
            export(run.folder)
            doubted.append(run.name)
        with read_journal(run.folder) as journal:
            if journal.count(CheckPassed):
                break
    return doubted


def _has_unchecked_ratings(run: StoredRun) -> bool:
    session = run.session()
    if session is None:
        return False
    _, playlist = session
    return bool(playlist.unchecked)


def _doubt_unchecked(playlist: Playlist, reason: str) -> list[Event]:
    return [*playlist.doubt(playlist.unchecked, reason)]
