"""A study's latest fit and model, as kept in its reports folder, and whether they are still those of its records."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..errors import LabError
from ..files import replacing
from ..records.inventory import take_inventory
from ..records.provenance import for_results
from ..records.runfolder import FIT_FILE, output_path
from ..study.folder import Setup
from .saving import Saved
from .selection import grounds_of

SavedT = TypeVar("SavedT", bound=Saved)
_log = logging.getLogger("labctl.analysis")


def keep(setup: Setup, fit_json: str, model: Saved | None, model_file: str) -> list[str]:
    """Save a fit and its model. In a folder that cannot be written, return a note in place of failing."""
    try:
        if model:
            model.save(output_path(setup, model_file))
        else:
            output_path(setup, model_file).unlink(missing_ok=True)
        with replacing(output_path(setup, FIT_FILE)) as draft:
            draft.write_text(fit_json, encoding="utf-8")
    except (OSError, LabError) as error:
        return [f"This fit is not saved in the study's folder: {getattr(error, 'strerror', error)}."]
    return []


def current_model(
    setup: Setup, model_file: str, read: Callable[[Path], SavedT], refit: Callable[[], tuple[SavedT, list[str]]]
) -> SavedT:
    """Give the model of a study's records as they are now, kept or fitted afresh, and log its fit's notes."""
    inventory = take_inventory(setup.folder)
    setup = for_results(setup, inventory)
    found = None
    with suppress(LabError, OSError, ValueError, LookupError):  # nothing is kept, or it cannot be read
        fit = json.loads(output_path(setup, FIT_FILE).read_bytes())
        model = read(output_path(setup, model_file))
        if fit["grounds"] == model.grounds == grounds_of(setup, inventory):
            found = model, fit["notes"]
    model, notes = found or refit()
    for note in notes:
        _log.warning("%s", note)
    return model
