"""One exchange with one instrument, in the caller's own process."""

import asyncio
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from ..errors import InputError, InstrumentError, TooDarkError
from ..instruments import SIMULATED_PORT, InstrumentSettings, LightSourceSettings, Site
from ..messages.replies import Json
from ..spectrum import Quantity, Spectrum
from ..study.folder import read_instrument, read_rig
from ..study.paths import lit_mark
from .darkening import MAY_BE_ON
from .hardware import start_bench
from .managed_driver import ManagedDriver, claim

LIT_FOR_S = 3


async def probe(
    study: Path,
    name: str,
    levels: Sequence[int] | None,
    record: Path | None,
    before_sending: Callable[[InstrumentSettings], None],
) -> Json:
    """One exchange, with its bytes. It needs only this instrument's table, so that a rig can be set up by parts."""
    settings, quantity = read_instrument(study, name)
    if settings.quantity not in (None, quantity):
        raise InputError(f"rig.toml: the meter gives {settings.quantity}, and [geometry] says otherwise. Correct one.")
    if levels is not None:
        _check_levels(name, settings, levels)
    before_sending(settings)
    async with AsyncExitStack() as exits:
        if settings.port == SIMULATED_PORT:
            settings = (await start_bench(read_rig(study), study, exits))[1][name]
        else:
            claim(name, settings, exits)
        record = record or Path(exits.enter_context(tempfile.TemporaryDirectory())) / "probe.jsonl"
        driver, result = (
            ManagedDriver(name, settings, Site(study, quantity), record),
            dict[str, Any](meaning=[], problem=""),
        )
        try:
            result["identity"] = await driver.connect()
            result["meaning"] = await _exchange(driver, name, settings, quantity, levels, lit_mark(study))
        except TooDarkError:
            result["meaning"] = ["It answers that the light is too dim to read."]
        except InstrumentError as error:
            result["problem"] = str(error)
        except InputError as error:
            result["problem"] = f"{name}: its reading cannot be used. {error}"
        finally:
            await driver.close()
        return result | {"instrument": name, "simulated": settings.simulated, "traffic": _traffic(record)}


def _check_levels(name: str, settings: InstrumentSettings, levels: Sequence[int]) -> None:
    if not isinstance(settings, LightSourceSettings):
        raise InputError(f"The {name} is no lamp. Leave out --levels.")
    if len(levels) != settings.channels or not all(0 <= level <= settings.max_drive for level in levels):
        raise InputError(f"The {name} lamp takes {settings.channels} levels of 0-{settings.max_drive}.")


async def _exchange(
    driver: Any, name: str, settings: InstrumentSettings, quantity: Quantity, levels: Sequence[int] | None, lit: Path
) -> list[str]:
    if isinstance(settings, LightSourceSettings):
        is_ours = bool(levels) and not settings.simulated and not lit.exists()
        try:
            if is_ours:
                lit.parent.mkdir(exist_ok=True)
                lit.touch()
            if levels:
                await driver.apply(levels)
                await asyncio.sleep(LIT_FOR_S * (not settings.simulated))
        finally:
            try:
                await driver.apply([0] * settings.channels)
            except InstrumentError as error:
                raise InstrumentError(f"{error}\n{MAY_BE_ON}" if levels else str(error)) from error
            if is_ours:
                lit.unlink()
        what = f"the levels for {LIT_FOR_S} s, and then dark" if levels else "dark"
        return [
            f"It acknowledged {what}." if settings.acknowledges else f"Sent {what}. It gives no reply, so look at it."
        ]
    if name == "spectrophotometer":
        if not (state := await driver.calibration()).is_calibrated:
            return [f"It is not calibrated. `labctl samples measure` prompts for its steps: {', '.join(state.steps)}."]
        return [
            f"{len(each.values)} values of {each.values.min():.1%}-{each.values.max():.1%}; specular "
            f"{each.specular or 'not known'}, aperture {each.aperture or 'not known'}, UV {each.uv or 'not known'}."
            for each in await driver.measure()
        ]
    wavelength_nm, values = await driver.measure()
    return _describe(Spectrum(wavelength_nm, values, quantity))


def _describe(reading: Spectrum) -> list[str]:
    from ..light.metrics import metrics

    at_nm, found = reading.wavelength_nm, metrics(reading.wavelength_nm, reading.values, reading.unit)
    level = f"{found.luminance_cd_m2:.4g} cd/m2" if reading.quantity == "radiance" else f"{found.lux:.4g} lx"
    colour = found.undefined or f"{found.cct_k:.0f} K, x {found.x:.4f}, y {found.y:.4f}"
    return [
        f"{len(at_nm)} values of {reading.quantity} over {at_nm.min():g}-{at_nm.max():g} nm: {level}; {colour}.",
        "Compare those with the instrument's own display or program.",
    ]


def _traffic(transcript: Path) -> list[Json]:
    """Each run of bytes in one direction."""
    turns: list[Json] = []
    for entry in map(json.loads, transcript.read_bytes().splitlines()):
        for direction in entry.keys() & {"sent", "received"}:
            if not turns or turns[-1]["direction"] != direction or (direction == "sent" and len(entry[direction]) > 2):
                turns.append({"direction": direction, "hex": ""})
            turns[-1]["hex"] += entry[direction]
    return turns
