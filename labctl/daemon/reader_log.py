"""What the readers say of a file in the daemon, for the client that gave it: how it was read, and any doubts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ..messages.replies import Remark

_MOST_ENTRIES = 100


@contextmanager
def capture_reader_log() -> Iterator[list[Remark]]:
    """Yield a list that fills with what the readers of files log meanwhile."""
    entries: list[Remark] = []

    def capture(record: logging.LogRecord) -> bool:
        if len(entries) < _MOST_ENTRIES:
            entries.append(Remark(level=record.levelno, text=record.getMessage()))
        return True  # the daemon's own log gets it too

    log = logging.getLogger("labctl.formats")
    log.setLevel(logging.INFO)
    log.addFilter(capture)
    try:
        yield entries
    finally:
        log.removeFilter(capture)
