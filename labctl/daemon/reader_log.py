"""What the readers say of a file in the daemon, for the client that gave it: how it was read, and any doubts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ..messages.replies import Remark

_MOST = 100


@contextmanager
def remarks_on_files() -> Iterator[list[Remark]]:
    remarks, log = list[Remark](), logging.getLogger("labctl.formats")

    def take(record: logging.LogRecord) -> bool:
        if len(remarks) < _MOST:
            remarks.append(Remark(level=record.levelno, text=record.getMessage()))
        return True

    log.setLevel(logging.INFO)
    log.addFilter(take)
    try:
        yield remarks
    finally:
        log.removeFilter(take)
