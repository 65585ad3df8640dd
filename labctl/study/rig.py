"""rig.toml: the instruments, and the geometry that turns a reading into irradiance."""

import hashlib
import itertools
import json
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from .. import plugins
from ..errors import InputError
from ..instruments import (
    CABINETS,
    SIMULATED_PORT,
    CabinetName,
    InstrumentSettings,
    LightSourceSettings,
    SpectrophotometerSettings,
)
from ..settings import Name, Settings
from ..spectrum import GRID_NM, Floats, Quantity, Spectrum, on_grid
from .broker import BrokerSettings

# Settings that cannot change what a drive gives, and so leave a calibration valid.
_NOT_IDENTITY = {"name", "source", "errors", "room_lights", "spectrophotometer", "transcript", "link", "visa_library"}
_NOT_IDENTITY |= {"warm_up_s", "settle_s", "timeout_s", "reply_timeout_s", "character_gap_s", "stable_s", "confirms"}
_NOT_IDENTITY |= {"exposure_ms", "averages", "faults"}
NO_LAMPS = "This needs a lamp and a meter. Add [cabinets.test], [meter] and [geometry] to rig.toml."
_GROUPS: dict[str, plugins.Group] = {"meter": "meters", "spectrophotometer": "spectrophotometers"}


def driver_group(name: str) -> plugins.Group:
    return _GROUPS.get(name, "light_sources")


def title_of(name: str) -> str:
    return name if name in _GROUPS else f"{name} lamp"


def by_driver(group: plugins.Group) -> BeforeValidator:
    def validate(table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            return table
        if "driver" not in table:
            raise ValueError(f"has no driver. Add one of: {', '.join(plugins.installed(group))}.")
        return plugins.find(group, table["driver"]).settings.model_validate(table, context=info.context)

    return BeforeValidator(validate)


class Cabinets(Settings):
    test: Annotated[SerializeAsAny[LightSourceSettings] | None, by_driver("light_sources")] = None
    reference: Annotated[SerializeAsAny[LightSourceSettings] | None, by_driver("light_sources")] = None
    """Only observer studies need it."""

    @property
    def names(self) -> tuple[CabinetName, ...]:
        return CABINETS if self.reference else ("test",) if self.test else ()

    def __getitem__(self, name: CabinetName) -> LightSourceSettings:
        if self.test is None:
            raise InputError(NO_LAMPS)
        if (lamp := self.test if name == "test" else self.reference) is None:
            raise InputError("This needs a second lamp. Add [cabinets.reference] to rig.toml.")
        return lamp


class Geometry(Settings):
    meter_reads: Quantity
    tile_radiance_factor: Any = None
    """A number, or [nm, factor] pairs from the tile's certificate."""

    @field_validator("tile_radiance_factor")
    @classmethod
    def _is_a_white(cls, factor: Any) -> Any:
        try:
            pairs = np.array(factor if isinstance(factor, list) else [[0, factor]], dtype=float)
            if (np.diff(pairs[:, 0]) > 0).all() and ((pairs[:, 1] >= 0.1) & (pairs[:, 1] <= 1.2)).all():
                return pairs.tolist() if isinstance(factor, list) else float(factor)
        except (ValueError, TypeError, IndexError, OverflowError):
            pass
        raise ValueError("should be a fraction like 0.98, or rising pairs like [[380, 0.96], [780, 0.98]].")

    @model_validator(mode="after")
    def _tile_suits_the_meter(self) -> Self:
        if self.meter_reads == "radiance" and self.tile_radiance_factor is None:
            raise ValueError("radiance gives no lux without the white tile's tile_radiance_factor. Add it.")
        if self.meter_reads == "irradiance" and self.tile_radiance_factor is not None:
            raise ValueError('a meter that reads irradiance needs no tile. Remove it, or say "radiance".')
        return self

    def irradiance_per_reading(self) -> Floats:
        """E = pi L / r off a tile."""
        factor = self.tile_radiance_factor
        if factor is None:
            return np.ones(GRID_NM.size)
        pairs = np.array(factor if isinstance(factor, list) else [[0, factor]])
        return np.asarray(np.pi / np.interp(GRID_NM, pairs[:, 0], pairs[:, 1]))

    def irradiance(self, reading: Spectrum) -> Floats:
        """On the grid. The reading's values may be a batch."""
        return on_grid(reading.wavelength_nm, reading.values) * self.irradiance_per_reading()


class RoomLight(Settings):
    """One that labctl does not drive. Its share of the light in each cabinet is measured; this says what it is."""

    name: Name
    lux: float | None = Field(None, ge=0)
    cct_k: float | None = Field(None, gt=0)

    def __str__(self) -> str:
        values = [f"{value:g} {unit}" for value, unit in [(self.lux, "lx"), (self.cct_k, "K")] if value is not None]
        return f"{self.name} at {', '.join(values)}" if values else self.name


class Stamp(Settings):
    """Which rig made a revision or a run."""

    rig_id: str
    simulated: bool


class Rig(Settings):
    format_version: Literal[1]
    name: str
    warm_up_s: float = Field(1200, ge=0, le=7200)
    cabinets: Cabinets = Cabinets()
    meter: Annotated[SerializeAsAny[InstrumentSettings] | None, by_driver("meters")] = None
    spectrophotometer: Annotated[SerializeAsAny[SpectrophotometerSettings] | None, by_driver("spectrophotometers")] = (
        None
    )
    geometry: Geometry = Geometry(meter_reads="irradiance")
    """A rig with a meter must state it."""
    room_lights: list[RoomLight] = Field([], max_length=20)
    mqtt: BrokerSettings | None = Field(None, exclude=True)
    """It is no part of a run's record, or of the rig's identity."""
    simulator: SerializeAsAny[Settings] | None = Field(None, validate_default=True)
    """None on a real rig, whatever the file says. A rig with no instruments is simulated if it has this table."""

    @property
    def instruments(self) -> dict[str, InstrumentSettings]:
        others = {name: each for name in _GROUPS if (each := getattr(self, name))}
        return {name: self.cabinets[name] for name in self.cabinets.names} | others

    @property
    def simulated(self) -> bool:
        return self.has_bench or any(each.simulated for each in self.instruments.values())

    @property
    def silent_lamps(self) -> list[CabinetName]:
        return [name for name in self.cabinets.names if not self.cabinets[name].acknowledges]

    @property
    def has_bench(self) -> bool:
        """Whether the daemon simulates the instruments itself, and so their operator and their time too."""
        return self.simulator is not None

    @property
    def has_real_lamps(self) -> bool:
        """Whether it has lamps that stay lit when the daemon dies."""
        return bool(self.cabinets.names) and not self.has_bench

    @property
    def stamp(self) -> Stamp:
        identity = json.dumps(_identity(self.model_dump(mode="json")), sort_keys=True)
        return Stamp(rig_id=hashlib.sha256(identity.encode()).hexdigest()[:12], simulated=self.simulated)

    @field_validator("simulator", mode="before")
    @classmethod
    def _by_simulator(cls, table: Any, info: ValidationInfo) -> Any:
        if not _GROUPS.keys() <= info.data.keys():  # one has a mistake
            return None
        first = info.data["meter"] or info.data["spectrophotometer"]
        if first.port != SIMULATED_PORT if first else table is None:
            return None
        return plugins.find("simulators", "bench").settings.model_validate(table or {}, context=info.context)

    @model_validator(mode="after")
    def _light_is_measured(self) -> Self:
        parts = {"[cabinets.test]": self.cabinets.test, "[meter]": self.meter}
        parts_lacking = [name for name, part in parts.items() if part is None]
        parts_lacking += ["[geometry]"] * ("geometry" not in self.model_fields_set)
        if parts_lacking and (any(parts.values()) or self.cabinets.reference):
            raise ValueError(
                f"it lacks {' and '.join(parts_lacking)}. Add that or, for a rig with no lamps, remove every "
                "[cabinets] table and the [meter]."
            )
        return self

    @model_validator(mode="after")
    def _ports_make_one_rig(self) -> Self:
        kinds = {name: (each.simulated, each.port == SIMULATED_PORT) for name, each in self.instruments.items()}
        if len(set(kinds.values())) > 1:
            simulated = [name for name, kind in kinds.items() if kind == max(kinds.values())]
            raise ValueError(
                f'only {" and ".join(simulated)} has port = "{SIMULATED_PORT}". Real and simulated instruments '
                "cannot see each other's light: give every instrument a real port, or none. "
                "`labctl probe NAME` tries one instrument alone."
            )
        for (first, one), (second, other) in itertools.combinations(self.instruments.items(), 2):
            if one.place == other.place and not (self.has_bench or one.can_share_port(other)):
                raise ValueError(
                    f"{first} and {second} have port {one.port!r}. Give each its own or, if they are like lamps "
                    "on one line, addresses that do not overlap."
                )
        if self.meter and self.meter.quantity not in (None, self.geometry.meter_reads):
            raise ValueError(f"the meter gives {self.meter.quantity}, and [geometry] says otherwise. Correct one.")
        return self


def _identity(table: Any) -> Any:
    """Unset values are dropped too, so that a setting added by a later release does not make a rig another."""
    if not isinstance(table, dict):
        return table
    return {
        key: value if key == "options" else _identity(value)
        for key, value in table.items()
        if key not in _NOT_IDENTITY and value
    }
