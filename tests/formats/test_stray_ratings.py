"""Codes for a missing value among ratings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.formats.stray_ratings import stray_value
from tests.support.commands import json_of


def long_table(ratings):
    """From condition by observer."""
    condition, observer = np.indices(ratings.shape).reshape(2, -1)
    return pd.DataFrame({"observer": observer, "condition": condition, "rating": ratings.ravel()})


@pytest.mark.parametrize("code", [99, 999, -99, -9, -1, 88, 55])
@pytest.mark.parametrize("layout", ["long", "grid"])
def test_a_code_among_ratings_is_refused_by_its_cell(tmp_path, code, layout):
    ratings = np.random.default_rng(0).integers(1, 8, (10, 5))
    ratings[3, 2] = code
    if layout == "long":
        long_table(ratings).to_csv(file := tmp_path / "r.csv", index=False)
    else:
        pd.DataFrame(ratings, columns=[*"ABCDE"]).to_csv(file := tmp_path / "r.csv", index_label="condition")
    cell = "line 19, column 'rating'" if layout == "long" else "line 5, column 'C'"
    for read in (labctl.reliability, labctl.read_ratings):
        with pytest.raises(InputError, match=f"{cell}: {code} is far from the other ratings, which run from 1 to 7"):
            read(file)
    with pytest.raises(InputError, match=f"{cell}: {code} is beyond"):
        json_of("reliability", file, "--ends", 1, 7)
    assert labctl.reliability(file, ends=(-99, 999)).trials == 50


@pytest.mark.parametrize(
    ("ends", "codes"),
    [
        ((1, 7), [97, 98, 99]),
        ((1, 7), [-7, -8, -9]),
        ((1, 7), [99] * 200),
        ((0, 10), [-9]),
        ((0, 100), [-99]),
        ((1, 5), [9]),
        ((-3, 3), [9]),
        ((-3, 3), [-9]),
    ],
)
def test_codes_are_found_in_numbers_and_on_other_scales(ends, codes):
    assert stray_value(np.r_[np.arange(ends[0], ends[1] + 1).repeat(10), codes].astype(float)) in codes


@given(st.integers(0, 9999), st.sampled_from([(1, 5), (1, 9), (-3, 3), (0, 10), (0, 100), (1, 99)]), st.booleans())
def test_honest_ratings_are_not_taken_for_codes(seed, ends, is_whole):
    rng, (low, high) = np.random.default_rng(seed), ends
    ratings = np.clip(rng.normal(rng.uniform(low, high), (high - low) / 4, 60), low, high)
    assert stray_value(ratings.round() if is_whole else ratings) is None
    assert stray_value(rng.lognormal(3, 0.7, 60).round()) is None  # magnitude estimates
