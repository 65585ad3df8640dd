"""Simulated glazes, their ratings, and a model fitted to them."""

from functools import cache

import numpy as np
import pandas as pd

import labctl
from labctl.light.surfaces import tristimulus
from labctl_simulators.glazes import glaze_names, glaze_reflectance
from labctl_simulators.impressions import ColourRater

SCALES = ["cold-warm", "hard-soft", "quiet-lively"]
AT_NM = np.arange(360.0, 751, 10)
NAMES = glaze_names()[::5]


@cache
def glazes():
    return tristimulus(AT_NM, np.array([glaze_reflectance(name, AT_NM) for name in NAMES]))[1]


def samples_table():
    return pd.DataFrame(glazes(), columns=[*"Lab"]).assign(name=NAMES)


def some_pairs(count, seed=0):
    every = np.column_stack(np.triu_indices(len(NAMES), 1))
    return np.random.default_rng(seed).permuted(np.random.default_rng(seed).choice(every, count, replace=False), axis=1)


def ratings_table(pairs=120, raters=12):
    panel = [ColourRater(1, f"P{n}") for n in range(raters)]
    rows = [
        (f"P{n}", f"{NAMES[a]} + {NAMES[b]}", scale, 1 + round(4 * rater.rate(scale, glazes()[[a, b]])), True)
        for n, rater in enumerate(panel)
        for a, b in some_pairs(pairs)
        for scale in SCALES
    ]
    return pd.DataFrame(rows, columns=["observer", "condition", "scale", "rating", "simulated"])


def means_table(scores, pairs):
    return pd.DataFrame(scores | {"condition": [f"{NAMES[a]} + {NAMES[b]}" for a, b in pairs]})


@cache
def fitted():
    return labctl.fit_semantic(samples_table(), ratings_table())
