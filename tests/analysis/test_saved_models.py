"""A saved model that was damaged, or changed by hand."""

import json

import numpy as np
import pytest

from labctl.analysis.model import Model
from labctl.errors import InputError
from labctl.light import tm30


@pytest.fixture(scope="module")
def model():
    return Model.fitted(tm30.planckian(np.linspace(2700, 4200, 8)), np.linspace(2, 6, 8), (1, 7)).model_dump_json()


@pytest.mark.parametrize(
    "change",
    [{"feature_means": [10**400]}, {"level_edges": [np.nan, 5]}, {"scale": [4, 4]}, {"logit_sd": 1e300}],
    ids=range(4),
)
def test_a_model_with_an_impossible_number_is_refused(saved_file, model, change):
    assert Model.read(saved_file(model)).scale == (1, 7)
    with pytest.raises(InputError, match="not a whole labctl model"):
        Model.read(saved_file(json.dumps(json.loads(model) | change)))


def test_a_model_of_more_lights_than_a_fit_takes_is_refused(saved_file, model):
    process = (stored := json.loads(model))["process"]
    process |= {key: process[key][:1] * 3001 for key in ("x", "y", "noises")}
    with pytest.raises(InputError, match="not a whole labctl model"):
        Model.read(saved_file(json.dumps(stored)))
