"""A small process that outlives a killed daemon, and has the lamps that it left lit darkened.

It reads a pipe whose other end the daemon holds, and so wakes when the daemon ends in any way.
"""

import subprocess
import sys
import time
from pathlib import Path

from ..processes import spawn_detached
from ..study.paths import lit_mark

GRACE_S = 60
"""A client that follows the job darkens the lamps sooner, and a lamp that stays lit stays warm for a quick resume."""
_LOOK_EVERY_S = 0.5


class Watchdog:
    """The daemon's handle on its watchdog process."""

    def __init__(self, study: Path) -> None:
        self._study = study
        self._launcher: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Start it, unless it runs. It goes through a launcher, so that killing the daemon's children spares it."""
        if self._launcher is None:
            arguments = ["-m", __name__, "launch", str(self._study), str(GRACE_S)]
            self._launcher = spawn_detached(arguments, stdin=subprocess.PIPE)
            self._launcher.wait()

    def close(self) -> None:
        """Close the pipe, as the end of the daemon would."""
        if self._launcher and self._launcher.stdin:
            self._launcher.stdin.close()


def _watch(study: Path, grace_s: float) -> None:
    """Wait for the daemon to end. If its lamps stay lit for `grace_s` more, start another to darken them."""
    sys.stdin.buffer.read()
    deadline_s = time.monotonic() + grace_s
    while lit_mark(study).exists():
        if time.monotonic() > deadline_s:
            spawn_detached(["-m", "labctl.daemon", str(study)])  # it darkens them, or gives way to one that runs
            return
        time.sleep(_LOOK_EVERY_S)


if __name__ == "__main__":
    if sys.argv[1] == "launch":
        spawn_detached(["-m", "labctl.daemon.watchdog", "watch", *sys.argv[2:]], stdin=sys.stdin)
    else:
        _watch(Path(sys.argv[2]), float(sys.argv[3]))
