"""A study's latest fit and model, as kept in its reports folder, and whether they are still those of its records."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from ..errors import LabError
from ..files import replacing
from ..records.inventory import take_inventory
from ..records.provenance import setup_for_results
from ..records.runfolder import FIT_FILE, output_path
from ..study.folder import Setup
from .saving import Saved
from .selection import Selection, digest_of_inputs

SavedT = TypeVar("SavedT", bound=Saved)
_log = logging.getLogger("labctl.analysis")


class StudyFit(Protocol[SavedT]):
    """What a fit of lights and a fit of samples have in common."""

    notes: list[str]
    left_out: dict[str, str]
    grounds: str
    model: SavedT | None


def keep_fit(
    setup: Setup, selection: Selection, fit: StudyFit[SavedT], model_file: str, to_json: Callable[[], str]
) -> None:
    """Record in a fit which of the study's sessions it rests on, and save it with its model.

    `to_json` writes the fit, once that is done. In a folder that cannot be written, add a note in place of failing.
    """
    fit.notes[:0] = selection.notes
    fit.left_out = selection.left_out
    fit.grounds = selection.grounds
    if fit.model:
        fit.model = fit.model.model_copy(update={"grounds": selection.grounds})
    fit_json = to_json()
    try:
        if fit.model:
            fit.model.save(output_path(setup, model_file))
        else:
            output_path(setup, model_file).unlink(missing_ok=True)
        with replacing(output_path(setup, FIT_FILE)) as draft:
            draft.write_text(fit_json, encoding="utf-8")
    except (OSError, LabError) as error:
        fit.notes.insert(0, f"This fit is not saved in the study's folder: {getattr(error, 'strerror', error)}.")


def current_model(
    setup: Setup, model_file: str, read: Callable[[Path], SavedT], refit: Callable[[], tuple[SavedT, list[str]]]
) -> SavedT:
    """Give the model of a study's records as they are now, kept or fitted afresh, and log its fit's notes."""
    inventory = take_inventory(setup.folder)
    setup = setup_for_results(setup, inventory)
    kept = None
    with suppress(LabError, OSError, ValueError, LookupError):  # nothing is kept, or it cannot be read
        fit = json.loads(output_path(setup, FIT_FILE).read_bytes())
        model = read(output_path(setup, model_file))
        if fit["grounds"] == model.grounds == digest_of_inputs(setup, inventory):
            kept = model, fit["notes"]
    model, notes = kept or refit()
    for note in notes:
        _log.warning("%s", note)
    return model
