"""The ends of a scale, where a table of ratings states them."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .ratings_headings import Ends, RoleKeys
from .tables import Table

_RANGE = re.compile(r"[(\[]\s*(-?\d+)\s*(?:-|to|\.\.)\s*\+?(\d+)\s*[)\]]")


def ends_in_title(table: Table, keys: RoleKeys) -> Ends | None:
    """Find the scale's ends in a heading like "Rating (1-7)"."""
    if not keys["rating"]:
        return None
    stated = _RANGE.search(table.titles[table.header.index(keys["rating"])])
    if not stated:
        return None
    low, high = sorted(float(end) for end in stated.groups())
    return low, high


def exported_ends(table: Table, scales: list[str], rows: list[int]) -> dict[str, Ends]:
    """Find each scale's ends in the columns of labctl's own export."""
    if "scale_low" not in table.header or "scale_high" not in table.header:
        return {}
    rated = replace(table, records=[table.records[row] for row in rows])
    try:
        ends = rated.numbers([table.header.index("scale_low"), table.header.index("scale_high")])
    except InputError:
        return {}
    labels = np.array(scales)
    by_scale = {name: ends[labels == name] for name in dict.fromkeys(scales)}
    return {name: (float(own.min()), float(own.max())) for name, own in by_scale.items()}


def widest(ends: Collection[Ends]) -> Ends | None:
    if not ends:
        return None
    lows, highs = zip(*ends, strict=True)
    return min(lows), max(highs)
