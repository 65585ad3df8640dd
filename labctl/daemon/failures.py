"""Putting any exception into words for the user."""

import logging

from ..errors import LabError

_log = logging.getLogger(__name__)


def explain(error: BaseException) -> LabError:
    """Turn an exception into a LabError that names the next step. An unexpected one is logged with its traceback."""
    if isinstance(error, LabError):
        return error
    if isinstance(error, OSError):
        return LabError(f"{error}. Check the folder's permissions and the disk's free space.")
    _log.error("Unexpected error", exc_info=error)
    return LabError(f"labctl met an unexpected {error!r}. Please report it, with the study's .labctl/daemon.log.")
