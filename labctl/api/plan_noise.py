"""How the raters of `labctl.plan` scatter: as in a pilot, as in the study's own sessions, or by default."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..analysis.pool import counted_mask, ratings_by_scale, scales_of
from ..analysis.raters import SPAN, MeasuredRaters, Raters, measure
from ..analysis.ratings import Ratings
from ..analysis.selection import ratings_left_out, runs_left_out
from ..analysis.tables.inputs import read_answers
from ..errors import InputError
from ..records.inventory import take_inventory
from ..records.runfolder import same_observer
from ..records.runs import Run, read_runs
from ..study.folder import Setup


class RaterNoise(NamedTuple):
    """How the simulated raters scatter, and where those figures come from."""

    about: str
    measured: MeasuredRaters
    warnings: list[str]


def rater_noise(setup: Setup, source: Any, columns: Mapping[str, str] | None) -> RaterNoise:
    """Measure the raters' noise from a pilot or from the study's own sessions, or else take the defaults."""
    scale = setup.study.scale
    rounding_sd = scale.step / (scale.high - scale.low) * SPAN / 12**0.5  # of a uniform error, one step wide
    usual = MeasuredRaters(Raters(trial=math.hypot(Raters.trial, rounding_sd)), [], None)
    if source is None:
        ratings, notes = _own_ratings(setup)
        where = "this study's sessions"
    else:
        ratings, notes = _pilots_ratings(source, columns)
        where = "the pilot"
    if ratings is None:
        return RaterNoise("the default raters, since there is no pilot", usual, notes)
    if ratings.simulated and not setup.rig.simulated:
        raise InputError("That pilot is simulated, and this rig is real. Give real ratings, or leave out --pilot.")
    if not scale.low <= ratings.rating.min() <= ratings.rating.max() <= scale.high:
        raise InputError(
            f"The pilot's ratings run from {ratings.rating.min():g} to {ratings.rating.max():g}, beyond the study's "
            f"scale of {scale.low:g} to {scale.high:g}. Put them on that scale."
        )
    observers = "1 observer" if len(ratings.observers) == 1 else f"{len(ratings.observers)} observers"
    kind = "simulated ratings" if ratings.simulated else "ratings"
    about = f"{len(ratings.rating):,} {kind} by {observers} in {where}"
    measured = measure(ratings, (scale.low, scale.high))
    if measured is None:
        set_aside = f"The {about} hardly follow the lights, and were set aside."
        return RaterNoise("the default raters", usual, [*notes, set_aside])
    return RaterNoise(about, measured, notes)


def _pilots_ratings(source: Any, columns: Mapping[str, str] | None) -> tuple[Ratings, list[str]]:
    answers = read_answers(source, columns=columns)
    if len(answers.scales) != 1:
        raise InputError(f"A pilot has ratings on one scale, and this one has {len(answers.scales)}. Give another.")
    (only,) = answers.scales.values()
    return only.ratings, answers.notes


def _own_ratings(setup: Setup) -> tuple[Ratings | None, list[str]]:
    """Pool the pilots and sessions of the design that has most, and say what is lost or left out of them."""
    inventory = take_inventory(setup.folder)
    by_design: dict[str, list[Run]] = {}
    for run in read_runs(inventory):
        if _can_be_a_pilot(run, setup):
            by_design.setdefault(run.attrs["design_id"], []).append(run)
    runs = max(by_design.values(), key=_count_answers, default=[])
    notes = [*runs_left_out(inventory.left_out(setup.rig.simulated)), *ratings_left_out(runs)]
    if not runs:
        return None, notes
    return ratings_by_scale(runs)[""], notes


def _can_be_a_pilot(run: Run, setup: Setup) -> bool:
    """Say whether a run has ratings on the study's scale, on this kind of rig, by an observer who is not excluded."""
    if not ("trials" in run.tables and counted_mask(run).any() and run.attrs["simulated"] == setup.rig.simulated):
        return False
    is_excluded = any(same_observer(run.attrs["observer"], each) for each in setup.study.analysis.exclude)
    return scales_of(run) == {"": setup.study.scale} and not is_excluded


def _count_answers(runs: list[Run]) -> int:
    return sum(int(counted_mask(run).sum()) for run in runs)
