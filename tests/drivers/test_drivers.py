"""Each driver against its simulated instrument: the contract, the quirks, the links and transcripts."""

import asyncio
import json
import sys
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from labctl import testing
from labctl.errors import InputError, InstrumentError, LabError, LostInstrumentError, OverloadError, TooDarkError
from labctl.ports import resolve
from labctl.replay import replay
from labctl.spectrum import GRID_NM
from labctl_drivers.links.lines import visa_resource
from tests.support import rigs
from tests.support.rigs import on_bench

has_ptys = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
SERIAL_METERS = ["text profile", "binary profile", "PR-655", "PR-670", "specbos 1211", "specbos 1201"]
FLAT = np.full(401, 1e-3)


def run(folder, name, tables, steps, **options):
    async def main():
        async with on_bench(folder, name, tables, **options) as (driver, settings, bench):
            try:
                return await steps(driver, settings, bench)
            finally:
                await driver.close()

    return asyncio.run(main())


async def lamp_contract(driver, settings, bench):
    state = bench.scene.lamps["test"].state
    await testing.check_light_source(driver, settings, lambda: state.drives, bench.faults["test"])


async def meter_contract(driver, settings, bench):
    await testing.check_meter(driver, bench.show, bench.faults["meter"])


async def spectrophotometer_contract(driver, settings, bench):
    def place(grey):
        bench.reflect = bench.faults["spectrophotometer"].device._reflect = lambda _: np.full(40, grey)

    await testing.check_spectrophotometer(driver, lambda step: bench.run_command(f"sample {step}"), place)


@pytest.mark.parametrize("kind", ["cube", "cubes on one port", "bridged cube", "enttec", "art-net", "8-bit art-net"])
def test_each_lamp_meets_the_contract(tmp_path, kind):
    run(tmp_path, "test", rigs.lamps(kind, timeout_s=1), lamp_contract)


@pytest.mark.parametrize("kind", [*SERIAL_METERS, "bridged meter", "folder", "continuous folder"])
def test_each_meter_meets_the_contract(tmp_path, kind):
    run(tmp_path, "meter", rigs.meter(kind, timeout_s=1), meter_contract)


@pytest.mark.parametrize("kind", ["Color i5", "QTX folder"])
def test_each_spectrophotometer_meets_the_contract(tmp_path, kind):
    run(tmp_path, "spectrophotometer", rigs.spectrophotometer(kind), spectrophotometer_contract)


@has_ptys
@pytest.mark.parametrize("link", ["serial", "visa"])
@pytest.mark.parametrize("kind", ["cube", "enttec", "binary profile", "PR-655", "specbos 1211", "Color i5"])
def test_serial_drivers_work_on_a_pty_by_pyserial_and_by_visa(tmp_path, kind, link):
    name, tables, contract = (
        ("test", rigs.lamps(kind, 0.3), lamp_contract)
        if kind in ("cube", "enttec")
        else ("spectrophotometer", rigs.spectrophotometer(kind), spectrophotometer_contract)
        if kind == "Color i5"
        else ("meter", rigs.meter(kind, 0.3), meter_contract)
    )
    tables[name] |= {"link": link, "visa_library": "@py"}
    run(tmp_path, name, tables, contract, on_pty=True)


def test_the_contract_fails_a_driver_that_is_stale_or_in_the_wrong_unit():
    class Meter:
        def __init__(self, scale, lag):
            self.scale, self.lag, self.lights = scale, lag, [FLAT]

        async def connect(self):
            return "a meter"

        async def measure(self):
            return GRID_NM, self.scale * self.lights[-1 - self.lag]

        async def close(self):
            pass

    for scale, lag in [(1000, 0), (1, 1)]:
        with pytest.raises(AssertionError, match="the light that is there now"):
            asyncio.run(testing.check_meter(meter := Meter(scale, lag), meter.lights.append))


def test_the_pr_655_needs_its_characters_one_at_a_time(tmp_path):
    async def steps(driver, settings, bench):
        return await driver.connect()

    tables = rigs.meter("PR-655", timeout_s=0.3)
    assert run(tmp_path, "meter", tables, steps, takes_time=True).startswith("PR-655, serial number 65500001")
    tables["meter"]["character_gap_s"] = 0
    with pytest.raises(LostInstrumentError, match="no reply"):
        run(tmp_path, "meter", tables, steps, takes_time=True)


@has_ptys
def test_a_wrong_baud_rate_gets_no_reply(tmp_path):
    async def steps(driver, settings, bench):
        await driver.apply([0] * 14)

    tables = rigs.lamps("cube", timeout_s=0.1)
    tables["test"]["profile"] = tables["test"]["profile"] | {"serial": {"baud": 9600}}
    with pytest.raises(LostInstrumentError, match=r"test lamp on .* could not set levels: no reply"):
        run(tmp_path, "test", tables, steps, on_pty=True)


def test_the_specbos_laser_is_off_for_each_reading_and_a_diffuser_or_successor_is_refused(tmp_path):
    async def steps(driver, settings, bench):
        device = bench.faults["meter"].device
        bench.show(FLAT)
        await driver.connect()
        device.settings["CONTR:LASER"] = "1"
        assert (await driver.measure())[1] == pytest.approx(FLAT, rel=0.02)
        device.has_diffuser = True
        with pytest.raises(InstrumentError, match="its diffuser is on"):
            await driver.measure()
        device._model = "2501"
        with pytest.raises(InstrumentError, match="whose commands differ"):
            await driver.connect()

    run(tmp_path, "meter", rigs.meter("specbos 1211"), steps)


@pytest.mark.parametrize("kind", ["text profile", "binary profile", "PR-655", "specbos 1211", "bridged meter"])
def test_saturation_and_darkness_are_told_apart_and_are_no_reading(tmp_path, kind):
    async def steps(driver, settings, bench):
        bench.show(FLAT)
        for fault, error in [("saturation", OverloadError), ("too_dark", TooDarkError)]:
            bench.faults["meter"].add(fault)
            with pytest.raises(error):
                await driver.measure()
        assert (await driver.measure())[1].mean() == pytest.approx(1e-3, rel=0.01)

    run(tmp_path, "meter", rigs.meter(kind), steps)


@pytest.mark.parametrize("kind", ["text profile", "PR-670", "specbos 1201"])
def test_another_unit_than_the_rigs_is_refused(tmp_path, kind):
    tables = rigs.meter(kind)
    tables["meter"]["serial_number"] = "0000"
    with pytest.raises(InstrumentError, match="serial_number '0000'"):
        run(tmp_path, "meter", tables, lambda driver, *_: driver.connect())


def test_a_late_identity_cannot_let_a_late_spectrum_pass(tmp_path):
    """The first handshake is answered only after the second was sent, whose own reply then comes later still."""

    async def steps(driver, settings, bench):
        await driver.connect()
        for duration_s in (0.75, 0.6, 0.45):
            bench.faults["meter"].add("late", duration_s)
        for level in range(1, 5):
            bench.show(level * FLAT)
            try:
                assert (await driver.measure())[1].mean() == pytest.approx(level * 1e-3, rel=0.01)
            except LostInstrumentError:
                assert level < 3

    run(tmp_path, "meter", rigs.meter("text profile", timeout_s=0.3), steps)


def test_one_cubes_late_acknowledgement_does_not_speak_for_a_dead_one_on_its_port(tmp_path):
    async def steps(driver, settings, bench):
        for late_s in (0.75, 0.35):  # the retry's own reply is slow too
            bench.faults["test"].add("late", late_s)
        await driver.apply([1] * 14)
        bench.faults["test"].device._cubes.pop(1)
        with pytest.raises(LostInstrumentError):
            await driver.apply([0] * 14)

    run(tmp_path, "test", rigs.lamps("cubes on one port", timeout_s=0.5), steps)


@pytest.mark.parametrize("kind", ["macro", "no identify"])
def test_a_reading_that_was_given_up_leaves_no_later_one_a_light_behind(tmp_path, kind):
    async def steps(driver, settings, bench):
        bench.show(FLAT)
        await driver.measure()
        bench.faults["meter"].add("late", 0.7)
        with suppress(LostInstrumentError):
            await driver.measure()
        for level in (2, 3):
            bench.show(level * FLAT)
            assert (await driver.measure())[1].mean() == pytest.approx(level * 1e-3, rel=0.01)

    tables = rigs.meter("folder" if kind == "macro" else "text profile", timeout_s=0.5)
    mute = rigs.METER | {"identify": "", "identity_prefix": "", "timeout_s": 0.5}
    tables["meter"] |= {"exports": "macro"} if kind == "macro" else {"profile": mute}
    run(tmp_path, "meter", tables, steps)


def test_a_meter_that_answers_with_its_last_scan_is_asked_twice(tmp_path):
    async def steps(driver, settings, bench):
        lights = iter([5 * FLAT, FLAT])
        bench.show(FLAT)
        scale = bench.look("test") / FLAT
        bench.look = lambda _: next(lights) * scale
        assert (await driver.measure())[1].mean() == pytest.approx(1e-3, rel=0.01)

    tables = rigs.meter("text profile")
    tables["meter"]["profile"] |= {
        "stale_scans": 1,
        "identify": "",
        "identity_prefix": "",
        "set_up": {"X": "ERROR 1"},
        "errors": {},
        "timeout_s": 0.3,
    }
    run(tmp_path, "meter", tables, steps)


def test_a_port_is_found_by_its_usb_identity_and_never_guessed(monkeypatch):
    def plug(*ports):
        found = [SimpleNamespace(device=d, description="", vid=0x403, pid=0x6001, serial_number=s) for d, s in ports]
        monkeypatch.setattr("serial.tools.list_ports.comports", lambda: found)

    plug(("COM3", "A1"), ("COM4", "A12"))
    assert (resolve("usb:0403:6001:a1"), resolve("COM9")) == ("COM3", "COM9")
    with pytest.raises(OSError, match="matches COM3 and COM4"):
        resolve("usb:0403:6001")
    plug(("COM7", "A1"))
    assert resolve("usb:0403:6001:A1") == resolve("usb:0403:6001") == "COM7"
    with pytest.raises(OSError, match="no such USB device"):
        resolve("usb:0403:6001:A12")
    assert [*map(visa_resource, ["COM7", "GPIB0::5::INSTR"])] == ["ASRL7::INSTR", "GPIB0::5::INSTR"]


@pytest.mark.parametrize("kind", ["PR-655", "specbos 1211", "bridged meter"])
def test_a_transcript_replays_and_a_changed_one_does_not(tmp_path, kind):
    async def steps(driver, settings, bench):
        await driver.connect()
        bench.faults["meter"].add("too_dark")
        with pytest.raises(TooDarkError):
            await driver.measure()
        bench.faults["meter"].add("noise")
        await driver.measure()

    run(tmp_path, "meter", rigs.meter(kind, 0.5), steps, record=(file := tmp_path / "t.jsonl"))
    assert replay(file) == 3
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    assert entries[0]["simulated"]
    [entry for entry in entries if "call" in entry][-1]["result"][1][50] *= 2
    file.write_text("\n".join(map(json.dumps, entries)))
    with pytest.raises(LabError, match="call 3, measure, no longer goes as recorded"):
        replay(file)
    file.write_text("[]")
    with pytest.raises(InputError, match="not a whole transcript"):
        replay(file)
