"""A study of samples' own fit, kept as JSON beside the report."""

import json
from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...files import replacing
from ...light.differences import srgb_to_lab
from ...records.ledger import Ledger
from ...records.runfolder import FIT_FILE, SEMANTIC_MODEL_FILE, output_path
from ...records.runs import Run
from ...records.samples import sample_sets
from ...spectrum import Floats
from ...study.folder import Setup
from ..deviations import deviations
from ..pool import ratings_by_scale, scales_of, sessions_to_analyse
from .fit import SemanticFit, fit_semantic
from .scales import Scale
from .search import Progress


def fit_study(setup: Setup, *, networks: bool = True, progress: Progress = lambda done, total: None) -> SemanticFit:
    if setup.study.stimuli is None:
        raise InputError("This study has no [stimuli]. Give tables with --samples and --ratings, or use `labctl fit`.")
    return fit_sessions(setup, *sessions_to_analyse(setup), networks=networks, progress=progress)


def fit_sessions(
    setup: Setup,
    sessions: Sequence[Run],
    left_out: dict[str, str],
    *,
    networks: bool = True,
    progress: Progress = lambda done, total: None,
) -> SemanticFit:
    scales = [
        Scale(name=name, low=each.low, high=each.high, low_word=each.low_label, high_word=each.high_label)
        for name, each in scales_of(sessions[0]).items()
    ]
    (colours, notes), roles = _colours(setup, sessions[0]), sessions[0].study["stimuli"]["roles"]
    found = fit_semantic(
        ratings_by_scale(sessions),
        [*colours],
        np.array([*colours.values()]),
        scales,
        roles=roles and tuple(roles),
        networks=networks,
        progress=progress,
    )
    found.notes[:0], found.left_out = [*deviations(setup, sessions, left_out), *notes], left_out
    with replacing(output_path(setup, FIT_FILE)) as draft:
        draft.write_text(json.dumps(found.summary(), indent=1), encoding="utf-8")
    if found.model:
        found.model.save(output_path(setup, SEMANTIC_MODEL_FILE))
    else:
        output_path(setup, SEMANTIC_MODEL_FILE).unlink(missing_ok=True)
    return found


def _colours(setup: Setup, run: Run) -> tuple[dict[str, Floats], list[str]]:
    """The rated samples, and the rest of their set. A swatch's colour is what was on the screen."""
    shown, notes = run.tables["shown_samples"], []
    rated = dict(zip(shown["name"].tolist(), shown["lab"], strict=True))
    library = {each.name: np.array(each.lab) for each in sample_sets(Ledger(setup)).get(shown["set_name"][0], [])}
    if gone := [name for name in rated if name not in library]:
        notes.append(
            f"{len(gone)} rated samples have left the library, {gone[0]!r} first. They may still be suggested."
        )
    if run.study["stimuli"]["shown_as"] != "swatch":
        return rated | library, notes
    for name, srgb in zip(*(shown[key][shown["out_of_gamut"]].tolist() for key in ("name", "srgb")), strict=True):
        rated[name] = srgb_to_lab(np.frombuffer(bytes.fromhex(srgb[1:]), np.uint8) / 255)
    if count := shown["out_of_gamut"].sum():
        notes.append(f"Samples outside sRGB: {count}. Each counts as the duller colour that its swatch had.")
    return library | rated, notes
