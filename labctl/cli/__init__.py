"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import io
import logging
import sys
from collections.abc import Callable

from ..errors import LabError
from . import (
    attribute,
    colours,
    control,
    demo,
    export,
    instruments,
    lamp_jobs,
    light,
    models,
    palette,
    plan,
    profile,
    samples,
    screen,
    semantic,
    session,
    steps,
)
from .output import tell
from .root import app

# In the order of --help, a group for each of its headings.
_COMMANDS: tuple[tuple[Callable[..., None], ...], ...] = (
    (demo.demo, demo.try_, steps.init, screen.ui, steps.check, plan.plan),
    (instruments.ports, instruments.probe, instruments.replay, instruments.simulate),
    (lamp_jobs.calibrate, light.design, lamp_jobs.tune, lamp_jobs.sweep, light.metrics, light.region, colours.colours),
    (
        session.run,
        session.pause,
        session.resume,
        session.repeat,
        session.void,
        session.unvoid,
        session.note,
        session.withdraw,
        screen.pad,
    ),
    (models.reliability, models.fit, models.report, models.predict, models.published, export.export),
    (control.status, control.watch, control.stop, control.off, control.serve, control.api, control.shutdown),
    (palette.palette,),
)
for _group in _COMMANDS:
    for _command in _group:
        app.command(_command.__name__.removesuffix("_"))(_command)
app.add_typer(attribute.app, name="attribute")
app.add_typer(profile.app, name="profile")
app.add_typer(samples.app, name="samples")
app.add_typer(semantic.app, name="semantic")


class _StandardErrorHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tell(prefix + record.getMessage())


_LOG_HANDLER = _StandardErrorHandler()


def main() -> None:
    """Run the command line, and turn an error into a message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every name
    logging.getLogger("labctl.formats").setLevel(logging.INFO)  # it says how each file was read
    for name in ("labctl.formats", "labctl.analysis", "labctl.imaging"):
        logging.getLogger(name).addHandler(_LOG_HANDLER)
    try:
        app(prog_name="labctl")
    except LabError as error:
        tell(f"Error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        tell(f"Error: {error}. Check the path, its permissions and the disk's free space.")
        sys.exit(1)
