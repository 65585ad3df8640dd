"""Test a lab's own function with no hardware. The `labctl_bench` fixture comes with labctl.

pytest test_lab_script.py
"""

import pytest

from labctl.client import Client


def drive_for(lab: Client, channel: int, lux: float) -> int:
    """The code under test: the lowest drive at which one channel gives this illuminance."""
    low, high = 0, 1023
    while low < high:
        middle = (low + high) // 2
        lab.set_drives(middle * (each == channel) for each in range(14))
        low, high = (middle + 1, high) if lab.measure().lux < lux else (low, middle)
    return low


def test_the_drive_that_is_found_gives_the_illuminance(labctl_bench: Client) -> None:
    labctl_bench.confirm_empty()
    drive = drive_for(labctl_bench, channel=6, lux=40)
    labctl_bench.set_drives(drive * (each == 6) for each in range(14))
    assert labctl_bench.measure().lux == pytest.approx(40, rel=0.03)
