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
from ..messages.replies import Darkened, Done, Json, Lit, Measured, Paired, Restored, Started, Status, Stopped
from ..records import amendments
from ..records.events import Unvoided
from ..settings import name_unknown
from ..study.daemon_address import redeem
from .lab import Lab

LIMIT_BYTES = 1_000_000
TOO_LARGE = "The command is over the limit of 1 MB. Put a long list in a file, for `labctl sweep --from FILE`."
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Mapping[str, Any]]])


@dataclass(frozen=True)
class Command:
    description: str
    arguments: type[BaseModel]
    reply: Any
    _handler: Callable[..., Awaitable[Mapping[str, Any]]]

    async def __call__(self, lab: Lab, given: Json) -> Mapping[str, Any]:
        try:
            arguments = self.arguments.model_validate(given)
        except ValidationError as error:
            raise InputError(" ".join(map(self._explain, error.errors()[:5]))) from None
        return await self._handler(lab, **dict(arguments))

    def _explain(self, error: ErrorDetails) -> str:
        if error["type"] == "extra_forbidden":
            return name_unknown("argument", str(error["loc"][0])[:50], self.arguments.model_fields)
        place = "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in error["loc"])
        return f"{place[1:80]}: {error['msg'].removeprefix('Value error, ')}."


COMMANDS: dict[str, Command] = {}


def parse(body: bytes) -> Json:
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
    signature = inspect.signature(handler)
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in [*signature.parameters.items()][1:]
    }
    title, config = handler.__name__.title().replace("_", ""), ConfigDict(extra="forbid", allow_inf_nan=False)
    arguments = create_model(f"{title}Arguments", __config__=config, **fields)
    name = handler.__name__.replace("_", "-")
    COMMANDS[name] = Command(inspect.getdoc(handler) or "", arguments, signature.return_annotation, handler)
    return handler


def _a_number(value: Any) -> Any:
    if isinstance(value, bool | str):
        raise ValueError("should be a number")
    return value


def _no_switch(value: Any) -> Any:
    """Refuse true and false, which Python would take for 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Count = Annotated[int, BeforeValidator(_no_switch)]
Text = Annotated[str, Field(max_length=10_000)]
Word = Annotated[str, Field(max_length=100)]
Trial = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_no_switch)]
Port = Annotated[int, Field(ge=0, le=65535), BeforeValidator(_no_switch)]
Session = Annotated[Word, Field(description="A finished one's run or observer. Empty for the one that is running.")]
Drives = Annotated[
    tuple[Annotated[int, BeforeValidator(_a_number)], ...],
    Field(max_length=512, fail_fast=True, description="Whole counts, one for each channel"),
]
Aimed = SkipValidation[Target]  # the worker checks it, since that can import colour-science and so stall a trial
Under = Annotated[
    Word, Field(description="An earlier reply's `run`. The command is then refused if someone has ended that run.")
]
Whole = Annotated[bool, Field(description="Every scale that the trial's samples were shown for")]
Hold = Annotated[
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
    speed: Annotated[float | None, BeforeValidator(_no_switch)] = None,
    options: Annotated[Json | None, Field(description="The job's own")] = None,
    ticket: Annotated[Word, Field(description="The Python client's, for a file that it has handed over")] = "",
    hold: Hold = "",
) -> Started:
    """Start a job, and return at once. Its events begin after number `after`."""
    if "file" in (options := options or {}):
        raise InputError("The daemon takes no file paths. Give a sweep its `points`, or use `labctl ... --from FILE`.")
    options |= {"file": redeem(lab.study, ticket)} if ticket else {}
    return await lab.start(Request(job=job, observer=observer, simulate=simulate, speed=speed, options=options), hold)


@command
async def sweep(
    lab: Lab,
    kind: Annotated[Word | None, Field(description="ramps, drives, targets, list, random or time")] = None,
    points: Annotated[list[Any] | None, Field(description="Lists of drives, or targets")] = None,
) -> Started:
    """Start a sweep: as study.toml describes it, of another kind, or over these points."""
    return await start(lab, "sweep", options={"kind": kind, "points": points})


@command
async def set_drives(lab: Lab, drives: Drives, cabinet: CabinetName = "test", run: Under = "", hold: Hold = "") -> Lit:
    """Set a lamp, and return once its light has settled.

    This and the next four start manual control if no job is running. It lasts until `stop` or `off`.
    """
    return cast(Lit, await lab.order(ManualCommand("set", cabinet, drives), run, hold))


@command
async def set_light(lab: Lab, target: Aimed, cabinet: CabinetName = "test", run: Under = "", hold: Hold = "") -> Lit:
    """Design a light on the calibration, and show it unmeasured."""
    return cast(Lit, await lab.order(ManualCommand("design", cabinet, target=target), run, hold))


@command
async def tune_light(
    lab: Lab, target: Aimed, cabinet: CabinetName = "test", run: Under = "", hold: Hold = ""
) -> Measured:
    """Design a light, warm the lamp up, and bring the light within tolerance by measurement."""
    return cast(Measured, await lab.order(ManualCommand("tune", cabinet, target=target), run, hold))


@command
async def measure(lab: Lab, cabinet: CabinetName = "test", run: Under = "", hold: Hold = "") -> Measured:
    """Take a reading in the cabinet that the meter is in. Irradiance is in W/(m2 nm)."""
    return cast(Measured, await lab.order(ManualCommand("measure", cabinet), run, hold))


@command
async def fill(lab: Lab, exhibit: Word | None, run: Under = "", hold: Hold = "") -> Lit:
    """Say which exhibit both cabinets hold, which darkens them. With null they are empty.

    No ceiling then holds for the lights of this `hold`, until it stops or an hour passes with no command.
    """
    return cast(Lit, await lab.order(ManualCommand("fill", exhibit=exhibit), run, hold))


@command
async def confirm(
    lab: Lab,
    prompt: Count,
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
    lab: Lab, trial: Trial, rating: Annotated[float, BeforeValidator(_a_number)], source: Word = "client"
) -> Done:
    """Give a trial's rating, and return once it is on disk. It is safe to send again."""
    await lab.answer(trial, rating, source)
    return {}


@command
async def reject(lab: Lab, trial: Trial, entry: Word, reason: Word, source: Word = "client") -> Done:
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
async def repeat(lab: Lab, trial: Trial, reason: Text = "", whole: Whole = False) -> Done:
    """Void a trial of the running session, and show it again later."""
    await lab.amend(partial(amendments.amend, trial=trial, reason=reason, repeat=True, whole=whole))
    return {}


@command
async def void(lab: Lab, trial: Trial, reason: Text = "", session: Session = "", whole: Whole = False) -> Done:
    """Leave a trial out of the analysis."""
    await lab.amend(partial(amendments.amend, trial=trial, reason=reason, repeat=False, whole=whole), session)
    return {}


@command
async def unvoid(
    lab: Lab,
    trial: Trial | None = None,
    reason: Text = "",
    session: Session = "",
    whole: Whole = False,
    doubtful: Annotated[bool, Field(description="In place of one trial: every rating that is in doubt")] = False,
) -> Restored:
    """Undo a void, or count a rating that labctl has put in doubt."""
    if doubtful == (trial is not None):
        raise InputError("Name one trial, or ask for all that are doubtful.")
    if trial is None:
        events = await lab.amend(partial(amendments.keep_doubted, reason=reason), session)
    else:
        events = await lab.amend(partial(amendments.unvoid, trial=trial, reason=reason, whole=whole), session)
    return {"trials": [event.trial for event in events if isinstance(event, Unvoided)]}


@command
async def note(lab: Lab, text: Text, session: Session = "") -> Done:
    """Add a note to a run's record."""
    if not text.strip():
        raise InputError("The note is empty. Give its text.")
    await lab.note(text, session)
    return {}


@command
async def stop(lab: Lab, hold: Hold = "") -> Stopped:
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
