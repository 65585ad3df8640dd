"""Mutation fuzzing of labctl's parsers. Each input must parse or be refused, quickly, with no warning and no NaN.

LABCTL_FUZZ_S is the CPU time for each group, LABCTL_FUZZ_ONLY names groups, and LABCTL_FUZZ_SEED gives other inputs.
"""

import dataclasses
import faulthandler
import io
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import traceback
import warnings
import zipfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from fuzz_seeds import GROUPS
from harness import report
from pydantic import BaseModel

from labctl.errors import LabError

SLOW_S, HUNG_S = 3, 30
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)
_VALUE = re.compile(rb'"[^"\n]*"|\[[^\[\]]*\]|\{[^{}]*\}|\w+')
_WORD = re.compile(rb"[^\W\d]\w*")
_NUMBERS = (
    "0 -0 -1 1 2 0.5 255 256 65536 1000000 4294967296 1e-320 1e-300 1e30 1e160 1e308 -1e308 1e999 nan NaN inf ² ٣"
)
NUMBERS = [each.encode() for each in (*_NUMBERS.split(), "9" * 30, "9" * 400, "9" * 5000, "")]
VALUES = [*NUMBERS, *rb'"" " " "\u0000" "." "~x" [] [[]] [1] [[1]] [""] {} true null 1979-05-27'.split()]
MARKS = [*(each.encode() for each in "\"'\t\n\r ,;|.-#%=<>[]{}()&\\\0é色\ufeff\x85\u2028"), b"\xff", b"\xff\xfe"]


def _replaced(pattern, data, rng, choices):
    """One match or, now and then, every one like it."""
    if not (found := pattern.search(data, rng.randrange(len(data) + 1)) or pattern.search(data)):
        return data
    new = rng.choice(choices)
    return data.replace(found[0], new, 500) if rng.random() < 0.2 else data[: found.start()] + new + data[found.end() :]


def _mutated_once(data, other, rng):
    start = rng.randrange(min(len(data), rng.choice([300, len(data)])) + 1)  # headers matter most
    before, after, length = data[:start], data[start:], rng.choice([1, 1, 2, 4, 16, 200])
    lines = data.splitlines(keepends=True) or [b""]
    line = rng.randrange(len(lines))
    return rng.choice(
        [
            lambda: before + rng.randbytes(1) + after[1:],
            lambda: before + rng.choice([b"\0", b"\xff", b"\x7f"]) * min(length, 4) + after[min(length, 4) :],
            lambda: before + after[length:],
            lambda: rng.choice([before, after]),
            lambda: before + rng.choice(MARKS) * rng.choice([1, 1, 1, 2, 30_000]) + after,
            lambda: before + after[:length] * rng.choice([2, 3, 100]) + after,
            lambda: before + other[rng.randrange(len(other)) :][: 10 * length] + after,
            lambda: b"".join(lines[:line] + lines[line + length :]),
            lambda: b"".join([*lines[:line], rng.choice(lines + other.splitlines(keepends=True)), *lines[line:]]),
            lambda: _replaced(_NUMBER, data, rng, NUMBERS),
            lambda: _replaced(_NUMBER, data, rng, NUMBERS),
            lambda: _replaced(_VALUE, data, rng, VALUES),
            lambda: _replaced(_WORD, data, rng, _WORD.findall(other[:5000]) or [b""]),
        ]
    )()


def mutated(data, other, rng):
    """A workbook is mostly changed inside its archive, whose checksums would otherwise refuse it."""
    if data.startswith(b"PK") and rng.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            chosen = rng.choice([name for name in old.namelist() if re.search("sheet|book|Strings|styles", name)])
            for name in old.namelist():
                new.writestr(name, mutated(old.read(name), other, rng) if name == chosen else old.read(name))
        return packed.getvalue()
    for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
        data = _mutated_once(data, other, rng)[:2_000_000]
    return data


def is_finite(value):
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        return all(map(is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float | np.ndarray) or np.isfinite(value).all()


def cpu_s():
    """Return the CPU time so far, with that of the processes that read workbooks."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def outcome_of(parse, file):
    """ "parsed", "refused", or the fault and its place."""
    began_s = cpu_s()
    try:
        outcome = "parsed" if is_finite(parse(file)) else "NaN or infinity in the result"
    except LabError:
        outcome = "refused"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a library in Rust panics with one that is no Exception
        frames = traceback.extract_tb(error.__traceback__)
        place = [each for each in frames if not each.filename.startswith((sys.prefix, sys.base_prefix))][-1]
        outcome = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return outcome if cpu_s() - began_s < SLOW_S else f"over {SLOW_S} s"


def fuzz(group, folder, seconds):
    """Returns the inputs tried, those that parsed, and the shortest input for each fault."""
    seeds = GROUPS[group](folder)
    logging.disable()
    warnings.simplefilter("error")
    rng, file = random.Random(f"{group} {os.environ.get('LABCTL_FUZZ_SEED', 0)}"), folder / "input"
    for parse, data in seeds:
        file.write_bytes(data)
        parse(file)
    tried, parsed, faults, until_s = 0, 0, {}, cpu_s() + seconds
    while cpu_s() < until_s:
        (parse, data), (_, other) = rng.choices(seeds, k=2)
        file.write_bytes(data := mutated(data, other, rng))
        faulthandler.dump_traceback_later(HUNG_S, exit=True)
        outcome = outcome_of(parse, file)
        tried, parsed = tried + 1, parsed + (outcome == "parsed")
        if outcome not in ("parsed", "refused"):
            faults[key] = min(faults.get(key := f"{parse.__name__}: {outcome}", data), data, key=len)
    faulthandler.cancel_dump_traceback_later()
    return tried, parsed, faults


def run():
    seconds = float(os.environ.get("LABCTL_FUZZ_S", 10))
    for group in os.environ.get("LABCTL_FUZZ_ONLY", "").split() or GROUPS:
        folder = Path(tempfile.mkdtemp(prefix=f"labctl-fuzz-{group}-"))
        try:
            with ProcessPoolExecutor(1) as apart:  # so that a crash or a hang is a finding like any other
                tried, parsed, faults = apart.submit(fuzz, group, folder, seconds).result()
        except BrokenProcessPool:
            tried, parsed, faults = 0, 0, {"the process crashed or hung": (folder / "input").read_bytes()}
        work, found = f"Fuzz {group} for {seconds:g} s", f"{len(faults)} faults"
        report(work, found, f"{tried:,} inputs, {parsed:,} read", "", "no fault", not faults)
        for number, (fault, data) in enumerate(faults.items(), 1):
            (kept := folder / f"fault-{number}").write_bytes(data)
            print(f"    {fault}, on {kept}", flush=True)
        if not faults:
            shutil.rmtree(folder)
