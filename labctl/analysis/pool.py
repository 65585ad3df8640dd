"""Which of a study's runs belong together, and their ratings as one table."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InputError
from ..instruments import CABINETS
from ..light.targets import departures
from ..records.ledger import POOLING_LIMIT
from ..records.runfolder import same_observer
from ..records.runs import Run
from ..spectrum import Floats
from ..study.scale import Scale
from ..study.stimuli import Differential
from .ratings import Ratings


class Pooled(NamedTuple):
    ratings: Ratings
    """Of each answered, scored trial."""
    spectra: Floats
    """A row for each condition: what was measured, averaged over the trials that showed it."""


def answered(run: Run) -> NDArray[np.bool_]:
    trials = run.tables["trials"]
    return np.asarray(trials["scored"] & ~trials["voided"] & np.isfinite(trials["rating"]))


def doubts_of(run: Run) -> NDArray[np.str_]:
    """Say for each trial why its rating is in doubt, or nothing."""
    trials = run.tables["trials"]
    return trials.get("doubt", np.full(len(trials["trial"]), ""))


def sided_scales(run: Run) -> dict[str, Scale]:
    """Give the scales whose ends stand for the two sides, by name."""
    scales: Mapping[str, Scale] = scales_of(run) if is_of_samples(run) else {"": Scale(**run.study["scale"])}
    said = run.study["analysis"].get("sided")
    return {name: scale for name, scale in scales.items() if (scale.names_sides if said is None else said)}


def unswapped_ratings(run: Run) -> Floats:
    """Give each trial's rating as if its sides had not been swapped. That turns it round, on a sided scale."""
    trials = run.tables["trials"]
    ratings = trials["rating"].copy()
    for name, scale in sided_scales(run).items():
        rows = trials["swapped"] & (trials.get("scale", "") == name)
        ratings[rows] = scale.low + scale.high - ratings[rows]
    return ratings


def catch_rating(run: Run) -> float:
    """The mean with one light in both cabinets. NaN if there was no such trial."""
    trials = run.tables["trials"]
    ratings = trials["rating"][(trials["kind"] == "catch") & ~trials["voided"] & np.isfinite(trials["rating"])]
    return float(ratings.mean()) if ratings.size else np.nan


def worst_drift(run: Run) -> float:
    """In tolerances, over the measured checks under whose light trials were shown. NaN if there was none."""
    checks = run.tables.get("checks")
    return max(checks["miss"][~checks["stopped"]], default=np.nan) if checks else np.nan


def is_of_samples(run: Run) -> bool:
    return "stimuli" in run.tables


def _stimuli_id(run: Run) -> str:
    return str(run.attrs["stimuli_id" if is_of_samples(run) else "design_id"])


def choose_sessions(
    runs: Sequence[Run], simulated: bool, exclude: Collection[str] = ()
) -> tuple[list[Run], dict[str, str]]:
    """The sessions to analyse, and why each other one that has ratings is left out."""
    rated = [run for run in runs if "trials" in run.tables and answered(run).any()]
    alike = [run for run in rated if run.attrs["simulated"] == simulated and not run.attrs["pilot"]]
    chosen = [run for run in alike if _stimuli_id(run) == _stimuli_id(alike[-1])]
    left_out = {}
    for run in rated:
        if run.attrs["simulated"] != simulated:
            left_out[run.attrs["run"]] = "real, and the rig is now simulated" if simulated else "simulated"
        elif run.attrs["pilot"]:
            left_out[run.attrs["run"]] = "a pilot"
        elif _stimuli_id(run) != _stimuli_id(chosen[0]):
            left_out[run.attrs["run"]] = (
                "shows other stimuli" if is_of_samples(run) else "shows the lights of an earlier design"
            )
        elif any(same_observer(run.attrs["observer"], each) for each in exclude):
            left_out[run.attrs["run"]] = "excluded in study.toml"
    return [run for run in chosen if run.attrs["run"] not in left_out], left_out


def first_spellings(sessions: Sequence[Run]) -> list[str]:
    """Each session's observer. An observer's visits are one observer, as the first of them was spelt."""
    spellings = [run.attrs["observer"] for run in sessions]
    return [next(first for first in spellings if same_observer(first, each)) for each in spellings]


def check_poolable(sessions: Sequence[Run]) -> None:
    for run in sessions:
        _check_same_study(sessions[0], run)
    names = [run.attrs["run"] for run in sessions]
    if len(set(names)) < len(names):
        raise InputError(
            f"Run {max(names, key=names.count)} is under runs/ twice, and they differ. Move one elsewhere."
        )


def _column(sessions: Sequence[Run], name: str) -> NDArray[np.generic]:
    return np.concatenate([run.tables["trials"][name][answered(run)] for run in sessions])


def _ratings(sessions: Sequence[Run]) -> Floats:
    return np.concatenate([unswapped_ratings(run)[answered(run)] for run in sessions])


def ratings_by_scale(sessions: Sequence[Run]) -> dict[str, Ratings]:
    """Those that have any, in the study's order. The one scale of a study of lights has no name."""
    check_poolable(sessions)
    ids = np.repeat(first_spellings(sessions), [answered(run).sum() for run in sessions])
    exhibit, condition, rating = _column(sessions, "exhibit"), _column(sessions, "condition"), _ratings(sessions)
    simulated, is_repeat = sessions[0].attrs["simulated"], _column(sessions, "kind") == "repeat"
    rows = {"": np.ones(len(ids), bool)}
    if is_of_samples(sessions[0]):
        scale = _column(sessions, "scale")
        rows = {name: scale == name for name in scales_of(sessions[0])}
    return {
        name: Ratings.of(ids[its], exhibit[its], condition[its], rating[its], simulated, is_repeat[its])
        for name, its in rows.items()
        if its.any()
    }


def all_ratings(sessions: Sequence[Run]) -> Ratings:
    """Of samples, in the order given, with each scale as an exhibit and its stimuli as conditions of their own."""
    ids = np.repeat(first_spellings(sessions), [answered(run).sum() for run in sessions])
    scale, condition = (np.unique(_column(sessions, name), return_inverse=True)[1] for name in ("scale", "condition"))
    cells, simulated = scale * (condition.max() + 1) + condition, sessions[0].attrs["simulated"]
    return Ratings.of(ids, scale, cells, _ratings(sessions), simulated)


def scales_of(run: Run) -> dict[str, Differential]:
    return {scale.name: scale for scale in (Differential(**each) for each in run.study["scales"])}


def pool(sessions: Sequence[Run]) -> Pooled:
    if is_of_samples(sessions[0]):
        raise InputError(
            "That is for a study of lights, and these sessions rate samples. See `labctl semantic --help`."
        )
    ratings = ratings_by_scale(sessions)[""]
    lights = [run.tables[f"lights/{cabinet}"] for run in sessions for cabinet in CABINETS]
    measured = {
        key: row for each in lights for key, row in zip(each["measurement_id"], each["irradiance"], strict=True)
    }
    keys, shown = np.unique(_column(sessions, "test_measurement_id"), return_inverse=True)
    counts = sparse.csr_array((np.ones(len(shown)), (ratings.condition, shown)))
    return Pooled(ratings, counts @ np.array([measured[key] for key in keys]) / counts.sum(axis=1)[:, None])


def _check_same_study(first: Run, run: Run) -> None:
    refusal = f"Runs {first.attrs['run']} and {run.attrs['run']} cannot be pooled"
    advice = "Move the runs that do not belong out of runs/."
    if run.study["scale"] != first.study["scale"]:
        raise InputError(f"{refusal}: their rating scales differ. {advice}")
    for cabinet in (name for name in CABINETS if f"lights/{name}" in first.tables):
        then, now = (each.tables[f"lights/{cabinet}"] for each in (first, run))
        frozen = dict(zip(then["name"][::-1], then["irradiance"][::-1], strict=True))
        for name, seen in zip(now["name"], now["irradiance"], strict=True):
            if (change := np.linalg.norm(departures(seen, frozen[name]))) > POOLING_LIMIT:
                raise InputError(
                    f"{refusal}: the spectra of {name} differ by {change:.1%}, over {POOLING_LIMIT:.0%}. {advice}"
                )
