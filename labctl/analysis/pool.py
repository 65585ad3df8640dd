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
from ..trials.questions import Differential, Scale
from .ratings import Ratings


class Pooled(NamedTuple):
    """The sessions of a study of lights, taken together."""

    ratings: Ratings
    """Of each answered, scored trial."""
    spectra: Floats
    """A row for each condition: what was measured, averaged over the trials that showed it."""


def counted_mask(run: Run) -> NDArray[np.bool_]:
    """Mark the trials whose ratings count: those that are scored, rated and not void."""
    trials = run.tables["trials"]
    return np.asarray(trials["scored"] & ~trials["voided"] & np.isfinite(trials["rating"]))


def doubts_of(run: Run) -> NDArray[np.str_]:
    """Say for each trial why its rating is in doubt, or nothing."""
    trials = run.tables["trials"]
    return trials.get("doubt", np.full(len(trials["trial"]), ""))


def is_of_samples(run: Run) -> bool:
    """Tell whether a session rated samples, and not lights."""
    return "stimuli" in run.tables


def scales_of(run: Run) -> dict[str, Differential]:
    """Give the semantic scales that a session was run with, by name."""
    scales = [Differential(**each) for each in run.study["scales"]]
    return {scale.name: scale for scale in scales}


def sided_scales(run: Run) -> dict[str, Scale]:
    """Give the scales whose ends stand for the two sides, by name. Their labels decide, unless the study says."""
    scales: Mapping[str, Scale] = scales_of(run) if is_of_samples(run) else {"": Scale(**run.study["scale"])}
    are_sided = run.study["analysis"].get("sided")
    if are_sided is None:
        return {name: scale for name, scale in scales.items() if scale.names_sides}
    return dict(scales) if are_sided else {}


def unswapped_ratings(run: Run) -> Floats:
    """Give each trial's rating as if its sides had not been swapped. That turns it round, on a sided scale."""
    trials = run.tables["trials"]
    ratings = trials["rating"].copy()
    for name, scale in sided_scales(run).items():
        rows = trials["swapped"] & (trials.get("scale", "") == name)
        ratings[rows] = scale.low + scale.high - ratings[rows]
    return ratings


def catch_rating(run: Run) -> float:
    """Average the ratings given with one light in both cabinets. Return NaN if there was no such trial."""
    trials = run.tables["trials"]
    ratings = trials["rating"][(trials["kind"] == "catch") & ~trials["voided"] & np.isfinite(trials["rating"])]
    return float(ratings.mean()) if ratings.size else np.nan


def worst_drift(run: Run) -> float:
    """Find the largest miss, in tolerances, of the checks under whose light trials were shown. NaN if none was."""
    checks = run.tables.get("checks")
    if not checks:
        return np.nan
    return float(max(checks["miss"][~checks["stopped"]], default=np.nan))


def _stimuli_id(run: Run) -> str:
    return str(run.attrs["stimuli_id" if is_of_samples(run) else "design_id"])


def choose_sessions(
    runs: Sequence[Run], simulated: bool, exclude: Collection[str] = ()
) -> tuple[list[Run], dict[str, str]]:
    """Choose the sessions to analyse, and say why each other one that has ratings is left out."""
    rated = [run for run in runs if "trials" in run.tables and counted_mask(run).any()]
    eligible = [run for run in rated if run.attrs["simulated"] == simulated and not run.attrs["pilot"]]
    included = [run for run in eligible if not _is_excluded(run, exclude)]
    latest_stimuli_id = _stimuli_id(included[-1]) if included else ""
    left_out = {}
    for run in rated:
        if reason := _why_left_out(run, simulated, latest_stimuli_id, exclude):
            left_out[run.attrs["run"]] = reason
    return [run for run in eligible if run.attrs["run"] not in left_out], left_out


def _why_left_out(run: Run, simulated: bool, stimuli_id: str, exclude: Collection[str]) -> str:
    if run.attrs["simulated"] != simulated:
        return "real, and the rig is now simulated" if simulated else "simulated"
    if run.attrs["pilot"]:
        return "a pilot"
    if _is_excluded(run, exclude):
        return "excluded in study.toml"
    if _stimuli_id(run) != stimuli_id:
        return "shows other stimuli" if is_of_samples(run) else "shows the lights of an earlier design"
    return ""


def _is_excluded(run: Run, exclude: Collection[str]) -> bool:
    return any(same_observer(run.attrs["observer"], each) for each in exclude)


def first_spellings(sessions: Sequence[Run]) -> list[str]:
    """Name each session's observer. An observer's visits are one observer, as the first of them was spelt."""
    spellings = [run.attrs["observer"] for run in sessions]
    return [next(first for first in spellings if same_observer(first, each)) for each in spellings]


def check_poolable(sessions: Sequence[Run]) -> None:
    """Refuse sessions whose scales or lights differ, or two that have one name."""
    for run in sessions:
        _check_same_study(sessions[0], run)
    names = [run.attrs["run"] for run in sessions]
    if len(set(names)) < len(names):
        raise InputError(
            f"Run {max(names, key=names.count)} is under runs/ twice, and they differ. Move one elsewhere."
        )


def _check_same_study(first: Run, run: Run) -> None:
    """Refuse a run whose scale or lights are not those of the first run."""
    refusal = f"Runs {first.attrs['run']} and {run.attrs['run']} cannot be pooled"
    advice = "Move the runs that do not belong out of runs/."
    if run.study["scale"] != first.study["scale"]:
        raise InputError(f"{refusal}: their rating scales differ. {advice}")
    for cabinet in CABINETS:
        table = f"lights/{cabinet}"
        if table not in first.tables:
            continue
        earliest: dict[str, Floats] = {}
        for name, spectrum in zip(first.tables[table]["name"], first.tables[table]["irradiance"], strict=True):
            earliest.setdefault(name, spectrum)
        for name, spectrum in zip(run.tables[table]["name"], run.tables[table]["irradiance"], strict=True):
            change = np.linalg.norm(departures(spectrum, earliest[name]))
            if change > POOLING_LIMIT:
                raise InputError(
                    f"{refusal}: the spectra of {name} differ by {change:.1%}, over {POOLING_LIMIT:.0%}. {advice}"
                )


def _column(sessions: Sequence[Run], name: str) -> NDArray[np.generic]:
    return np.concatenate([run.tables["trials"][name][counted_mask(run)] for run in sessions])


def _rating_column(sessions: Sequence[Run]) -> Floats:
    return np.concatenate([unswapped_ratings(run)[counted_mask(run)] for run in sessions])


def _observer_column(sessions: Sequence[Run]) -> NDArray[np.str_]:
    return np.repeat(first_spellings(sessions), [counted_mask(run).sum() for run in sessions])


def ratings_by_scale(sessions: Sequence[Run]) -> dict[str, Ratings]:
    """Pool the ratings of each scale that has any, in the study's order. A study of lights has one, with no name."""
    check_poolable(sessions)
    observer = _observer_column(sessions)
    exhibit = _column(sessions, "exhibit")
    condition = _column(sessions, "condition")
    rating = _rating_column(sessions)
    is_repeat = _column(sessions, "kind") == "repeat"
    simulated = sessions[0].attrs["simulated"]
    if is_of_samples(sessions[0]):
        scale = _column(sessions, "scale")
        rows_by_scale = {name: scale == name for name in scales_of(sessions[0])}
    else:
        rows_by_scale = {"": np.ones(len(observer), bool)}
    return {
        name: Ratings.of(observer[rows], exhibit[rows], condition[rows], rating[rows], simulated, is_repeat[rows])
        for name, rows in rows_by_scale.items()
        if rows.any()
    }


def all_ratings(sessions: Sequence[Run]) -> Ratings:
    """Pool all ratings of samples in the order given. Each scale is an exhibit, with conditions of its own."""
    _, scale = np.unique(_column(sessions, "scale"), return_inverse=True)
    _, stimulus = np.unique(_column(sessions, "condition"), return_inverse=True)
    condition = scale * (stimulus.max() + 1) + stimulus
    simulated = sessions[0].attrs["simulated"]
    return Ratings.of(_observer_column(sessions), scale, condition, _rating_column(sessions), simulated)


def pool(sessions: Sequence[Run]) -> Pooled:
    """Pool the ratings of a study of lights, and average each condition's measured spectra."""
    if is_of_samples(sessions[0]):
        raise InputError(
            "That is for a study of lights, and these sessions rate samples. See `labctl semantic --help`."
        )
    ratings = ratings_by_scale(sessions)[""]
    spectra_by_id: dict[object, Floats] = {}
    for run in sessions:
        for cabinet in CABINETS:
            lights = run.tables[f"lights/{cabinet}"]
            spectra_by_id.update(zip(lights["measurement_id"], lights["irradiance"], strict=True))
    ids, measurement = np.unique(_column(sessions, "test_measurement_id"), return_inverse=True)
    spectra = np.array([spectra_by_id[each] for each in ids])
    # Condition by measurement: how many trials showed the one, as the other measured it.
    trials = sparse.csr_array((np.ones(len(measurement)), (ratings.condition, measurement)))
    return Pooled(ratings, trials @ spectra / trials.sum(axis=1)[:, None])
