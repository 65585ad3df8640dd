"""Cool, warm, mixed and ink-like works, and the most typical of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .histogram import Cloud

TONES = ("cool", "warm", "mixed", "ink-like")
_GREY_CHROMA = 8
_WARM_DEG = (340, 105)
"""CIELAB hues, from crimson through orange to yellow."""
_PAPER_DEG, _PAPER_CHROMA, _PAPER_LIGHTNESS = (60, 105), 20, 60
INK_SHARE = 0.9
MOSTLY = 0.7


@dataclass(frozen=True)
class Tone:
    kind: str
    warm: float
    """A share of the area, as are the next three. Warm, cool and neutral sum to 1."""
    cool: float
    neutral: float
    ink_and_paper: float
    """Neutral, or the pale buff of old paper and silk."""
    mean_lab: list[float]


def tone_of(cloud: Cloud) -> Tone:
    lightness, a, b = channels = cloud.in_lab.points.T
    chroma, hue_deg = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    is_neutral, is_warm = chroma < _GREY_CHROMA, (hue_deg >= _WARM_DEG[0]) | (hue_deg < _WARM_DEG[1])
    is_paper = (hue_deg >= _PAPER_DEG[0]) & (hue_deg < _PAPER_DEG[1])
    is_paper &= (chroma < _PAPER_CHROMA) & (lightness > _PAPER_LIGHTNESS)
    parts = (is_warm & ~is_neutral, ~is_warm & ~is_neutral, is_neutral, is_neutral | is_paper)
    warm, cool, neutral, ink = map(cloud.mean_of, parts)
    if ink >= INK_SHARE:
        kind = "ink-like"
    elif max(warm, cool) >= MOSTLY * (warm + cool):
        kind = "warm" if warm > cool else "cool"
    else:
        kind = "mixed"
    return Tone(kind, warm, cool, neutral, ink, [*map(cloud.mean_of, channels)])


def by_tone(tones: Sequence[Tone]) -> dict[str, list[int]]:
    """Each kind's rows, nearest first to the kind's mean in shares of area (in percent) and in mean CIELAB."""
    traits = np.array([[100 * tone.warm, 100 * tone.cool, 100 * tone.neutral, *tone.mean_lab] for tone in tones])
    groups: dict[str, list[int]] = {kind: [] for kind in TONES}
    for kind in {tone.kind for tone in tones}:
        rows = np.flatnonzero([tone.kind == kind for tone in tones])
        apart = np.linalg.norm(traits[rows] - traits[rows].mean(axis=0), axis=1)
        groups[kind] = rows[np.argsort(apart.round(6), kind="stable")].tolist()
    return groups
