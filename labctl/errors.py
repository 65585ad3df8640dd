"""Errors that users see. Each message names the cause and the next step."""


class LabError(Exception):
    """The work failed."""

    exit_status = 1


class InputError(LabError):
    """A file, an option or the order of the steps is wrong. Nothing was changed."""

    exit_status = 2


class InstrumentError(LabError):
    """An instrument is silent, or gave a reply that cannot be trusted."""
