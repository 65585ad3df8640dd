"""A child process as a line. Whatever it does, the daemon loses only this line."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from typing import IO

from .lines import CHUNK_BYTES, POLL_S

_EXIT_WITHIN_S = 1
_LAST_OUTPUT_WITHIN_S = 0.1
_MAX_QUEUED_CHUNKS = 100
_MAX_ERROR_CHARS = 300


class ChildProcessLine:
    """A program's standard input and output. The last line of its standard error says why it ended."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
        # A session of its own, so that Ctrl-C cannot end it before it has darkened its lamp.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
            creationflags=flags,
        )
        self._output: Queue[bytes] = Queue(_MAX_QUEUED_CHUNKS)
        self._last_error_line = ""
        self._is_closed = False
        self._stderr_thread = threading.Thread(target=self._read_stderr, args=[self._process.stderr], daemon=True)
        self._stderr_thread.start()
        threading.Thread(target=self._read_stdout, args=[self._process.stdout], daemon=True).start()

    def _read_stdout(self, stream: IO[bytes]) -> None:
        with stream:
            while not self._is_closed:
                chunk = stream.read(CHUNK_BYTES)
                if not chunk:
                    break
                self._output.put(chunk)

    def _read_stderr(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(CHUNK_BYTES):
                text = line.decode(errors="replace").strip()
                if text:
                    self._last_error_line = text[:_MAX_ERROR_CHARS]

    def _exit_error(self) -> OSError:
        """Wait briefly for the process to end, and make the error that says how it did."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WITHIN_S)
        self._stderr_thread.join(_EXIT_WITHIN_S)
        message = f"its bridge ended with status {self._process.returncode}. {self._last_error_line}"
        return OSError(message.strip(" ."))

    def read(self, max_bytes: int) -> bytes:
        """Return the next chunk of output, whatever its size. Raise once the process has ended and left no more."""
        has_ended = self._process.poll() is not None
        try:
            return self._output.get(timeout=_LAST_OUTPUT_WITHIN_S if has_ended else POLL_S)
        except Empty:
            if has_ended:
                raise self._exit_error() from None
            return b""

    def write(self, data: bytes) -> None:
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(data)
        except OSError:
            raise self._exit_error() from None

    def reset_input_buffer(self) -> None:
        with suppress(Empty):
            for _ in range(self._output.qsize()):
                self._output.get_nowait()

    def close(self) -> None:
        """Close the program's input, give it a moment to end, and then kill whatever is left."""
        assert self._process.stdin is not None
        self._is_closed = True
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WITHIN_S)
        self._kill_process_tree()
        self._process.wait()
        self.reset_input_buffer()

    def _kill_process_tree(self) -> None:
        """Kill it with all that it started, since a call that is still under way there could light the lamp later."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        elif self._process.poll() is None:
            command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
            subprocess.run(command, capture_output=True, check=False, creationflags=subprocess.CREATE_NO_WINDOW)
        self._process.kill()
