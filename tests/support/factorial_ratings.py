"""SIMULATED ratings of a grid of CCT by illuminance, from observers who differ in more than an offset."""

import itertools

import numpy as np
import pandas as pd

from labctl.analysis.factorial.anova import factorial_effects
from labctl.analysis.ratings import Ratings

CCTS_K = (2850, 4000, 6500)
LUXES = (50, 200, 800, 1600)


def grid_ratings(rng, observers, truth=0, slope_sd=0.0, ccts_k=CCTS_K, luxes=LUXES):
    """`truth` is CCT by illuminance. With a `slope_sd`, each observer has slopes, and the noise grows with lux."""
    along_cct, along_lux = np.meshgrid(np.linspace(-1, 1, len(ccts_k)), np.linspace(-1, 1, len(luxes)), indexing="ij")
    shapes = np.array([along_cct, along_lux, along_cct * along_lux])
    noise_sd = 1 + 0.5 * along_lux if slope_sd else 1
    ratings = truth + rng.normal(5, 1, (observers, 1, 1)) + noise_sd * rng.normal(size=(observers, *along_cct.shape))
    ratings += np.tensordot(rng.normal(0, slope_sd, (observers, len(shapes))), shapes, 1)
    rows = itertools.product([f"P{n:02}" for n in range(observers)], ccts_k, luxes)
    return pd.DataFrame(rows, columns=["observer", "cct_k", "lux"]).assign(rating=ratings.ravel())


def in_blocks(rng, table, each):
    """Keep `each` conditions of every observer, dealt so that all are rated about equally often."""
    observers = table.observer.nunique()
    conditions = len(table) // observers
    counts = np.zeros(conditions)
    kept = np.zeros((observers, conditions), bool)
    for row in kept:
        row[np.argsort(counts + rng.uniform(size=conditions))[:each]] = True
        counts += row
    return table[kept.ravel()]


def ratings_and_factors(table, factors=("cct_k", "lux"), labels=("cct_k", "lux")):
    """A condition is a combination of the columns `labels`."""
    names = [" ".join(map(str, row)) for row in zip(*(table[label].tolist() for label in labels), strict=True)]
    exhibits = table["exhibit"].tolist() if "exhibit" in table else [""] * len(table)
    ratings = Ratings.of(table.observer.tolist(), exhibits, names, table.rating, simulated=True)
    rows = [names.index(name) for name in ratings.conditions]
    return ratings, {factor: table[factor].to_numpy()[rows].tolist() for factor in factors}


def analyse(table, factors=("cct_k", "lux"), labels=("cct_k", "lux")):
    return factorial_effects(*ratings_and_factors(table, factors, labels))
