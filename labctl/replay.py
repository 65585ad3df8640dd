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
from .records.transcript import FORMAT, plain
from .settings import validated
from .study.rig import driver_group, title_of

LIMIT_MB = 500
_LONGEST_LINE_BYTES = 10_000_000
_WAYS: tuple[Direction, ...] = ("sent", "received")
_CALLS = ("connect", "apply", "measure", "calibration", "calibrate")


def replay(path: Path) -> int:
    """Run a transcript's calls on today's driver, and return how many. Raises LabError at the first that differs."""
    try:
        with reading(path, LIMIT_MB) as file:
            lines = iter(partial(file.readline, _LONGEST_LINE_BYTES), b"")
            header = json.loads(next(lines, b""))
            if header["format"] != FORMAT["format"] or header["format_version"] != FORMAT["format_version"]:
                raise InputError(f"{path} is of another format or version than labctl reads. Upgrade labctl.")
            plugin = plugins.find(driver_group(header["instrument"]), header["settings"]["driver"])
            settings = validated(plugin.settings, header["settings"], path.name)
            traffic, calls = _traffic_and_calls(lines, plugin.load(), settings)
        site = Site(quantity=header["quantity"], playback=traffic)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not a whole transcript. Give one that labctl recorded.") from None
    if not calls:
        raise InputError(f"{path} records no call. Record it again.")
    if not settings.plays_back:
        raise InputError(f"The {settings.driver} driver has no replies to play back, so {path} is only for reading.")
    return asyncio.run(_replay(path, plugin.load()(title_of(header["instrument"]), settings, site), calls))


def _traffic_and_calls(
    lines: Iterable[bytes], driver: Any, settings: Any
) -> tuple[list[tuple[Direction, bytes]], list[bytes]]:
    """Check each line as it is read. Calls are kept as text, which takes a fraction of the memory."""
    traffic: list[tuple[Direction, bytes]] = []
    calls = []
    for line in lines:
        entry = json.loads(line)
        traffic += [(way, bytes.fromhex(entry[way])) for way in _WAYS if way in entry]
        if entry.get("call") in _CALLS:
            if not _can_be_made(entry, driver, settings):
                raise ValueError
            calls.append(line)
    return traffic, calls


def _can_be_made(call: dict[str, Any], driver: Any, settings: Any) -> bool:
    match call["call"], call["arguments"]:
        case "apply", [list(drives)]:
            levels = range(settings.max_drive + 1)
            return len(drives) == settings.channels and all(type(each) is int and each in levels for each in drives)
        case ("calibrate", [str()]) | ("connect" | "measure" | "calibration", []):
            return hasattr(driver, call["call"])
    return False


async def _replay(path: Path, driver: Any, calls: list[bytes]) -> int:
    try:
        for done, call in enumerate(map(json.loads, calls)):
            if call.get("error") == "CancelledError":  # how far it had got is not on record
                return done
            try:
                outcome, detail = {"result": plain(await getattr(driver, call["call"])(*call["arguments"]))}, ""
            except InstrumentError as error:
                outcome, detail = {"error": type(error).__name__}, str(error)
            if not call.items() >= outcome.items():
                raise LabError(f"{path.name}: call {done + 1}, {call['call']}, no longer goes as recorded. {detail}")
        return len(calls)
    finally:
        await driver.close()
