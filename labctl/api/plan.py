"""`labctl.plan`: which design gives as good a model, or a stated precision, for less of the observers' time."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from ..analysis.designs import STUDIES, JudgedDesign, ObserverDesign, compare, design_of
from ..analysis.learning import usual_lamp
from ..analysis.raters import SPAN, MeasuredRaters
from ..analysis.tables.inputs import Source
from ..analysis.validation import FEWEST_SPECTRA
from ..errors import InputError
from ..light.lamp import Lamp
from ..records.events import Progress
from ..records.frozen import first_real_session
from ..records.fullest import read_journal
from ..records.inventory import take_inventory
from ..records.ledger import Ledger
from ..records.revisions import PlaceTaken, Tuning
from ..study.config import Study
from ..study.folder import Setup, read_setup
from ..study.paths import study_folder
from ..study.rewriting import rewrite
from ..trials.trial import EACH_OTHER
from .plan_noise import rater_noise
from .plan_precision import PrecisionPlan, plan_precision

_USUAL_TUNING_S = 20  # a light: about four readings
_PREVIEW_NOTE = "A preview shows observers the range of the lights. The simulation cannot value that, so it is kept."


class Option(BaseModel):
    """One design of the study, with its cost and its expected error."""

    name: str
    per_cct: int
    conditions: int
    conditions_each: int
    anchors: int
    exhibits_each: int
    preview_s: float
    observers: int
    session_s: float
    hours: float
    """Of all the observers together."""
    tuning_s: float
    """Of the rig alone, after its warm-up."""
    error: float
    """The default model's expected RMSE on new lights, against the truth, in the scale's units."""
    error_se: float
    error_ratio: float
    """To that of the study as it is now."""
    error_ratio_se: float
    worst_error_ratio: float
    """On the kind of truth that suits it least."""


class StudyPlan(BaseModel):
    """The present design beside the recommended one, as `labctl plan --json` prints it."""

    simulated: bool = True
    seed: int
    studies: int = STUDIES
    """Simulated, for each number of lights."""
    noise_from: str
    noise: dict[str, float]
    """SDs, on a scale of 0-10."""
    assumed: list[str]
    """Those of them that no pilot gave."""
    exhibits_disagree: bool | None
    now: Option
    recommended: Option
    alternatives: list[Option]
    toml: str
    """What the recommendation changes in study.toml."""
    applied: bool
    notes: list[str]
    warnings: list[str]


def plan(
    study: Source = ".",
    *,
    pilot: Any = None,
    columns: Mapping[str, str] | None = None,
    hours: float | None = None,
    apply: bool = False,
    precision: float | None = None,
    seed: int = 1,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> StudyPlan | PrecisionPlan:
    """Say how many trials and observers give a `precision`. For a model of [lights], compare designs instead.

    That finds the cheapest design that is no worse than the present one, or else the best within `hours`. `pilot` is
    a table of ratings on the study's scale, or another study's folder. `apply` rewrites study.toml.
    """
    setup = read_setup(study_folder(Path(study).expanduser()))
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give a whole number from 0 up.")
    if setup.study.stimuli or not setup.study.has_observers:
        raise InputError(
            "`labctl plan` is for observers who judge lights. `labctl check` says how long this study takes."
        )
    if _is_for_a_model(setup.study) and precision is None:
        return _plan_for_a_model(setup, pilot, columns, hours, apply, seed, progress)
    if pilot is not None or columns or hours is not None or apply:
        raise InputError(
            "--pilot, --hours and --apply are for a model of [lights] and [[exhibits]] on one [scale]. This plan is "
            "for a precision, and takes the noise from the study's own sessions or pilots. Leave them out."
        )
    return plan_precision(setup, precision, seed, progress)


def _plan_for_a_model(
    setup: Setup,
    pilot: Any,
    columns: Mapping[str, str] | None,
    hours: float | None,
    apply: bool,
    seed: int,
    progress: Callable[[int, int], object],
) -> StudyPlan:
    """Compare designs by the error of the model that each would give."""
    _check(setup, hours)
    if apply:
        _check_unrated(setup)
    about, measured, warnings = rater_noise(setup, pilot, columns)
    lamp, notes = _test_lamp(setup)
    budget_h = hours or design_of(setup.study).hours
    now, *others = compare(
        setup.study, lamp, measured.raters, budget_h, bool(measured.exhibits_disagree), seed, progress
    )
    best = _best([now, *others], hours)
    if best is None:
        raise InputError(f"No design fits into {hours:g} observer-hours with every light rated enough. Raise --hours.")
    tuning_s, tuning_note = _tuning_s_a_light(setup)
    notes.append(tuning_note)
    if best.design.preview_s:
        notes.append(_PREVIEW_NOTE)
    option = partial(_option, setup.study, tuning_s)
    alternatives = [option(name, judged) for name, judged in _alternatives(setup.study, now, best, others, hours)]
    changes = _changes(now.design, best.design)
    if apply and changes:
        _check_unrated(setup)  # again, since the simulation took a while
        rewrite(setup, changes)
    return StudyPlan(
        seed=seed,
        noise_from=about,
        noise=asdict(measured.raters),
        assumed=[name for name in asdict(measured.raters) if name not in measured.names],
        exhibits_disagree=measured.exhibits_disagree,
        now=option("now", now),
        recommended=option("recommended", best),
        alternatives=alternatives,
        toml=tomlkit.dumps(changes),
        applied=apply and bool(changes),
        notes=notes,
        warnings=[*warnings, *_warnings(setup, measured, best.design)],
    )


def _test_lamp(setup: Setup) -> tuple[Lamp, list[str]]:
    """Give the calibrated test lamp, or else a usual one with a note that says so."""
    try:
        return Ledger(setup).calibration("test").lamps["test"].lamp(), []
    except InputError:
        lamp = usual_lamp(setup.study.require_lights().lux)
        return lamp, ["With no calibration yet, the lamp is taken to have 14 usual LEDs."]


def _option(study: Study, tuning_s_a_light: float, name: str, judged: JudgedDesign) -> Option:
    """Describe a simulated design, with its errors on the study's own scale."""
    design = judged.design
    to_scale = (study.scale.high - study.scale.low) / SPAN
    lights_to_tune = 2 * design.conditions if study.session.swap_sides else design.conditions
    return Option(
        name=name,
        **asdict(design),
        hours=design.hours,
        tuning_s=lights_to_tune * tuning_s_a_light,
        error=judged.error * to_scale,
        error_se=judged.error_se * to_scale,
        error_ratio=judged.ratio,
        error_ratio_se=judged.ratio_se,
        worst_error_ratio=judged.worst_ratio,
    )


def _check(setup: Setup, hours: float | None) -> None:
    """Refuse options out of range, and a study with too few lights for a model."""
    lights = setup.study.require_lights()
    if hours is not None and not 0 < hours < math.inf:
        raise InputError(f"--hours is {hours:g}. Give the observer-hours that you can spend, above 0.")
    if not lights.per_cct or lights.count < FEWEST_SPECTRA:
        raise InputError(
            f"A plan is for a study that a model can be fitted to: at least {FEWEST_SPECTRA} conditions, spread over "
            "Rf and Rg. Raise lights.per_cct in study.toml."
        )


def _is_for_a_model(study: Study) -> bool:
    """Say whether a study is of the kind whose spectral model can be simulated."""
    has_one_scale = not (study.scales or study.choice or study.adjustment)
    shows_each_once = study.procedure.kind == "fixed" and not study.procedure.trials
    return bool(
        study.lights and study.exhibits and has_one_scale and shows_each_once and study.trial.against != EACH_OTHER
    )


def _is_rated(setup: Setup) -> bool:
    """Say whether real observers have rated the study, even if rig.toml is now a simulated one."""
    if Ledger(setup).entries(PlaceTaken) and not setup.rig.simulated:
        return True
    return first_real_session(take_inventory(setup.folder)) is not None


def _check_unrated(setup: Setup) -> None:
    if _is_rated(setup):
        raise InputError(
            "Observers have rated this study's lights, so its design must stay. Leave out --apply, or plan a new "
            "study with --pilot and this folder."
        )


def _best(judged: list[JudgedDesign], hours: float | None) -> JudgedDesign | None:
    """Choose the least error within `hours`. With no such limit, choose the cheapest that is no worse than now."""
    if hours:
        affordable = [each for each in judged if each.design.hours <= hours]
        return min(affordable, key=lambda each: each.error, default=None)
    no_worse = [each for each in judged if each.is_no_worse]
    return min(no_worse, key=lambda each: each.design.hours, default=None)


def _alternatives(
    study: Study, now: JudgedDesign, best: JudgedDesign, others: list[JudgedDesign], hours: float | None
) -> Iterator[tuple[str, JudgedDesign]]:
    """Name the best with each other number of lights and of exhibits, with no more observers, and with no preview."""
    kinds: dict[str, list[JudgedDesign]] = {}
    for each in others:
        kinds.setdefault(f"{each.design.conditions} lights", []).append(each)
    for each in others:
        kinds.setdefault(f"{each.design.exhibits_each} of {len(study.exhibits)} exhibits", []).append(each)
    kinds["no more observers"] = [each for each in others if each.design.observers <= now.design.observers]
    shown = {now.design, best.design}
    for name, kind in kinds.items():
        found = _best(kind, hours) or _best(kind, hours or now.design.hours)
        if found and found.design not in shown:
            shown.add(found.design)
            yield name, found
    design = best.design
    if design.preview_s:
        part = {"conditions_each": design.conditions_each, "exhibits_each": design.exhibits_each}
        shorter = design_of(study, design.per_cct, **part, preview_s=0)
        yield "no preview", best._replace(design=replace(shorter, observers=design.observers))


def _tuning_s_a_light(setup: Setup) -> tuple[float, str]:
    """Estimate the seconds that tuning takes for each light, from the last tuning, and say so in a note."""
    note = (
        "Tuning takes the rig's time and no observer's, and recurs after drift. It is reckoned at {:.0f} s a light, {}."
    )
    tuning = Ledger(setup).latest(Tuning)
    run = take_inventory(setup.folder).named(tuning.id) if tuning else None
    if tuning and run:
        with read_journal(run.folder) as journal:
            times_s = [time_s for time_s, each in journal.timed(Progress) if each.label.startswith("test lamp")]
        if len(times_s) > 1:
            each_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
            return each_s, note.format(each_s, f"as in {tuning.id}")
    return _USUAL_TUNING_S, note.format(_USUAL_TUNING_S, "a guess until this rig has been tuned")


def _warnings(setup: Setup, measured: MeasuredRaters, best: ObserverDesign) -> Iterator[str]:
    """Say what the recommended design presumes."""
    if measured.exhibits_disagree:
        yield (
            "The exhibits disagree about the lights, so one score a light may hide what matters. No design with "
            "fewer exhibits each was tried. `labctl reliability` shows which exhibits differ."
        )
    elif measured.exhibits_disagree is None and best.exhibits_each < len(setup.study.exhibits):
        yield (
            "Showing only some exhibits presumes that they agree. Check that first: run two or three observers on "
            "all of them with `labctl run --pilot`, and plan again."
        )
    if _is_rated(setup):
        yield "Observers have rated this study's lights, so this plan is for a new study."


def _changes(now: ObserverDesign, best: ObserverDesign) -> dict[str, Any]:
    """Give the keys of study.toml that must change, to go from one design to the other."""
    changes: dict[str, Any] = {}
    if best.observers != now.observers:
        changes["observers"] = best.observers
    if best.per_cct != now.per_cct:
        changes["lights"] = {"per_cct": best.per_cct}
    session = {}
    if (best.conditions_each, best.conditions) != (now.conditions_each, now.conditions):
        session["conditions_each"] = best.conditions_each
        if best.conditions_each < best.conditions:
            session["anchors"] = best.anchors
    if best.exhibits_each != now.exhibits_each:
        session["exhibits_each"] = best.exhibits_each
    if session:
        changes["session"] = session
    return changes
