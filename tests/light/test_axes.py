"""Moving a light along an axis, judged by colour-science on a lamp whose light is a formula."""

import colour
import pytest

from labctl.light import design
from labctl.light.axes import Standard, axes_problem
from labctl.light.moving import as_measured, moved_drives
from labctl.light.targets import Target, Tolerance
from labctl.spectrum import GRID_NM
from tests.support.colour_science import by_colour_science, lux_by_colour_science
from tests.support.odd_lamps import OddLamp

TARGET = Target(cct_k=4000, lux=100, rf=88)
TRUE_LAMP = OddLamp()


def measure(spectrum):
    xy = colour.XYZ_to_xy(spectrum @ colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM])
    u_prime, v_prime = colour.xy_to_Luv_uv(xy)
    theirs = by_colour_science(spectrum)
    colours = {"x": xy[0], "y": xy[1], "u_prime": u_prime, "v_prime": v_prime, "cct_k": theirs.CCT, "duv": theirs.D_uv}
    return colours | {"lux": lux_by_colour_science(spectrum), "rf": theirs.R_f}


@pytest.fixture(scope="module")
def tuned():
    """A model that is 4% too bright, corrected by one reading."""
    lamp = TRUE_LAMP.model().scaled(1.04)
    drives = design.attempt(lamp, TARGET.within(Tolerance())).drives
    return as_measured(lamp, drives, TRUE_LAMP.light(drives)), drives


@pytest.mark.parametrize(
    ("offsets", "held"),
    [
        ({"u_prime": 0.006}, "v_prime"),
        ({"y": -0.01}, "x"),
        ({"cct_k": -600, "duv": -0.005}, "rf"),
        ({"lux": 1.4}, "u_prime"),
        ({"rf": -5}, "v_prime"),
    ],
)
def test_a_light_moves_along_its_axes_and_in_nothing_else(tuned, offsets, held):
    lamp, drives = tuned
    standard = Standard(TARGET, TRUE_LAMP.light(drives))
    moved = TRUE_LAMP.light(moved_drives(lamp, standard.goal(offsets, Tolerance()), drives))
    before, after = measure(standard.spectrum), measure(moved)
    for (axis, wanted), ours in zip(offsets.items(), standard.offsets(moved, list(offsets))[0], strict=True):
        theirs = after[axis] / before[axis] if axis == "lux" else after[axis] - before[axis]
        assert theirs == pytest.approx(wanted, rel=0.1)
        assert ours == pytest.approx(theirs, rel=0.01)
    assert after[held] == pytest.approx(before[held], abs=0.5 if held == "rf" else 0.0005)
    assert after["lux"] == pytest.approx(before["lux"] * offsets.get("lux", 1), rel=0.01)


def test_axes_that_a_light_cannot_have_are_named():
    assert axes_problem(["cct_k", "duv", "lux"], TARGET) == ""
    assert "u_prime" in axes_problem(["uprime"], TARGET)
    assert "do not go together" in axes_problem(["x", "v_prime"], TARGET)
    assert "not a white" in axes_problem(["rf"], Target(x=0.2, y=0.6, lux=10))
