"""A transcript as a test: its calls are made again on today's driver, with its bytes in place of the instrument."""

import asyncio
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from . import plugins
from .errors import InputError, InstrumentError, LabError
from .files import reading
from .instruments import Direction, Site
from .records.transcript import FORMAT, as_json
from .settings import validated
from .study.rig import driver_group, title_of

LIMIT_MB = 500
_LONGEST_LINE_BYTES = 10_000_000
_DIRECTIONS: tuple[Direction, ...] = ("sent", "received")
_CALLS = ("connect", "apply", "measure", "calibration", "calibrate")


def replay(path: Path) -> int:
    """Run a transcript's calls on today's driver, and return how many. Raise LabError at the first that differs."""
    try:
        with reading(path, LIMIT_MB) as file:
            lines = iter(partial(file.readline, _LONGEST_LINE_BYTES), b"")
            header = json.loads(next(lines, b""))
            if any(header[key] != FORMAT[key] for key in ("format", "format_version")):
                raise InputError(f"{path} is of another format or version than labctl reads. Upgrade labctl.")
            plugin = plugins.find(driver_group(header["instrument"]), header["settings"]["driver"])
            settings = validated(plugin.settings, header["settings"], path.name)
            driver_type = plugin.load()
            traffic, calls = _read_traffic_and_calls(lines, driver_type, settings)
        site = Site(quantity=header["quantity"], playback=traffic)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not a whole transcript. Give one that labctl recorded.") from None
    if not calls:
        raise InputError(f"{path} records no call. Record it again.")
    if not settings.plays_back:
        raise InputError(f"The {settings.driver} driver has no replies to play back, so {path} is only for reading.")
    driver = driver_type(title_of(header["instrument"]), settings, site)
    return asyncio.run(_replay(path, driver, calls))


def _read_traffic_and_calls(
    lines: Iterable[bytes], driver_type: Any, settings: Any
) -> tuple[list[tuple[Direction, bytes]], list[bytes]]:
    """Read a transcript's body, checking each line. Calls are kept as text, which takes a fraction of the memory."""
    traffic: list[tuple[Direction, bytes]] = []
    calls = []
    for line in lines:
        entry = json.loads(line)
        for direction in _DIRECTIONS:
            if direction in entry:
                traffic.append((direction, bytes.fromhex(entry[direction])))
        if entry.get("call") in _CALLS:
            if not _is_valid_call(entry, driver_type, settings):
                raise ValueError
            calls.append(line)
    return traffic, calls


def _is_valid_call(call: dict[str, Any], driver_type: Any, settings: Any) -> bool:
    match call["call"], call["arguments"]:
        case "apply", [list(drives)]:
            levels = range(settings.max_drive + 1)
            return len(drives) == settings.channels and all(type(drive) is int and drive in levels for drive in drives)
        case ("calibrate", [str()]) | ("connect" | "measure" | "calibration", []):
            return hasattr(driver_type, call["call"])
    return False


async def _replay(path: Path, driver: Any, calls: list[bytes]) -> int:
    """Make each call, and compare its result or its kind of error with the record. Return how many were made."""
    try:
        for done, line in enumerate(calls):
            call = json.loads(line)
            if call.get("error") == "CancelledError":  # how far it had got is not on record
                return done
            method = getattr(driver, call["call"])
            detail = ""
            try:
                result = as_json(await method(*call["arguments"]))
                is_as_recorded = "result" in call and call["result"] == result
            except InstrumentError as error:
                is_as_recorded = call.get("error") == type(error).__name__
                detail = str(error)
            if not is_as_recorded:
                raise LabError(f"{path.name}: call {done + 1}, {call['call']}, no longer goes as recorded. {detail}")
        return len(calls)
    finally:
        await driver.close()
