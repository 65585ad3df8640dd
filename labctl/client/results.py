"""What a script gives for a light, and gets back."""

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

from typing_extensions import TypedDict

from ..messages.replies import Cabinet, Lit, Measured

if TYPE_CHECKING:
    from ..light.exhibit import Exhibit
    from ..spectrum import Floats


class Wanted(TypedDict, total=False):
    """A target's columns. `match` is a CIE illuminant, a spectrum's file, or a pair of wavelengths and values."""

    lux: float
    cct_k: float
    duv: float
    x: float
    y: float
    u_prime: float
    v_prime: float
    rf: float
    rg: float
    match: str | PathLike[str] | tuple[Any, Any]
    aim: Literal["smoothness", "damage", "efficacy", "fidelity"]
    exhibit: "str | PathLike[str] | Exhibit"
    observer_deg: Literal[2, 10]
    chroma_shifts: dict[int, float]


@dataclass(frozen=True)
class Light:
    cabinet: Cabinet
    drives: tuple[int, ...]
    simulated: bool
    run: str
    """Whose files record it."""

    @classmethod
    def shown(cls, cabinet: Cabinet, reply: Lit, **more: Any) -> Self:
        return cls(cabinet, tuple(reply["drives"][cabinet]), reply["simulated"], reply["run"], **more)


@dataclass(frozen=True, eq=False)
class Reading(Light):
    """A value that this light does not have, such as a red light's CCT, is NaN."""

    lux: float
    cct_k: float
    duv: float
    x: float
    y: float
    rf: float
    rg: float
    wavelength_nm: "Floats" = field(repr=False)
    irradiance: "Floats" = field(repr=False)
    """W/(m2 nm)"""

    @classmethod
    def taken(cls, cabinet: Cabinet, reply: Measured) -> Self:
        import numpy as np

        given: dict[str, Any] = dict(reply)
        values = {key: np.array(given[key], float) for key in Reading.__annotations__}
        return cls.shown(cabinet, reply, **{key: each if each.ndim else float(each) for key, each in values.items()})
