"""A meter's report that the light is out of its range, as the errors that jobs know."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from labctl.errors import OverloadError, TooDarkError

from .codecs import Overload, TooDark


@contextmanager
def translate_range_errors(where: str, wavelength_nm: Iterable[float]) -> Iterator[None]:
    """Raise a codec's TooDark as TooDarkError, and its Overload as OverloadError."""
    try:
        yield
    except TooDark:
        raise TooDarkError(f"{where}: the light is too dim for it.", [float(nm) for nm in wavelength_nm]) from None
    except Overload:
        raise OverloadError(
            f"{where}: the light is too bright for it. Shorten its exposure or dim the lamp with a filter, "
            "and calibrate again."
        ) from None
