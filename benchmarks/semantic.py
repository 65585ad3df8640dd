"""Semantic scales: real ratings of colours, suggestions to SIMULATED raters, and the search's time and memory."""

import asyncio
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from harness import reference_file, report
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labctl
from labctl.analysis.semantic.search import PairSearch, Wish, lighter_first, nearest_samples
from labctl.light.surfaces import tristimulus
from labctl.tui.suggest_app import SuggestApp
from labctl.tui.suggest_pane import SuggestPane
from labctl_simulators.glazes import glaze_names, glaze_reflectance
from labctl_simulators.impressions import ColourRater, true_scores

SCALES = ["cold-warm", "hard-soft", "dark-light", "artificial-natural", "quiet-lively"]
MOST_RMSE = {"Happy": 13.1, "Sad": 8.5, "Angry": 12.4}
STUDIES, PAIRS, RATERS, WISHES = 3, 500, 50, 100


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def plain_process(table, scale, refits_kernel=True):
    """scikit-learn's, on L, a, b and chroma: the errors when each colour is left out.

    To fit its kernel once, on them all, is quicker and favours it.
    """
    x = np.column_stack([table[["L", "a", "b"]], np.hypot(table.a, table.b)])
    kernel = ConstantKernel() * RBF() + WhiteKernel()
    process = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    with warnings.catch_warnings(action="ignore"):
        if not refits_kernel:
            process[-1].set_params(kernel=process.fit(x, table[scale])[-1].kernel_, optimizer=None)
        return cross_val_predict(process, x, table[scale], cv=LeaveOneOut()) - table[scale]


def ours_left_out(table, scales):
    """A whole new fit without each colour, so that nothing of it can leak."""
    samples, errors = table[["L", "a", "b"]].assign(name=[f"c{n}" for n in range(len(table))]), []
    ratings = table[scales].assign(name=samples.name)
    for row in range(len(table)):
        model = labctl.fit_semantic(samples, ratings.drop(row), networks=False).model
        errors.append(model.predict(np.array([row]), np.array([row]))[0][:, 0] - table[scales].iloc[row])
    return dict(zip(scales, np.transpose(errors), strict=True))


def real_ratings():
    table = pd.read_csv(reference_file("ratings/bcp37_means.csv"))
    for scale, errors in ours_left_out(table, [*MOST_RMSE]).items():
        ours, theirs, most = rms(errors), rms(plain_process(table, scale)), MOST_RMSE[scale]
        work = f"leave-one-out RMSE, 37 colours, {scale.lower()}"
        report(work, f"{ours:.1f}", f"scikit-learn {theirs:.1f}", f"{ours / theirs:.2f}", most, ours <= most)
    table = pd.read_csv(reference_file("ratings/uw71_concept_means.csv"))
    found = labctl.fit_semantic(ratings=table, networks=False).scales
    ours, theirs = np.transpose([(each.rmse, rms(plain_process(table, name, False))) for name, each in found.items()])
    print(
        f"  71 colours, with no target: mean RMSE {ours.mean():.4f} against scikit-learn's {theirs.mean():.4f}, "
        f"and lower on {(ours < theirs).sum()} of {len(ours)} concepts"
    )


def library(count, rng):
    """The simulated glazes and, beyond their 310, others near them."""
    at_nm, names = np.arange(360.0, 751, 10), glaze_names()
    lab = tristimulus(at_nm, np.array([glaze_reflectance(name, at_nm) for name in names]))[1]
    more = rng.choice(lab, count - len(lab)) + rng.normal(0, 3, (count - len(lab), 3))
    return names + [f"more-{n}" for n in range(len(more))], np.vstack([lab, more])


def drawn(count, samples, rng):
    return np.array([rng.choice(samples, 2, replace=False) for _ in range(count)])


def rated(labs, seed, raters=RATERS):
    """Rater by pair by scale, from 1 to 5."""
    panel = [ColourRater(seed, str(n)) for n in range(raters)]
    return np.array([[[1 + round(4 * r.rate(scale, pair)) for scale in SCALES] for pair in labs] for r in panel])


def study(seed, samples=310, **options):
    names, lab = library(samples, rng := np.random.default_rng(seed))
    ratings = rated(lab[pairs := drawn(PAIRS, samples, rng)], seed)
    table = pd.DataFrame(ratings.reshape(-1, len(SCALES)), columns=SCALES).assign(
        observer=np.repeat(range(RATERS), PAIRS),
        condition=[f"{names[a]} + {names[b]}" for a, b in pairs] * RATERS,
        simulated=True,
    )
    colours = pd.DataFrame(lab, columns=[*"Lab"]).assign(name=names)
    return labctl.fit_semantic(colours, table, **options).model, pairs, ratings.mean(axis=0)


def converged_networks(lab, pairs, means, wishes):
    """The paper's three networks by L-BFGS, lest our optimiser be what holds them back."""
    labs = lab[lighter_first(lab, pairs)]
    network = MLPRegressor(
        hidden_layer_sizes=30, activation="logistic", solver="lbfgs", alpha=0.01, max_iter=3000, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        return np.dstack([25 * network.fit(means - 3, labs[..., n] / 25).predict(wishes - 3) for n in range(3)])


def one_study(seed):
    """A wish is what a new panel says of a new pair, or any scores from 2 to 4. Another new panel judges each pick."""
    (model, pairs, means), rng = study(seed), np.random.default_rng(seed + 1)
    lab, every = model.lab, np.column_stack(np.triu_indices(len(model.lab), 1))
    truth = np.column_stack([1 + 4 * true_scores(scale, lab[every]) for scale in SCALES])
    kinds = {"real": rated(lab[drawn(WISHES, len(lab), rng)], seed + 1).mean(axis=0)}
    kinds["any"] = rng.uniform(2, 4, (WISHES, len(SCALES)))
    for kind, wishes in kinds.items():
        best = [labctl.suggest(model, dict(zip(SCALES, wish, strict=True)), count=1).suggestions[0] for wish in wishes]
        picks = {
            "ours": np.array([each.places for each in best]),
            "paper": nearest_samples(lab, model.networks.colours(wishes)),
            "converged": nearest_samples(lab, converged_networks(lab, pairs, means, wishes)),
            "oracle": every[[np.square(truth - wish).sum(axis=1).argmin() for wish in wishes]],
        }
        said = {name: rated(lab[each], seed + 2).mean(axis=0) for name, each in picks.items()}
        low, score, high = np.moveaxis([[(s.low, s.score, s.high) for s in b.scores.values()] for b in best], 2, 0)
        yield {name: rms(each - wishes) for name, each in said.items()} | {
            "kind": kind,
            "covered": np.mean((low <= said["ours"]) & (said["ours"] <= high)),
            "surprise": rms(said["ours"] - score),
        }


def suggestions():
    found = pd.DataFrame(row for seed in range(10, 10 * STUDIES + 1, 10) for row in one_study(seed))
    real, any_ = (found[found.kind == kind].mean(numeric_only=True) for kind in ("real", "any"))
    for title, row in [("a wish that some pair meets", real), ("any scores from 2 to 4", any_)]:
        ratio = row.ours / (theirs := min(row.paper, row.converged))
        work = f"RMS miss of {title}, 1-5"
        report(work, f"{row.ours:.3f}", f"inverse networks {theirs:.3f}", f"{ratio:.2f}", "0.5", ratio <= 0.5)
        print(
            f"  {title}: ours {row.ours:.3f}, networks {row.paper:.3f} by Adam and {row.converged:.3f} by L-BFGS, the "
            f"hidden truth's pick {row.oracle:.3f}. Our picks' RMSE is {row.surprise:.3f}, and {row.covered:.0%} are "
            "within their 95% intervals"
        )


def query_ms(model, repeats):
    search, rng = PairSearch(model), np.random.default_rng(0)
    search.best(Wish({0: 3}))
    start = time.process_time()
    for wish in rng.uniform(2, 4, (repeats, len(SCALES))):
        search.best(Wish(dict(enumerate(wish))))
    return 1000 * (time.process_time() - start) / repeats


async def key_ms(path):
    """From an arrow to the screen drawn anew, as CPU time."""
    async with SuggestApp(SuggestPane(path)).run_test(size=(120, 40)) as pilot:
        await pilot.app.workers.wait_for_complete()
        await pilot.pause(0.5)
        start, keys = time.process_time(), (["right"] * 5 + ["left"] * 5) * 4
        await pilot.press(*keys)
        return 1000 * (time.process_time() - start) / len(keys)


def peak_gb_and_s(*arguments):
    command = [sys.executable, "-m", "labctl", "semantic", "suggest", *map(str, arguments), "--json"]
    process, peak, cpu_s = psutil.Popen(command, stdout=subprocess.DEVNULL), 0, 0
    while process.poll() is None:
        peak, cpu_s = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.01)
    assert process.returncode == 0
    return peak / 1e9, cpu_s


def speed(folder):
    (model := study(1, networks=False)[0]).save(folder / "310.json")
    query, key = query_ms(model, 200), asyncio.run(key_ms(folder / "310.json"))
    report(
        "a key in the TUI, over 47,895 pairs", f"{key:.0f} ms", f"the query {query:.1f} ms", "", "100 ms", key <= 100
    )
    for roles in (None, ("body", "trim")):
        (model := study(2, 3000, networks=False, roles=roles)[0]).save(path := folder / "3000.json")
        peak_gb, cpu_s = peak_gb_and_s("warm=4", "soft=3", "--model", path)
        work = f"peak memory, 3,000 samples{', with roles' if roles else ''}"
        report(work, f"{peak_gb:.2f} GB", f"{cpu_s:.0f} s, then {query_ms(model, 10):.0f} ms", "", "1 GB", peak_gb <= 1)


def run():
    real_ratings()
    suggestions()
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
