"""Cool, warm, mixed and ink-like works, and the most typical of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .histogram import Cloud

TONES = ("cool", "warm", "mixed", "ink-like")
_GREY_CHROMA = 8
_WARM_DEG = (340, 105)
"""CIELAB hues, from crimson through orange to yellow."""
# Old paper and silk: yellowish, weak and light.
_PAPER_DEG = (60, 105)
_PAPER_CHROMA = 20
_PAPER_LIGHTNESS = 60
INK_SHARE = 0.9
MOSTLY = 0.7


@dataclass(frozen=True)
class Tone:
    """A work's kind, one of TONES, and the shares that decide it."""

    kind: str
    warm: float
    """A share of the area, as are the next three. Warm, cool and neutral sum to 1."""
    cool: float
    neutral: float
    ink_and_paper: float
    """Neutral, or the pale buff of old paper and silk."""
    mean_lab: list[float]


def tone_of(cloud: Cloud) -> Tone:
    """Measure how much of a work is warm, cool and neutral, and decide its kind."""
    channels = cloud.in_lab.points.T
    lightness, a, b = channels
    chroma = np.hypot(a, b)
    hue_deg = np.degrees(np.arctan2(b, a)) % 360
    is_neutral = chroma < _GREY_CHROMA
    has_warm_hue = (hue_deg >= _WARM_DEG[0]) | (hue_deg < _WARM_DEG[1])
    has_paper_hue = (hue_deg >= _PAPER_DEG[0]) & (hue_deg < _PAPER_DEG[1])
    is_paper = has_paper_hue & (chroma < _PAPER_CHROMA) & (lightness > _PAPER_LIGHTNESS)
    warm = cloud.mean_of(has_warm_hue & ~is_neutral)
    cool = cloud.mean_of(~has_warm_hue & ~is_neutral)
    neutral = cloud.mean_of(is_neutral)
    ink = cloud.mean_of(is_neutral | is_paper)
    if ink >= INK_SHARE:
        kind = "ink-like"
    elif max(warm, cool) >= MOSTLY * (warm + cool):
        kind = "warm" if warm > cool else "cool"
    else:
        kind = "mixed"
    return Tone(kind, warm, cool, neutral, ink, [cloud.mean_of(channel) for channel in channels])


def by_tone(tones: Sequence[Tone]) -> dict[str, list[int]]:
    """List each kind's rows, nearest first to the kind's mean in shares of area (in percent) and in mean CIELAB."""
    traits = np.array([[100 * tone.warm, 100 * tone.cool, 100 * tone.neutral, *tone.mean_lab] for tone in tones])
    groups: dict[str, list[int]] = {kind: [] for kind in TONES}
    for kind in {tone.kind for tone in tones}:
        rows = np.flatnonzero([tone.kind == kind for tone in tones])
        apart = np.linalg.norm(traits[rows] - traits[rows].mean(axis=0), axis=1)
        groups[kind] = rows[np.argsort(apart.round(6), kind="stable")].tolist()
    return groups
