"""A computer whose keys no one touches goes to sleep, and would leave a lamp lit and an observer waiting."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_ES_CONTINUOUS, _ES_SYSTEM_REQUIRED, _ES_DISPLAY_REQUIRED = 0x80000000, 0x1, 0x2


@contextmanager
def awake(*, display: bool) -> Iterator[None]:
    """Windows keeps the request by thread, so it must end in the thread that began it. Linux has no one way to ask."""
    with ExitStack() as exits:
        if sys.platform == "win32":
            request = ctypes.windll.kernel32.SetThreadExecutionState
            request(ctypes.c_uint(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED | _ES_DISPLAY_REQUIRED * display))
            exits.callback(request, ctypes.c_uint(_ES_CONTINUOUS))
        elif sys.platform == "darwin":
            line = ["/usr/bin/caffeinate", "-di" if display else "-i", "-w", str(os.getpid())]
            exits.callback(exits.enter_context(subprocess.Popen(line)).terminate)
        yield
