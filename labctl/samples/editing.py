"""Changes to a study's library that need no rig. The ledger only grows, so none of them loses a reading."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..messages.replies import Json
from ..records.ledger import Ledger
from ..records.samples import Sample, SetChosen, latest_samples, notes_on_sets, sample_sets
from ..study.paths import study_folder
from .library import Source, ledger_of, library, set_named
from .names import matching

_ByKey = dict[tuple[str, str], Sample]


def import_samples(
    study: Source,
    files: Source | Sequence[Source],
    *,
    specular: str | None = None,
    geometry: str | None = None,
    aperture: str | None = None,
    uv: str | None = None,
    repeats: str | None = None,
    replace: bool = False,
    unit: str | None = None,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> Json:
    """Add all of the files' samples to a study's library or, on any error, none.

    The conditions that are given stand where a file states none.
    `repeats` is "average" or "number", for a name that a file has several times.
    Real samples stay real on a simulated rig, and so are still there when the rig becomes real.
    """
    from ..formats.sheets import Dialect
    from .files import samples_in

    ledger = ledger_of(study)
    dialect = Dialect(separator, decimal_mark, sheet)
    conditions = {"specular": specular, "geometry": geometry, "aperture": aperture, "uv": uv}
    if isinstance(files, str | os.PathLike):
        files = [files]
    found: _ByKey = {}
    for file in files:
        for sample in samples_in(Path(file).expanduser(), unit, dialect, conditions, repeats):
            if sample.stamp.simulated and not ledger.stamp.simulated:
                raise InputError(f"{sample.source} is simulated, and this rig is real. Import it into a rehearsal.")
            _add_once(found, sample)

    new, replaced = _compare_with_library(ledger, found)
    if replaced and not replace:
        raise InputError(
            f"The library has other readings under {len(replaced):,} of those names, {replaced[0]!r} first, so nothing "
            "was imported. Rename them, or add --replace."
        )
    ledger.add(*new)
    sets = Counter(sample.set_name for sample in found.values())
    return {
        "added": len(new) - len(replaced),
        "replaced": len(replaced),
        "unchanged": len(found) - len(new),
        "sets": dict(sets),
        "simulated": any(each.stamp.simulated for each in found.values()),
        "notes": _notes_on_samples(new) + notes_on_sets(ledger, set(sets)),
    }


def _add_once(found: _ByKey, sample: Sample) -> None:
    """Add a sample, unless it is there already. Refuse other readings under the same name."""
    other = found.setdefault(sample.key, sample)
    if _are_alike(other, sample):
        return
    if other.name != sample.name:
        raise InputError(f"{other.name!r} and {sample.name!r} count as one name. Rename one.")
    raise InputError(f"{sample.name!r} is in {other.source} and again in {sample.source}. Rename one.")


def _compare_with_library(ledger: Ledger, found: _ByKey) -> tuple[list[Sample], list[str]]:
    """List the samples that the library does not have yet, and the names of its own that they would replace."""
    held = {key: sample for key, sample in latest_samples(ledger).items() if not sample.removed}
    new = []
    replaced = []
    for key, sample in found.items():
        if key not in held:
            new.append(sample)
        elif not _are_alike(held[key], sample):
            new.append(sample)
            replaced.append(held[key].name)
    return new, replaced


def _notes_on_samples(samples: list[Sample]) -> list[str]:
    notes = [f"{each.name}: {each.warning}." for each in samples if each.warning]
    if any(each.set_name.endswith("unmarked") for each in samples):
        notes.append(
            "No specular mode or geometry is stated, so these join every other unmarked sample. "
            "If you know either, import with --specular or --geometry."
        )
    return notes


def _are_alike(one: Sample, other: Sample) -> bool:
    if (one.aperture, one.uv) != (other.aperture, other.uv):
        return False
    if not np.array_equal(one.wavelength_nm, other.wavelength_nm):
        return False
    if one.values.size:
        return np.array_equal(one.values, other.values)
    return one.lab == other.lab


def remove_samples(study: Source, *names: str, set_name: str | None = None) -> Json:
    """Remove samples from the set in use, or the one named. In a name, * stands for anything."""
    if not names:
        raise InputError("Name the samples to remove.")
    chosen = library(study_folder(Path(study).expanduser()), set_name).select(*names)
    ledger_of(study).add(*(each.model_copy(update={"removed": True}) for each in chosen))
    return {"removed": chosen.names, "set_name": chosen.set_name, "simulated": chosen.simulated}


def restore_samples(study: Source, *names: str, set_name: str | None = None) -> Json:
    """Bring back samples that were removed."""
    ledger = ledger_of(study)
    removed = _removed_samples(ledger, set_name)
    removed_names = {each.name for each in removed}
    wanted: set[str] = set()
    for pattern in names or ["*"]:
        wanted.update(matching(removed_names, pattern))
    back = [each.model_copy(update={"removed": False}) for each in removed if each.name in wanted]
    ledger.add(*back)
    return {
        "restored": [each.name for each in back],
        "simulated": any(each.stamp.simulated for each in back),
        "notes": notes_on_sets(ledger, {each.set_name for each in back}),
    }


def _removed_samples(ledger: Ledger, set_name: str | None) -> list[Sample]:
    """List the removed samples of one set, or of all, set by set."""
    sets: dict[str, list[Sample]] = {}
    for sample in latest_samples(ledger).values():
        if sample.removed:
            sets.setdefault(sample.set_name, []).append(sample)
    if not sets:
        raise InputError("No sample has been removed.")
    if set_name:
        return set_named(set_name, sets)
    return [each for samples in sets.values() for each in samples]


def use_samples(study: Source, set_name: str) -> Json:
    """Choose the set that the study works with from now on."""
    ledger = ledger_of(study)
    samples = set_named(set_name, sample_sets(ledger))
    ledger.add(SetChosen(stamp=ledger.stamp, set_name=samples[0].set_name))
    return {"set_name": samples[0].set_name, "samples": len(samples), "simulated": samples[0].stamp.simulated}
