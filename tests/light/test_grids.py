"""The lights of an adjustment, judged by colour-science on a lamp whose light is a formula."""

import numpy as np
import pytest

from labctl.errors import InputError
from labctl.light import design
from labctl.light.axes import Standard
from labctl.light.grids import MovableLight
from labctl.light.lamp import Lamp
from labctl.light.targets import Target, Tolerance
from tests.support.colour_science import by_colour_science, lux_by_colour_science
from tests.support.odd_lamps import OddLamp

TRUE_LAMP = OddLamp()


@pytest.fixture(scope="module")
def light():
    levels = np.linspace(0, 1023, 17)[1:].round()
    lamp = Lamp.fit([levels] * 12, [np.array([TRUE_LAMP.channel(each, at) for at in levels]) for each in range(12)])
    target = Target(cct_k=4000, lux=100)
    drives = design.attempt(lamp, target.within(Tolerance())).drives
    return MovableLight(lamp, Standard(target, lamp.spectrum(drives)), tuple(drives.tolist()), Tolerance())


def test_the_steps_are_even_and_smooth_and_change_nothing_else(light):
    levels = {"duv": np.linspace(-0.01, 0.01, 11)}
    spectra = np.array([TRUE_LAMP.light(light.at(levels, [index]).drives) for index in range(11)])
    theirs = [by_colour_science(spectrum) for spectrum in spectra]
    assert np.diff([each.D_uv for each in theirs]) == pytest.approx(0.002, abs=0.0005)
    assert [each.CCT for each in theirs] == pytest.approx([4000] * 11, abs=25)
    assert list(map(lux_by_colour_science, spectra)) == pytest.approx([100] * 11, rel=0.015)
    assert np.linalg.norm(np.diff(spectra, axis=0), axis=1).max() < 0.04 * np.linalg.norm(spectra[0])


def test_a_fixed_light_makes_up_for_leakage_only_where_that_matters(light):
    spectrum = light.standard.spectrum
    assert light.steady_under(0.001 * spectrum).drives == light.drives
    as_seen = TRUE_LAMP.light(light.steady_under(0.05 * spectrum).drives) + 0.05 * spectrum
    assert lux_by_colour_science(as_seen) == pytest.approx(100, rel=0.01)
    with pytest.raises(InputError, match="its nearest light has lux"):
        light.steady_under(2 * spectrum)


@pytest.mark.parametrize(
    ("axis", "ends", "message"),
    [
        ("lux", (1000, 2000), "at lux 1000, .* Narrow procedure.vary"),
        ("lux", (1.001, 1.0010001), "finer than the lamp"),
    ],
)
def test_a_light_that_the_lamp_cannot_give_is_refused_with_the_cure(light, axis, ends, message):
    with pytest.raises(InputError, match=message):
        light.at({axis: np.linspace(*ends, 5)}, [0])
