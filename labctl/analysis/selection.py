"""The sessions of a study that are analysed, and an account of all that is not."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..records.inventory import Inventory, first_few, take_inventory
from ..records.ledger import Ledger
from ..records.provenance import setup_for_results
from ..records.runfolder import same_observer
from ..records.runs import Run, read_runs
from ..records.samples import latest_samples
from ..study.config import Study
from ..study.folder import Setup
from .deviations import deviations
from .pool import choose_sessions, doubts_of


@dataclass(frozen=True)
class Selection:
    """A study's runs, sorted into those that count and those that do not."""

    simulated: bool
    runs: list[Run]
    """All that are simulated, or all that are real."""
    sessions: list[Run]
    """Those whose ratings count."""
    left_out: dict[str, str]
    """Why each other run that has ratings, or may have had, does not count."""
    notes: list[str]
    """In words: what was left out, what is wrong with the files, and where the sessions left their plan."""
    grounds: str = ""
    """For a study: a digest of all that its fit rests on."""

    def require_sessions(self) -> list[Run]:
        """Return the sessions that count, or say why there are none."""
        if not self.sessions:
            kind = "simulated" if self.simulated else "real"
            advice = f"This study has no {kind} ratings to analyse yet. Run `labctl run --observer ID` first."
            raise InputError("\n".join([advice, *self.notes]))
        return self.sessions


def select(inventory: Inventory, runs: Sequence[Run], simulated: bool, today: Study | None) -> Selection:
    """Choose among the runs that were read from an inventory. They are analysed as study.toml says `today`."""
    exclude = today.analysis.exclude if today else []
    if today:
        runs = [_as_analysed_today(run, today) for run in runs]
    sessions, left_out = choose_sessions(runs, simulated, exclude)
    left_out |= inventory.left_out(simulated)
    same_kind = [run for run in runs if run.attrs["simulated"] == simulated]
    # Unlike `sessions`, these include one whose every rating is void or in doubt.
    not_left_out = [run for run in same_kind if "trials" in run.tables and run.attrs["run"] not in left_out]
    notes = [
        *_exclusions(exclude, same_kind),
        *runs_left_out(left_out),
        *inventory.notes(simulated),
        *ratings_left_out([run for run in not_left_out if not run.attrs["pilot"]]),
        *deviations(sessions),
    ]
    return Selection(simulated, same_kind, sessions, left_out, notes)


def _as_analysed_today(run: Run, today: Study) -> Run:
    """Give a run today's [analysis], and today's word on which scales are sided."""
    sided = {scale.name: scale.sided for scale in (today.scale, *today.scales)}
    scale, *scales = (
        each | {"sided": sided.get(each["name"], each["sided"])} for each in (run.study["scale"], *run.study["scales"])
    )
    return replace(run, study=run.study | {"analysis": today.analysis.model_dump(), "scale": scale, "scales": scales})


def select_in_study(setup: Setup) -> tuple[Setup, Selection]:
    """Read a study's runs. Return the setup that its results belong to, and the selection."""
    inventory = take_inventory(setup.folder)
    setup = setup_for_results(setup, inventory)
    grounds = digest_of_inputs(setup, inventory)
    selection = select(inventory, read_runs(inventory), setup.rig.simulated, setup.study)
    return setup, replace(selection, grounds=grounds)


def digest_of_inputs(setup: Setup, inventory: Inventory) -> str:
    """Digest all that a study's fit rests on: its sessions, what is wrong or missing, its settings and its samples."""
    simulated = setup.rig.simulated
    samples = latest_samples(Ledger(setup)).values() if setup.study.stimuli else []
    grounds = [
        [(run.name, run.identity, run.last_event) for run in inventory.runs if run.answers],
        inventory.left_out(simulated),
        [*inventory.notes(simulated)],
        setup.study.analysis.model_dump(),
        [scale.sided for scale in (setup.study.scale, *setup.study.scales)],
        [(each.key, each.lab, each.removed) for each in samples],
    ]
    return hashlib.sha256(json.dumps(grounds).encode()).hexdigest()[:16]


def _exclusions(exclude: Collection[str], runs: Sequence[Run]) -> Iterator[str]:
    for observer in exclude:
        if any(same_observer(run.attrs["observer"], observer) for run in runs):
            yield f"Observer {observer} is excluded, by [analysis] in study.toml."
        else:
            yield f"[analysis] in study.toml excludes {observer}, who has no ratings. Check that ID."


def runs_left_out(left_out: dict[str, str]) -> Iterator[str]:
    """Name the runs that were left out, in one line for each reason."""
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield f"Left out: {first_few(names)} ({reason})."


def ratings_left_out(sessions: Sequence[Run]) -> Iterator[str]:
    """Count the scored trials' ratings that are in doubt or void, and those that were kept in spite of a doubt."""
    voided = 0
    for run in sessions:
        name = run.attrs["run"]
        trials = run.tables["trials"]
        doubts = doubts_of(run)
        is_rated = trials["scored"] & np.isfinite(trials["rating"])
        voided += (is_rated & trials["voided"] & (doubts == "")).sum()
        reasons, counts = np.unique(doubts[is_rated & (doubts != "")], return_counts=True)
        for reason, count in zip(reasons, counts, strict=True):
            yield f"Ratings of {name} left out as in doubt, since {reason}: {count}."
        kept = run.tables["unvoids"]["in_doubt"].sum() if "unvoids" in run.tables else 0
        if kept:
            yield f"Ratings of {name} that were in doubt, and count on the operator's word: {kept}."
    if voided:
        yield f"Ratings that the operator voided: {voided}."
