"""Changes to a study's library that need no rig. The ledger only grows, so none of them loses a reading."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..messages.replies import Json
from ..records.samples import Sample, SetChosen, latest_samples, notes_on_sets, sample_sets
from ..study.paths import study_folder
from .library import Source, ledger_of, library, set_named
from .names import matching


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
    """All of the files' samples or, on any error, none. Conditions stand where a file states none.

    `repeats` is "average" or "number", for a name that a file has several times.
    Real samples stay real on a simulated rig, and so are still there when the rig becomes real.
    """
    from ..formats.sheets import Dialect
    from .files import samples_in

    ledger, dialect = ledger_of(study), Dialect(separator, decimal_mark, sheet)
    given, found = (
        {"specular": specular, "geometry": geometry, "aperture": aperture, "uv": uv},
        dict[tuple[str, str], Sample](),
    )
    for file in [files] if isinstance(files, str | os.PathLike) else files:
        for sample in samples_in(Path(file).expanduser(), unit, dialect, given, repeats):
            if sample.stamp.simulated and not ledger.stamp.simulated:
                raise InputError(f"{sample.source} is simulated, and this rig is real. Import it into a rehearsal.")
            if not _are_alike(other := found.setdefault(sample.key, sample), sample):
                if other.name != sample.name:
                    raise InputError(f"{other.name!r} and {sample.name!r} count as one name. Rename one.")
                raise InputError(f"{sample.name!r} is in {other.source} and again in {sample.source}. Rename one.")
    held = {key: each for key, each in latest_samples(ledger).items() if not each.removed}
    new = {key: each for key, each in found.items() if not (key in held and _are_alike(held[key], each))}
    if (taken := [held[key].name for key in new if key in held]) and not replace:
        raise InputError(
            f"The library has other readings under {len(taken):,} of those names, {taken[0]!r} first, so nothing was "
            "imported. Rename them, or add --replace."
        )
    ledger.add(*new.values())
    sets = Counter(set_name for set_name, _ in found)
    notes = [f"{each.name}: {each.warning}." for each in new.values() if each.warning]
    if any(set_name.endswith("unmarked") for set_name, _ in new):
        notes.append(
            "No specular mode or geometry is stated, so these join every other unmarked sample. "
            "If you know either, import with --specular or --geometry."
        )
    return {
        "added": len(new) - len(taken),
        "replaced": len(taken),
        "unchanged": len(found) - len(new),
        "sets": dict(sets),
        "simulated": any(each.stamp.simulated for each in found.values()),
        "notes": notes + notes_on_sets(ledger, {*sets}),
    }


def _are_alike(one: Sample, other: Sample) -> bool:
    return (
        (one.aperture, one.uv) == (other.aperture, other.uv)
        and np.array_equal(one.wavelength_nm, other.wavelength_nm)
        and (np.array_equal(one.values, other.values) if one.values.size else one.lab == other.lab)
    )


def remove_samples(study: Source, *names: str, set_name: str | None = None) -> Json:
    """From the set in use, or the one named. In a name, * stands for anything."""
    if not names:
        raise InputError("Name the samples to remove.")
    chosen = library(study_folder(Path(study).expanduser()), set_name).select(*names)
    ledger_of(study).add(*(each.model_copy(update={"removed": True}) for each in chosen))
    return {"removed": chosen.names, "set_name": chosen.set_name, "simulated": chosen.simulated}


def restore_samples(study: Source, *names: str, set_name: str | None = None) -> Json:
    """Bring back samples that were removed."""
    ledger, sets = ledger_of(study), dict[str, list[Sample]]()
    for sample in latest_samples(ledger).values():
        if sample.removed:
            sets.setdefault(sample.set_name, []).append(sample)
    if not sets:
        raise InputError("No sample has been removed.")
    removed = set_named(set_name, sets) if set_name else [each for samples in sets.values() for each in samples]
    wanted = {name for pattern in names or ["*"] for name in matching({each.name for each in removed}, pattern)}
    back = [each.model_copy(update={"removed": False}) for each in removed if each.name in wanted]
    ledger.add(*back)
    return {
        "restored": [each.name for each in back],
        "simulated": any(each.stamp.simulated for each in back),
        "notes": notes_on_sets(ledger, {each.set_name for each in back}),
    }


def use_samples(study: Source, set_name: str) -> Json:
    """Choose the set that the study works with from now on."""
    samples = set_named(set_name, sample_sets(ledger := ledger_of(study)))
    ledger.add(SetChosen(stamp=ledger.stamp, set_name=samples[0].set_name))
    return {"set_name": samples[0].set_name, "samples": len(samples), "simulated": samples[0].stamp.simulated}
