"""A ladder's levels and drives, on lamps whose light is a formula."""

import itertools
import json
import re

import numpy as np
import pytest

from labctl.errors import InputError
from labctl.light import design
from labctl.light.ladder import most_steps, spaced_levels
from labctl.light.ladder_design import LadderDesigner
from labctl.light.lattice import nearest_whole_drives
from labctl.light.targets import Target, Tolerance
from tests.support.colour_science import lux_by_colour_science, uv_prime_by_colour_science
from tests.support.odd_lamps import OddLamp


def designer_on(true_lamp, axis, lux=100):
    lamp = true_lamp.model()
    target = Target(cct_k=4000, lux=lux)
    return LadderDesigner(lamp, target, design.attempt(lamp, target.within(Tolerance())).drives, axis, Tolerance())


def test_levels_are_geometric_from_the_smallest_change_unless_that_is_too_fine():
    assert spaced_levels("duv", [-0.008, -0.001], 4, 1e-4) == (-0.001, -0.002, -0.004, -0.008)
    assert spaced_levels("lux", [1.1, 1.4641], 3, 0.004) == (1.1, 1.21, 1.4641)
    assert spaced_levels("cct_k", [10, 160], 5, 12) == pytest.approx((10, 22, 42.6, 82.6, 160), abs=0.1)


def test_levels_keep_their_ends_and_their_gap_whenever_they_fit():
    rng = np.random.default_rng(1)
    for _ in range(300):
        low, span = 10 ** rng.uniform(0, [1, 3])
        steps = rng.integers(2, min(most_steps("rf", [low, low + span], 1), 101) + 1)
        levels = spaced_levels("rf", [low, low + span], steps, 1)
        assert (len(levels), levels[0], levels[-1]) == pytest.approx((steps, low, low + span), rel=1e-5)
        assert np.diff(levels).min() > 0.99


def test_the_beam_search_finds_what_trying_every_drive_finds():
    true_lamp = OddLamp(channels=4, max_drive=63)
    lamp = true_lamp.model()
    rng = np.random.default_rng(2)
    for _ in range(5):
        exact = rng.uniform(5, 50, 4)
        weights = rng.normal(size=(401, 4)) * [100, 100, 1, 1]

        def residuals(spectra, exact=exact, weights=weights):
            return (spectra - lamp.spectrum(exact)) @ weights

        every = exact.round() + np.array(list(itertools.product(range(-3, 4), repeat=4)))
        best = every[np.square(residuals(lamp.spectrum(every))).sum(axis=1).argmin()]
        assert nearest_whole_drives(lamp, residuals, exact).tolist() == best.tolist()


def test_a_ladder_on_an_8_bit_lamp_changes_along_its_axis_alone():
    true_lamp = OddLamp(max_drive=255)
    designer = designer_on(true_lamp, "v_prime")
    steps = designer.design([-0.005, -0.0005], 8)
    lights = np.array([true_lamp.light(drives) for drives in (designer.drives, *steps.values())])
    u_prime, v_prime = uv_prime_by_colour_science(lights).T
    assert v_prime[1:] - v_prime[0] == pytest.approx(list(steps), rel=0.15)
    assert (np.diff(v_prime) < 0).all()
    assert u_prime == pytest.approx(u_prime[0], abs=0.00025)
    assert [lux_by_colour_science(light) for light in lights] == pytest.approx([100] * 9, rel=0.01)


@pytest.mark.thorough
def test_steps_finer_than_the_drives_are_refused_with_a_ladder_that_works():
    designer = designer_on(OddLamp(channels=8, max_drive=255), "u_prime", lux=40)
    with pytest.raises(InputError, match="finer than its drives") as refusal:
        designer.design([0.0001, 0.01], 30)
    ends, steps = re.search(r"(\[.*\]) with steps = (\d+)", str(refusal.value)).groups()
    assert len(designer.design(json.loads(ends), int(steps))) == int(steps)


def test_a_range_beyond_the_lamp_is_refused_with_how_far_it_goes():
    designer = designer_on(OddLamp(), "lux")
    with pytest.raises(InputError, match="beyond the lamp") as refusal:
        designer.design([1.1, 40], 3)
    farthest = float(re.search(r"about (\S+)", str(refusal.value))[1])
    assert max(designer.design([1.1, farthest], 3)) == farthest > 1.5
