"""The fit of a study of samples, kept as JSON beside the report."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...light.differences import delta_e00, delta_e76, lab_to_hex, srgb_to_lab
from ...records.ledger import Ledger
from ...records.runfolder import SEMANTIC_MODEL_FILE
from ...records.runs import Run
from ...records.samples import sample_sets
from ...settings import label_key
from ...spectrum import Floats
from ...study.folder import Setup
from ..agreement import stress
from ..pool import ratings_by_scale, scales_of
from ..ratings import Ratings
from ..selection import Selection, select_in_study
from ..study_fits import keep_fit
from .differences import VisualDifference
from .fit import SemanticFit, fit_semantic
from .scales import ScoredScale
from .search import ProgressCallback

_SAME_DE76 = 0.5
_MOST_NAMES_LISTED = 5
_GONE = "No longer in the library"
_CLIPPED = "Outside sRGB"
_MEASURED_ANEW = "Measured anew"


def fit_study(
    setup: Setup, *, networks: bool = True, progress: ProgressCallback = lambda done, total: None
) -> SemanticFit:
    """Read a study's sessions, fit them, and keep the fit."""
    if setup.study.stimuli is None:
        raise InputError("This study has no [stimuli]. Give tables with --samples and --ratings, or use `labctl fit`.")
    if setup.study.trial.against or not setup.study.scales:
        raise InputError("This study compares samples, and rates none by itself. Use `labctl fit`.")
    setup, selection = select_in_study(setup)
    return fit_selection(setup, selection, networks=networks, progress=progress)


def fit_selection(
    setup: Setup, selection: Selection, *, networks: bool = True, progress: ProgressCallback = lambda done, total: None
) -> SemanticFit:
    """Fit sessions that have been read already, and keep the fit."""
    sessions = selection.require_sessions()
    scales = [
        ScoredScale(name=name, low=each.low, high=each.high, low_word=each.low_label, high_word=each.high_label)
        for name, each in scales_of(sessions[0]).items()
    ]
    colours = _colours(setup, sessions[0])
    roles = sessions[0].study["stimuli"]["roles"]
    ratings = {name: _renamed(each, sessions[0], colours.renamed) for name, each in ratings_by_scale(sessions).items()}
    result = fit_semantic(
        ratings,
        [*colours.library, *colours.retired],
        np.array([*colours.library.values(), *colours.retired.values()]),
        scales,
        roles=tuple(roles) if roles else None,
        visual_differences=_visual_differences(setup, scales),
        retired=len(colours.retired),
        networks=networks,
        progress=progress,
    )
    result.notes[:0] = colours.notes
    result.notes.extend(_notes_on_the_pad(result, colours, sessions[0].study["stimuli"]["shown_as"]))
    keep_fit(setup, selection, result, SEMANTIC_MODEL_FILE, lambda: json.dumps(result.summary(), indent=1))
    return result


def _visual_differences(setup: Setup, rated: Sequence[ScoredScale]) -> dict[str, VisualDifference]:
    """Give what each scale's ratings stand for. Today's study.toml says so, since it may be set after the sessions."""
    ends = {scale.name: (scale.low, scale.high) for scale in rated}
    return {
        scale.name: scale.visual_difference
        for scale in setup.study.scales
        if scale.visual_difference and ends.get(scale.name) == (scale.low, scale.high)
    }


class _Colours(NamedTuple):
    """The colours that a study's ratings go with."""

    library: dict[str, Floats]
    """What may be suggested."""
    retired: dict[str, Floats]
    """Colours that were rated, and that the library does not have."""
    renamed: dict[str, str]
    """From a rated sample's name, to its name in one of those."""
    notes: list[str]


def _colours(setup: Setup, run: Run) -> _Colours:
    """Match the samples that a session showed with today's library.

    A swatch was rated as the screen had it. A real sample was rated as it is, and its latest reading counts.
    """
    shown = run.tables["shown_samples"]
    is_swatch = run.study["stimuli"]["shown_as"] == "swatch"
    samples = sample_sets(Ledger(setup)).get(shown["set_name"][0], [])
    library = {each.name: np.array(each.lab) for each in samples}
    spellings = {label_key(name): name for name in library}
    retired = {}
    renamed = {}
    names_by_change: defaultdict[str, list[str]] = defaultdict(list)
    for row, name in enumerate(shown["name"]):
        name_now = spellings.get(label_key(name), "")
        is_clipped = is_swatch and shown["out_of_gamut"][row]
        change = _change_since_shown(shown["lab"][row], library.get(name_now), is_clipped)
        if change:
            names_by_change[change].append(name)
        if change and not _takes_latest_reading(change, is_swatch):
            name_now = f"{name} (as shown)"
            retired[name_now] = _lab_of_hex(shown["srgb"][row]) if is_clipped else shown["lab"][row]
        renamed[name] = name_now
    notes = [_note_on_change(change, names, is_swatch) for change, names in names_by_change.items()]
    return _Colours(library, retired, renamed, notes)


def _change_since_shown(shown_lab: Floats, library_lab: Floats | None, is_clipped: bool) -> str:
    """Say why the library's colour is not the one that was shown, or nothing."""
    if library_lab is None:
        return _GONE
    if is_clipped:
        return _CLIPPED
    if delta_e76(shown_lab, library_lab) > _SAME_DE76:
        return _MEASURED_ANEW
    return ""


def _takes_latest_reading(change: str, is_swatch: bool) -> bool:
    return change == _MEASURED_ANEW and not is_swatch


def _lab_of_hex(srgb: str) -> Floats:
    return srgb_to_lab(np.frombuffer(bytes.fromhex(srgb[1:]), np.uint8) / 255)


def _note_on_change(change: str, names: list[str], is_swatch: bool) -> str:
    colour = "latest reading" if _takes_latest_reading(change, is_swatch) else "colour that was shown"
    listed = ", ".join(names[:_MOST_NAMES_LISTED])
    if len(names) > _MOST_NAMES_LISTED:
        listed += f" and {len(names) - _MOST_NAMES_LISTED} more"
    return f"{change}: {listed}. Their ratings go with the {colour}."


def _notes_on_the_pad(fit: SemanticFit, colours: _Colours, shown_as: str) -> Iterator[str]:
    """Say how the differences that a screen showed depart from those that STRESS was computed with."""
    scales = {name: found for name, found in fit.differences.items() if found.formulas}
    if scales and shown_as == "photograph":
        yield "dE00 and dE76 are of the samples, and the photographs that were rated may differ by more or less."
    if shown_as != "swatch":
        return
    lab = colours.library | colours.retired
    for name, found in scales.items():
        sides = [[lab[pair.first], lab[pair.second]] for pair in found.by_pair]
        rounded = np.array([_lab_of_hex(each) for each in lab_to_hex(sides)]).reshape(-1, 2, 3)
        shown_de00 = delta_e00(rounded[:, 0], rounded[:, 1])
        de00, visual = np.array([(pair.de00, pair.visual_difference) for pair in found.by_pair]).T
        note = (
            f"{name}: the pad rounds colours to 8 bits, which moves dE00 by up to {abs(shown_de00 - de00).max():.2f}."
        )
        shown_stress = stress(shown_de00, visual)
        if shown_stress is not None:
            note += f" Against the rounded colours' dE00, STRESS is {shown_stress:.1f}."
        yield note


def _renamed(ratings: Ratings, run: Run, new_names: dict[str, str]) -> Ratings:
    """Name each condition after its one or two samples, by their new names."""
    stimuli = run.tables["stimuli"]
    members = {}
    for condition, first, second in zip(stimuli["condition"], stimuli["first"], stimuli["second"], strict=True):
        members[condition] = [name for name in (first, second) if name]
    conditions = [TWO_COLUMNS.join(new_names[name] for name in members[each]) for each in ratings.conditions]
    return replace(ratings, conditions=conditions)
