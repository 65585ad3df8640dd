"""How the sessions went: their timing, their light, and where they left the plan."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from ..analysis.effects import effects
from ..analysis.pool import answered, catch_rating, worst_drift
from ..analysis.ratings import Ratings, means
from ..records.runs import Run
from ..spectrum import Floats
from ..study.schedule import SCORED
from . import canvas
from .canvas import COLOURS
from .tables import rows_of

_STRETCHES = 12


def lateness_ms(sessions: list[Run]) -> Floats:
    """Of the trials' phases, in sessions that ran in real time."""
    tables = [run.tables["phases"] for run in sessions if run.attrs["clock"] == "real"]
    return np.concatenate([[], *(1000 * (each["actual_s"] - each["planned_s"])[each["trial"] > 0] for each in tables)])


def figure(sessions: list[Run], ratings: Ratings) -> Figure:
    drawn, (timing, light, order) = canvas.panels(3, 1, 3)
    if (late_ms := lateness_ms(sessions)).size:
        timing.hist(late_ms, 40, color=COLOURS[3], log=True)
        timing.set(xlabel="Actual minus planned (ms)", ylabel="Onsets")
        # The usual labels of a log axis are TeX, which is off so that users' names stay text.
        timing.yaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    else:
        _say_none(timing, "No session ran in real time")
    checked = [(number, run.tables["checks"]) for number, run in enumerate(sessions, 1) if "checks" in run.tables]
    for when, look in {
        "before": {"color": COLOURS[3], "marker": "o"},
        "break": {"color": COLOURS[1], "marker": "^"},
        "after": {"color": COLOURS[0], "marker": "s"},
    }.items():
        worst = [max(each["miss"][(each["when"] == when) & ~each["stopped"]], default=np.nan) for _, each in checked]
        if np.isfinite(worst).any():
            light.plot([number for number, _ in checked], worst, ls="none", ms=3, label=when, **look)
    if checked:
        light.axhspan(0, 1, color="0.93", zorder=0)
        light.set(xlabel="Session", ylabel="Worst light's miss (tolerances)", ylim=(0, 1.25 * light.get_ylim()[1]))
        light.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        light.legend(ncols=3, loc="upper left")
    else:
        _say_none(light, "The lights were not checked")
    found = effects(ratings.cells()[0])
    expected = sum(
        each[at] for each, at in zip(found, (ratings.condition, ratings.observer, ratings.exhibit), strict=True)
    )
    through = np.concatenate([np.linspace(0, 1, answered(run).sum(), endpoint=False) for run in sessions])
    stretch, left = (through * _STRETCHES).astype(int), ratings.rating - expected
    errors = 1.96 * left.std() / np.sqrt(np.maximum(np.bincount(stretch, minlength=_STRETCHES), 1))
    order.axhline(0, color="0.7", lw=0.8)
    middles = 100 * (np.arange(_STRETCHES) + 0.5) / _STRETCHES
    order.errorbar(middles, means(stretch, left, _STRETCHES), errors, fmt="o", ms=3, color=COLOURS[3], elinewidth=0.7)
    order.set(xlabel="Through the session (%)", ylabel="Rating, less what is expected")
    for axes, title in zip(
        (timing, light, order), ("Timing", "Drift of the light", "Drift of the ratings"), strict=True
    ):
        axes.set_title(title)
    return drawn


def _say_none(axes: Any, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def session_row(run: Run) -> dict[str, Any]:
    trials, phases, plan = run.tables["trials"], run.tables["phases"], run.tables["schedule"]
    # A showing that the operator skipped has no row among the trials.
    due = np.isin(plan["kind"], SCORED) & (plan["again_of"] == 0)
    due &= np.isin(plan["trial"], [trials["trial"], trials["again_of"]]) | (run.attrs["outcome"] == "done")
    return {
        key: run.attrs[key] for key in ("run", "observer", "started_utc", "simulated_observer", "clock", "outcome")
    } | {
        "minutes": float(np.ptp(phases["actual_s"][phases["phase"] != "warm_up"])) / 60,
        "ratings": int(answered(run).sum()),
        "missed": int(due.sum() - answered(run).sum()),
        "shown_again": int((trials["again_of"] > 0).sum()),
        "catch_rating": catch_rating(run),
        "late_onsets": int(phases["late"].sum()),
        "worst_check": float(worst_drift(run)),
        "tuning_id": run.attrs.get("tuning_id", ""),
    }


def _gaps(run: Run) -> Iterator[tuple[float, str]]:
    for row in rows_of(run.tables.get("gaps", {})):
        cause = "The session broke off." if row["cause"] == "break-off" else row["cause"]
        if np.isnan(row["duration_s"]):
            yield row["time_s"], f"{cause} The computer's clock was changed, so it is not known for how long."
        else:
            yield row["time_s"], f"{cause} It went on after {row['duration_s']:.0f} s."


def _voids(run: Run, group: str, what: dict[bool, str]) -> Iterator[tuple[float, str]]:
    """Word the voids, or their undoing. Trials that share a moment and a reason are told together."""
    rows = rows_of(run.tables.get(group, {}))
    for (_, in_doubt, reason), same in groupby(
        rows, lambda row: (row["time_s"] // 1, row.get("in_doubt"), row["reason"])
    ):
        alike = list(same)
        trials = f"Trial {alike[0]['trial']}" if len(alike) == 1 else f"Each of {len(alike)} trials"
        yield alike[0]["time_s"], what[bool(in_doubt)].format(trials=trials, reason=reason)


def interventions(sessions: list[Run]) -> Iterator[dict[str, Any]]:
    """List each pause, void, doubt and note."""
    for run in sessions:
        timed = [
            *_gaps(run),
            *_voids(run, "voids", {False: "{trials} was voided. {reason}", True: "{trials} was in doubt: {reason}."}),
            *_voids(run, "unvoids", dict.fromkeys((False, True), "{trials} was restored. {reason}")),
            *((row["time_s"], f"Note: {row['text']}") for row in rows_of(run.tables.get("notes", {}))),
        ]
        for time_s, what in sorted(timed, key=lambda each: each[0]):
            yield {"run": run.attrs["run"], "minute": time_s / 60, "what": what}


def screening(sessions: list[Run]) -> dict[str, str]:
    """By field, from each observer's first visit: a number's range, or how many gave each answer."""
    answers: defaultdict[str, list[str]] = defaultdict(list)
    for table in (run.tables["screening"] for run in sessions if "screening" in run.tables and run.attrs["visit"] == 1):
        for field, answer in zip(table["field"], table["answer"], strict=True):
            answers[field].append(answer)
    return {field: _summary(given) for field, given in answers.items()}


def _summary(answers: list[str]) -> str:
    if len(answers) > 1 and all(answer.isdecimal() for answer in answers):
        numbers = np.array([*map(int, answers)], float)
        spread = f"mean {numbers.mean():.1f}, SD {numbers.std(ddof=1):.1f}, n = {len(numbers)}"
        return f"{numbers.min():g} to {numbers.max():g}, {spread}"
    return ", ".join(f"{answer} ({count})" for answer, count in sorted(Counter(answers).items()))
