"""The daemon's commands: each one's name, arguments, reply and description. HTTP and MQTT both serve this table."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, ValidationError, create_model
from pydantic_core import ErrorDetails, from_json

from ..errors import InputError
from ..instruments import CabinetName
from ..job import Request
from ..job.manual_commands import ManualCommand
from ..light.targets import Target
from ..messages.replies import (
    Asked,
    Darkened,
    Done,
    Json,
    Lit,
    Measured,
    Paired,
    Restored,
    Started,
    Status,
    Stopped,
    Taken,
)
from ..records import amendments
from ..records.events import Unvoided
from ..settings import name_unknown, place_of
from ..study.daemon_address import redeem_ticket
from .lab import Lab

LIMIT_BYTES = 1_000_000
TOO_LARGE = "The command is over the limit of 1 MB. Put a long list in a file, for `labctl sweep --from FILE`."
_MOST_MISTAKES_NAMED = 5
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Mapping[str, Any]]])


@dataclass(frozen=True)
class Command:
    """One command, as `@command` reads it from its function."""

    description: str
    arguments: type[BaseModel]
    reply: Any
    """The type that it returns."""
    _handler: Callable[..., Awaitable[Mapping[str, Any]]]

    @property
    def takes_arguments(self) -> bool:
        return bool(self.arguments.model_fields)

    async def __call__(self, lab: Lab, given: Json) -> Mapping[str, Any]:
        return await self.run(lab, self.validate(given))

    def validate(self, given: Json) -> BaseModel:
        """Check what was sent, and raise InputError with its first few mistakes."""
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            mistakes = error.errors()[:_MOST_MISTAKES_NAMED]
            raise InputError(" ".join(self._explain(mistake) for mistake in mistakes)) from None

    async def run(self, lab: Lab, arguments: BaseModel) -> Mapping[str, Any]:
        return await self._handler(lab, **dict(arguments))

    def _explain(self, mistake: ErrorDetails) -> str:
        # Names are cut short, since the sender chose them.
        if mistake["type"] == "extra_forbidden":
            return name_unknown("argument", str(mistake["loc"][0])[:50], self.arguments.model_fields)
        place = place_of(mistake)[1:80]
        problem = mistake["msg"].removeprefix("Value error, ")
        return f"{place}: {problem}."


COMMANDS: dict[str, Command] = {}


def parse_arguments(body: bytes) -> Json:
    """Read a request's body or an MQTT payload as one JSON object. An empty one means no arguments."""
    advice = 'Give the arguments as one JSON object, like {"cabinet": "test"}.'
    if len(body) > LIMIT_BYTES:
        raise InputError(TOO_LARGE)
    try:
        given = from_json(body.strip() or b"{}")
    except ValueError as error:
        raise InputError(f"That is not JSON: {error}. {advice}") from None
    if not isinstance(given, dict):
        raise InputError(advice)
    return given


def command(handler: Handler) -> Handler:
    """Add a function to COMMANDS. Its parameters after `lab` are the arguments, and users read its docstring."""
    signature = inspect.signature(handler)
    _lab, *parameters = signature.parameters.values()
    fields: dict[str, Any] = {}
    for parameter in parameters:
        is_required = parameter.default is parameter.empty
        fields[parameter.name] = (parameter.annotation, ... if is_required else parameter.default)
    title = handler.__name__.title().replace("_", "")
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    arguments = create_model(f"{title}Arguments", __config__=config, **fields)
    name = handler.__name__.replace("_", "-")
    COMMANDS[name] = Command(inspect.getdoc(handler) or "", arguments, signature.return_annotation, handler)
    return handler


def _refuse_bool_and_text(value: Any) -> Any:
    if isinstance(value, bool | str):
        raise ValueError("should be a number")
    return value


def _refuse_bool(value: Any) -> Any:
    """Refuse true and false, which Python would take for 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


PromptId = Annotated[int, BeforeValidator(_refuse_bool)]
Text = Annotated[str, Field(max_length=10_000)]
Word = Annotated[str, Field(max_length=100)]
TrialNumber = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_refuse_bool)]
Steps = Annotated[list[Annotated[int, BeforeValidator(_refuse_bool_and_text)]], Field(min_length=1, max_length=2)]
Port = Annotated[int, Field(ge=0, le=65535), BeforeValidator(_refuse_bool)]
SessionName = Annotated[Word, Field(description="A finished one's run or observer. Empty for the one that is running.")]
DriveList = Annotated[
    tuple[Annotated[int, BeforeValidator(_refuse_bool_and_text)], ...],
    Field(max_length=512, fail_fast=True, description="Whole counts, one for each channel"),
]
# The worker checks it, since that can import colour-science and so stall a trial.
UncheckedTarget = SkipValidation[Target]
ManualRun = Annotated[
    Word, Field(description="An earlier reply's `run`. The command is then refused if someone has ended that run.")
]
AllScales = Annotated[bool, Field(description="Every question of the trial's showing")]
HoldName = Annotated[
    Word, Field(description="Any name for the sender. Its `stop` ends only what it began or called empty.")
]


@command
async def status(lab: Lab) -> Status:
    """Say what the daemon is doing."""
    return lab.status()


@command
async def check(lab: Lab) -> Json:
    """Validate both TOML files, connect to every instrument, and darken the lamps."""
    return await lab.check()


@command
async def start(
    lab: Lab,
    job: Annotated[Word, Field(description="calibrate, design, tune, sweep, run, samples, manual, or a plug-in's")],
    observer: Word = "",
    simulate: bool = False,
    scripted: Annotated[bool, Field(description="With simulate: the answers come by `rehearse`")] = False,
    speed: Annotated[float | None, BeforeValidator(_refuse_bool)] = None,
    options: Annotated[Json | None, Field(description="The job's own")] = None,
    ticket: Annotated[Word, Field(description="The Python client's, for a file that it has handed over")] = "",
    hold: HoldName = "",
) -> Started:
    """Start a job, and return at once. Its events begin after number `after`."""
    options = options or {}
    if "file" in options:
        raise InputError("The daemon takes no file paths. Give a sweep its `points`, or use `labctl ... --from FILE`.")
    if ticket:
        options["file"] = redeem_ticket(lab.study, ticket)
    request = Request(job=job, observer=observer, simulate=simulate, scripted=scripted, speed=speed, options=options)
    return await lab.start(request, hold)


@command
async def sweep(
    lab: Lab,
    kind: Annotated[Word | None, Field(description="ramps, drives, targets, list, random or time")] = None,
    points: Annotated[list[Any] | None, Field(description="Lists of drives, or targets")] = None,
) -> Started:
    """Start a sweep: as study.toml describes it, of another kind, or over these points."""
    return await start(lab, "sweep", options={"kind": kind, "points": points})


@command
async def set_drives(
    lab: Lab, drives: DriveList, cabinet: CabinetName = "test", run: ManualRun = "", hold: HoldName = ""
) -> Lit:
    """Set a lamp, and return once its light has settled.

    This and the next four start manual control if no job is running. It lasts until `stop` or `off`.
    """
    return cast(Lit, await lab.run_manual_command(ManualCommand("set", cabinet, drives), run, hold))


@command
async def set_light(
    lab: Lab, target: UncheckedTarget, cabinet: CabinetName = "test", run: ManualRun = "", hold: HoldName = ""
) -> Lit:
    """Design a light on the calibration, and show it unmeasured."""
    return cast(Lit, await lab.run_manual_command(ManualCommand("design", cabinet, target=target), run, hold))


@command
async def tune_light(
    lab: Lab, target: UncheckedTarget, cabinet: CabinetName = "test", run: ManualRun = "", hold: HoldName = ""
) -> Measured:
    """Design a light, warm the lamp up, and bring the light within tolerance by measurement."""
    return cast(Measured, await lab.run_manual_command(ManualCommand("tune", cabinet, target=target), run, hold))


@command
async def measure(lab: Lab, cabinet: CabinetName = "test", run: ManualRun = "", hold: HoldName = "") -> Measured:
    """Take a reading in the cabinet that the meter is in. Irradiance is in W/(m2 nm)."""
    return cast(Measured, await lab.run_manual_command(ManualCommand("measure", cabinet), run, hold))


@command
async def fill(lab: Lab, exhibit: Word | None, run: ManualRun = "", hold: HoldName = "") -> Lit:
    """Say which exhibit both cabinets hold, which darkens them. With null they are empty.

    No ceiling then holds for the lights of this `hold`, until it stops or an hour passes with no command.
    """
    return cast(Lit, await lab.run_manual_command(ManualCommand("fill", exhibit=exhibit), run, hold))


@command
async def confirm(
    lab: Lab,
    prompt: PromptId,
    run: Annotated[Word, Field(description="Whose prompt it is")] = "",
    choice: Annotated[Text, Field(description="In place of doing it: one of its `choices`, like redo")] = "",
) -> Done:
    """Say that the operator has done what the prompt with this `id` asked."""
    if run not in ("", lab.job.name):
        raise InputError(f"{run} has ended, so nothing was confirmed. `labctl status` shows what is waiting.")
    await lab.operator.confirm(prompt, choice)
    return {}


@command
async def answer(
    lab: Lab,
    trial: TrialNumber,
    rating: Annotated[float | None, BeforeValidator(_refuse_bool_and_text)] = None,
    source: Word = "client",
    choice: Annotated[Word, Field(description="In place of a rating: left, right, first, second, or a label")] = "",
) -> Done:
    """Give a trial's rating or choice, and return once it is on disk. It is safe to send again.

    As a rating, a choice is 1 for the left or the first, and 2 for the right or the second.
    """
    if bool(choice) == (rating is not None):  # both, or neither
        raise InputError('Give either a rating, like 4.5, or a choice, like "left".')
    await lab.answer(trial, choice if rating is None else rating, source)
    return {}


@command
async def adjust(lab: Lab, trial: TrialNumber, steps: Steps, source: Word = "client") -> Taken:
    """Move an adjustment's light by so many steps on each axis, or accept it with all zeros.

    Accepting is safe to send again. A step that is sent again moves the light again.
    """
    return {"taken": await lab.adjust(trial, steps, source)}


@command
async def rehearse(
    lab: Lab,
    run: Word,
    answer: Annotated[float | Steps | None, BeforeValidator(_refuse_bool_and_text)] = None,
    hold: HoldName = "",
) -> Asked:
    """Answer a scripted session's question, with a rating, the index of what is chosen or steps, and get the next."""
    return await lab.rehearse(run, answer)


@command
async def reject(lab: Lab, trial: TrialNumber, entry: Word, reason: Word, source: Word = "client") -> Done:
    """Log input that was not taken for an answer."""
    await lab.job.responses.reject(trial, entry, reason, source)
    return {}


@command
async def pad(lab: Lab, host: Word = "", port: Port = 0) -> Paired:
    """Serve the session's response pad. `host` is "network", or an address of this computer."""
    return await lab.pair_pad(host, port)


@command
async def sound_check(lab: Lab) -> Done:
    """Speak a test phrase, while a session waits for the operator."""
    lab.sound_check()
    return {}


@command
async def pause(lab: Lab) -> Done:
    """Pause the session."""
    lab.operator.pause()
    return {}


@command
async def go_on(lab: Lab) -> Done:
    """End a pause, or call off one that has not begun."""
    await lab.operator.go_on()
    return {}


@command
async def repeat(lab: Lab, trial: TrialNumber, reason: Text = "", whole: AllScales = False) -> Done:
    """Void a trial of the running session, and show it again later."""
    await lab.amend(partial(amendments.void_trial, trial=trial, reason=reason, repeat=True, whole=whole))
    return {}


@command
async def void(
    lab: Lab, trial: TrialNumber, reason: Text = "", session: SessionName = "", whole: AllScales = False
) -> Done:
    """Leave a trial out of the analysis."""
    await lab.amend(partial(amendments.void_trial, trial=trial, reason=reason, repeat=False, whole=whole), session)
    return {}


@command
async def unvoid(
    lab: Lab,
    trial: TrialNumber | None = None,
    reason: Text = "",
    session: SessionName = "",
    whole: AllScales = False,
    doubtful: Annotated[bool, Field(description="In place of one trial: every rating that is in doubt")] = False,
) -> Restored:
    """Undo a void, or count a rating that labctl has put in doubt."""
    names_a_trial = trial is not None
    if doubtful == names_a_trial:  # both, or neither
        raise InputError("Name one trial, or ask for all that are doubtful.")
    if trial is None:
        events = await lab.amend(partial(amendments.keep_doubted, reason=reason), session)
    else:
        events = await lab.amend(partial(amendments.unvoid, trial=trial, reason=reason, whole=whole), session)
    return {"trials": [event.trial for event in events if isinstance(event, Unvoided)]}


@command
async def note(lab: Lab, text: Text, session: SessionName = "") -> Done:
    """Add a note to a run's record."""
    if not text.strip():
        raise InputError("The note is empty. Give its text.")
    await lab.note(text, session)
    return {}


@command
async def stop(lab: Lab, hold: HoldName = "") -> Stopped:
    """End the job, and return once its lamps are dark."""
    return await lab.stop(hold)


@command
async def off(lab: Lab) -> Darkened:
    """End any job and darken every lamp, even one that another study's daemon holds."""
    return await lab.off()


@command
async def shutdown(lab: Lab) -> Done:
    """End any job, and then the daemon."""
    lab.leaving = True
    return {}
