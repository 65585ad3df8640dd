"""One sample from the readings of its spots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..light.differences import delta_e00
from ..light.surfaces import cielabs
from ..records.samples import Sample
from ..spectrum import Floats, Reflectance
from ..study.rig import Stamp
from .conditions import conditions_of

_STRAY_DE00 = 2
_STRAY_TIMES = 3
"""A stray spot is farther than that from the others' mean, and this many times as far as any two of them are apart."""
_DECIMALS = 6


class Stray(NamedTuple):
    """A spot whose colour is far from the others'."""

    spot: int
    """From 0."""
    de00: float


def stray_spot(labs: Floats) -> Stray | None:
    """Find the spot that stands apart, if one does. It takes three spots to tell which is the odd one."""
    if len(labs) < 3:
        return None
    others_mean = (labs.sum(axis=0) - labs) / (len(labs) - 1)
    distances = delta_e00(labs, others_mean)
    spot = int(distances.argmax())
    if distances[spot] <= _STRAY_DE00:
        return None
    others = np.delete(labs, spot, axis=0)
    is_stray = distances[spot] > _STRAY_TIMES * delta_e00(others[:, None], others).max()
    return Stray(spot, float(distances[spot])) if is_stray else None


def sample_of(name: str, spots: Sequence[Reflectance], labs: Floats, stamp: Stamp, source: str) -> Sample:
    """Average the spots into one sample. `labs` has each spot's CIELAB.

    Reflectances are averaged as light mixes, and CIELAB only if there are none.
    """
    first = spots[0]
    values = first.values
    lab = labs.mean(axis=0)
    spread_de00 = None
    warnings = [each.warning for each in spots]
    if len(spots) > 1:
        if len({(each.wavelength_nm.tobytes(), each.specular, each.aperture, each.uv) for each in spots}) > 1:
            raise InputError(
                f"The readings of {name!r} differ in wavelengths, specular mode, aperture or UV setting, "
                "and cannot be averaged. Keep those of one kind."
            )
        if values.size:
            values = np.mean([each.values for each in spots], axis=0)
            lab = cielabs([Reflectance(first.wavelength_nm, values)])[0]
        spread_de00 = round(float(delta_e00(labs, lab).mean()), _DECIMALS)
        warnings.append(_unevenness(labs, spread_de00))
    return Sample.model_validate(
        {
            "stamp": stamp,
            "name": name,
            "lab": lab.round(_DECIMALS).tolist(),
            "wavelength_nm": first.wavelength_nm,
            "values": values.round(_DECIMALS),
            "source": source,
            "spots": len(spots),
            "spread_de00": spread_de00,
            "warning": "; ".join(dict.fromkeys(filter(None, warnings))),
        }
        | conditions_of(vars(first))
    )


def _unevenness(labs: Floats, spread_de00: float) -> str:
    """Word a warning about spots that disagree. Empty if they agree."""
    if stray := stray_spot(labs):
        return f"spot {stray.spot + 1} is {stray.de00:.1f} dE00 from the others"
    if len(labs) == 2:
        apart_de00 = float(delta_e00(labs[0], labs[1]))
        if apart_de00 > _STRAY_DE00:
            return f"its two spots are {apart_de00:.1f} dE00 apart"
    if spread_de00 > _STRAY_DE00:
        return "it is too uneven for one colour to describe it"
    return ""


def measured_samples(
    name: str, spots: Sequence[Sequence[Reflectance]], stamp: Stamp, source: str
) -> tuple[list[Sample], Stray | None]:
    """Make a sample for each of the instrument's modes, and find any stray spot in the first mode.

    Each spot has a reading in each mode.
    """
    if len({len(readings) for readings in spots}) > 1:
        raise InputError(f"The spots of {name!r} came in different modes. Set the instrument to one, and resume.")
    by_mode = list(zip(*spots, strict=True))
    labs_by_mode = [cielabs(readings) for readings in by_mode]
    samples = [
        sample_of(name, readings, labs, stamp, source) for readings, labs in zip(by_mode, labs_by_mode, strict=True)
    ]
    return samples, stray_spot(labs_by_mode[0])
