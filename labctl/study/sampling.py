"""Which of a library's samples, or pairs of them, are rated. Samples are rows of `lab`."""

import math

import numpy as np

from ..light.differences import delta_e76
from ..spectrum import Floats

Pair = tuple[int, int]


def pair_count(samples: int) -> int:
    return math.comb(samples, 2)


def random_pairs(samples: int, count: int, taken: set[Pair], rng: np.random.Generator) -> list[Pair]:
    """As the paper drew them. `taken` pairs have their lower row first, and are not drawn."""
    pairs = []
    for rank in rng.choice(pair_count(samples), count + len(taken), replace=False).tolist():
        second = (1 + math.isqrt(1 + 8 * rank)) // 2
        pairs.append((rank - pair_count(second), second))
    return [pair for pair in pairs if pair not in taken][:count]


def balanced_pairs(samples: int, count: int, taken: set[Pair], rng: np.random.Generator) -> list[Pair]:
    """Each joins a sample that is in the fewest so far to another such, so that all are rated about equally often."""
    partners: list[set[int]] = [{sample} for sample in range(samples)]
    for first, second in taken:
        partners[first].add(second)
        partners[second].add(first)
    uses, pairs = np.array([*map(len, partners)]), []
    for _ in range(count):
        first = int((turns := uses + rng.random(samples)).argmin())
        turns[[*partners[first]]] = np.inf
        second = int(turns.argmin())
        partners[first].add(second)
        partners[second].add(first)
        uses[[first, second]] += 1
        pairs.append((min(first, second), max(first, second)))
    return pairs


def spread_singles(lab: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """Each is the colour that is farthest from those before it."""
    chosen, room = [int(rng.integers(len(lab)))], np.full(len(lab), np.inf)
    while len(chosen) < count:
        room = np.minimum(room, delta_e76(lab, lab[chosen[-1]]))
        room[chosen[-1]] = -1
        chosen.append(int(room.argmax()))
    return chosen
