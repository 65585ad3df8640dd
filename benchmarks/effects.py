"""Repeated-measures effects on SIMULATED ratings: their false positives, their intervals, and their speed."""

import sys
import time

import numpy as np
from harness import HERE, report
from statsmodels.stats.anova import AnovaRM

from labctl.analysis.factorial.anova import factorial_effects

sys.path.append(str(HERE.parent))
from tests.support.factorial_ratings import analyse, grid_ratings, in_blocks, ratings_and_factors

STUDIES = 1000
SCALES = 12
DESIGNS = {
    "complete": lambda rng, table: table,
    "15% missing": lambda rng, table: table[rng.uniform(size=len(table)) > 0.15],
    "blocks of 8 in 12": lambda rng, table: in_blocks(rng, table, 8),
}


def is_significant(p):
    return p is not None and p < 0.05


def one_study(rng, observers, thin, slope_sd):
    """With no true effect: which tests are significant, and the share of the marginal means' intervals that hold."""
    found = analyse(thin(rng, grid_ratings(rng, observers, slope_sd=slope_sd)))
    any_pair = any(is_significant(each.p) for each in found.post_hoc if each.factor == "lux")
    holds = [each.low <= 5 <= each.high for each in found.by_level if each.low is not None]
    return [*(is_significant(each.p) for each in found.effects), any_pair, np.mean(holds)]


def false_positives(rng):
    for observers in (5, 20):
        for slope_sd, errors in ((0, "spherical"), (1.5, "slopes")):
            for design, thin in DESIGNS.items():
                *rates, covered = np.mean([one_study(rng, observers, thin, slope_sd) for _ in range(STUDIES)], axis=0)
                work = f"SIMULATED, {observers}, {errors}, {design}"
                shown = " ".join(f"{rate:.1%}" for rate in rates)
                is_met = max(rates) <= 0.08 and covered >= 0.93
                report(work, shown, f"intervals cover {covered:.1%}", "", "each under 8%", is_met)


def cpu_s(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(rng):
    table = grid_ratings(rng, 50, ccts_k=range(6), luxes=range(10))
    theirs_s = SCALES * cpu_s(AnovaRM(table, "rating", "observer", ["cct_k", "lux"]).fit)
    for design, rated in (("complete", table), ("blocks of 20", in_blocks(rng, table, 20))):
        given = ratings_and_factors(rated)
        ours_s = cpu_s(lambda given=given: [factorial_effects(*given) for _ in range(SCALES)])
        work = f"{SCALES} scales x 60 x 50 observers, {design}"
        ratio = theirs_s / ours_s
        report(work, f"{ours_s:.2f} s", f"AnovaRM, complete {theirs_s:.0f} s", f"{ratio:.0f}x", "20x", ratio >= 20)


def run():
    rng = np.random.default_rng()
    speed(rng)
    print("False positives of CCT, illuminance, their interaction, and any pair of illuminances:")
    false_positives(rng)
