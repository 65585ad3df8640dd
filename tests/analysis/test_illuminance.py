"""Models of lights that were rated at several illuminances."""

import numpy as np
import pandas as pd
import pytest

import labctl
from labctl.errors import InputError
from labctl.light import white
from labctl.spectrum import GRID_NM
from tests.support.studies import tuning_of


def long_table(ratings):
    """From condition by observer."""
    condition, observer = np.indices(ratings.shape).reshape(2, -1)
    return pd.DataFrame({"observer": observer, "condition": condition, "rating": ratings.ravel()})


@pytest.fixture(scope="module")
def at_three_illuminances(tuned_original):
    """Four spectra, each at 30, 100 and 300 lx, and ratings that follow only the illuminance."""
    shapes = np.array([light.irradiance for light in tuning_of(tuned_original).lights if light.role == "condition"][:4])
    lux = np.tile([30, 100, 300], 4)
    spectra = np.repeat(shapes / white.lux(shapes)[:, None], 3, axis=0) * lux[:, None]
    frame = pd.DataFrame(spectra, columns=GRID_NM)
    frame.attrs["unit"] = "W/(m2 nm)"
    noise = np.random.default_rng(0).normal(0, 0.4, (12, 8))
    return frame, long_table((2 + 4 * np.log10(lux / 30)[:, None] + noise).clip(1, 7))


def test_a_model_uses_illuminance_and_flags_a_lamp_beyond_it(at_three_illuminances, tmp_path):
    spectra, ratings = at_three_illuminances
    labctl.fit(spectra=spectra, ratings=ratings, ends=(1, 7)).model.save(model := tmp_path / "model.json")
    lamps = pd.DataFrame(spectra.to_numpy()[1] * np.array([[0.55], [1.7], [30]]), columns=GRID_NM)
    lamps.attrs = spectra.attrs
    dim, bright, glaring = labctl.predict(model, lamps)
    assert [dim["score"], bright["score"]] == pytest.approx(2 + 4 * np.log10([55 / 30, 170 / 30]), abs=0.4)
    assert ("illuminance" in dim["outside"], "3000 lx, against 30-300" in glaring["outside"]) == (False, True)
    relative = (GRID_NM, spectra.to_numpy()[1] * 1e6)
    assert labctl.predict(model, relative)[0]["lux"] == 100
    assert labctl.predict(model, relative, lux=170)[0]["score"] == pytest.approx(bright["score"])
    assert labctl.predict(model, (GRID_NM, spectra.to_numpy()[1] * 2000), "mW/m2/nm")[0]["lux"] == pytest.approx(200)
    with pytest.raises(InputError, match="knows only 30-300 lx"):
        labctl.predict(model, relative, lux=3000)


def test_spectra_with_no_unit_are_refused_if_the_ratings_follow_their_level(at_three_illuminances):
    spectra, ratings = at_three_illuminances
    unlike = spectra.to_numpy() * np.random.default_rng(0).normal(1, 1e-3, spectra.shape)
    with pytest.raises(InputError, match="ratings follow the spectra's level"):
        labctl.fit(spectra=(GRID_NM, unlike), ratings=ratings)
