"""The daemon that a command starts. It leaves when idle."""

import sys
from pathlib import Path

from ..errors import LabError
from .server import serve

_IDLE_LIMIT_S = 60

try:
    serve(Path(sys.argv[1]), idle_limit_s=_IDLE_LIMIT_S)
except LabError as error:
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)
