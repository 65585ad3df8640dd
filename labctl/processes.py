"""Starting a Python process that outlives this one."""

import subprocess
import sys
from pathlib import Path
from typing import IO, Any


def spawn_detached(
    arguments: list[str], *, stdin: IO[Any] | int = subprocess.DEVNULL, output: IO[Any] | int = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    """Start this Python with these arguments, out of reach of our terminal and its Ctrl-C."""
    flags = 0
    if sys.platform == "win32":  # a hidden console of its own, which its workers share
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],  # -P: a lab's own scripts must not shadow our imports
        stdin=stdin,
        stdout=output,
        stderr=output,
        cwd=Path(sys.executable).parent,  # Windows cannot delete a folder that a process is in
        start_new_session=True,
        creationflags=flags,
    )
