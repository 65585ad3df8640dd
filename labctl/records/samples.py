"""The ledger's library of samples. It falls into sets, whose readings are never mixed."""

from copy import copy
from typing import Literal, Self

import numpy as np
from pydantic import Field

from ..errors import InputError
from ..settings import label_key
from ..spectrum import Array
from .ledger import Ledger
from .revisions import LedgerEntry

NO_SAMPLES = "The library has no samples yet. Run `labctl samples measure` or `labctl samples import`."


class Sample(LedgerEntry):
    """One sample's colour, and how it was measured.

    Its stamp says whether the sample itself is simulated. A condition that is not known is empty.
    """

    type: Literal["sample"] = "sample"
    name: str
    lab: tuple[float, float, float]
    """Under D65, for the 10-degree observer."""
    wavelength_nm: Array = Field(default_factory=lambda: np.empty(0))
    values: Array = Field(default_factory=lambda: np.empty(0))
    """Fractions, with NaN where the light was too weak to tell. Empty for a sample known only by its CIELAB."""
    specular: str = ""
    """SCI or SCE."""
    geometry: str = ""
    """Like d/8 or 45/0."""
    aperture: str = ""
    uv: str = ""
    source: str = ""
    """The run that measured it, or the file that it came from."""
    spots: int = 1
    spread_de00: float | None = None
    """The spots' mean difference from their average."""
    warning: str = ""
    removed: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """Its set and name. A later sample with the same key takes its place."""
        return self.set_name, label_key(self.name)

    @property
    def set_name(self) -> str:
        """Its set, like SCI, 45/0 or simulated SCE. A specular mode alone stands for the usual sphere, d/8."""
        geometry = "" if self.specular and self.geometry == "d/8" else self.geometry
        name = f"{geometry} {self.specular}".strip() or "unmarked"
        return f"simulated {name}" if self.stamp.simulated else name

    def warned(self, warning: str) -> Self:
        """Copy the sample, with one more warning."""
        return self.model_copy(update={"warning": "; ".join(filter(None, [self.warning, warning]))})


class SetChosen(LedgerEntry):
    """The study works with this set from now on."""

    type: Literal["set_chosen"] = "set_chosen"
    set_name: str


def latest_samples(ledger: Ledger) -> dict[tuple[str, str], Sample]:
    """Give the latest sample of each set and name, removed ones too.

    A rehearsal may use real samples, but a real rig never sees simulated ones.
    """
    entries = ledger.entries(Sample)
    if ledger.stamp.simulated:
        real = copy(ledger)
        real.stamp = ledger.stamp.model_copy(update={"simulated": False})
        entries += real.entries(Sample)
    return {each.key: each for each in entries}


def sample_sets(ledger: Ledger) -> dict[str, list[Sample]]:
    """Group the samples that are not removed by their set's name."""
    sets: dict[str, list[Sample]] = {}
    for (set_name, _), sample in latest_samples(ledger).items():
        if not sample.removed:
            sets.setdefault(set_name, []).append(sample)
    return sets


def current_samples(ledger: Ledger) -> list[Sample]:
    """List the only set's samples, or the chosen set's: the latest of each name, in the order first added.

    The list is never empty.
    """
    sets = sample_sets(ledger)
    if not sets:
        raise InputError(NO_SAMPLES)
    name = set_in_use(ledger, sets)
    if name is None:
        raise InputError(f'{cannot_mix(sets)} Choose one set, as with `labctl samples use "{next(iter(sets))}"`.')
    return sets[name]


def set_in_use(ledger: Ledger, sets: dict[str, list[Sample]]) -> str | None:
    """Name the set that was last chosen, in a rehearsal or not, or else the only one."""
    for _, chosen in ledger.file.timed(SetChosen, newest_first=True):
        if chosen.set_name in sets:
            return chosen.set_name
    return next(iter(sets)) if len(sets) == 1 else None


def cannot_mix(sets: dict[str, list[Sample]]) -> str:
    """Say, in a sentence for the user, which sets the library has."""
    held = ", ".join(f"{name} ({len(samples):,})" for name, samples in sets.items())
    return f"The library has sets that are never mixed: {held}."


def notes_on_sets(ledger: Ledger, added_to: set[str]) -> list[str]:
    """Tell someone whose new samples are not simply the library's which set is in use, and how to choose."""
    sets = sample_sets(ledger)
    if not added_to:
        return []
    in_use = set_in_use(ledger, sets)
    if added_to == {in_use}:
        return []
    state = f"The one in use is {in_use}. To change that" if in_use else "To choose one"
    return [f'{cannot_mix(sets)} {state}: labctl samples use "{min(added_to - {in_use})}"']
