"""Where a study stands, read from its folder: what is done, what comes next, and who has been."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .errors import InputError
from .records.events import RunStarted, Scheduled
from .records.journal import Journal
from .records.ledger import Ledger
from .records.playlist import Playlist
from .records.revisions import Calibration, Dose
from .records.runfolder import (
    FIT_FILE,
    JOURNAL_FILE,
    is_sweep,
    is_unfinished,
    output_path,
    run_folders,
    start_of,
    unfinished,
)
from .records.stimulus_sets import current_stimuli
from .records.trays import unfinished_tray
from .replies import Json
from .study.folder import Setup, read_setup
from .study.schedule import SCORED, typical_schedule


@dataclass(frozen=True)
class Session:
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
    session: Session | None = None
    """The one to resume."""


@dataclass(frozen=True)
class Overview:
    setup: Setup
    calibration: Calibration | None
    stages: list[Stage]
    sessions: list[Session]
    outlook: Json
    fit: Json | None


def read_overview(study: Path) -> Overview:
    setup = read_setup(study)
    ledger, simulated, fit_file = Ledger(setup), setup.rig.simulated, output_path(setup, FIT_FILE)
    runs = [
        (run, start) for run in run_folders(study) if (start := start_of(run)) and start.stamp.simulated == simulated
    ]
    sessions = [session for run, start in runs if start.observer and (session := _session(run, start))]
    stages = [Stage("check", "the files and the instruments"), *_preparations(setup, ledger)]
    is_ready, by_run = not any(stage.is_due for stage in stages), {session.run: session for session in sessions}
    for start in reversed(unfinished(study, simulated)):
        each = by_run.get(start.run)
        detail = f"{each.observer}, at {each.ratings} of {each.trials} ratings" if each else f"the sweep {start.run}"
        stages.append(Stage("resume", detail, is_due=start.run == runs[-1][1].run, session=each))
    if tray := unfinished_tray(study, simulated):
        stages.append(Stage("tray", f"the samples of {tray.name}", is_due=tray == runs[-1][0]))
    if setup.study.has_observers:
        done = {
            session.observer.casefold() for session in sessions if session.is_done and session.visit and session.ratings
        }
        stages.append(Stage("run", f"{len(done)} done so far", is_due=is_ready))
    sweeps = sum(is_sweep(run) for run, _ in runs)
    stages.append(Stage("report", "as a web page"))
    if not setup.study.stimuli:
        stages.append(Stage("sweep", f"{sweeps} so far", is_due=not setup.study.lights))
    calibration = ledger.calibration() if any(each.name == "calibrate" and each.is_done for each in stages) else None
    fit = json.loads(fit_file.read_bytes()) if fit_file.exists() else None
    return Overview(setup, calibration, stages, sessions, _outlook(setup), fit)


def _session(run: Path, start: RunStarted) -> Session | None:
    with Journal(run / JOURNAL_FILE) as journal:
        if (scheduled := journal.first(Scheduled)) is None:
            return None
        counts = Playlist.from_journal(scheduled, journal).counts()
    return Session(
        run.name,
        start.observer,
        scheduled.visit,
        start.simulated_observer,
        datetime.fromisoformat(start.started_utc),
        counts["trials"],
        counts["trials"] + counts["missed"],
        not is_unfinished(run),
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


def outlook(setup: Setup) -> Json:
    """What `labctl check` says of a study before it runs: its duration, its dose and its next step."""
    found, starts = _outlook(setup), unfinished(setup.folder, setup.rig.simulated)
    if starts and starts[-1].run == run_folders(setup.folder)[-1].name:
        options = f" --observer {starts[-1].observer}" * (len(starts) > 1 and bool(starts[-1].observer))
        options += " --simulate" * starts[-1].simulated_observer
        found["next"] = f"{starts[-1].run} is unfinished. Run `labctl resume{options}`."
    return found


def _outlook(setup: Setup) -> Json:
    study, ledger = setup.study, Ledger(setup)
    if study.stimuli:
        return _outlook_of_samples(setup, ledger)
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


def _outlook_of_samples(setup: Setup, ledger: Ledger) -> Json:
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
