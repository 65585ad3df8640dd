"""A vendor's library in a process of its own."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from labctl import testing
from labctl.errors import InstrumentError, LostInstrumentError, NotCalibratedError
from labctl.instruments import Site
from labctl_drivers.bridge import BridgeLamp, xrite
from labctl_drivers.settings import BridgeLampSettings, XriteSettings

MOODY = """
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    mood = request.get("levels", [0])[0]
    if mood == 1:
        sys.exit("cannot find cube.dll")
    if mood == 2:
        time.sleep(60)
    if mood == 3:
        os._exit(3)
    with open("calls.txt", "a") as log:
        print(os.getpid(), request["op"], request["options"]["cube"], file=log)
    print("chatter\\n" + json.dumps({"id": request["id"], "identity": "moody"}))
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    if sys.platform == "win32" or not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    monkeypatch.setenv("FAKE_XRITE_PORT", str(tmp_path / "port.txt"))

    def build(*flags, **settings):
        source = Path(__file__).with_name("fake_xrite.c")
        subprocess.run(["cc", "-shared", "-fPIC", *flags, "-o", tmp_path / "Ci.dll", source], check=True)
        table = XriteSettings(**{"driver": "xrite", "port": "Ci.dll", "full_scale": 100} | settings)
        return xrite("spectrophotometer", table, Site(tmp_path))

    return build


def closing(driver, steps):
    async def main():
        try:
            return await steps()
        finally:
            await driver.close()

    return asyncio.run(main())


def test_the_x_rite_route_meets_the_contract(library, tmp_path):
    place = lambda grey: (tmp_path / "port.txt").write_text(str(100 * grey))  # noqa: E731
    place(0.9)
    asyncio.run(testing.check_spectrophotometer(library(), lambda step: None, place))


def test_each_x_rite_reading_is_fresh_and_has_its_conditions_and_a_crash_costs_only_the_calibration(library, tmp_path):
    driver, port = library(options={"Aperture": "SAV"}, serial_number="000123"), tmp_path / "port.txt"

    async def steps():
        state = await driver.calibration()
        assert (state.is_calibrated, "white tile" in state.steps["White"]) == (False, True)
        for step in state.steps:
            await driver.calibrate(step)
        port.write_text("50")
        readings = await driver.measure()
        assert [(each.specular, each.aperture, each.uv, each.values[39]) for each in readings] == [
            ("SCI", "SAV", "UV Cal", 0.5),
            ("SCE", "SAV", "UV Cal", 0.46),
        ]
        assert readings[0].wavelength_nm[[0, -1]].tolist() == [360, 750]
        port.write_text("abort")
        with pytest.raises(NotCalibratedError):
            await driver.measure()

    closing(driver, steps)


@pytest.mark.parametrize(
    ("flags", "settings", "message"),
    [
        (["-DOLD"], {}, "lacks GetLastErrorString"),
        ([], {"port": "absent.dll"}, r"This Python has \d\d bits"),
        ([], {"options": {"Zoom": "1"}}, "SetOption.*no such setting"),
        ([], {"serial_number": "999"}, "serial_number '999'"),
        ([], {"python": "no-such-python"}, "no-such-python"),
    ],
)
def test_a_wrong_x_rite_set_up_is_named(library, flags, settings, message):
    driver = library(*flags, **settings)
    with pytest.raises(InstrumentError, match=message):
        closing(driver, driver.connect)


@pytest.mark.thorough
def test_a_bridge_that_dies_or_hangs_is_replaced_and_one_process_serves_a_shared_port(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    (tmp_path / "launcher.py").write_text(
        "import subprocess, sys; sys.exit(subprocess.call([sys.executable, 'moody.py']))"
    )
    table = {"driver": "bridge", "port": "COM3", "command": ["python", "launcher.py"], "channels": 3, "max_drive": 255}
    site = Site(tmp_path)
    first, second = (
        BridgeLamp("lamp", BridgeLampSettings(**table, timeout_s=0.6, options={"cube": n}), site) for n in (1, 2)
    )

    async def steps():
        for mood, message in [(1, "status 1. cannot find cube.dll"), (2, "no reply within"), (3, "status 3")]:
            with pytest.raises(LostInstrumentError, match=message):
                await first.apply([mood, 0, 0])
        await first.apply([0, 0, 0])
        await second.apply([0, 0, 0])
        await second.close()

    closing(first, steps)
    assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path)]
    pids, operations, cubes = zip(*map(str.split, (tmp_path / "calls.txt").read_text().splitlines()[-4:]), strict=True)
    assert (len(set(pids)), operations, cubes) == (1, ("connect", "set") * 2, ("1", "1", "2", "2"))
