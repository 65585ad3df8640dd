"""What the ledger keeps. Nothing here may name an observer."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import Field

from ..instruments import CabinetName
from ..light.targets import Tolerance
from ..settings import Stored
from ..spectrum import Array
from ..study.rig import Stamp
from ..study.stimuli import Stimuli
from ..study.trial_settings import LightPlan
from ..trials.questions import Choice, Differential
from .events import Event, ShownSample, StoredLight, TunedLight
from .grids import Grid

if TYPE_CHECKING:
    from ..light.lamp import Lamp


class LedgerEntry(Event):
    """An event that outlives its run, stamped with the rig that made it."""

    stamp: Stamp


class Revision(LedgerEntry):
    """A result that later runs build on. It is never changed; a newer one takes its place."""

    id: str
    """The name of the run that made it, whose journal holds the raw readings."""


class ChannelRamp(Stored):
    """One channel's light, measured at a series of drives."""

    drives: Array
    """Rising from above 0 to full scale."""
    irradiance: Array
    """The channel's own light at each."""
    lux: Array


class Uniformity(Stored):
    """How even the light is over the lit area."""

    lux: Array
    """Row, from the front, by column, from the left."""
    least_to_mean: float
    largest_uv: float
    """From the mean light's u'v'."""


class LampCalibration(Stored):
    source: str
    """The run that measured it, or the file that it came from."""
    imported: bool
    ramps: list[ChannelRamp]
    room_irradiance: Array
    room_lux: float
    leakage: float
    """The share of the other cabinet's light that arrives in this one."""
    dead_channels: list[int]
    held_out: dict[str, float]
    """The model's largest errors on mixtures at drives that it was not made from."""
    additivity: dict[str, float]
    """The same, on mixtures at drives that it was made from."""
    warm_up_s: float | None = None
    remeasured: int = 0
    outliers: int = 0
    uniformity: Uniformity | None = None

    def lamp(self) -> "Lamp":
        """Build the model of this lamp in its room, with the other cabinet dark."""
        from ..light.lamp import Lamp  # it needs SciPy, which a session's daemon can do without

        drives = [ramp.drives for ramp in self.ramps]
        spectra = [ramp.irradiance for ramp in self.ramps]
        return Lamp.fit(drives, spectra).with_stray(self.room_irradiance)


class Calibration(Revision):
    type: Literal["calibration"] = "calibration"
    lamps: dict[CabinetName, LampCalibration]


class Design(Revision):
    """The lights that a study needs, as the lamps' models predict them."""

    type: Literal["design"] = "design"
    calibration_id: str
    plan: LightPlan
    lights: list[StoredLight]
    regions: dict[int, list[tuple[float, float]]]
    """By CCT, Rf and Rg around the edge of what the test lamp reaches."""


class Tuning(Revision):
    """A design's lights, adjusted and confirmed by measurement."""

    type: Literal["tuning"] = "tuning"
    calibration_id: str
    design_id: str
    tolerance: Tolerance
    warm_up_s: float
    lights: list[TunedLight]
    grids: list[Grid] = Field([])
    """For an adjustment, predicted from those lights."""


class StimulusSet(Revision):
    """The samples or pairs that observers judge, and the questions.

    Its ID is a digest of what is shown and asked. It is kept with its first scored rating.
    """

    type: Literal["stimulus_set"] = "stimulus_set"
    settings: Stimuli
    scales: list[Differential]
    choice: Choice | None = None
    samples: list[ShownSample]
    conditions: dict[str, tuple[str, ...]]


class RunNumbered(LedgerEntry):
    """Keeps a number taken even when its run's folder is gone."""

    type: Literal["run_numbered"] = "run_numbered"
    run_number: int


class PlaceTaken(LedgerEntry):
    """A session has its first scored rating. A design's first one freezes its spectra."""

    type: Literal["place_taken"] = "place_taken"
    run_number: int
    design_id: str = ""
    tuning_id: str = ""
    stimuli_id: str = ""


class Withdrawn(LedgerEntry):
    """A session was deleted on purpose. It is not missed, and no copy of it counts."""

    type: Literal["withdrawn"] = "withdrawn"
    run_number: int
    started_utc: str
    """Empty if its files could not be read."""


class Filled(LedgerEntry):
    """The operator confirmed what both cabinets hold."""

    type: Literal["filled"] = "filled"
    exhibit: str | None


class Standardised(LedgerEntry):
    """The spectrophotometer's white and black calibration was checked. At time 0, one was begun."""

    type: Literal["standardised"] = "standardised"
    at_unix_s: float
    settings: dict[str, Any]


class Exposure(NamedTuple):
    """The light that falls on an exhibit in one cabinet."""

    lux: float
    damage_w_m2: float
    """CIE 157, for paint. It is a lower bound, since the meter sees no ultraviolet."""


class Dose(LedgerEntry):
    """The light that an exhibit has received since the last such entry."""

    type: Literal["dose"] = "dose"
    exhibit: str
    lux_hours: dict[CabinetName, float]
    damage_j_m2: dict[CabinetName, float]
    shining: dict[CabinetName, Exposure] = Field({})
    """As this was written. If a crash follows, it shines on."""
    is_estimate: bool = False
