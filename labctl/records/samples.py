"""The ledger's library of samples. It falls into sets, whose readings are never mixed."""

from copy import copy
from typing import Literal

import numpy as np
from pydantic import Field

from ..errors import InputError
from .events import Array
from .ledger import Ledger
from .revisions import Entry


class Sample(Entry):
    """Its stamp says whether the sample itself is simulated. A condition that is not known is empty."""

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
    def set_name(self) -> str:
        """Like SCI, 45/0 or simulated SCE. A specular mode alone stands for the usual sphere, d/8."""
        geometry = "" if self.specular and self.geometry == "d/8" else self.geometry
        return "simulated " * self.stamp.simulated + (f"{geometry} {self.specular}".strip() or "unmarked")


class SetChosen(Entry):
    type: Literal["set_chosen"] = "set_chosen"
    set_name: str


def sample_sets(ledger: Ledger) -> dict[str, list[Sample]]:
    """A rehearsal may use real samples, but a real rig never sees simulated ones."""
    entries = ledger.entries(Sample)
    if ledger.stamp.simulated:
        real = copy(ledger)
        real.stamp = ledger.stamp.model_copy(update={"simulated": False})
        entries += real.entries(Sample)
    sets: dict[str, list[Sample]] = {}
    for (set_name, _), sample in {(each.set_name, each.name): each for each in entries}.items():
        if not sample.removed:
            sets.setdefault(set_name, []).append(sample)
    return sets


def current_samples(ledger: Ledger) -> list[Sample]:
    """The latest of each name, in the order first added, from the only set or the chosen one. Never none."""
    sets, chosen = sample_sets(ledger), ledger.latest(SetChosen)
    if not sets:
        raise InputError("The library has no samples yet. Run `labctl samples measure` or `labctl samples import`.")
    if chosen and chosen.set_name in sets:
        return sets[chosen.set_name]
    if len(sets) > 1:
        held = ", ".join(f"{len(samples)} {name}" for name, samples in sets.items())
        raise InputError(
            f"The library holds readings that cannot be mixed: {held}. "
            f'Choose one set, as with `labctl samples use "{next(iter(sets))}"`.'
        )
    return next(iter(sets.values()))
