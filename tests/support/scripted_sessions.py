"""The real player, prompts, responses and lamp guard, in virtual time, with scripted people and make-believe devices.

Unless a test says otherwise, the observer rates each trial 1 s after its cue, and the operator confirms each prompt
after 1 s. A test names a moment by how an event's label begins: "view 2", "answer 1", or the first words of a prompt.
"""

import asyncio
import inspect
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from labctl.errors import InputError, LostInstrumentError
from labctl.job import Job
from labctl.job.apparatus import Apparatus
from labctl.job.lamps import GuardedLamps
from labctl.job.operator import OperatorPrompts
from labctl.job.reconnect import Reconnector
from labctl.job.responses import Responses
from labctl.light import white
from labctl.light.targets import Target
from labctl.records.events import RunResumed, RunStarted, Scheduled, ShownSample, TunedLight
from labctl.records.playlist import Playlist
from labctl.records.revisions import StimulusSet
from labctl.spectrum import GRID_NM
from labctl.study.folder import create, read_setup
from labctl.study.rig import Rig
from labctl.study.steps import Step
from labctl.study.stimuli import Stimuli
from labctl_protocols.session.break_off import BreakOff
from labctl_protocols.session.lighting import Lighting
from labctl_protocols.session.player import play
from labctl_protocols.session.presenters.cabinets import LightsSideBySide
from labctl_protocols.session.presenters.samples import SamplesByHand
from labctl_protocols.session.session import Session
from tests.support.virtual_time import MemoryDisk, VirtualClock, run_in_virtual_time

ADAPTATION_LIGHT = "D65"
RATING = 7
WARM_UP_S = 100
SETTLE_S = 0.25
SETTINGS = {"adaptation_s": 60, "rest_s": 5, "switch_after_s": 1, "view_s": 15, "rate_s": 5, "measured_check": False}
_LEVELS = {"dark": 0, ADAPTATION_LIGHT: 200, "a": 300, "b": 400, "c": 500, "d": 600}
"""Each light drives all channels alike, and is an equal-energy white."""
_LUX_PER_DRIVE = 0.1
_CHANNELS = 14
_LONGEST_S = 50_000


def steps_of(text):
    """Build a schedule from words: an exhibit's name, "break", or a trial's light. "a?" is practice."""
    steps = [Step(kind="adaptation", duration_s=SETTINGS["adaptation_s"])]
    exhibit = ""
    for word in text.split():
        if word in ("warm", "cool"):
            steps.append(
                Step(kind="exhibit", duration_s=30 if exhibit else 0, exhibit=word, test_copy="A", reference_copy="B")
            )
            exhibit = word
        elif word == "break":
            steps.append(Step(kind="break", duration_s=30, exhibit=exhibit))
        else:
            kind = "practice" if word.endswith("?") else "trial"
            trial = max(step.trial for step in steps) + 1
            steps.append(
                Step(kind=kind, duration_s=25, exhibit=exhibit, condition=word[0], against="planckian", trial=trial)
            )
    return tuple(steps)


def showings_of(samples, scales=2):
    """Build a schedule in which each of these one-letter samples is rated on several scales."""
    steps = [Step(kind="adaptation", duration_s=SETTINGS["adaptation_s"])]
    for showing, sample in enumerate(samples, 1):
        for _ in range(scales):
            steps.append(Step(kind="trial", duration_s=5, condition=sample, trial=len(steps), showing=showing))
    return tuple(steps)


def label(event):
    if event["type"] == "prompt":
        return event["text"]
    name = event.get("phase", event["type"])
    return f"{name} {event['trial']}" if event.get("trial") else name


@cache
def _template():
    with TemporaryDirectory() as folder:
        create(Path(folder), "fidelity")
        return read_setup(Path(folder))


class _SilentRig(Rig):
    @property
    def silent_lamps(self):
        return ["test"]


def _spectrum(lux):
    flat = np.ones(GRID_NM.size)
    return flat * lux / white.lux(flat)


@cache
def _tuning():
    def light(cabinet, name):
        lux = _LEVELS[name] * _LUX_PER_DRIVE
        return TunedLight(
            name=name,
            cabinet=cabinet,
            role="adaptation" if name == ADAPTATION_LIGHT else "condition",
            partner=ADAPTATION_LIGHT,
            target=Target(lux=lux, x=1 / 3, y=1 / 3),
            drives=(_LEVELS[name],) * _CHANNELS,
            irradiance=_spectrum(lux),
            measurement_id=f"tune/{cabinet}/{name}",
            problem="",
            readings=1,
            confirmations=1,
            values={"lux": lux},
            uncertainties={},
        )

    lights = [light("reference", ADAPTATION_LIGHT), *(light("test", name) for name in _LEVELS if name != "dark")]
    return SimpleNamespace(id="tune", design_id="design", lights=lights, grids=[])


def _presenter(steps):
    names = sorted({step.condition for step in steps if step.showing})
    if not names:
        return LightsSideBySide(Lighting(_tuning()), has_exhibits=True, left_cabinet="test")
    stimuli = StimulusSet(
        stamp=_template().rig.stamp,
        id="stimuli",
        settings=Stimuli(kind="singles", shown_as="sample"),
        scales=[],
        samples=[ShownSample(name=name, lab=(50, 0, 0), set_name="", srgb="", out_of_gamut=False) for name in names],
        conditions={name: (name,) for name in names},
    )
    return SamplesByHand(Lighting(_tuning()), stimuli)


class _Lamp:
    settle_s = SETTLE_S

    def __init__(self):
        self.level = 0
        self.gain = 1.0
        self.is_plugged_in = True

    async def connect(self):
        if not self.is_plugged_in:
            raise LostInstrumentError("The lamp does not answer.")

    async def apply(self, drives):
        await self.connect()
        self.level = drives[0]
        return False


class ScriptedSession:
    def __init__(self, folder, steps, *, has_silent_lamp=False, visit=1, **settings):
        """`steps` is a schedule, or the words for `steps_of`. `settings` are those of [session]."""
        template = _template()
        session = template.study.session.model_copy(update=SETTINGS | settings)
        rig = template.rig.model_copy(update={"warm_up_s": WARM_UP_S})
        if has_silent_lamp:
            rig = _SilentRig.model_construct(**dict(rig))
        study = template.study.model_copy(update={"session": session})
        self._setup = replace(template, folder=folder, study=study, rig=rig)
        self._scheduled = Scheduled(place=0, steps=steps_of(steps) if isinstance(steps, str) else steps, visit=visit)
        self.disk = MemoryDisk(folder)
        self.disk.on_stored = self._on_stored
        self.lamps = {"test": _Lamp(), "reference": _Lamp()}
        self.ledger_entries = []
        self.unanswered = set()
        """Trials that the observer lets pass."""
        self.lights_seen = []
        """For each stored event, the light that the test lamp then gave."""
        self.job = None
        self.playlist = None
        self.remark = ""
        """What the operator was told when the session last ended early."""
        self._meter_in = "test"
        self._actions = []
        self._replies = []
        self._tasks = []
        self._playing = None
        self._has_crashed = False

    # The script.

    def at(self, moment, action, after_s=0.5):
        """Call `action` once, this long after the next event whose label begins with `moment`."""
        self._actions.append((moment, action, after_s))

    def reply(self, prompt, choice="", after_s=1):
        """Answer the next prompt that begins with these words in this way."""
        self._replies.append((prompt, choice, after_s))

    def pause(self):
        self.job.operator.pause()

    def stop(self):
        self._playing.cancel()

    def crash(self):
        self._has_crashed = True
        self._playing.cancel()

    def run(self, away_s=0):
        """Play the session, or resume it `away_s` after it broke off. Return its result, or None if it was ended."""
        start_s = self.disk.events[-1]["time_s"] + away_s if self.disk.events else 0.0
        return run_in_virtual_time(self._run(), start_s)

    # What happened.

    def labels(self, *beginnings):
        """List the labels that begin in one of these ways, each prompt's cut down to that beginning."""
        found = []
        for event in self.disk.events:
            for beginning in beginnings:
                if label(event).startswith(beginning):
                    found.append(beginning if event["type"] == "prompt" else label(event))
        return found

    def events(self, moment):
        return [event for event in self.disk.events if label(event).startswith(moment)]

    def light_at(self, moment):
        return self.lights_seen[self.events(moment)[0]["number"] - 1]

    def counted(self):
        """List the trials whose ratings count, as an analysis would find them in the journal."""
        playlist = Playlist.replay_ratings(self._scheduled, self.disk.journal)
        return [trial for trial in playlist.ratings if playlist.stands(trial)]

    # The daemon's part.

    async def _run(self):
        is_resumed = bool(self.disk.events)
        session = self._session(is_resumed)
        self.playlist = session.playlist
        self.job = self._job()
        self._has_crashed = False
        self._tasks = []
        await self.job.emit(self._opening(RunResumed if is_resumed else RunStarted))
        self._playing = asyncio.create_task(asyncio.wait_for(play(session, self.job), _LONGEST_S))
        await asyncio.wait([self._playing])
        self.job.responses.is_closed = True
        for task in self._tasks:
            if task.done():
                task.result()
            task.cancel()
        has_ended_early = self._playing.cancelled() or self._playing.exception()
        if has_ended_early and self.job.on_early_end and not self._has_crashed:
            self.remark = await self.job.on_early_end()
        return None if self._playing.cancelled() else self._playing.result()

    def _session(self, is_resumed):
        scheduled = self._scheduled
        session = Session(_presenter(scheduled.steps), scheduled, Playlist.of(scheduled), schedule=None)
        if not is_resumed:
            return session
        return replace(
            session,
            playlist=Playlist.from_journal(scheduled, self.disk.journal),
            has_place=any(entry.type == "place_taken" for entry in self.ledger_entries),
            broke_off=BreakOff.of(self.disk.journal),
        )

    def _job(self):
        rig = self._setup.rig
        clock = VirtualClock()
        recorder = self.disk.recorder(clock)
        lamps = GuardedLamps(self.lamps, rig, None, self._setup.study.lowest_max_lux, clock)
        reconnector = Reconnector(recorder, clock)
        return Job(
            name="0001-session-A",
            number=1,
            setup=self._setup,
            ledger=SimpleNamespace(stamp=rig.stamp, add=lambda *entries: self.ledger_entries.extend(entries)),
            clock=clock,
            operator=OperatorPrompts(recorder, clock, None, attended=True),
            responses=Responses(recorder, clock, None, None, is_grey=False),
            lamps=lamps,
            request_export=lambda: None,
            reconnector=reconnector,
            apparatus=Apparatus(rig, lamps, SimpleNamespace(measure=self._measure), reconnector, recorder, clock),
            spectrophotometer=None,
            _recorder=recorder,
            _worker=SimpleNamespace(run=self._compute),
            stalls=SimpleNamespace(poll=lambda: None),  # a busy test machine must not count as a stall
            exhibit=None,
        )

    def _opening(self, kind):
        texts = dict.fromkeys(("run", "job", "observer", "clock", "labctl_version", "study_toml", "rig_toml"), "")
        tables = {name: {} for name in ("study", "rig", "instruments", "revisions")}
        stamp = self._setup.rig.stamp
        long_ago = "2020-01-01T00:00:00+00:00"
        return kind(stamp=stamp, simulated_observer=False, attended=True, started_utc=long_ago, **texts, **tables)

    async def _measure(self):
        lamp = self.lamps[self._meter_in]
        irradiance = _spectrum(lamp.level * lamp.gain * _LUX_PER_DRIVE)
        return GRID_NM, irradiance / self._setup.rig.geometry.irradiance_per_reading()

    async def _compute(self, function, *args):
        return function(*args)

    # The people.

    def _on_stored(self, event):
        names = {level: name for name, level in _LEVELS.items()}
        self.lights_seen.append(names.get(self.lamps["test"].level))
        if event.get("phase") == "rate" and event["trial"] not in self.unanswered:
            self._later(1, lambda: self._rate(event["trial"]))
        if event["type"] == "prompt":
            self._meter_in = event["meter_in"] or self._meter_in
            replies = [reply for reply in self._replies if event["text"].startswith(reply[0])]
            _, choice, after_s = replies[0] if replies else ("", "", 1)
            if replies:
                self._replies.remove(replies[0])
            self._later(after_s, lambda: self._confirm(event["id"], choice))
        for due in [action for action in self._actions if label(event).startswith(action[0])]:
            self._actions.remove(due)
            self._later(due[2], due[1])

    async def _rate(self, trial):
        with suppress(InputError):
            await self.job.responses.answer(trial, RATING)

    async def _confirm(self, prompt_id, choice):
        prompt = self.job.operator.open_prompt
        if prompt and prompt.id == prompt_id:
            await self.job.operator.confirm(prompt_id, choice)

    def _later(self, after_s, action):
        async def act():
            await asyncio.sleep(after_s)
            outcome = action()
            if inspect.isawaitable(outcome):
                await outcome

        self._tasks.append(asyncio.create_task(act()))
