"""Which of a study's runs belong together, and their ratings as one table."""

import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InputError
from ..instruments import CABINETS
from ..light.targets import departures
from ..records.columns import Table
from ..records.ledger import POOLING_LIMIT
from ..records.runfolder import same_observer
from ..records.runs import Run
from ..spectrum import Floats
from ..trials.questions import Differential, Scale
from ..trials.trial import EACH_OTHER
from .ratings import Ratings

VERSUS = " vs "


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


def scales_of(run: Run) -> dict[str, Scale]:
    """Give the scales that a session asked, by the names that its trials have. That of a [scale] is empty."""
    if not (run.study["scales"] or run.study["choice"] or run.study["adjustment"]):
        return {"": Scale(**run.study["scale"])}
    scales = [Differential(**each) for each in run.study["scales"]]
    return {scale.name: scale for scale in scales}


def sided_scales(run: Run) -> dict[str, Scale]:
    """Give the scales whose ends stand for the two sides. A scale may say so, or [analysis], or else its labels."""
    are_all_sided = run.study["analysis"].get("sided")
    sided = {}
    for name, scale in scales_of(run).items():
        goes_by_the_study = scale.sided is None and are_all_sided is not None
        if are_all_sided if goes_by_the_study else scale.names_sides:
            sided[name] = scale
    return sided


def rated_conditions(run: Run) -> NDArray[np.str_]:
    """Name what each trial's rating is of: its condition, or a pair, as "A vs B" in the order of their names."""
    trials = run.tables["trials"]
    if run.study["trial"]["against"] != EACH_OTHER:
        return trials["condition"]
    pairs = zip(trials["condition"].tolist(), trials["against"].tolist(), strict=True)
    return np.array([VERSUS.join(sorted(pair)) for pair in pairs])


def turned_mask(run: Run) -> NDArray[np.bool_]:
    """Mark the trials that showed what is rated the other way round: with its condition on the right, or second."""
    trials = run.tables["trials"]
    is_turned = trials["swapped"].copy()
    if run.study["trial"]["against"] == EACH_OTHER:
        is_turned ^= trials["condition"] > trials["against"]
    is_test_on_right = run.study["trial"]["show"] == "side_by_side" and run.rig["left_cabinet"] == "reference"
    if is_test_on_right and not is_of_samples(run):
        is_turned = ~is_turned
    return is_turned


def unswapped_ratings(run: Run) -> Floats:
    """Give each rating as if its condition had been on the left, or first. That turns it round, on a sided scale."""
    trials = run.tables["trials"]
    ratings = trials["rating"].copy()
    for name, scale in sided_scales(run).items():
        rows = turned_mask(run) & (trials["scale"] == name)
        ratings[rows] = scale.low + scale.high - ratings[rows]
    return ratings


def catch_rating(run: Run) -> float:
    """Average the ratings on a study's one [scale] that were given to one light twice. NaN if there are none."""
    trials = run.tables["trials"]
    is_catch = (trials["kind"] == "catch") & (trials["scale"] == "")
    ratings = trials["rating"][is_catch & ~trials["voided"] & np.isfinite(trials["rating"])]
    return float(ratings.mean()) if ratings.size else np.nan


def worst_drift(run: Run) -> float:
    """Find the largest miss, in tolerances, of the checks under whose light trials were shown. NaN if none was."""
    checks = run.tables.get("checks")
    if not checks:
        return np.nan
    return float(max(checks["miss"][~checks["stopped"]], default=np.nan))


def _stimuli_id(run: Run) -> str:
    return str(run.attrs.get("stimuli_id") or run.attrs["design_id"])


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
    """Refuse sessions whose questions or lights differ, or two that have one name."""
    earliest: dict[tuple[str, str], tuple[Run, Floats]] = {}
    for run in sessions:
        if _frozen_scales(run) != _frozen_scales(sessions[0]):
            raise _not_poolable(sessions[0], run, "their rating scales differ")
        if run.study["choice"] != sessions[0].study["choice"]:
            raise _not_poolable(sessions[0], run, "they ask different choices")
        if run.study["adjustment"] != sessions[0].study["adjustment"]:
            raise _not_poolable(sessions[0], run, "they ask for different adjustments")
        for cabinet, lights in _light_tables(run).items():
            for name, spectrum in zip(lights["name"], lights["irradiance"], strict=True):
                first_run, first_spectrum = earliest.setdefault((cabinet, name), (run, spectrum))
                change = np.linalg.norm(departures(spectrum, first_spectrum))
                if change > POOLING_LIMIT:
                    reason = f"the spectra of {name} differ by {change:.1%}, over {POOLING_LIMIT:.0%}"
                    raise _not_poolable(first_run, run, reason)
    names = [run.attrs["run"] for run in sessions]
    if len(set(names)) < len(names):
        raise InputError(
            f"Run {max(names, key=names.count)} is under runs/ twice, and they differ. Move one elsewhere."
        )


def _frozen_scales(run: Run) -> dict[str, dict[str, object]]:
    return {name: scale.frozen for name, scale in scales_of(run).items()}


def _not_poolable(first: Run, second: Run, reason: str) -> InputError:
    return InputError(
        f"Runs {first.attrs['run']} and {second.attrs['run']} cannot be pooled: {reason}. "
        "Move the runs that do not belong out of runs/."
    )


def _light_tables(run: Run) -> dict[str, Table]:
    """Give the tuned lights of each cabinet that the session used."""
    return {cabinet: run.tables[f"lights/{cabinet}"] for cabinet in CABINETS if f"lights/{cabinet}" in run.tables}


def _joined(sessions: Sequence[Run], values_of: Callable[[Run], NDArray[Any]]) -> NDArray[Any]:
    """Join a value of each trial that counts, over all sessions."""
    return np.concatenate([values_of(run)[counted_mask(run)] for run in sessions])


def _column(sessions: Sequence[Run], name: str) -> NDArray[Any]:
    return _joined(sessions, lambda run: run.tables["trials"][name])


def _observer_column(sessions: Sequence[Run]) -> NDArray[np.str_]:
    return np.repeat(first_spellings(sessions), [counted_mask(run).sum() for run in sessions])


def ratings_by_scale(sessions: Sequence[Run]) -> dict[str, Ratings]:
    """Pool the ratings of each scale that has any, in the study's order. That of a [scale] has no name."""
    check_poolable(sessions)
    observer = _observer_column(sessions)
    exhibit = _column(sessions, "exhibit")
    condition = _joined(sessions, rated_conditions)
    rating = _joined(sessions, unswapped_ratings)
    is_repeat = _column(sessions, "kind") == "repeat"
    scale = _column(sessions, "scale")
    simulated = sessions[0].attrs["simulated"]
    rows_by_scale = {name: scale == name for name in scales_of(sessions[0])}
    return {
        name: Ratings.of(observer[rows], exhibit[rows], condition[rows], rating[rows], simulated, is_repeat[rows])
        for name, rows in rows_by_scale.items()
        if rows.any()
    }


def all_ratings(sessions: Sequence[Run]) -> Ratings:
    """Pool all answers in the order given. Each scale is an exhibit, with conditions of its own."""
    _, scale = np.unique(_column(sessions, "scale"), return_inverse=True)
    _, stimulus = np.unique(_joined(sessions, rated_conditions), return_inverse=True)
    condition = scale * (stimulus.max() + 1) + stimulus
    rating = _joined(sessions, unswapped_ratings)
    return Ratings.of(_observer_column(sessions), scale, condition, rating, sessions[0].attrs["simulated"])


def _lights_judged(run: Run) -> Iterator[tuple[NDArray[np.str_], NDArray[np.str_]]]:
    """Yield the names of the lights that answers are about, with their measurement IDs. There is one for each answer.

    A light that conditions are only rated against is not among them.
    """
    trials = run.tables["trials"]
    counts = counted_mask(run)
    if run.study["choice"] or run.study["trial"]["against"] == EACH_OTHER:
        counts = counts | ((trials["kind"] == "catch") & ~trials["voided"])
        others = np.where(trials["first"] == trials["condition"], trials["second"], trials["first"])
        yield others[counts], trials["reference_measurement_id"][counts]
    yield trials["condition"][counts], trials["test_measurement_id"][counts]


def _of_each_measurement(sessions: Sequence[Run], column: str) -> dict[str, Any]:
    """Give a column of the sessions' tuned lights, by measurement ID."""
    tables = [lights for run in sessions for lights in _light_tables(run).values()]
    return {key: value for each in tables for key, value in zip(each["measurement_id"], each[column], strict=True)}


def condition_spectra(sessions: Sequence[Run]) -> dict[str, Floats]:
    """Average what was measured of each light that was judged, over the trials that showed it."""
    judged = [each for run in sessions for each in _lights_judged(run)]
    names, light = np.unique(np.concatenate([names for names, _ in judged]), return_inverse=True)
    ids, measurement = np.unique(np.concatenate([ids for _, ids in judged]), return_inverse=True)
    spectra_by_id = _of_each_measurement(sessions, "irradiance")
    spectra = np.array([spectra_by_id[each] for each in ids])
    # Light by measurement: how many trials showed the one, as the other measured it.
    trials = sparse.csr_array((np.ones(len(measurement)), (light, measurement)))
    return dict(zip(names.tolist(), trials @ spectra / trials.sum(axis=1)[:, None], strict=True))


def usual_lux(sessions: Sequence[Run]) -> float:
    """Find the median of the illuminances that the judged lights were tuned to."""
    targets_lux = _of_each_measurement(sessions, "target_lux")
    ids = {each for run in sessions for _, own_ids in _lights_judged(run) for each in own_ids}
    return float(statistics.median_low(targets_lux[each] for each in ids))


def pool(sessions: Sequence[Run]) -> Pooled:
    """Pool the ratings of lights on a study's one [scale], with each condition's measured spectrum."""
    ratings = ratings_by_scale(sessions)[""]
    spectra = condition_spectra(sessions)
    return Pooled(ratings, np.array([spectra[name] for name in ratings.conditions]))
