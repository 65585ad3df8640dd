"""Where a study stands, read from its folder: what is done, what comes next, and who has been."""

import json
import statistics
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..errors import InputError
from ..messages.replies import Json
from ..study.config import Study
from ..study.folder import Setup, read_setup
from ..study.schedule import Material, typical_schedule
from ..study.steps import SCORED, Step, StepWriter
from ..trials.questions import ONE_SCALE
from .frozen import check_can_be_pooled
from .inventory import Inventory, StoredRun, take_inventory
from .ledger import Ledger
from .provenance import kinds_in_use, setup_for_person, setup_for_results
from .revisions import Calibration, Dose
from .runfolder import FIT_FILE, SEMANTIC_MODEL_FILE, output_path
from .showing import material_of, material_of_samples
from .stimulus_sets import current_stimuli
from .trays import unfinished_tray


@dataclass(frozen=True)
class SessionStatus:
    """How far one session has come."""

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
    """One step of a study's work, such as calibrating, with how it stands."""

    name: str
    detail: str
    is_done: bool = False
    is_due: bool = False
    session: SessionStatus | None = None
    """The one to resume."""


@dataclass(frozen=True)
class StudyStatus:
    """A study's stages, sessions and results, as its folder has them."""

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
    """Read a study's folder, with no daemon, and say how far each stage of the work has come."""
    setup = read_setup(study)
    inventory = take_inventory(study)
    person_setup = setup_for_person(setup)
    results_setup = setup_for_results(setup, inventory)
    runs = [run for run in inventory.runs if run.simulated in kinds_in_use(setup)]
    sessions = _sessions_by_run(runs)

    preparations = _preparations(person_setup, Ledger(person_setup))
    stages = [Stage("check", "the files and the instruments"), *preparations]
    stages += _unfinished_stages(setup, inventory, runs, sessions)
    if setup.study.has_observers:
        done = _count_observers_done(inventory.of_kind(results_setup.rig.simulated), sessions)
        is_ready = not any(stage.is_due for stage in preparations)
        stages.append(Stage("run", f"{done} done so far", is_due=is_ready))
    stages.append(Stage("report", "as a web page"))
    if not setup.study.stimuli:
        sweeps = sum(run.start.job == "sweep" for run in runs)
        stages.append(Stage("sweep", f"{sweeps} so far", is_due=not setup.study.has_observers))

    is_calibrated = any(stage.name == "calibrate" and stage.is_done for stage in preparations)
    return StudyStatus(
        setup=setup,
        calibration=Ledger(setup).calibration(*setup.study.cabinets) if is_calibrated else None,
        stages=stages,
        sessions=list(sessions.values()),
        forecast=_forecast(person_setup, inventory),
        fit=_saved_fit(results_setup),
        semantic_model=output_path(results_setup, SEMANTIC_MODEL_FILE),
        simulated=person_setup.rig.simulated,
    )


def _unfinished_stages(
    setup: Setup, inventory: Inventory, runs: list[StoredRun], sessions: dict[str, SessionStatus]
) -> list[Stage]:
    """List what can be resumed, newest first. It is due only if it is the last of `runs`."""
    stages = []
    for run in reversed(inventory.resumable(*kinds_in_use(setup))):
        session = sessions.get(run.name)
        if session:
            detail = f"{session.observer}, at {session.ratings} of {session.trials} ratings"
        else:
            detail = f"the sweep {run.name}"
        stages.append(Stage("resume", detail, is_due=run is runs[-1], session=session))
    if tray := unfinished_tray(inventory, setup.rig.simulated):
        stages.append(Stage("tray", f"the samples of {tray.name}", is_due=tray is runs[-1]))
    return stages


def _count_observers_done(runs: list[StoredRun], sessions: dict[str, SessionStatus]) -> int:
    """Count the observers who have finished a visit with ratings, in these runs. Pilots do not count."""
    counted = [sessions[run.name] for run in runs if run.name in sessions]
    return len({each.observer.casefold() for each in counted if each.is_done and each.visit and each.ratings})


def _saved_fit(setup: Setup) -> Json | None:
    fit = None
    with suppress(OSError, ValueError):
        fit = json.loads(output_path(setup, FIT_FILE).read_bytes())
    return fit


def _sessions_by_run(runs: list[StoredRun]) -> dict[str, SessionStatus]:
    """Summarise each of these runs that is a session with a schedule."""
    sessions = {}
    for run in runs:
        session = run.session() if run.start.observer else None
        if session is None:
            continue
        scheduled, playlist = session
        counts = playlist.counts()
        to_choose = playlist.questions_to_choose(playlist.position) if run.is_unfinished else 0
        sessions[run.name] = SessionStatus(
            run=run.name,
            observer=run.start.observer,
            visit=scheduled.visit,
            simulated_observer=run.start.simulated_observer,
            started=datetime.fromisoformat(run.start.started_utc),
            ratings=counts["trials"],
            trials=counts["trials"] + counts["missed"] + to_choose,
            is_done=not run.is_unfinished,
        )
    return sessions


def _preparations(setup: Setup, ledger: Ledger) -> list[Stage]:
    """List the stages that come before a session. In a study of samples, the first is drawing them."""
    if not setup.study.stimuli:
        return _light_stages(setup, ledger)
    try:
        stimuli = current_stimuli(setup.study, ledger)
        typical_schedule(setup.study, material_of_samples(stimuli))  # refuses a [session] that does not fit them
        drawn = f"{len(stimuli.conditions):,} {stimuli.settings.kind} of {len(stimuli.samples):,} samples are drawn"
        stages = [Stage("samples", drawn, is_done=True)]
    except InputError as error:
        stages = [Stage("samples", str(error), is_due=True)]
    if setup.study.lighting:
        stages += _light_stages(setup, ledger)
    return stages


def _light_stages(setup: Setup, ledger: Ledger) -> list[Stage]:
    """List the stages that make the lights. The first that is not done is due, and says why."""
    if not setup.rig.cabinets.names and not setup.study.lighting:
        return []
    names = ["calibrate", "design", "tune"] if setup.study.lighting else ["calibrate"]
    stages = []
    try:
        calibration = ledger.calibration(*setup.study.cabinets)
        stages.append(Stage("calibrate", calibration.id, is_done=True))
        if setup.study.lighting:
            design = ledger.design()
            stages.append(Stage("design", design.id, is_done=True))
            tuning = ledger.tuning(calibration, design)
            stages.append(Stage("tune", tuning.id, is_done=True))
    except InputError as error:
        stages.append(Stage(names[len(stages)], str(error), is_due=True))
    return stages + [Stage(name, "") for name in names[len(stages) :]]


def forecast(setup: Setup) -> Json:
    """Give what `labctl check` says of a study before it runs: its duration, its dose and its next step."""
    inventory = take_inventory(setup.folder)
    found = _forecast(setup_for_person(setup), inventory)
    resumable = inventory.resumable(*kinds_in_use(setup))
    if resumable and resumable[-1] is inventory.runs[-1]:
        start = resumable[-1].start
        command = "labctl resume"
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
    """Say why a new session's ratings could not be pooled with the earlier ones. Empty if they could."""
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
    """Describe the sessions to come or, for a study with no observers, only the next step."""
    ledger = Ledger(setup)
    if setup.study.stimuli:
        return _forecast_of_samples(setup, ledger)
    if setup.study.lighting:
        return _forecast_of_lights(setup, ledger)
    if setup.rig.cabinets.names:
        return {"simulated": setup.rig.simulated, "next": "Run `labctl sweep`, or `labctl calibrate` to design lights."}
    step = "measure" if setup.rig.spectrophotometer else "import"
    return {"simulated": setup.rig.simulated, "next": f"The rig has no lamps. Run `labctl samples {step}`."}


def _first_due(stages: list[Stage], otherwise: str) -> str:
    return next((stage.detail for stage in stages if stage.is_due), otherwise)


def _forecast_of_lights(setup: Setup, ledger: Ledger) -> Json:
    """Give the size of one session of lights, and each exhibit's dose."""
    study = setup.study
    plan = study.require_lighting()
    try:
        material = material_of(ledger.design().lights)
    except InputError:
        material = Material.before_design(study)
    steps = typical_schedule(study, material)
    kinds = Counter(step.kind for step in steps)
    # The last exhibit has a break before it, as all but the first do.
    exposure_s = sum(step.duration_s for step in steps if step.exhibit == steps[-1].exhibit)
    session_lux_hours = statistics.fmean(plan.illuminances_lux) * exposure_s / 3600
    doses = ledger.entries(Dose)
    stages = _light_stages(setup, ledger)
    judged = plan.count - 1 if plan.common_standard else plan.count
    return {
        "simulated": setup.rig.simulated,
        "conditions": plan.count,
        "conditions_judged": judged,
        "adjustment": plan.adjustment.model_dump() if plan.adjustment else None,
        "conditions_each": study.session.conditions_each or judged,
        "exhibits_each": kinds["exhibit"],
        "ladders": {axis: {"ends": ends, "steps": plan.steps} for axis, ends in plan.vary.items()},
        **_session_size(study, steps),
        "warm_up_s": setup.rig.warm_up_s,
        "exhibits": [_exhibit_dose(exhibit.name, session_lux_hours, doses) for exhibit in study.exhibits],
        "next": _first_due(stages, otherwise="The lights are ready. Run `labctl run --observer ID`."),
    }


def _session_size(study: Study, steps: Sequence[Step]) -> Json:
    """Count a session's scored answers and null trials, and add up its time. An adaptive one's are estimates."""
    questions = [name or ONE_SCALE for name in study.questions]
    trials = sum(step.kind in SCORED for step in steps)
    adaptive = [step for step in steps if step.kind == "adaptive"]
    trial_s = StepWriter(study, questions).trial_s
    for step in adaptive:
        trials += (round(step.duration_s / trial_s) - study.session.catch_trials) * len(questions)
    return {
        "show": study.trial.show,
        "against": study.trial.against,
        "questions": questions,
        "trials": trials,
        "catch_trials": study.session.catch_trials * max(sum(step.kind == "exhibit" for step in steps), 1),
        "is_adaptive": bool(adaptive),
        "self_paced": study.session.self_paced,
        "session_s": sum(step.duration_s for step in steps),
    }


def _exhibit_dose(name: str, session_lux_hours: float, all_doses: list[Dose]) -> Json:
    """Add up an exhibit's dose, taking from each entry the cabinet that gave more."""
    doses = [dose for dose in all_doses if dose.exhibit == name]
    return {
        "name": name,
        "session_lux_hours": session_lux_hours,
        "lux_hours_so_far": sum(max(dose.lux_hours.values()) for dose in doses),
        "lux_hours_estimated": sum(max(dose.lux_hours.values()) for dose in doses if dose.is_estimate),
        "damage_j_m2_so_far": sum(max(dose.damage_j_m2.values()) for dose in doses),
    }


def _forecast_of_samples(setup: Setup, ledger: Ledger) -> Json:
    """Give the next step and, once the stimuli can be drawn, the size of one session of samples."""
    study = setup.study
    stages = _preparations(setup, ledger)
    next_step = _first_due(stages, otherwise="All is ready. Run `labctl run --observer ID`.")
    found = {"simulated": setup.rig.simulated, "next": next_step}
    if not stages[0].is_done:
        return found
    stimuli = current_stimuli(study, ledger)
    steps = typical_schedule(study, material_of_samples(stimuli))
    return found | {
        "kind": stimuli.settings.kind,
        "shown_as": stimuli.settings.shown_as,
        "samples": len(stimuli.samples),
        "conditions": len(stimuli.conditions),
        "conditions_each": study.session.conditions_each or len(stimuli.conditions),
        "scales": list(study.questions),
        **_session_size(study, steps),
        "warm_up_s": setup.rig.warm_up_s if study.lighting else 0,
        "out_of_gamut": [each.name for each in stimuli.samples if each.out_of_gamut and stimuli.settings.on_pad],
    }
