"""Errors that users see. Each message names the cause and the next step."""

NO_SESSION_FOR_PAD = "No one's session is running. Start it, and pair the pad while the lamps warm up."


class LabError(Exception):
    """The work failed."""

    exit_status = 1


class InputError(LabError):
    """A file, an option or the order of the steps is wrong. Nothing was changed."""

    exit_status = 2


class BusyError(LabError):
    """Another job has the rig. Nothing was changed."""


class DamagedFileError(LabError):
    """A file that labctl stored cannot be read."""

    def __init__(self, path: object, cause: object) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        path, cause = self.args
        return f"{path} cannot be read: {cause}. Check the disk, or restore a backup."


class InstrumentError(LabError):
    """An instrument is silent, or gave a reply that cannot be trusted."""


class LostInstrumentError(InstrumentError):
    """An instrument's retries are used up. It may yet come back."""


class PortTakenError(InstrumentError):
    """Another study's daemon has the instrument."""

    def __init__(self, name: str, port: str) -> None:
        super().__init__(f"{name}: another study's daemon owns port {port}. Run `labctl shutdown` in that study.")


class OverloadError(InstrumentError):
    """The light is too bright for the meter."""


class TooDarkError(InstrumentError):
    """The light is too dim for the meter, which gives no spectrum."""

    def __init__(self, message: str, wavelength_nm: list[float]) -> None:
        super().__init__(message)
        self.wavelength_nm = wavelength_nm


class NotCalibratedError(InstrumentError):
    """The spectrophotometer has lost its white and black calibration."""
