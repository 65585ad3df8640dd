"""One exchange with one instrument, in the caller's own process."""

import asyncio
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from ..errors import InputError, InstrumentError, TooDarkError
from ..instruments import SIMULATED_PORT, InstrumentSettings, LightSourceSettings, Site
from ..messages.replies import Json
from ..spectrum import Quantity, Reflectance, Spectrum
from ..study.folder import read_instrument, read_rig
from ..study.paths import lit_mark
from .darkening import MAY_BE_ON
from .hardware import start_bench
from .managed_driver import ManagedDriver, claim_port

LIT_FOR_S = 3


async def probe(
    study: Path,
    name: str,
    levels: Sequence[int] | None,
    record: Path | None,
    before_sending: Callable[[InstrumentSettings], None],
) -> Json:
    """Make one exchange with an instrument, and report its meaning and its bytes.

    Only this instrument's table is needed, so that a rig can be set up by parts.
    """
    settings, quantity = read_instrument(study, name)
    if settings.quantity not in (None, quantity):
        raise InputError(f"rig.toml: the meter gives {settings.quantity}, and [geometry] says otherwise. Correct one.")
    if levels is not None:
        _check_levels(name, settings, levels)
    before_sending(settings)
    async with AsyncExitStack() as exits:
        if settings.port == SIMULATED_PORT:
            _, on_bench = await start_bench(read_rig(study), study, exits)
            settings = on_bench[name]
        else:
            claim_port(name, settings, exits)
        if record is None:
            scratch = exits.enter_context(tempfile.TemporaryDirectory())
            record = Path(scratch) / "probe.jsonl"
        driver = ManagedDriver(name, settings, Site(study, quantity), record)
        result: Json = {"meaning": [], "problem": ""}
        try:
            result["identity"] = await driver.connect()
            if isinstance(settings, LightSourceSettings):
                result["meaning"] = await _probe_lamp(driver, settings, levels, lit_mark(study))
            elif name == "spectrophotometer":
                result["meaning"] = await _probe_spectrophotometer(driver)
            else:
                result["meaning"] = await _probe_meter(driver, quantity)
        except TooDarkError:
            result["meaning"] = ["It answers that the light is too dim to read."]
        except InstrumentError as error:
            result["problem"] = str(error)
        except InputError as error:
            result["problem"] = f"{name}: its reading cannot be used. {error}"
        finally:
            await driver.close()
        return result | {"instrument": name, "simulated": settings.simulated, "traffic": _read_traffic(record)}


def _check_levels(name: str, settings: InstrumentSettings, levels: Sequence[int]) -> None:
    if not isinstance(settings, LightSourceSettings):
        raise InputError(f"The {name} is no lamp. Leave out --levels.")
    if len(levels) != settings.channels or not all(0 <= level <= settings.max_drive for level in levels):
        raise InputError(f"The {name} lamp takes {settings.channels} levels of 0-{settings.max_drive}.")


async def _probe_lamp(
    driver: ManagedDriver, settings: LightSourceSettings, levels: Sequence[int] | None, mark: Path
) -> list[str]:
    """Show the levels for a moment, if there are any, and then darken the lamp."""
    # A mark that was there before is of other light, and must stay.
    sets_mark = bool(levels) and not settings.simulated and not mark.exists()
    try:
        if sets_mark:
            mark.parent.mkdir(exist_ok=True)
            mark.touch()
        if levels:
            await driver.apply(levels)
            await asyncio.sleep(0 if settings.simulated else LIT_FOR_S)
    finally:
        try:
            await driver.apply([0] * settings.channels)
        except InstrumentError as error:
            raise InstrumentError(f"{error}\n{MAY_BE_ON}" if levels else str(error)) from error
        if sets_mark:
            mark.unlink()
    sent = f"the levels for {LIT_FOR_S} s, and then dark" if levels else "dark"
    if settings.acknowledges:
        return [f"It acknowledged {sent}."]
    return [f"Sent {sent}. It gives no reply, so look at it."]


async def _probe_spectrophotometer(driver: ManagedDriver) -> list[str]:
    state = await driver.calibration()
    if not state.is_calibrated:
        return [f"It is not calibrated. `labctl samples measure` prompts for its steps: {', '.join(state.steps)}."]
    return [_describe_reflectance(reading) for reading in await driver.measure()]


def _describe_reflectance(reading: Reflectance) -> str:
    values = reading.values
    specular = reading.specular or "not known"
    aperture = reading.aperture or "not known"
    uv = reading.uv or "not known"
    return (
        f"{len(values)} values of {values.min():.1%}-{values.max():.1%}; "
        f"specular {specular}, aperture {aperture}, UV {uv}."
    )


async def _probe_meter(driver: ManagedDriver, quantity: Quantity) -> list[str]:
    wavelength_nm, values = await driver.measure()
    return _describe_spectrum(Spectrum(wavelength_nm, values, quantity))


def _describe_spectrum(reading: Spectrum) -> list[str]:
    """Give a reading's range, level and colour, to compare with the instrument's own."""
    from ..light.metrics import metrics

    wavelength_nm = reading.wavelength_nm
    light = metrics(wavelength_nm, reading.values, reading.unit)
    span = f"{wavelength_nm.min():g}-{wavelength_nm.max():g} nm"
    level = f"{light.luminance_cd_m2:.4g} cd/m2" if reading.quantity == "radiance" else f"{light.lux:.4g} lx"
    colour = light.undefined or f"{light.cct_k:.0f} K, x {light.x:.4f}, y {light.y:.4f}"
    return [
        f"{len(wavelength_nm)} values of {reading.quantity} over {span}: {level}; {colour}.",
        "Compare those with the instrument's own display or program.",
    ]


def _read_traffic(transcript: Path) -> list[Json]:
    """List a transcript's bytes in turns, each of which goes in one direction."""
    turns: list[Json] = []
    for line in transcript.read_bytes().splitlines():
        entry = json.loads(line)
        for direction in entry.keys() & {"sent", "received"}:
            hex_digits = entry[direction]
            # Single bytes belong to one paced command. A longer write is a command of its own.
            is_new_command = direction == "sent" and len(hex_digits) > 2
            if not turns or turns[-1]["direction"] != direction or is_new_command:
                turns.append({"direction": direction, "hex": ""})
            turns[-1]["hex"] += hex_digits
    return turns
