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
    """What a lamp was set to."""

    cabinet: Cabinet
    drives: tuple[int, ...]
    simulated: bool
    run: str
    """The run whose files record it."""

    @classmethod
    def shown(cls, cabinet: Cabinet, reply: Lit, **more: Any) -> Self:
        """Make one from the daemon's reply. `more` has a subclass's fields."""
        return cls(cabinet, tuple(reply["drives"][cabinet]), reply["simulated"], reply["run"], **more)


@dataclass(frozen=True, eq=False)
class Reading(Light):
    """A light as the meter read it. A value that it does not have, such as a red light's CCT, is NaN."""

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
        """Make one from the daemon's reply."""
        import numpy as np

        given: dict[str, Any] = dict(reply)
        measured: dict[str, Any] = {}
        for name in Reading.__annotations__:  # its own fields, without Light's
            value = np.array(given[name], float)  # which turns None into NaN
            measured[name] = value if value.ndim else float(value)
        return cls.shown(cabinet, reply, **measured)
