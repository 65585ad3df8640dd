"""How often a condition's 95% interval holds its true score, on SIMULATED ratings, beside Student's t."""

import numpy as np
import pandas as pd
from harness import report
from scipy import stats

import labctl

STUDIES, CONDITIONS = 1000, 20
DESIGNS = [(3, 20), (5, 20), (10, 20), (34, 20), (12, 8), (34, 8), (6, 8)]
"""The observers, and the conditions that each rates."""


def ratings_of(truth, observers, each, rng):
    """Two conditions are everyone's, and the observers take the others in turn."""
    in_turn = 2 + np.arange(observers * (each - 2)).reshape(observers, -1) % (CONDITIONS - 2)
    condition = np.column_stack([np.tile([0, 1], (observers, 1)), in_turn]).ravel()
    observer = np.repeat(np.arange(observers), each)
    rating = truth[condition] + rng.normal(0, 0.7, observers)[observer] + rng.normal(0, 1, len(observer))
    return pd.DataFrame({"observer": observer, "condition": condition, "rating": rating, "simulated": True})


def one_study(observers, each, rng):
    """The share of intervals that hold the truth, and their width, for labctl and for each condition's own t."""
    truth = rng.uniform(2, 8, CONDITIONS)
    ratings = ratings_of(truth, observers, each, rng)
    rows = sorted(labctl.reliability(ratings).by_condition, key=lambda row: int(row.name))
    ours = np.array([(row.low, row.high) for row in rows]).T
    groups = ratings.groupby("condition").rating
    theirs = stats.t.interval(0.95, groups.size() - 1, groups.mean(), groups.sem())
    return [(np.mean((low <= truth) & (truth <= high)), np.mean(high - low)) for low, high in (ours, theirs)]


def run():
    rng = np.random.default_rng()
    for observers, each in DESIGNS:
        studies = [one_study(observers, each, rng) for _ in range(STUDIES)]
        (covered, width), (t_covered, t_width) = np.mean(studies, axis=0)
        work = f"SIMULATED, {observers} observers, {each} of {CONDITIONS} each"
        ratio = f"{width / t_width:.2f}"
        report(work, f"cover {covered:.1%}", f"Student's t {t_covered:.1%}", ratio, "93-97%", 0.93 <= covered <= 0.97)
