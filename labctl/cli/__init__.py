"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import io
import sys

from ..errors import LabError
from . import control, demo, steps
from .app import app, tell

__all__ = ["control", "demo", "main", "steps"]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every name
    try:
        app(prog_name="labctl")
    except LabError as error:
        tell(f"Error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        tell(f"Error: {error}. Check the path, its permissions and the disk's free space.")
        sys.exit(1)
