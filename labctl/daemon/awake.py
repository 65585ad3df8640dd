"""Keeping the computer awake during a job.

A computer whose keys no one touches goes to sleep, and would leave a lamp lit and an observer waiting.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Flags of Windows' SetThreadExecutionState.
_ES_CONTINUOUS = 0x80000000
_ES_SYSTEM_REQUIRED = 0x1
_ES_DISPLAY_REQUIRED = 0x2


@contextmanager
def keep_awake(*, display: bool) -> Iterator[None]:
    """Keep the computer from sleeping and, with `display`, its screen too.

    Windows keeps the request by thread, so it must end in the thread that began it. Linux has no one way to ask.
    """
    with ExitStack() as exits:
        if sys.platform == "win32":
            flags = _ES_CONTINUOUS | _ES_SYSTEM_REQUIRED
            if display:
                flags |= _ES_DISPLAY_REQUIRED
            set_state = ctypes.windll.kernel32.SetThreadExecutionState
            set_state(ctypes.c_uint(flags))
            exits.callback(set_state, ctypes.c_uint(_ES_CONTINUOUS))
        elif sys.platform == "darwin":
            command = ["/usr/bin/caffeinate", "-di" if display else "-i", "-w", str(os.getpid())]
            caffeinate = exits.enter_context(subprocess.Popen(command))
            exits.callback(caffeinate.terminate)
        yield
