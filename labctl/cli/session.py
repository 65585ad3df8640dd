"""Running an observer's session, and what the operator may do to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..messages.result_text import job_text
from .jobs import Detach, Speed, detach_job, run_job
from .lamp_jobs import run_sweep
from .output import AsJson, show, tell
from .root import client_of, command, has_job
from .samples import measure, tray_is_latest
from .screen import has_terminal

Simulate = Annotated[bool, typer.Option("--simulate", help="Let a simulated observer answer.")]
Plain = Annotated[bool, typer.Option("--plain", help="Follow it as lines of text, without the terminal UI.")]
Trial = Annotated[int, typer.Argument(min=1, help="Its number, as the cues give it.")]
Ended = Annotated[str, typer.Option(metavar="ID|RUN", help="For a session that has ended.")]
Whole = Annotated[bool, typer.Option("--whole", help="Every question of its showing.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Kept in the record.")]


def run(
    context: typer.Context,
    observer: Annotated[str, typer.Option(metavar="ID", help="A pseudonym, like P01.")],
    new_visit: Annotated[bool, typer.Option("--new-visit", help="Another session for a known observer.")] = False,
    pilot: Annotated[bool, typer.Option("--pilot", help="Leave this session out of the analysis.")] = False,
    screen: Annotated[list[str] | None, typer.Option(metavar="FIELD=ANSWER", help="From [screening].")] = None,
    simulate: Simulate = False,
    speed: Speed = None,
    detach: Detach = False,
    plain: Plain = False,
    as_json: AsJson = False,
) -> None:
    """Run one observer's session. Closing the terminal does not stop it."""
    if any("=" not in each for each in screen or []):
        raise InputError("--screen takes a field and its answer, like --screen age=23.")
    screening = dict(each.split("=", 1) for each in screen or [])
    options = {"observer": observer, "simulate": simulate, "speed": speed, "new_visit": new_visit, "pilot": pilot}
    run_session(context, detach, plain, as_json, screening=screening, **options)


def run_session(
    context: typer.Context, detach: bool = False, plain: bool = False, as_json: bool = False, **options: Any
) -> None:
    """Start or resume a session and, unless it is detached, follow it and say what comes next."""
    if detach:
        detach_job(context, "run", as_json, **options)
        return
    is_instant = options.get("simulate") and not options.get("speed")
    in_ui = has_terminal() and not (plain or as_json or is_instant)
    result = run_job(context, "run", in_ui=in_ui, **options)
    step = command(context.obj, "tune") + ", then another" if result["drift"] else "another"
    lines = [*job_text("run", result), f"Next: {step} observer, or {command(context.obj, 'report')}"]
    show(result, as_json, lines)


def resume(
    context: typer.Context,
    observer: Annotated[str | None, typer.Option(metavar="ID", help="Needed if several are unfinished.")] = None,
    simulate: Simulate = False,
    speed: Speed = None,
    detach: Detach = False,
    plain: Plain = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a session that is paused, or a session, sweep or tray that crashed, failed or was stopped."""
    from ..records.runfolder import same_observer

    client = client_of(context)
    status = client.status()
    if status["state"] == "paused" or status.get("pausing"):
        if observer and not same_observer(observer, status["observer"]):
            raise InputError(f"The paused session is {status['observer']}'s. End it with `labctl stop` first.")
        client.go_on()
        show({"run": status["run"], "simulated": status["simulated"]}, as_json, [f"{status['run']} goes on."])
        return
    if observer is None:
        if tray_is_latest(client.study):
            measure(context, resume=True, speed=speed, detach=detach, as_json=as_json)
            return
        observer = _unfinished_observer(client.study)
    if observer is None:
        run_sweep(context, detach, as_json, resume=True, speed=speed)
    else:
        run_session(context, detach, plain, as_json, observer=observer, simulate=simulate, speed=speed, resume=True)


def _unfinished_observer(study: Path) -> str | None:
    """Find whose session is unfinished. Return None if the latest unfinished run is a sweep."""
    from ..records.inventory import take_inventory
    from ..records.provenance import kinds_in_use
    from ..study.folder import read_setup

    unfinished = take_inventory(study).resumable(*kinds_in_use(read_setup(study)))
    starts = [run.start for run in unfinished]
    if not starts:
        raise InputError("No session or sweep is unfinished.")
    if starts[-1].job == "sweep":
        return None
    observers = [start.observer for start in starts if start.observer]
    if len(observers) > 1:
        raise InputError(f"The sessions of {', '.join(observers)} are unfinished. Name one with --observer.")
    return observers[0]


def pause(context: typer.Context) -> None:
    """Pause the session under the adaptation light. An interrupted trial is shown again."""
    client_of(context).pause()
    tell(
        "Pausing: at once in a rest or a viewing, or else when this phase ends. "
        f"To go on: {command(context.obj, 'resume')}"
    )


def repeat(context: typer.Context, trial: Trial, reason: Reason = "", whole: Whole = False) -> None:
    """Show a trial again, next. Its first answer is voided, and stays in the record."""
    client_of(context).repeat(trial, reason, whole=whole)
    tell(f"Trial {trial} comes again after this step.")


def void(
    context: typer.Context,
    trial: Trial,
    reason: Reason = "",
    session: Ended = "",
    whole: Whole = False,
) -> None:
    """Leave a trial's answer out of the analysis. It stays in the record."""
    client_of(context).void(trial, reason, session, whole=whole)
    if whole:
        tell(f"The answers to trial {trial} and the rest of its showing are void.")
    else:
        tell(f"The answer to trial {trial} is void.")


def unvoid(
    context: typer.Context,
    trial: Annotated[int | None, typer.Argument(min=1, help="Its number, as the cues give it.")] = None,
    doubtful: Annotated[bool, typer.Option("--doubtful", help="Every rating that labctl has put in doubt.")] = False,
    reason: Reason = "",
    session: Ended = "",
    whole: Whole = False,
) -> None:
    """Undo a void, or count a rating that is in doubt."""
    if doubtful == (trial is not None):
        raise InputError("Give a trial's number, or --doubtful.")
    trials = client_of(context).unvoid(trial, reason, session, whole=whole, doubtful=doubtful)
    tell(f"Trial {trials[0]} is restored." if len(trials) == 1 else f"{len(trials)} trials are restored.")


def note(
    context: typer.Context, text: Annotated[list[str], typer.Argument(metavar="TEXT")], session: Ended = ""
) -> None:
    """Add a note to the running job's record."""
    client_of(context).note(" ".join(text), session)
    tell("Noted.")


def withdraw(
    context: typer.Context,
    observer: Annotated[str, typer.Argument(metavar="ID")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete everything of one observer from the study, for good, and redo the report."""
    from ..records import withdrawal
    from ..records.mentions import files_naming
    from ..study.folder import read_setup
    from ..study.paths import PRIVATE_FOLDER

    client = client_of(context)
    read_setup(client.study)  # a mistake in either file must not stop it half-way
    if has_job(client):
        raise InputError("A job is running. Withdraw the observer when it has ended.")
    names = withdrawal.find(client.study, observer).names
    question = f"Delete {', '.join(names)} for good?"
    if not (yes or typer.confirm(question, err=True)):
        raise InputError("Nothing was deleted.")
    if has_job(client):
        raise InputError("A job has started. Withdraw the observer when it has ended.")
    client.end_daemon()  # a refit that is under way would write their ratings back
    tell("Deleting, and looking for the ID in every other file...")
    done = withdrawal.withdraw(client.study, observer)
    log = client.study / PRIVATE_FOLDER / "daemon.log"
    if log.exists():
        log.write_bytes(b"")  # it may name their runs, and Windows cannot delete it until the daemon is quite gone
    remaining = [str(file) for file in files_naming(client.study, observer, done.run_names)]
    lines = _withdrawal_lines(observer, done.names, remaining)
    lines += _redo_report(client.study)
    simulated = bool(done.sessions) and all(start.stamp.simulated for start in done.sessions.values())
    show({"deleted": done.names, "remaining": remaining, "simulated": simulated}, as_json, lines)


def _withdrawal_lines(observer: str, deleted: Sequence[str], remaining: Sequence[str]) -> list[str]:
    """Say what a withdrawal has deleted, and what is left for the user to delete."""
    from ..records.redaction import is_everyday_word

    lines = [f"Deleted {', '.join(deleted)}. The ID is taken out of study.toml and of other sessions' notes."]
    if is_everyday_word(observer):
        lines.append(f'A note keeps a bare "{observer}", which may mean something else. The report quotes each note.')
    lines += [f"This file still names them, and is yours to delete or edit: {file}" for file in remaining]
    lines.append("Exports, saved models and copies outside the study's folder are yours to delete.")
    return lines


def _redo_report(study: Path) -> list[str]:
    """Write the report again, and return lines that say where it is, or why there is none."""
    from ..report.page import write_report
    from ..study.folder import read_setup

    tell("Fitting and drawing...")
    try:
        path, _ = write_report(read_setup(study))
    except InputError as error:
        return f"No report was written. {error}".splitlines()
    return [f"Report: {path}"]
