"""What a job can say. Journals, listeners and HDF5 files all hold these, and nothing else."""

from typing import Any, Literal

from pydantic import Field

from ..instruments import CabinetName, Drives
from ..light.targets import StoredTarget, Tolerance
from ..settings import Stored
from ..spectrum import Array, Quantity
from ..study.rig import Stamp
from ..study.steps import Step
from ..trials.procedure import Factors

Role = Literal["condition", "reference", "adaptation", "twin", "corrected", "step"]
"""A twin is the other lamp's light of the same name, made again for swapped sides or catch trials.

A corrected light is one that is made again for a neighbour whose leakage would move it from its target.
A step is a light of a ladder. Its partner is its standard, whose target it has.
"""
PhaseName = Literal["warm_up", "adaptation", "exhibit", "preview", "rest", "adapt", "view", "rate", "break"]
CheckTime = Literal["before", "break", "after"]
WRONG_BEYOND_TOLERANCES = 2
"""A light that a measured check finds this many tolerances from its target is wrong."""
NO_CHANGE_SEEN = "the meter sees no change in its light"
START = "start"
"""The source of an adjustment's first light."""


class Event(Stored):
    """One thing that happened in a run. Its `type` names it in the journal."""

    type: str


class StoredLight(Stored):
    """A light in one cabinet, stray light included."""

    name: str
    cabinet: CabinetName
    role: Role
    partner: str
    """The light that it is tuned beside or, in a sequence, compared with. Its own name if there is no other."""
    target: StoredTarget
    drives: Drives
    irradiance: Array
    factors: Factors = {}
    """A condition's levels."""
    neighbours: tuple[str, ...] = ()
    """The other cabinet's lights that it is shown beside. Each leaks in nearly as its partner does."""
    corrects: str = ""
    """For a corrected light, the name of the one that it stands in for."""
    axis: str = ""
    level: float = 0
    """For a step, its offset from its standard along the axis, as designed: a difference or, for lux, a ratio."""

    @property
    def has_other_neighbours(self) -> bool:
        """Whether it is also shown beside lights that it is not tuned beside."""
        return bool(set(self.neighbours) - {self.partner})


class TunedLight(StoredLight):
    """A light after tuning. Its irradiance is the mean of the confirmation's readings."""

    measurement_id: str
    problem: str
    """Why it failed; empty if it passed."""
    readings: int
    confirmations: int
    values: dict[str, float]
    uncertainties: dict[str, float]


class ShownSample(Stored):
    """A sample that observers rate, with its colour."""

    name: str
    lab: tuple[float, float, float]
    """The library's, when the stimuli were drawn."""
    set_name: str
    srgb: str
    out_of_gamut: bool
    """Whether `srgb` had to be clipped."""
    photograph_sha256: str = ""


class RunStarted(Event):
    """The first event of a run, with the whole setup that it began under."""

    type: Literal["run_started"] = "run_started"
    run: str
    job: str
    stamp: Stamp
    observer: str
    simulated_observer: bool
    scripted: bool = False
    """Whether that observer was a user's script."""
    attended: bool
    """Whether a person confirms the prompts."""
    clock: str
    started_utc: str
    labctl_version: str
    study_toml: str
    rig_toml: str
    study: dict[str, Any]
    rig: dict[str, Any]
    instruments: dict[str, str]
    revisions: dict[str, str]


class RunResumed(RunStarted):
    """An unfinished run goes on, under this setup."""

    type: Literal["run_resumed"] = "run_resumed"  # type: ignore[assignment]


class RunEnded(Event):
    type: Literal["run_ended"] = "run_ended"
    outcome: Literal["done", "stopped", "failed"]
    message: str
    result: dict[str, Any]
    exit_status: int
    dark: bool
    """Whether every lamp acknowledged going dark."""


class Progress(Event):
    type: Literal["progress"] = "progress"
    done: int
    total: int
    label: str
    remaining_s: float | None = None


class Prompt(Event):
    """The operator is asked to do something, and to confirm it."""

    type: Literal["prompt"] = "prompt"
    id: int = 0
    text: str
    meter_in: CabinetName | None = None
    meter_at: tuple[float, float] = (0, 0)
    """Across and along the lit area, from -1 to 1."""
    on_port: str | None = None
    """Of the spectrophotometer, or before the meter: a sample, or a calibration step's standard."""
    choices: dict[str, str] = {}
    """What else may be answered: each word, with its meaning. Its first letter is its key."""


class Confirmed(Event):
    """The operator has answered a prompt."""

    type: Literal["confirmed"] = "confirmed"
    prompt: int
    choice: str = ""


class Switched(Event):
    """Each lamp has acknowledged its drives."""

    type: Literal["switched"] = "switched"
    drives: dict[CabinetName, Drives]


class RawReading(Event):
    """A spectrum, as the meter gave it."""

    type: Literal["reading"] = "reading"
    cabinet: CabinetName
    purpose: str
    drives: dict[CabinetName, Drives]
    quantity: Quantity
    wavelength_nm: Array
    values: Array
    too_dark: bool = False
    """The meter gave no spectrum, and the values are zeros."""


class SampleRead(Event):
    """A reflectance as the spectrophotometer gave it, in fractions."""

    type: Literal["sample_read"] = "sample_read"
    name: str
    name_in_file: str
    wavelength_nm: Array
    values: Array
    specular: str
    aperture: str
    uv: str
    mode: str
    warning: str


class Waiting(Event):
    """The job waits for a reading that the operator must take by hand."""

    type: Literal["waiting"] = "waiting"
    text: str


class InstrumentLost(Event):
    type: Literal["instrument_lost"] = "instrument_lost"
    text: str


class LightsPinned(Event):
    """The tuned lights that a run made or shows."""

    type: Literal["lights"] = "lights"
    lights: list[TunedLight]


class StimuliPinned(Event):
    """The samples that a session shows."""

    type: Literal["stimuli"] = "stimuli"
    samples: list[ShownSample]
    conditions: dict[str, tuple[str, ...]]
    """By name, the one or two samples of each."""


class Display(Stored):
    """The pad's screen, as its browser reports it."""

    width_px: int = Field(ge=0, le=10**6)
    height_px: int = Field(ge=0, le=10**6)
    pixel_ratio: float = Field(gt=0, le=100)
    colour_bits: int = Field(ge=0, le=1000)
    gamut: Literal["below sRGB", "sRGB", "P3", "Rec. 2020"]
    browser: str = Field(max_length=300)


class DisplaySeen(Display, Event):
    """A pad's screen has drawn a stimulus, for the first time in this job."""

    type: Literal["display"] = "display"


class SweepPlanned(Event):
    """Every point of a sweep. A resumed sweep follows this, whatever study.toml says by then.

    Targets are planned twice: at once, and again with their drives when those are designed.
    """

    type: Literal["sweep_planned"] = "sweep_planned"
    kind: str
    cabinet: CabinetName
    settle_s: float
    repeats: int
    interval_s: float = 0
    """From one point's start to the next; 0 is as soon as can be."""
    drives: list[Drives]
    names: list[str] = []
    """Each point's, or none. So too the targets, and why a target cannot be reached."""
    targets: list[StoredTarget] = []
    unreachable: list[str] = []
    tolerance: Tolerance
    tune: bool = False


class SweepReading(Event):
    """A spectrum of a sweep's point as the meter gave it, on the grid of the run's other readings."""

    type: Literal["sweep_reading"] = "sweep_reading"
    point: int
    repeat: int
    drives: Drives
    problem: str
    values: Array


class Scheduled(Event):
    """A session's steps as planned, and the observer's place in the Latin square."""

    type: Literal["scheduled"] = "scheduled"
    place: int
    steps: tuple[Step, ...]
    visit: int
    """The observer's, from 1; 0 for a pilot."""
    screening: dict[str, str] = {}
    learns_from: list[int] = []
    """The numbers of the runs whose choices its procedure uses. No answer is copied, so each can be withdrawn."""


class Requeued(Event):
    """A trial, break or change of exhibit is queued again. It takes the schedule's next index."""

    type: Literal["requeued"] = "requeued"
    step: Step
    position: int
    """In the order of play."""


class Planned(Event):
    """An adaptive procedure has chosen its next trial. The steps take the schedule's next indexes."""

    type: Literal["planned"] = "planned"
    steps: tuple[Step, ...]
    position: int
    """Of the first, in the order of play."""


class Ready(Event):
    """The lamps are warm and, if that was due, checked."""

    type: Literal["ready"] = "ready"
    has_silent_lamp: bool = False
    """Whether a lamp gives no reply, so that a rating counts only once a later check has passed."""


class CheckPassed(Event):
    """The meter has found every lamp right, which vouches for the ratings so far."""

    type: Literal["check_passed"] = "check_passed"


class SoundChecked(Event):
    type: Literal["sound_checked"] = "sound_checked"
    problem: str
    """Why no cue can be spoken; empty if they can."""


class Unattended(Event):
    """The lamps were darkened, since no one came while an exhibit was lit."""

    type: Literal["unattended"] = "unattended"
    text: str


class Gap(Event):
    """A job goes on after a pause, a break-off, a freeze or an instrument's absence."""

    type: Literal["gap"] = "gap"
    cause: str
    duration_s: float
    """NaN if the computer's clock was changed meanwhile."""
    step: int


class DriftChecked(Event):
    """One light, measured again: the quantity that is farthest from its target."""

    type: Literal["drift_checked"] = "drift_checked"
    when: CheckTime
    measurement_id: str
    quantity: str
    value: float
    miss: float
    """In tolerances."""
    stopped: bool = False
    """Whether this check stopped the session, and so put in doubt what was rated since the last."""


class Note(Event):
    type: Literal["note"] = "note"
    text: str


class Phase(Event):
    """A part of a step has begun, such as a trial's viewing or its rating window."""

    type: Literal["phase"] = "phase"
    phase: PhaseName
    step: int
    """Index into the schedule; -1 for a warm-up, or an adaptation that is repeated."""
    trial: int
    planned_s: float
    actual_s: float
    duration_s: float
    late: bool
    cue: str = ""
    """What the observer was told."""
    self_paced: bool = False
    """It lasts until it is answered, and `duration_s` is an estimate."""
    scale: str = ""
    """The question's name, unless it is a study's one [scale]."""
    interval: int = 0
    """In a sequence of two lights, 1 or 2."""


class Shown(Event):
    """A step's stimulus is in place, under these measured lights."""

    type: Literal["shown"] = "shown"
    step: int
    measurements: dict[CabinetName, str]
    interval: int = 1
    """In a sequence of two lights, 2 for the second, and 0 for the blank before and after each."""


class AdjustedLight(Stored):
    """A light that an observer has set."""

    cabinet: CabinetName
    """The one that is adjusted."""
    position: tuple[int, ...]
    """On each axis, from 0 at its low end."""
    drives: dict[CabinetName, Drives]
    values: dict[str, float]
    """Of the axes, lux, u' and v'."""
    standard: dict[str, float]
    """The same of the fixed light or, if there is none, of the condition."""


class Adjusted(Event):
    """The lamps have taken an observer's step, or an adjustment's start. Its values are predicted."""

    type: Literal["adjusted"] = "adjusted"
    trial: int
    by: tuple[int, ...]
    """The steps that were asked for on each axis."""
    source: str
    setting: AdjustedLight


class SettingMeasured(Event):
    """The meter has read the light that a trial's observer accepted."""

    type: Literal["setting_measured"] = "setting_measured"
    trial: int
    setting: AdjustedLight
    irradiance: dict[CabinetName, Array]


class Answer(Event):
    type: Literal["answer"] = "answer"
    trial: int
    rating: float
    response_s: float
    source: str = "client"
    scale: str = ""
    chosen: str = ""
    """In a choice, the light or sample that won. `rating` is then its side or interval, 1 or 2."""
    setting: AdjustedLight | None = None
    """In an adjustment, the light that was accepted, with its predicted values. `rating` is then 0."""


class Missed(Event):
    """A trial has ended with no answer: its window ran out, it was skipped, or a stall spoiled it."""

    type: Literal["missed"] = "missed"
    trial: int


class Dropped(Event):
    """A trial is not shown: the rating that it was to replace is restored, or those it was chosen from changed."""

    type: Literal["dropped"] = "dropped"
    trial: int


class Voided(Event):
    """A rating is left out of the analysis. Its answer stays in the journal."""

    type: Literal["voided"] = "voided"
    trial: int
    reason: str
    in_doubt: bool = False
    """Whether labctl left it out because its light or its timing is in doubt. If not, the operator did."""


class Unvoided(Event):
    """The operator undoes a void, or vouches for a rating that is in doubt."""

    type: Literal["unvoided"] = "unvoided"
    trial: int
    reason: str
    in_doubt: bool = False


class AnswerRejected(Event):
    """An entry was refused, and is no rating."""

    type: Literal["answer_rejected"] = "answer_rejected"
    trial: int
    entry: str
    """The rating, or the keys."""
    reason: str
    source: str
