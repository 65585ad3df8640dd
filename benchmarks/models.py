"""The default model beside the paper's on SIMULATED studies, its intervals, and the time of a refit."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import truths
from harness import peer, reference_file, report

import labctl
from labctl.spectrum import GRID_NM
from labctl.study.folder import create

DESIGNS, STUDIES_A_DESIGN, OBSERVERS, EXHIBITS = 10, 3, 34, 4


def table_of(true_scores, rng, observers=OBSERVERS):
    trials = np.indices((observers, EXHIBITS, len(true_scores))).reshape(3, -1)
    columns = dict(zip(["observer", "exhibit", "condition"], trials, strict=True))
    return pd.DataFrame(columns | {"rating": truths.rated(true_scores, *trials, rng), "simulated": True})


def one_study(name, lights, new_lights, rng):
    """Each model's held-out error, and the share of new lights whose mean rating is within its interval."""
    true = truths.truth(name, *lights, rng)
    ratings = table_of(np.concatenate([true(*lights), true(*new_lights)]), rng)
    is_new = ratings.condition >= len(lights[0])
    fit = labctl.fit(spectra=(GRID_NM, truths.measured(lights[0], rng)), ratings=ratings[~is_new], ends=(0, 10))
    new = pd.DataFrame(labctl.predict(fit.model, (GRID_NM, truths.measured(new_lights[0], rng))))
    observed = ratings[is_new].groupby("condition").rating.mean().reset_index(drop=True)
    return {key: each.rmse for key, each in fit.models.items()} | {
        "covered": observed.between(new.low, new.high).mean()
    }


def accuracy(rng):
    designs = [truths.designed(15, seed) for seed in rng.integers(100, 10**6, DESIGNS + 1).tolist()]
    studies = [(designs[n], designs[n + 1]) for n in range(DESIGNS)] * STUDIES_A_DESIGN
    found = pd.DataFrame(
        {name: pd.DataFrame(one_study(name, *s, rng) for s in studies).mean() for name in truths.NAMES}
    ).T
    for other in ("paper", "paper_median"):
        ratios = found.default / found[other]
        rows = [(name, row.default, row[other], ratios[name], 0.65) for name, row in found.iterrows()]
        for name, ours, theirs, ratio, most in [
            *rows,
            ("on average", found.default.mean(), found[other].mean(), ratios.mean(), 0.5),
        ]:
            target, is_met = f"at most {most}", ratio <= most
            report(
                f"SIMULATED held-out RMSE, {name}",
                f"{ours:.2f}",
                f"{other} {theirs:.2f}",
                f"{ratio:.2f}",
                target,
                is_met,
            )
    for name, covered in found.covered.items():
        report(f"SIMULATED 95% intervals, {name}", f"cover {covered:.1%}", "", "", "93-97%", 0.93 <= covered <= 0.97)
    return np.vstack([each[0] for each in designs])


def timed_s(*arguments):
    began_s = time.perf_counter()
    subprocess.run([sys.executable, "-m", "labctl", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began_s


def refit_s(study, observers):
    """Add sessions until the study has so many observers, and time its fit."""
    with labctl.connect(study) as client:
        for number in range(len(list(study.glob("runs/*session*"))), observers):
            if client.wait(client.start("run", observer=f"P{number}", simulate=True))["drift"]:
                client.wait(client.start("tune"))
        client.shutdown()
    return timed_s("-C", study, "fit")


def refit(spectra, rng):
    with tempfile.TemporaryDirectory() as scratch:
        create(study := Path(scratch) / "study", "fidelity")
        with labctl.connect(study) as client:
            for job in ("calibrate", "design", "tune"):
                client.wait(client.start(job))
        by_observers = [refit_s(study, count) for count in (OBSERVERS, 10 * OBSERVERS)]
        by_spectra, pool = [], rng.dirichlet([0.05] * len(spectra), 600) @ spectra
        for count in (60, 600):
            lights = pool[:count], truths.tm30.reference_illuminant(labctl.metrics(GRID_NM, pool[:count]).cct_k)
            table_of(truths.truth(truths.NAMES[0], *lights, rng)(*lights), rng).to_csv(ratings := study / "r.csv")
            pd.DataFrame(lights[0], columns=GRID_NM).rename_axis("name").to_csv(study / "s.csv")
            by_spectra.append(timed_s("fit", "--spectra", study / "s.csv", "--ratings", ratings))
    report(
        "Refit of 34 observers, from a cold start",
        f"{by_observers[0]:.1f} s",
        "",
        "",
        "about 10 s",
        by_observers[0] <= 10,
    )
    for more, (usual_s, large_s) in [("observers", by_observers), ("spectra", by_spectra)]:
        ratio = large_s / usual_s
        report(
            f"  with 10x the {more}",
            f"{large_s:.1f} s",
            f"usual {usual_s:.1f} s",
            f"{ratio:.1f}",
            "at most 15",
            ratio <= 15,
        )


def beside_pingouin():
    table = pd.read_csv(reference_file("ratings/bcp37_per_observer.csv")).filter(regex="^HS_")
    ratings = table.rename_axis("observer").reset_index().melt("observer", var_name="condition", value_name="rating")
    theirs, theirs_s = peer("pingouin_agreement", table=table.to_numpy(float))
    labctl.reliability(ratings)
    began_s, found = time.perf_counter(), labctl.reliability(ratings)
    ours_s, apart = (
        time.perf_counter() - began_s,
        np.abs(np.subtract([found.alpha, found.icc2_1, found.icc2_k], theirs)).max(),
    )
    work, peer_text = "All reliability of 48 real observers", f"pingouin, 3 figures {1000 * theirs_s:.0f} ms"
    report(
        work, f"{1000 * ours_s:.0f} ms", peer_text, f"{theirs_s / ours_s:.1f}", f"agrees, to {apart:.0e}", apart < 1e-9
    )


def run():
    seed = np.random.SeedSequence()
    print(f"The simulated studies' seed is {seed.entropy}.")
    beside_pingouin()
    refit(accuracy(rng := np.random.default_rng(seed)), rng)
