"""A study of samples' own fit, kept as JSON beside the report."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...light.differences import delta_e76, srgb_to_lab
from ...records.ledger import Ledger
from ...records.runfolder import SEMANTIC_MODEL_FILE
from ...records.runs import Run
from ...records.samples import sample_sets
from ...settings import label_key
from ...spectrum import Floats
from ...study.folder import Setup
from ..kept import keep
from ..pool import ratings_by_scale, scales_of
from ..ratings import Ratings
from ..selection import Selection, select_in_study
from .fit import SemanticFit, fit_semantic
from .scales import ScoredScale
from .search import Progress

_SAME_DE76 = 0.5


def fit_study(setup: Setup, *, networks: bool = True, progress: Progress = lambda done, total: None) -> SemanticFit:
    if setup.study.stimuli is None:
        raise InputError("This study has no [stimuli]. Give tables with --samples and --ratings, or use `labctl fit`.")
    return fit_selection(*select_in_study(setup), networks=networks, progress=progress)


def fit_selection(
    setup: Setup, selection: Selection, *, networks: bool = True, progress: Progress = lambda done, total: None
) -> SemanticFit:
    sessions = selection.require_sessions()
    scales = [
        ScoredScale(name=name, low=each.low, high=each.high, low_word=each.low_label, high_word=each.high_label)
        for name, each in scales_of(sessions[0]).items()
    ]
    colours, roles = _colours(setup, sessions[0]), sessions[0].study["stimuli"]["roles"]
    found = fit_semantic(
        {name: _renamed(each, sessions[0], colours.renamed) for name, each in ratings_by_scale(sessions).items()},
        [*colours.library, *colours.retired],
        np.array([*colours.library.values(), *colours.retired.values()]),
        scales,
        roles=roles and tuple(roles),
        retired=len(colours.retired),
        networks=networks,
        progress=progress,
    )
    found.notes[:0] = [*selection.notes, *colours.notes]
    found.left_out = selection.left_out
    found.grounds = selection.grounds
    if found.model:
        found.model = found.model.model_copy(update={"grounds": selection.grounds})
    found.notes[:0] = keep(setup, json.dumps(found.summary(), indent=1), found.model, SEMANTIC_MODEL_FILE)
    return found


class _Colours(NamedTuple):
    library: dict[str, Floats]
    """What may be suggested."""
    retired: dict[str, Floats]
    """Colours that were rated, and that the library does not have."""
    renamed: dict[str, str]
    """From a rated sample's name, to its name in one of those."""
    notes: list[str]


def _colours(setup: Setup, run: Run) -> _Colours:
    """A swatch was rated as the screen had it. A real sample was rated as it is, and its latest reading counts."""
    shown, is_swatch = run.tables["shown_samples"], run.study["stimuli"]["shown_as"] == "swatch"
    samples = sample_sets(Ledger(setup)).get(shown["set_name"][0], [])
    found = _Colours({each.name: np.array(each.lab) for each in samples}, {}, {}, [])
    spelt, odd = {label_key(name): name for name in found.library}, defaultdict[str, list[str]](list)
    for name, lab, srgb, is_outside in zip(
        *(shown[key] for key in ("name", "lab", "srgb", "out_of_gamut")), strict=True
    ):
        now = found.renamed[name] = spelt.get(label_key(name), "")
        has_moved, is_clipped = bool(now) and delta_e76(lab, found.library[now]) > _SAME_DE76, is_swatch and is_outside
        if is_clipped:
            lab = srgb_to_lab(np.frombuffer(bytes.fromhex(srgb[1:]), np.uint8) / 255)
        if not now or is_clipped or (is_swatch and has_moved):
            found.renamed[name] = f"{name} (as shown)"
            found.retired[found.renamed[name]] = lab
        if not now or is_clipped or has_moved:
            odd["No longer in the library" if not now else "Outside sRGB" if is_clipped else "Measured anew"].append(
                name
            )
    for why, names in odd.items():
        colour = "latest reading" if why == "Measured anew" and not is_swatch else "colour that was shown"
        listed = ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
        found.notes.append(f"{why}: {listed}. Their ratings go with the {colour}.")
    return found


def _renamed(ratings: Ratings, run: Run, names: dict[str, str]) -> Ratings:
    stimuli = run.tables["stimuli"]
    members = dict(zip(stimuli["condition"], zip(stimuli["first"], stimuli["second"], strict=True), strict=True))
    joined = [TWO_COLUMNS.join(names[name] for name in members[each] if name) for each in ratings.conditions]
    return replace(ratings, conditions=joined)
