"""A session's groups in its HDF5 file: the schedule, the phases, the trials and any samples that it shows."""

from bisect import bisect_right
from typing import Any

import numpy as np

from ..instruments import CABINETS, OTHER_CABINET
from ..study.schedule import SCORED
from . import events
from .columns import SINCE_START, column, fields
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


def _stimuli(file: Any, pinned: events.StimuliPinned) -> None:
    group, members = file.create_group("stimuli"), pinned.conditions.values()
    column(group, "condition", [*pinned.conditions], "As in /trials")
    column(group, "first", [names[0] for names in members], "As in /shown_samples. With roles, the larger part.")
    column(group, "second", ["".join(names[1:]) for names in members], "Likewise; empty for a single sample")
    fields(
        file.create_group("shown_samples"),
        pinned.samples,
        name="As in the library",
        lab="L*, a* and b* under D65, for the 10-degree observer, when the stimuli were drawn",
        set_name="The library's set, by specular mode and geometry",
        srgb="Its swatch",
        out_of_gamut="Whether the colour is outside sRGB, so that a swatch or photograph cannot show it truly",
        photograph_sha256="Of its file, where photographs are shown",
    )


def write_session(file: Any, journal: Journal, scheduled: events.Scheduled, study: dict[str, Any]) -> None:
    file.attrs.update(latin_square_place=scheduled.place, visit=scheduled.visit, pilot=not scheduled.visit)
    if scheduled.screening:
        column(file.create_group("screening"), "field", [*scheduled.screening], "From [screening] in study.toml")
        column(file["screening"], "answer", [*scheduled.screening.values()], "As the operator noted it")
    playlist = Playlist.of_answers(scheduled, journal)
    playlist.doubt_unchecked_silent()
    schedule = playlist.steps
    if pinned := journal.first(events.StimuliPinned):
        _stimuli(file, pinned)
    step_fields, scale = _STEP_FIELDS | (_OF_SAMPLES if pinned else _OF_LIGHTS), study["scale"]
    fields(file.create_group("schedule"), schedule, **step_fields, duration_s="Planned length")
    phases = journal.all(events.Phase)
    if phases:
        fields(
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
    # A break-off may cut a window short, and the last one then counts.
    if not (rated := {phase.step: phase.actual_s for phase in phases if phase.phase == "rate"}):
        return
    group, steps = file.create_group("trials"), [schedule[step] for step in rated]
    times_s, changes = zip(*journal.timed(events.Shown), strict=True)
    shown = [changes[bisect_right(times_s, onset_s) - 1].measurements for onset_s in rated.values()]
    answers = {answer.trial: answer for answer in journal.all(events.Answer)}
    fields(group, steps, **step_fields)
    column(group, "step", [*rated], "Row of /schedule, from 0")
    column(group, "scored", [step.kind in SCORED for step in steps], "False for practice and catch trials")
    voided = [step.trial in playlist.voided or step.trial in playlist.doubts for step in steps]
    column(group, "voided", voided, "Whether the rating is left out: voided by the operator, or in doubt")
    column(group, "doubt", [playlist.doubts.get(step.trial, "") for step in steps], "Why it is in doubt, if it is")
    for role in (role for role in CABINETS if role in shown[0]):
        ids = [
            lights[OTHER_CABINET[role] if step.swapped and not pinned else role]
            for step, lights in zip(steps, shown, strict=True)
        ]
        description = (
            f"Finds the {role} light in /lights/{role} or, if lights are swapped, in /lights/{OTHER_CABINET[role]}"
        )
        column(group, f"{role}_measurement_id", ids, description)
    sources = [answers[step.trial].source if step.trial in answers else "" for step in steps]
    column(group, "source", sources, "keyboard, pad, pad (unconfirmed), client or simulation")
    question, ends = scale["question"], f"scale {scale['low']:g} to {scale['high']:g}"
    for name, description, unit in [
        ("rating", f"{'On the scale of this row.' if pinned else question} NaN if unanswered", ends * (not pinned)),
        ("response_s", "From the cue to rate", "s"),
    ]:
        column(group, name, [getattr(answers.get(step.trial), name, np.nan) for step in steps], description, unit)
