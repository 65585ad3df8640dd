"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import io
import logging
import sys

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
from .app import app, tell

_LIGHT = (lamp_jobs.calibrate, light.design, lamp_jobs.tune, lamp_jobs.sweep, light.metrics, light.region)
_AMENDING = (session.repeat, session.void, session.unvoid, session.note, session.withdraw)
_SESSION = (session.run, session.pause, session.resume, *_AMENDING)
_CONTROLS = (control.status, control.watch, control.stop, control.off, control.serve, control.api, control.shutdown)
_FIRST = (demo.demo, demo.try_, steps.init, screen.ui, steps.check, plan.plan)
_INSTRUMENTS = (instruments.ports, instruments.probe, instruments.replay, instruments.simulate)
_RESULTS = (models.reliability, models.fit, models.report, models.predict, models.published, export.export)
for _command in (*_FIRST, *_INSTRUMENTS, *_LIGHT, colours.colours, *_SESSION, screen.pad, *_RESULTS, *_CONTROLS):
    app.command(_command.__name__.removesuffix("_"))(_command)
app.command()(palette.palette)
app.add_typer(attribute.app, name="attribute")
app.add_typer(profile.app, name="profile")
app.add_typer(samples.app, name="samples")
app.add_typer(semantic.app, name="semantic")


class _Telling(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


_TELLING = _Telling()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every name
    reading = logging.getLogger("labctl.formats")  # how each file was read
    reading.setLevel(logging.INFO)
    reading.addHandler(_TELLING)
    for name in ("labctl.analysis", "labctl.imaging"):
        logging.getLogger(name).addHandler(_TELLING)
    try:
        app(prog_name="labctl")
    except LabError as error:
        tell(f"Error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        tell(f"Error: {error}. Check the path, its permissions and the disk's free space.")
        sys.exit(1)
