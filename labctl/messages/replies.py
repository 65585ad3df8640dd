"""What the daemon answers with. The client's types and the OpenAPI page both come from these."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

Json = dict[str, Any]
Cabinet = Literal["test", "reference"]


class Broker(TypedDict):
    connected: bool
    prefix: str
    commands: bool
    problem: str


class Status(TypedDict):
    pid: int | None
    version: str
    state: Literal["stopped", "idle", "running", "paused", "waiting"]
    trouble: str
    simulated: bool | None
    instruments: dict[str, Json]
    run: str | None
    job: str | None
    last_event: int
    problem: str
    left_lit: bool
    prompt: Json | None
    pausing: bool
    observer: str
    time_s: float | None
    speed: float | None
    ceiling_lux: float | None
    drives: dict[Cabinet, tuple[int, ...]] | None
    pad: str | None
    refitting: bool
    fit: Json | None
    mqtt: Broker | None


def status_without_daemon(left_lit: bool) -> Status:
    """Make the status of a study with no daemon. A daemon that runs fills its own in from this."""
    return Status(
        pid=None,
        version="",
        state="stopped",
        trouble="",
        simulated=None,
        instruments={},
        run=None,
        job=None,
        last_event=0,
        problem="",
        left_lit=left_lit,
        prompt=None,
        pausing=False,
        observer="",
        time_s=None,
        speed=None,
        ceiling_lux=None,
        drives=None,
        pad=None,
        refitting=False,
        fit=None,
        mqtt=None,
    )


class Done(TypedDict):
    pass


class Remark(TypedDict):
    level: int
    """As in Python's logging: 20 for news, and 30 for a warning."""
    text: str


class Started(TypedDict):
    run: str
    after: int
    remarks: NotRequired[list[Remark]]
    """On a file that the job has read."""


class Asked(TypedDict):
    run: str
    trial: Json | None
    """The question that awaits its answer, if one does yet."""
    is_over: bool


class Taken(TypedDict):
    taken: bool
    """False for a step that was dropped, since another was under way."""


class Restored(TypedDict):
    trials: list[int]


class Stopped(TypedDict):
    stopped: str | None


class Darkened(Stopped):
    dark: bool
    unconfirmed: list[Cabinet]
    simulated: bool


class Paired(TypedDict):
    url: str
    on_network: bool
    simulated: bool


class Lit(TypedDict):
    run: str
    simulated: bool
    drives: dict[Cabinet, tuple[int, ...]]


class Measured(Lit):
    wavelength_nm: list[float]
    irradiance: list[float]
    lux: float | None
    cct_k: float | None
    duv: float | None
    x: float | None
    y: float | None
    rf: float | None
    rg: float | None
    readings: NotRequired[int]


class Refusal(TypedDict):
    error: str
