"""How the sessions went: their timing, their light, and where they left the plan."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from ..analysis.effects import effects
from ..analysis.pool import all_ratings, catch_rating, counted_mask, ratings_by_scale, worst_drift
from ..analysis.ratings import means
from ..records.columns import rows_of
from ..records.runs import Run
from ..spectrum import Floats
from ..study.steps import SCORED
from ..trials.questions import CHOICE, ONE_SCALE
from . import canvas
from .builder import Page
from .canvas import COLOURS

PARTS = {"conduct", "sessions", "interventions"}
_STRETCHES = 12
_CHECK_LOOKS = {
    "before": {"color": COLOURS[3], "marker": "o"},
    "break": {"color": COLOURS[1], "marker": "^"},
    "after": {"color": COLOURS[0], "marker": "s"},
}
_RUN_KEYS = ("run", "observer", "started_utc", "simulated_observer", "clock", "outcome")


def add(page: Page, sessions: list[Run], notes: list[str]) -> None:
    """Add how the sessions went: their timing, their checks, and each deviation from the plan."""
    page.draw([("conduct", _figure(sessions))])
    page.add_rows("sessions", map(session_row, sessions))
    page.add_rows("interventions", _interventions(sessions))
    late_ms = _lateness_ms(sessions)
    page.add_section(
        "sessions.html",
        notes=notes,
        lateness_ms=np.percentile(late_ms, [50, 99]).tolist() if late_ms.size else None,
        null_ratings=_null_ratings(sessions),
        has_checks=any("checks" in run.tables for run in sessions),
    )


def _null_ratings(sessions: list[Run]) -> dict[str, list[float]]:
    """Gather each scale's ratings of one stimulus shown twice."""
    ratings: defaultdict[str, list[float]] = defaultdict(list)
    for run in sessions:
        trials = run.tables["trials"]
        is_null = (trials["kind"] == "catch") & (trials["scale"] != CHOICE) & ~trials["voided"]
        for row in np.flatnonzero(is_null & np.isfinite(trials["rating"])):
            ratings[trials["scale"][row] or ONE_SCALE].append(trials["rating"][row])
    return ratings


def _lateness_ms(sessions: list[Run]) -> Floats:
    """Give how late each phase of a trial began, in the sessions that ran in real time."""
    late_ms = [np.empty(0)]
    for run in sessions:
        if run.attrs["clock"] == "real":
            phases = run.tables["phases"]
            late_s = phases["actual_s"] - phases["planned_s"]
            late_ms.append(1000 * late_s[phases["trial"] > 0])
    return np.concatenate(late_ms)


def _figure(sessions: list[Run]) -> Figure:
    """Draw the sessions' timing, the drift of the light and the drift of the answers."""
    drawn, (timing, light, order) = canvas.panels(3, 1, 3)
    _draw_timing(timing, sessions)
    _draw_checks(light, sessions)
    if sessions[0].study["choice"] or sessions[0].study["adjustment"]:  # these have no expected value to drift from
        times_s = np.concatenate([run.tables["trials"]["response_s"][counted_mask(run)] for run in sessions])
        _draw_by_stretch(order, sessions, times_s)
        order.set(title="Time to answer", ylabel="Mean (s)", ylim=(0, None))
    else:
        _draw_by_stretch(order, sessions, _residuals(sessions))
        order.axhline(0, color="0.7", lw=0.8)
        order.set(title="Drift of the ratings", ylabel="Rating, less what is expected")
    return drawn


def _draw_timing(axes: Any, sessions: list[Run]) -> None:
    axes.set_title("Timing")
    late_ms = _lateness_ms(sessions)
    if not late_ms.size:
        _say_none(axes, "No session ran in real time")
        return
    axes.hist(late_ms, 40, color=COLOURS[3], log=True)
    axes.set(xlabel="Actual minus planned (ms)", ylabel="Onsets")
    # The usual labels of a log axis are TeX, which is off so that users' names stay text.
    axes.yaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())


def _draw_checks(axes: Any, sessions: list[Run]) -> None:
    """Draw each session's worst miss before it, at its breaks and after it. Checks that stopped it are left out."""
    axes.set_title("Drift of the light")
    checked = {number: run.tables["checks"] for number, run in enumerate(sessions, 1) if "checks" in run.tables}
    if not checked:
        _say_none(axes, "The lights were not checked")
        return
    for when, look in _CHECK_LOOKS.items():
        misses = [checks["miss"][(checks["when"] == when) & ~checks["stopped"]] for checks in checked.values()]
        worst = [max(each, default=np.nan) for each in misses]
        if np.isfinite(worst).any():
            axes.plot(list(checked), worst, ls="none", ms=3, label=when, **look)
    axes.axhspan(0, 1, color="0.93", zorder=0)
    axes.set(xlabel="Session", ylabel="Worst light's miss (tolerances)", ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.legend(ncols=3, loc="upper left")


def _residuals(sessions: list[Run]) -> Floats:
    """Give each rating that counts, less what its condition, observer and exhibit lead one to expect."""
    ratings, *other_scales = ratings_by_scale(sessions).values()
    if other_scales:
        ratings = all_ratings(sessions)
    of_condition, of_observer, of_exhibit = effects(ratings.cells()[0])
    expected = of_condition[ratings.condition] + of_observer[ratings.observer] + of_exhibit[ratings.exhibit]
    return ratings.rating - expected


def _draw_by_stretch(axes: Any, sessions: list[Run], values: Floats) -> None:
    """Draw the mean of a value of each answer in each stretch of the session, with its 95% interval."""
    share_through = np.concatenate([np.linspace(0, 1, counted_mask(run).sum(), endpoint=False) for run in sessions])
    stretch = (share_through * _STRETCHES).astype(int)
    counts = np.maximum(np.bincount(stretch, minlength=_STRETCHES), 1)
    errors = 1.96 * values.std() / np.sqrt(counts)
    middles = 100 * (np.arange(_STRETCHES) + 0.5) / _STRETCHES
    axes.errorbar(middles, means(stretch, values, _STRETCHES), errors, fmt="o", ms=3, color=COLOURS[3], elinewidth=0.7)
    axes.set_xlabel("Through the session (%)")


def _say_none(axes: Any, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def session_row(run: Run) -> dict[str, Any]:
    """Sum a session up in one row of the report's table."""
    trials = run.tables["trials"]
    phases = run.tables["phases"]
    plan = run.tables["schedule"]
    due = np.isin(plan["kind"], SCORED) & (plan["again_of"] == 0)
    if run.attrs["outcome"] != "done":  # only what it reached, which for a finished one includes skipped showings
        due &= np.isin(plan["trial"], [trials["trial"], trials["again_of"]])
    voided = int((trials["scored"] & trials["voided"] & np.isfinite(trials["rating"])).sum())
    return {key: run.attrs[key] for key in _RUN_KEYS} | {
        "minutes": float(np.ptp(phases["actual_s"][phases["phase"] != "warm_up"])) / 60,
        "ratings": int(counted_mask(run).sum()),
        "voided": voided,
        "missed": max(int(due.sum() - counted_mask(run).sum()) - voided, 0),
        "shown_again": int((trials["again_of"] > 0).sum()),
        "catch_rating": catch_rating(run),
        "late_onsets": int(phases["late"].sum()),
        "worst_check": float(worst_drift(run)),
        "tuning_id": run.attrs.get("tuning_id", ""),
    }


def _gaps(run: Run) -> Iterator[tuple[float, str]]:
    """Word each pause or break-off, with its time."""
    for row in rows_of(run.tables.get("gaps", {})):
        cause = "The session broke off." if row["cause"] == "break-off" else row["cause"]
        if np.isnan(row["duration_s"]):
            yield row["time_s"], f"{cause} The computer's clock was changed, so it is not known for how long."
        else:
            yield row["time_s"], f"{cause} It went on after {row['duration_s']:.0f} s."


def _voids(run: Run, group: str, by_operator: str, for_doubt: str) -> Iterator[tuple[float, str]]:
    """Word the voids, or their undoing, with one of two templates. Trials of one moment and reason go together."""

    def occasion(row: dict[str, Any]) -> tuple[float, bool | None, str]:
        return row["time_s"] // 1, row.get("in_doubt"), row["reason"]

    for (_, in_doubt, reason), same in groupby(rows_of(run.tables.get(group, {})), occasion):
        rows = list(same)
        trials = f"Trial {rows[0]['trial']}" if len(rows) == 1 else f"Each of {len(rows)} trials"
        template = for_doubt if in_doubt else by_operator
        yield rows[0]["time_s"], template.format(trials=trials, reason=reason)


def _interventions(sessions: list[Run]) -> Iterator[dict[str, Any]]:
    """List each pause, void, doubt and note."""
    restored = "{trials} was restored. {reason}"
    for run in sessions:
        timed = [
            *_gaps(run),
            *_voids(run, "voids", "{trials} was voided. {reason}", "{trials} was in doubt: {reason}."),
            *_voids(run, "unvoids", restored, restored),
            *((row["time_s"], f"Note: {row['text']}") for row in rows_of(run.tables.get("notes", {}))),
        ]
        for time_s, what in sorted(timed, key=lambda each: each[0]):
            yield {"run": run.attrs["run"], "minute": time_s / 60, "what": what}


def screening(sessions: list[Run]) -> dict[str, str]:
    """Sum up each screening field over the observers' first visits."""
    answers: defaultdict[str, list[str]] = defaultdict(list)
    for run in sessions:
        if "screening" not in run.tables or run.attrs["visit"] != 1:
            continue
        table = run.tables["screening"]
        for field, answer in zip(table["field"], table["answer"], strict=True):
            answers[field].append(answer)
    return {field: _summary(given) for field, given in answers.items()}


def _summary(answers: list[str]) -> str:
    """Give the range of whole numbers, or else how many gave each answer."""
    if len(answers) > 1 and all(answer.isdecimal() for answer in answers):
        numbers = np.array([*map(int, answers)], float)
        spread = f"mean {numbers.mean():.1f}, SD {numbers.std(ddof=1):.1f}, n = {len(numbers)}"
        return f"{numbers.min():g} to {numbers.max():g}, {spread}"
    return ", ".join(f"{answer} ({count})" for answer, count in sorted(Counter(answers).items()))
