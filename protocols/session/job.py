"""Whether a session may start or go on, and with which schedule and lights."""

import json
import re
from functools import partial
from pathlib import Path

from labctl.errors import InputError
from labctl.job import Plan, Request
from labctl.records.events import RunStarted, Scheduled
from labctl.records.journal import Journal
from labctl.records.ledger import Ledger
from labctl.records.playlist import Playlist
from labctl.records.revisions import Design, StimulusSet
from labctl.records.runfolder import JOURNAL_FILE, number_of, run_folders, session_to_resume, sessions_of, start_of
from labctl.records.stimulus_sets import current_stimuli
from labctl.study.folder import Setup
from labctl.study.schedule import schedule

from ..settings import SessionOptions
from .break_off import BreakOff
from .lighting import Lighting
from .photographs import with_photographs
from .player import Player
from .presenter import Presenter


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    observer, options = request.observer, SessionOptions(**request.options)
    if not re.fullmatch(r"\w[\w-]{0,39}", observer):
        raise InputError(f"Observer ID {observer!r} should be up to 40 letters, digits, _ and -, like P01.")
    lighting, calibration, revisions = Lighting(None), None, dict[str, str]()
    design: Design | StimulusSet
    if (presenter := _presenter(setup, ledger)) is None or setup.study.lighting:
        setup.study.require_lighting()
        if setup.rig.silent_lamps and not setup.study.session.measured_check:
            raise InputError(
                "A lamp gives no reply, so only the meter can show that it works. Set measured_check = true."
            )
        calibration, design = ledger.calibration(*setup.study.cabinets), ledger.design()
        lighting = Lighting(tuning := ledger.tuning(calibration, design))
        revisions = {"calibration": calibration.id, "design": design.id, "tuning": tuning.id}
    if presenter:
        design, revisions["stimuli"] = presenter.stimuli, presenter.stimuli.id
    plan = partial(
        Plan, calibration=calibration, revisions=revisions, instruments=None if calibration else (), is_session=True
    )
    earlier = [(run, start) for run, start in sessions_of(setup.folder, observer) if _is_of(start, design)]
    if options.resume:
        if not (found := session_to_resume(earlier)):
            raise InputError(f"Observer {observer} has no unfinished session with these stimuli. Start one with `run`.")
        run, start = found
        _check_resumable(setup, request, start)
        with Journal(run / JOURNAL_FILE) as journal:
            scheduled = journal.first(Scheduled)
            assert scheduled is not None
            playlist, broke_off = Playlist.from_journal(scheduled, journal), BreakOff.of(journal)
        places = [place.run_number for place in ledger.places(design)]
        if (
            scheduled.visit
            and not playlist.has_scored_rating
            and number_of(run) not in places
            and scheduled.place != len(places)
        ):
            raise InputError(
                f"runs/{run.name} has no scored rating, and another observer has taken its place in the design. "
                f"Start again with `labctl run --observer {observer}`."
            )
        player = Player(lighting, presenter, scheduled, playlist, number_of(run) in places, broke_off)
        return plan(player.run, resumes=run)

    _check_poolable(setup, ledger, design)
    visits = [start for run, start in earlier if _counts(run)]
    if visits and not (options.new_visit or options.pilot):
        raise InputError(
            f"Observer {visits[-1].observer} has ratings in runs/{visits[-1].run}. Use another ID, "
            "`labctl resume` if that session is unfinished, or --new-visit."
        )
    lights, place = [light.name for light in lighting.lights if light.role == "condition"], len(ledger.places(design))
    conditions = [*presenter.stimuli.conditions] if presenter else lights
    visit = 0 if options.pilot else len(visits) + 1
    steps = schedule(setup.study, conditions, observer if visit == 1 else f"{observer} {visit}", place)
    scheduled = Scheduled(place=place, steps=steps, visit=visit, screening=setup.study.screened(options.screening))
    return plan(Player(lighting, presenter, scheduled, Playlist.of(scheduled)).run)


def _presenter(setup: Setup, ledger: Ledger) -> Presenter | None:
    if (settings := setup.study.stimuli) is None:
        return None
    stimuli = current_stimuli(setup.study, ledger)
    if settings.shown_as != "photograph":
        return Presenter(stimuli, {})
    return Presenter(*with_photographs(stimuli, setup.folder / Path(settings.photographs).expanduser()))


def _is_of(start: RunStarted, design: Design | StimulusSet) -> bool:
    return design.id in start.revisions.values() and start.stamp.simulated == design.stamp.simulated


def _counts(run: Path) -> bool:
    """A pilot takes no ID, and nor does a session that ended before its first scored rating."""
    with Journal(run / JOURNAL_FILE) as journal:
        scheduled = journal.first(Scheduled)
        return bool(scheduled and scheduled.visit and Playlist.from_journal(scheduled, journal).has_scored_rating)


def _changes(setup: Setup, start: RunStarted) -> dict[str, str]:
    """By table, what it had then that it has not now."""
    now = setup.study.model_dump(mode="json")
    now["exhibits"], then = {"names": sorted(each["name"] for each in now["exhibits"])}, dict(start.study)
    then["exhibits"] = {"names": sorted(each["name"] for each in then["exhibits"])}
    return {
        title: ", ".join(_as_toml(key, was) for key, was in changed)
        for table, title in {"scale": "[scale]", "exhibits": "[[exhibits]]", "session": "[session]"}.items()
        if (changed := [(key, was) for key, was in then[table].items() if now[table][key] != was])
    }


def _as_toml(key: str, value: object) -> str:
    return f"it with no {key}" if value is None else f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _check_poolable(setup: Setup, ledger: Ledger, design: Design | StimulusSet) -> None:
    places = {place.run_number for place in ledger.places(design)}
    for start in filter(None, (start_of(run) for run in run_folders(setup.folder) if number_of(run) in places)):
        for table, was in _changes(setup, start).items():
            if table != "[session]":
                raise InputError(
                    f"{table} in study.toml has changed since runs/{start.run}, so the ratings could not be "
                    f"pooled. Restore {was}, or start a new study folder."
                )


def _check_resumable(setup: Setup, request: Request, start: RunStarted) -> None:
    for table, was in _changes(setup, start).items():
        raise InputError(
            f"{table} in study.toml has changed since runs/{start.run} began. To resume it, restore {was}."
        )
    if request.simulate != start.simulated_observer:
        who, advice = ("a simulated observer", "Add") if start.simulated_observer else ("a person", "Leave out")
        raise InputError(f"runs/{start.run} was answered by {who}, and must go on so. {advice} --simulate.")
