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
    spot: int
    """From 0."""
    de00: float


def stray_spot(labs: Floats) -> Stray | None:
    """It takes three spots to tell which is the odd one."""
    if len(labs) < 3:
        return None
    others_mean = (labs.sum(axis=0) - labs) / (len(labs) - 1)
    spot = int((distances := delta_e00(labs, others_mean)).argmax())
    if distances[spot] <= _STRAY_DE00:
        return None
    others = np.delete(labs, spot, axis=0)
    is_stray = distances[spot] > _STRAY_TIMES * delta_e00(others[:, None], others).max()
    return Stray(spot, float(distances[spot])) if is_stray else None


def sample_of(name: str, spots: Sequence[Reflectance], labs: Floats, stamp: Stamp, source: str) -> Sample:
    """`labs` has each spot's CIELAB. Reflectances are averaged as light mixes, and CIELAB only if there are none."""
    first, lab, values = spots[0], labs.mean(axis=0), spots[0].values
    warnings, spread = [each.warning for each in spots], None
    if len(spots) > 1:
        if len({(each.wavelength_nm.tobytes(), each.specular, each.aperture, each.uv) for each in spots}) > 1:
            raise InputError(
                f"The readings of {name!r} differ in wavelengths, specular mode, aperture or UV setting, "
                "and cannot be averaged. Keep those of one kind."
            )
        if values.size:
            values = np.mean([each.values for each in spots], axis=0)
            lab = cielabs([Reflectance(first.wavelength_nm, values)])[0]
        spread = round(float(delta_e00(labs, lab).mean()), _DECIMALS)
        if stray := stray_spot(labs):
            warnings.append(f"spot {stray.spot + 1} is {stray.de00:.1f} dE00 from the others")
        elif len(spots) == 2 and (apart := float(delta_e00(*labs))) > _STRAY_DE00:
            warnings.append(f"its two spots are {apart:.1f} dE00 apart")
        elif spread > _STRAY_DE00:
            warnings.append("it is too uneven for one colour to describe it")
    return Sample.model_validate(
        {
            "stamp": stamp,
            "name": name,
            "lab": lab.round(_DECIMALS).tolist(),
            "wavelength_nm": first.wavelength_nm,
            "values": values.round(_DECIMALS),
            "source": source,
            "spots": len(spots),
            "spread_de00": spread,
            "warning": "; ".join(dict.fromkeys(filter(None, warnings))),
        }
        | conditions_of(vars(first))
    )


def measured_samples(
    name: str, spots: Sequence[Sequence[Reflectance]], stamp: Stamp, source: str
) -> tuple[list[Sample], Stray | None]:
    """Each spot has a reading in each of the instrument's modes, and each mode makes a sample."""
    if len({len(readings) for readings in spots}) > 1:
        raise InputError(f"The spots of {name!r} came in different modes. Set the instrument to one, and resume.")
    modes = [(readings, cielabs(readings)) for readings in zip(*spots, strict=True)]
    return [sample_of(name, readings, labs, stamp, source) for readings, labs in modes], stray_spot(modes[0][1])
