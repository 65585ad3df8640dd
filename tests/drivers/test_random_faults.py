"""Over 10,000 exchanges with random faults: no hang, nothing stale, and nothing wrong that the protocol can show."""

import asyncio
import os
from collections import Counter

import numpy as np
import pytest

from labctl.errors import LostInstrumentError, NotCalibratedError, OverloadError, TooDarkError
from labctl.spectrum import on_grid
from labctl_simulators.devices.dmx import SimulatedEnttec
from tests.support import rigs
from tests.support.rigs import on_bench

EXCHANGES = int(os.environ.get("LABCTL_EXCHANGES", "1120"))
"""For each instrument."""
TIMEOUT_S = 0.25
DURATIONS_S = {
    "silence": 1,
    "late": 0.4,
    "torn": 1,
    "corrupt": 1,
    "noise": 1,
    "unplug": 0.3,
    "saturation": 1,
    "too_dark": 1,
}
HAVE_NO_CHECKSUM = ("text profile", "PR-655", "PR-670", "specbos 1211", "specbos 1201")


def with_faults(tables, name, seed, share):
    faults = [{"instrument": name, "kind": kind, "share": share, "duration_s": s} for kind, s in DURATIONS_S.items()]
    return tables | {"simulator": tables.get("simulator", {}) | {"faults": faults, "seed": seed}}


async def persist(folder, name, tables, exchange, tally):
    async with on_bench(folder, name, tables) as (driver, _, bench):
        faults, rng = bench.faults[name], np.random.default_rng(0)
        try:
            for number in range(EXCHANGES):
                faults.happened.clear()
                try:
                    async with asyncio.timeout(30):
                        await exchange(driver, bench, number, rng)
                    tally["done"] += 1
                except LostInstrumentError:
                    tally["lost"] += 1
                    await asyncio.sleep(DURATIONS_S["unplug"])
                except (OverloadError, TooDarkError):
                    assert {"saturation", "too_dark"} & {*faults.happened}
                tally.update(faults.happened)
        finally:
            await driver.close()


async def set_levels(driver, bench, number, rng):
    drives = tuple(map(int, rng.integers(0, 1024, 14)))
    await driver.apply(drives)
    # DMX cannot show that both copies of a frame were lost.
    is_unseen = (
        isinstance(bench.faults["test"].device, SimulatedEnttec) and bench.faults["test"].happened.count("silence") > 1
    )
    assert bench.scene.lamps["test"].state.drives == drives or is_unseen


def reading(kind):
    async def read(driver, bench, number, rng):
        bench.show(np.full(401, level := 1e-3 * (1 + number % 20)))
        wrong = ~np.isclose((await driver.measure())[1], level, rtol=0.02)
        # A flipped bit can turn one digit into another.
        assert wrong.sum() <= (kind in HAVE_NO_CHECKSUM and "corrupt" in bench.faults["meter"].happened)

    return read


async def reflect(driver, bench, number, rng):
    device, grey = bench.faults["spectrophotometer"].device, 0.1 + 0.04 * (number % 20)
    device._reflect = lambda _: np.full(40, grey)
    try:
        (found,) = await driver.measure()
        assert np.allclose(on_grid(found.wavelength_nm, found.values)[:370], grey, atol=1e-4)
    except NotCalibratedError:
        assert device._stage == "99"
        device._stage = "11"


@pytest.mark.thorough
def test_random_faults_never_hang_a_driver_or_pass_a_stale_or_damaged_reply(tmp_path):
    seed, tally = int(os.environ.get("LABCTL_FAULT_SEED", "1")), Counter()
    runs = [
        ("test", rigs.lamps(kind, TIMEOUT_S), set_levels, 0.005) for kind in ("cube", "cubes on one port", "enttec")
    ]
    runs += [
        ("meter", rigs.meter(kind, TIMEOUT_S), reading(kind), 0.005) for kind in ("text profile", "binary profile")
    ]
    runs += [("meter", rigs.meter(kind, TIMEOUT_S), reading(kind), 0.003) for kind in ("PR-655", "PR-670")]
    runs += [("meter", rigs.meter("specbos 1211", TIMEOUT_S), reading("specbos 1211"), 0.001)]
    runs += [("spectrophotometer", rigs.spectrophotometer("Color i5", TIMEOUT_S), reflect, 0.0015)]

    async def main():
        async with asyncio.TaskGroup() as group:
            for index, (name, tables, exchange, share) in enumerate(runs):
                faulty = with_faults(tables, name, 100 * seed + index, share)
                group.create_task(persist(tmp_path / str(index), name, faulty, exchange, tally))

    asyncio.run(main())
    print(tally)
    assert tally["done"] > 0.97 * len(runs) * EXCHANGES
    assert all(tally[kind] >= 10 for kind in DURATIONS_S)
