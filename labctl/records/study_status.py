"""Where a study stands, read from its folder: what is done, what comes next, and who has been."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..errors import InputError
from ..messages.replies import Json
from ..study.folder import Setup, read_setup
from ..study.schedule import SCORED, typical_schedule
from .frozen import check_can_be_pooled
from .inventory import Inventory, StoredRun, take_inventory
from .ledger import Ledger
from .provenance import for_a_person, for_results, kinds_in_use
from .revisions import Calibration, Dose
from .runfolder import FIT_FILE, SEMANTIC_MODEL_FILE, output_path
from .stimulus_sets import current_stimuli
from .trays import unfinished_tray


@dataclass(frozen=True)
class SessionStatus:
    run: str
    observer: str
    visit: int
    simulated_observer: bool
    started: datetime
    ratings: int
    trials: int
    is_done: bool


@dataclass(frozen=True)
class Stage:
    name: str
    detail: str
    is_done: bool = False
    is_due: bool = False
    session: SessionStatus | None = None
    """The one to resume."""


@dataclass(frozen=True)
class StudyStatus:
    setup: Setup
    calibration: Calibration | None
    stages: list[Stage]
    sessions: list[SessionStatus]
    forecast: Json
    fit: Json | None
    semantic_model: Path
    simulated: bool
    """Whether a person's session would be."""


def read_study_status(study: Path) -> StudyStatus:
    setup, inventory = read_setup(study), take_inventory(study)
    ledger, in_earnest, results = Ledger(setup), for_a_person(setup), for_results(setup, inventory)
    runs = [run for run in inventory.runs if run.simulated in kinds_in_use(setup)]
    sessions = {run.name: session for run in runs if (session := _session(run))}
    stages = [Stage("check", "the files and the instruments"), *_preparations(in_earnest, Ledger(in_earnest))]
    is_ready = not any(stage.is_due for stage in stages)
    for run in reversed(inventory.resumable(*kinds_in_use(setup))):
        each = sessions.get(run.name)
        detail = f"{each.observer}, at {each.ratings} of {each.trials} ratings" if each else f"the sweep {run.name}"
        stages.append(Stage("resume", detail, is_due=run is runs[-1], session=each))
    if tray := unfinished_tray(inventory, setup.rig.simulated):
        stages.append(Stage("tray", f"the samples of {tray.name}", is_due=tray is runs[-1]))
    if setup.study.has_observers:
        counted = [sessions[run.name] for run in inventory.of_kind(results.rig.simulated) if run.name in sessions]
        done = {each.observer.casefold() for each in counted if each.is_done and each.visit and each.ratings}
        stages.append(Stage("run", f"{len(done)} done so far", is_due=is_ready))
    stages.append(Stage("report", "as a web page"))
    if not setup.study.stimuli:
        sweeps = sum(run.start.job == "sweep" for run in runs)
        stages.append(Stage("sweep", f"{sweeps} so far", is_due=not setup.study.lights))
    calibration = ledger.calibration() if any(each.name == "calibrate" and each.is_done for each in stages) else None
    fit = None
    with suppress(OSError, ValueError):
        fit = json.loads(output_path(results, FIT_FILE).read_bytes())
    model = output_path(results, SEMANTIC_MODEL_FILE)
    found = _forecast(in_earnest, inventory)
    return StudyStatus(setup, calibration, stages, [*sessions.values()], found, fit, model, in_earnest.rig.simulated)


def _session(run: StoredRun) -> SessionStatus | None:
    if not (run.start.observer and (found := run.session())):
        return None
    scheduled, playlist = found
    counts = playlist.counts()
    return SessionStatus(
        run.name,
        run.start.observer,
        scheduled.visit,
        run.start.simulated_observer,
        datetime.fromisoformat(run.start.started_utc),
        counts["trials"],
        counts["trials"] + counts["missed"],
        not run.is_unfinished,
    )


def _preparations(setup: Setup, ledger: Ledger) -> list[Stage]:
    if not setup.study.stimuli:
        return _light_stages(setup, ledger)
    try:
        stimuli = current_stimuli(setup.study, ledger)
        typical_schedule(setup.study, len(stimuli.conditions))
        drawn = f"{len(stimuli.conditions):,} {stimuli.settings.kind} of {len(stimuli.samples):,} samples are drawn"
        samples = Stage("samples", drawn, is_done=True)
    except InputError as error:
        samples = Stage("samples", str(error), is_due=True)
    return [samples, *(_light_stages(setup, ledger) if setup.study.lighting else [])]


def _light_stages(setup: Setup, ledger: Ledger) -> list[Stage]:
    """The first that is not done says why."""
    if not setup.rig.cabinets.names and not setup.study.lighting:
        return []
    names, stages = ["calibrate", *["design", "tune"] * bool(setup.study.lighting)], []
    try:
        stages.append(Stage("calibrate", (calibration := ledger.calibration()).id, is_done=True))
        if setup.study.lighting:
            stages.append(Stage("design", (design := ledger.design()).id, is_done=True))
            stages.append(Stage("tune", ledger.tuning(calibration, design).id, is_done=True))
    except InputError as error:
        stages.append(Stage(names[len(stages)], str(error), is_due=True))
    return stages + [Stage(name, "") for name in names[len(stages) :]]


def forecast(setup: Setup) -> Json:
    """What `labctl check` says of a study before it runs: its duration, its dose and its next step."""
    inventory = take_inventory(setup.folder)
    found, resumable = _forecast(for_a_person(setup), inventory), inventory.resumable(*kinds_in_use(setup))
    if resumable and resumable[-1] is inventory.runs[-1]:
        start, command = resumable[-1].start, "labctl resume"
        if len(resumable) > 1 and start.observer:
            command += f" --observer {start.observer}"
        if start.simulated_observer:
            command += " --simulate"
        found["next"] = f"{start.run} is unfinished. Run `{command}`."
    return found


def _forecast(setup: Setup, inventory: Inventory) -> Json:
    simulated = setup.rig.simulated
    losses = [f"Not in use: {name} ({reason})." for name, reason in inventory.left_out(simulated).items()]
    found = _plan(setup) | {"problems": [*losses, *inventory.notes(simulated)]}
    if refusal := _why_not_poolable(setup, inventory):
        found["next"] = refusal
    return found


def _why_not_poolable(setup: Setup, inventory: Inventory) -> str:
    ledger = Ledger(setup)
    try:
        design = current_stimuli(setup.study, ledger) if setup.study.stimuli else ledger.design()
    except InputError:  # the steps before a session say so
        return ""
    try:
        check_can_be_pooled(setup, inventory, design)
    except InputError as error:
        return str(error)
    return ""


def _plan(setup: Setup) -> Json:
    study, ledger = setup.study, Ledger(setup)
    if study.stimuli:
        return _forecast_of_samples(setup, ledger)
    if study.lights is None and not setup.rig.cabinets.names:
        step = "measure" if setup.rig.spectrophotometer else "import"
        return {"simulated": setup.rig.simulated, "next": f"The rig has no lamps. Run `labctl samples {step}`."}
    if study.lights is None:
        return {"simulated": setup.rig.simulated, "next": "Run `labctl sweep`, or `labctl calibrate` to design lights."}
    steps = typical_schedule(study)
    # The last exhibit has a break before it, as all but the first do.
    exposure_s = sum(step.duration_s for step in steps if step.exhibit == steps[-1].exhibit)
    doses, due = ledger.entries(Dose), [stage.detail for stage in _light_stages(setup, ledger) if stage.is_due]
    return {
        "simulated": setup.rig.simulated,
        "conditions": study.lights.count,
        "conditions_each": len({step.condition for step in steps if step.kind in SCORED}),
        "exhibits_each": sum(step.kind == "exhibit" for step in steps),
        "trials": sum(step.kind in SCORED for step in steps),
        "catch_trials": sum(step.kind == "catch" for step in steps),
        "session_s": sum(step.duration_s for step in steps),
        "warm_up_s": setup.rig.warm_up_s,
        "exhibits": [
            {
                "name": exhibit.name,
                "session_lux_hours": study.lights.lux * exposure_s / 3600,
                "lux_hours_so_far": sum(max(dose.lux_hours.values()) for dose in theirs),
                "lux_hours_estimated": sum(max(dose.lux_hours.values()) for dose in theirs if dose.is_estimate),
                "damage_j_m2_so_far": sum(max(dose.damage_j_m2.values()) for dose in theirs),
            }
            for exhibit in study.exhibits
            for theirs in [[dose for dose in doses if dose.exhibit == exhibit.name]]
        ],
        "next": due[0] if due else "The lights are ready. Run `labctl run --observer ID`.",
    }


def _forecast_of_samples(setup: Setup, ledger: Ledger) -> Json:
    study, stages = setup.study, _preparations(setup, ledger)
    due = (stage.detail for stage in stages if stage.is_due)
    found = {"simulated": setup.rig.simulated, "next": next(due, "All is ready. Run `labctl run --observer ID`.")}
    if not stages[0].is_done:
        return found
    stimuli = current_stimuli(study, ledger)
    steps = typical_schedule(study, len(stimuli.conditions))
    return found | {
        "kind": stimuli.settings.kind,
        "shown_as": stimuli.settings.shown_as,
        "samples": len(stimuli.samples),
        "conditions": len(stimuli.conditions),
        "conditions_each": len({step.condition for step in steps if step.kind in SCORED}),
        "scales": [scale.name for scale in study.scales],
        "trials": sum(step.kind in SCORED for step in steps),
        "self_paced": study.session.self_paced,
        "session_s": sum(step.duration_s for step in steps),
        "warm_up_s": setup.rig.warm_up_s if study.lighting else 0,
        "out_of_gamut": [each.name for each in stimuli.samples if each.out_of_gamut and stimuli.settings.on_pad],
    }
