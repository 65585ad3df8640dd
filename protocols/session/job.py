"""Whether a session may start or go on, and with which schedule and lights."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from labctl.errors import InputError
from labctl.job import Plan, Request
from labctl.records.events import Scheduled
from labctl.records.frozen import changes_since, check_can_be_pooled, shows_design
from labctl.records.fullest import read_journal
from labctl.records.history import earlier_choices
from labctl.records.inventory import StoredRun, session_to_resume, take_inventory
from labctl.records.ledger import Ledger
from labctl.records.playlist import Playlist
from labctl.records.provenance import setup_for_person
from labctl.records.revisions import Calibration, Design, StimulusSet
from labctl.records.runfolder import same_observer
from labctl.records.showing import material_of, material_of_samples
from labctl.records.stimulus_sets import current_stimuli
from labctl.study.folder import Setup
from labctl.study.procedures import procedure_of
from labctl.study.schedule import Schedule
from labctl.study.stimuli import Stimuli

from ..settings import SessionOptions
from .break_off import BreakOff
from .lighting import Lighting
from .photographs import with_photographs
from .player import play
from .presenters.base import Presenter
from .presenters.cabinets import LightAlone, LightsInSequence, LightsSideBySide
from .presenters.samples import SamplesByHand, SamplesOnPad
from .session import Session


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan a new or resumed session for one observer, or say why there can be none."""
    if not re.fullmatch(r"\w[\w-]{0,39}", request.observer):
        raise InputError(f"Observer ID {request.observer!r} should be up to 40 letters, digits, _ and -, like P01.")
    if not request.simulate and request.speed is None:
        setup = setup_for_person(setup)
        ledger = Ledger(setup)
    return _Preparation(setup, ledger, request).plan()


class _Preparation:
    """What a session rests on: its stimuli, its lights and the study's earlier runs."""

    def __init__(self, setup: Setup, ledger: Ledger, request: Request) -> None:
        self._setup = setup
        self._ledger = ledger
        self._request = request
        self._options = SessionOptions(**request.options)
        self._inventory = take_inventory(setup.folder)
        self._lighting = Lighting(None)
        self._calibration: Calibration | None = None
        self._revisions: dict[str, str] = {}
        self._design: Design | StimulusSet
        if samples := setup.study.stimuli:
            self._design = current_stimuli(setup.study, ledger)
            self._material = material_of_samples(self._design)
            if samples.is_lit:
                self._find_lights()
            self._revisions["stimuli"] = self._design.id
            self._presenter = _sample_presenter(setup.folder, self._lighting, self._design, samples)
        else:
            self._design = self._find_lights()
            self._material = material_of(self._design.lights)
            self._presenter = _light_presenter(setup, self._lighting)

    def _find_lights(self) -> Design:
        """Take up the current calibration and tuning, and return their design."""
        study = self._setup.study
        ledger = self._ledger
        study.require_lighting()
        if self._setup.rig.silent_lamps and not study.session.measured_check:
            raise InputError(
                "A lamp gives no reply, so only the meter can show that it works. Set measured_check = true."
            )
        self._calibration = ledger.calibration(*study.cabinets)
        design = ledger.design()
        tuning = ledger.tuning(self._calibration, design)
        self._lighting = Lighting(tuning)
        self._revisions = {"calibration": self._calibration.id, "design": design.id, "tuning": tuning.id}
        return design

    def plan(self) -> Plan:
        """Choose the session to play, and say what the daemon must ready for it."""
        earlier = [
            run for run in self._inventory.sessions_of(self._request.observer) if shows_design(run, self._design)
        ]
        resumes = None
        if self._options.resume:
            resumes = self._run_to_resume(earlier)
            session = self._resumed(resumes)
        else:
            session = self._new(earlier)
        return Plan(
            partial(play, replace(session, rehearsal_notice=self._rehearsal_notice())),
            calibration=self._calibration,
            revisions=self._revisions,
            instruments=None if self._calibration else (),
            is_session=True,
            resumes=resumes.folder if resumes else None,
            setup=self._setup,
        )

    def _new(self, earlier: list[StoredRun]) -> Session:
        """Schedule a new session. `earlier` are this observer's with the same stimuli."""
        study = self._setup.study
        observer = self._request.observer
        options = self._options
        check_can_be_pooled(self._setup, self._inventory, self._design)
        visits = [run for run in earlier if run.has_scored_visit()]
        if visits and not (options.new_visit or options.pilot):
            raise InputError(
                f"Observer {visits[-1].start.observer} has ratings in runs/{visits[-1].folder.name}. Use another ID, "
                "`labctl resume` if that session is unfinished, or --new-visit."
            )
        place = len(self._runs_with_a_place())
        visit = 0 if options.pilot else len(visits) + 1
        learns_from = [run.number for run in self._runs_to_learn_from()]
        schedule = self._schedule(observer, visit, place, learns_from)
        screening = study.screened(options.screening)
        scheduled = Scheduled(
            place=place, steps=schedule.steps, visit=visit, screening=screening, learns_from=learns_from
        )
        return Session(self._presenter, scheduled, Playlist.of(scheduled), schedule)

    def _runs_to_learn_from(self) -> list[StoredRun]:
        """List the sessions whose choices count, if the procedure uses those."""
        study = self._setup.study
        if not procedure_of(study.procedure).uses_earlier_choices:
            return []
        runs = [run for run in self._inventory.runs if shows_design(run, self._design) and run.has_scored_visit()]
        excluded = study.analysis.exclude
        return [run for run in runs if not any(same_observer(run.start.observer, each) for each in excluded)]

    def _schedule(self, observer: str, visit: int, place: int, learns_from: list[int]) -> Schedule:
        """Make a session's schedule. Of the runs that it learns from, any that is withdrawn is no longer there."""
        earlier = earlier_choices([run for run in self._inventory.runs if run.number in learns_from])
        seed_label = observer if visit == 1 else f"{observer} {visit}"
        return Schedule(self._setup.study, replace(self._material, earlier=earlier), seed_label, place)

    def _runs_with_a_place(self) -> set[int]:
        """Give the numbers of the runs that hold a place in the design, with any that the ledger has lost."""
        numbers = {place.run_number for place in self._ledger.places(self._design)}
        unknown = self._inventory.unknown_to_ledger(self._setup.rig.simulated)
        return numbers | {run.number for run in unknown if shows_design(run, self._design) and run.has_scored_visit()}

    def _run_to_resume(self, earlier: list[StoredRun]) -> StoredRun:
        """Find the observer's unfinished session, and refuse it if it could not go on as it began."""
        request = self._request
        run = session_to_resume(earlier)
        if run is None:
            raise InputError(
                f"Observer {request.observer} has no unfinished session with these stimuli. Start one with `run`."
            )
        change = next(changes_since(run.start, self._setup, with_session=True), None)
        if change:
            table, was = change
            raise InputError(f"{table} has changed since runs/{run.folder.name} began. To resume it, restore {was}.")
        if request.simulate and not run.start.simulated_observer:
            raise InputError(
                f"runs/{run.folder.name} was answered by a person, and must go on so. Leave out --simulate."
            )
        if run.start.simulated_observer and not request.simulate:
            raise InputError(
                f"runs/{run.folder.name} was answered by a simulated observer, and must go on so. Add --simulate."
            )
        if run.start.scripted != request.scripted:  # or two truths would pass for one observer
            way = "rehearse(..., resume=True) in Python" if run.start.scripted else "`labctl resume`"
            raise InputError(f"runs/{run.folder.name} must go on with the observer that began it. Use {way}.")
        return run

    def _resumed(self, run: StoredRun) -> Session:
        """Rebuild a session from its journal, unless its place in the design has gone to someone else."""
        with read_journal(run.folder) as journal:
            scheduled = journal.all(Scheduled)[0]
            playlist = Playlist.from_journal(scheduled, journal)
            broke_off = BreakOff.of(journal)
        places = self._runs_with_a_place()
        has_place = run.number in places
        needs_a_place = scheduled.visit > 0 and not (has_place or playlist.has_scored_rating)
        if needs_a_place and scheduled.place != len(places):
            raise InputError(
                f"runs/{run.folder.name} has no scored rating, and another observer has taken its place in the "
                f"design. Start again with `labctl run --observer {self._request.observer}`."
            )
        schedule = self._schedule(run.start.observer, scheduled.visit, scheduled.place, scheduled.learns_from)
        return Session(self._presenter, scheduled, playlist, schedule, has_place, broke_off)

    def _rehearsal_notice(self) -> str:
        """Say why a person's ratings will not count. With samples, a rehearsal can look just like the real thing."""
        if not (self._setup.study.stimuli and self._setup.rig.simulated):
            return ""
        if self._lighting.lights:
            reason = "the lamp in rig.toml is simulated"
        elif self._request.speed is not None:
            reason = "it was given a speed"
        else:
            reason = "the samples' colours are simulated"
        return f"This is a REHEARSAL, since {reason}. A real study will leave these ratings out. "


def _light_presenter(setup: Setup, lighting: Lighting) -> Presenter:
    has_exhibits = bool(setup.study.exhibits)
    match setup.study.trial.show:
        case "single":
            return LightAlone(lighting, has_exhibits)
        case "sequential":
            return LightsInSequence(lighting, has_exhibits)
        case "side_by_side":
            return LightsSideBySide(lighting, has_exhibits, setup.rig.left_cabinet)


def _sample_presenter(folder: Path, lighting: Lighting, stimuli: StimulusSet, settings: Stimuli) -> Presenter:
    match settings.shown_as:
        case "sample":
            return SamplesByHand(lighting, stimuli)
        case "swatch":
            return SamplesOnPad(lighting, stimuli, {})
        case "photograph":
            stimuli, photographs = with_photographs(stimuli, folder / Path(settings.photographs).expanduser())
            return SamplesOnPad(lighting, stimuli, photographs)
