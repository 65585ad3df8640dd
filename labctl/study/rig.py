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
_NOT_IDENTITY |= {"exposure_ms", "averages", "faults", "left_cabinet"}
_LEAST_TILE_FACTOR = 0.1
_MOST_TILE_FACTOR = 1.2
NO_LAMPS = "This needs a lamp and a meter. Add [cabinets.test], [meter] and [geometry] to rig.toml."
_GROUPS: dict[str, plugins.Group] = {"meter": "meters", "spectrophotometer": "spectrophotometers"}


def driver_group(name: str) -> plugins.Group:
    """Give the group of plug-ins in which an instrument's driver is found."""
    return _GROUPS.get(name, "light_sources")


def title_of(name: str) -> str:
    """Give an instrument's name as messages have it, like "meter" or "test lamp"."""
    return name if name in _GROUPS else f"{name} lamp"


def by_driver(group: plugins.Group) -> BeforeValidator:
    """Make a validator that checks an instrument's table against the settings of the driver that it names."""

    def validate(table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            return table
        if "driver" not in table:
            raise ValueError(f"has no driver. Add one of: {', '.join(plugins.installed(group))}.")
        return plugins.find(group, table["driver"]).settings.model_validate(table, context=info.context)

    return BeforeValidator(validate)


class CabinetSettings(Settings):
    """[cabinets] in rig.toml: the lamp of each."""

    test: Annotated[SerializeAsAny[LightSourceSettings] | None, by_driver("light_sources")] = None
    reference: Annotated[SerializeAsAny[LightSourceSettings] | None, by_driver("light_sources")] = None
    """Only observer studies need it."""

    @property
    def names(self) -> tuple[CabinetName, ...]:
        if self.reference:
            return CABINETS
        if self.test:
            return ("test",)
        return ()

    def __getitem__(self, name: CabinetName) -> LightSourceSettings:
        if self.test is None:
            raise InputError(NO_LAMPS)
        if name == "test":
            return self.test
        if self.reference is None:
            raise InputError("This needs a second lamp. Add [cabinets.reference] to rig.toml.")
        return self.reference


def _as_pairs(tile_factor: Any) -> Floats:
    """Give a tile's factor as rows of wavelength and factor. A single number makes one row."""
    rows = tile_factor if isinstance(tile_factor, list) else [[0, tile_factor]]
    return np.array(rows, dtype=float)


class Geometry(Settings):
    """[geometry] in rig.toml: whether the meter reads irradiance, or radiance off a white tile."""

    meter_reads: Quantity
    tile_radiance_factor: Any = None
    """A number, or [nm, factor] pairs from the tile's certificate."""

    @field_validator("tile_radiance_factor")
    @classmethod
    def _is_a_white(cls, factor: Any) -> Any:
        try:
            pairs = _as_pairs(factor)
            is_rising = (np.diff(pairs[:, 0]) > 0).all()
            is_plausible = ((pairs[:, 1] >= _LEAST_TILE_FACTOR) & (pairs[:, 1] <= _MOST_TILE_FACTOR)).all()
            if is_rising and is_plausible:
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
        """Give the factor from a reading to irradiance, at each wavelength of the grid. Off a tile, E = pi L / r."""
        factor = self.tile_radiance_factor
        if factor is None:
            return np.ones(GRID_NM.size)
        pairs = _as_pairs(factor)
        return np.asarray(np.pi / np.interp(GRID_NM, pairs[:, 0], pairs[:, 1]))

    def irradiance(self, reading: Spectrum) -> Floats:
        """Turn a reading into irradiance on the grid. The reading's values may be a batch."""
        return on_grid(reading.wavelength_nm, reading.values) * self.irradiance_per_reading()


class RoomLight(Settings):
    """A light that labctl does not drive. Its share of the light in each cabinet is measured; this says what it is."""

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
    """The whole of rig.toml."""

    format_version: Literal[1]
    name: str
    warm_up_s: float = Field(1200, ge=0, le=7200)
    cabinets: CabinetSettings = CabinetSettings()
    left_cabinet: CabinetName = "test"
    """As the observer sees them."""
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
        instruments: dict[str, InstrumentSettings] = {name: self.cabinets[name] for name in self.cabinets.names}
        if self.meter:
            instruments["meter"] = self.meter
        if self.spectrophotometer:
            instruments["spectrophotometer"] = self.spectrophotometer
        return instruments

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
        """Validate [simulator] if the instruments are on the simulated port, or if there are none and it is given."""
        if not _GROUPS.keys() <= info.data.keys():  # one has a mistake
            return None
        first = info.data["meter"] or info.data["spectrophotometer"]
        has_bench = first.port == SIMULATED_PORT if first else table is not None
        if not has_bench:
            return None
        return plugins.find("simulators", "bench").settings.model_validate(table or {}, context=info.context)

    @model_validator(mode="after")
    def _light_is_measured(self) -> Self:
        """Refuse a rig that has only some of a test lamp, a meter and a geometry."""
        parts = {"[cabinets.test]": self.cabinets.test, "[meter]": self.meter}
        parts_lacking = [name for name, part in parts.items() if part is None]
        if "geometry" not in self.model_fields_set:
            parts_lacking.append("[geometry]")
        if parts_lacking and (any(parts.values()) or self.cabinets.reference):
            raise ValueError(
                f"it lacks {' and '.join(parts_lacking)}. Add that or, for a rig with no lamps, remove every "
                "[cabinets] table and the [meter]."
            )
        return self

    @model_validator(mode="after")
    def _all_real_or_all_simulated(self) -> Self:
        """Refuse a mixture of real instruments, simulated ones on a port, and those of the daemon's own bench."""
        kinds = {name: (each.simulated, each.port == SIMULATED_PORT) for name, each in self.instruments.items()}
        if len(set(kinds.values())) > 1:
            most_simulated = max(kinds.values())
            simulated = [name for name, kind in kinds.items() if kind == most_simulated]
            raise ValueError(
                f'only {" and ".join(simulated)} has port = "{SIMULATED_PORT}". Real and simulated instruments '
                "cannot see each other's light: give every instrument a real port, or none. "
                "`labctl probe NAME` tries one instrument alone."
            )
        return self

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        for (first, one), (second, other) in itertools.combinations(self.instruments.items(), 2):
            if one.port_key == other.port_key and not (self.has_bench or one.can_share_port(other)):
                raise ValueError(
                    f"{first} and {second} have port {one.port!r}. Give each its own or, if they are like lamps "
                    "on one line, addresses that do not overlap."
                )
        return self

    @model_validator(mode="after")
    def _geometry_suits_the_meter(self) -> Self:
        if self.meter and self.meter.quantity not in (None, self.geometry.meter_reads):
            raise ValueError(f"the meter gives {self.meter.quantity}, and [geometry] says otherwise. Correct one.")
        return self


def _identity(table: Any) -> Any:
    """Keep only the settings that decide what a drive gives.

    Unset values are dropped too, so that a setting added by a later release does not make a rig another.
    """
    if not isinstance(table, dict):
        return table
    return {
        key: value if key == "options" else _identity(value)
        for key, value in table.items()
        if key not in _NOT_IDENTITY and value
    }
