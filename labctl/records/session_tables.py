"""A session's groups in its HDF5 file: the schedule, the phases, the trials and any samples that it shows."""

from bisect import bisect_right
from typing import Any

import numpy as np

from ..instruments import CABINETS, OTHER_CABINET, CabinetName
from ..study.schedule import SCORED, Step
from . import events
from .columns import SINCE_START, attribute_columns, column
from .journal import Journal
from .playlist import Playlist

_STEP_FIELDS = {
    "kind": "adaptation, exhibit, preview, practice, trial, repeat, catch or break",
    "exhibit": "What the cabinets hold; empty in a study of samples",
    "block": "From 1 for each exhibit; 0 outside the scored blocks",
    "trial": "From 1 over the run, practice included; 0 if not rated",
    "again_of": "The missed or repeated trial that this one stands in for, or 0",
}
_OF_LIGHTS = {
    "condition": "The test light; empty where the adaptation light shows",
    "swapped": "Whether the reference cabinet shows the test light, and the test cabinet its reference",
    "test_copy": "The print in the test cabinet",
    "reference_copy": "The print in the reference cabinet",
}
_OF_SAMPLES = {
    "condition": "The sample or pair, as in /stimuli",
    "swapped": "Whether a pair's second sample is on the left",
    "showing": "From 1. The trials that rate one showing on its several scales share it.",
    "scale": "Its low word and its high word",
}


def write_session(file: Any, journal: Journal, scheduled: events.Scheduled, study: dict[str, Any]) -> None:
    """Write the groups that only a session has. Those that would have no rows are left out."""
    file.attrs.update(latin_square_place=scheduled.place, visit=scheduled.visit, pilot=not scheduled.visit)
    if scheduled.screening:
        _write_screening(file, scheduled.screening)
    playlist = Playlist.replay_ratings(scheduled, journal)
    playlist.doubt_unchecked_silent()
    stimuli = journal.first(events.StimuliPinned)
    of_samples = stimuli is not None
    if stimuli:
        _write_stimuli(file, stimuli)
    step_fields = _STEP_FIELDS | (_OF_SAMPLES if of_samples else _OF_LIGHTS)
    attribute_columns(file.create_group("schedule"), playlist.steps, **step_fields, duration_s="Planned length")
    phases = journal.all(events.Phase)
    if phases:
        _write_phases(file, phases)

    # By step, when its rating window opened. A break-off may cut a window short, and the last one then counts.
    onsets_s = {phase.step: phase.actual_s for phase in phases if phase.phase == "rate"}
    if not onsets_s:
        return
    trials = file.create_group("trials")
    steps = [playlist.steps[index] for index in onsets_s]
    attribute_columns(trials, steps, **step_fields)
    column(trials, "step", list(onsets_s), "Row of /schedule, from 0")
    _write_what_counts(trials, steps, playlist)
    _write_measurement_ids(trials, steps, _lights_shown_at(journal, list(onsets_s.values())), of_samples)
    _write_answers(trials, steps, journal, study["scale"], of_samples)


def _write_screening(file: Any, screening: dict[str, str]) -> None:
    group = file.create_group("screening")
    column(group, "field", list(screening), "From [screening] in study.toml")
    column(group, "answer", list(screening.values()), "As the operator noted it")


def _write_stimuli(file: Any, pinned: events.StimuliPinned) -> None:
    """Write the samples or pairs that are rated, and the colour of each sample in them."""
    group = file.create_group("stimuli")
    members = pinned.conditions.values()
    column(group, "condition", list(pinned.conditions), "As in /trials")
    column(group, "first", [names[0] for names in members], "As in /shown_samples. With roles, the larger part.")
    column(group, "second", ["".join(names[1:]) for names in members], "Likewise; empty for a single sample")
    attribute_columns(
        file.create_group("shown_samples"),
        pinned.samples,
        name="As in the library",
        lab="L*, a* and b* under D65, for the 10-degree observer, when the stimuli were drawn",
        set_name="The library's set, by specular mode and geometry",
        srgb="Its swatch",
        out_of_gamut="Whether the colour is outside sRGB, so that a swatch or photograph cannot show it truly",
        photograph_sha256="Of its file, where photographs are shown",
    )


def _write_phases(file: Any, phases: list[events.Phase]) -> None:
    attribute_columns(
        file.create_group("phases"),
        phases,
        phase="warm_up, adaptation, exhibit, preview, rest, adapt, view, rate or break",
        step="Row of /schedule, from 0; -1 for a warm-up or a repeated adaptation",
        trial="As in /schedule",
        planned_s=f"Planned onset, {SINCE_START}",
        actual_s=f"Actual onset, {SINCE_START}",
        cue="What the observer was told",
        late="Whether the onset missed its plan by over 50 ms",
    )


def _write_what_counts(trials: Any, steps: list[Step], playlist: Playlist) -> None:
    column(trials, "scored", [step.kind in SCORED for step in steps], "False for practice and catch trials")
    voided = [step.trial in playlist.voided or step.trial in playlist.doubts for step in steps]
    column(trials, "voided", voided, "Whether the rating is left out: voided by the operator, or in doubt")
    column(trials, "doubt", [playlist.doubts.get(step.trial, "") for step in steps], "Why it is in doubt, if it is")


def _lights_shown_at(journal: Journal, times_s: list[float]) -> list[dict[CabinetName, str]]:
    """Find the measurement ID of each cabinet's light at each of these times."""
    change_times_s, changes = zip(*journal.timed(events.Shown), strict=True)
    return [changes[bisect_right(change_times_s, time_s) - 1].measurements for time_s in times_s]


def _write_measurement_ids(
    trials: Any, steps: list[Step], shown: list[dict[CabinetName, str]], of_samples: bool
) -> None:
    """Name each trial's test light and reference light by role, whichever cabinet showed them."""
    for role in CABINETS:
        if role not in shown[0]:
            continue
        other = OTHER_CABINET[role]
        ids = []
        for step, by_cabinet in zip(steps, shown, strict=True):
            lights_swapped = step.swapped and not of_samples  # swapped samples change sides under one light
            ids.append(by_cabinet[other if lights_swapped else role])
        description = f"Finds the {role} light in /lights/{role} or, if lights are swapped, in /lights/{other}"
        column(trials, f"{role}_measurement_id", ids, description)


def _write_answers(trials: Any, steps: list[Step], journal: Journal, scale: dict[str, Any], of_samples: bool) -> None:
    """Write each trial's rating, with its source and response time."""
    by_trial = {answer.trial: answer for answer in journal.all(events.Answer)}
    answers = [by_trial.get(step.trial) for step in steps]
    sources = [answer.source if answer else "" for answer in answers]
    column(trials, "source", sources, "keyboard, pad, pad (unconfirmed), client or simulation")
    if of_samples:
        question = "On the scale of this row."
        unit = ""
    else:
        question = scale["question"]
        unit = f"scale {scale['low']:g} to {scale['high']:g}"
    ratings = [answer.rating if answer else np.nan for answer in answers]
    column(trials, "rating", ratings, f"{question} NaN if unanswered", unit)
    responses_s = [answer.response_s if answer else np.nan for answer in answers]
    column(trials, "response_s", responses_s, "From the cue to rate", "s")
