"""Which of a library's samples, or pairs of them, are rated. Samples are rows of `lab`."""

import math

import numpy as np

from ..light.differences import delta_e76
from ..spectrum import Floats

Pair = tuple[int, int]


def pair_count(samples: int) -> int:
    return math.comb(samples, 2)


def random_pairs(samples: int, count: int, taken: set[Pair], rng: np.random.Generator) -> list[Pair]:
    """Draw pairs uniformly, as the paper did. `taken` pairs have their lower row first, and are not drawn."""
    pairs = []
    for rank in rng.choice(pair_count(samples), count + len(taken), replace=False).tolist():
        # Pairs are ranked (0, 1), (0, 2), (1, 2), (0, 3) and so on.
        second = (1 + math.isqrt(1 + 8 * rank)) // 2
        pairs.append((rank - pair_count(second), second))
    return [pair for pair in pairs if pair not in taken][:count]


def balanced_pairs(samples: int, count: int, taken: set[Pair], rng: np.random.Generator) -> list[Pair]:
    """Draw pairs so that all samples are rated about equally often.

    Each pair joins a sample that is in the fewest so far to another such.
    """
    partners: list[set[int]] = [{sample} for sample in range(samples)]  # so that none is paired with itself
    for first, second in taken:
        partners[first].add(second)
        partners[second].add(first)
    uses = np.array([len(each) for each in partners])
    pairs = []
    for _ in range(count):
        priority = uses + rng.random(samples)  # lowest first, with ties broken at random
        first = int(priority.argmin())
        priority[list(partners[first])] = np.inf
        second = int(priority.argmin())
        partners[first].add(second)
        partners[second].add(first)
        uses[[first, second]] += 1
        pairs.append((min(first, second), max(first, second)))
    return pairs


def spread_singles(lab: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """Choose a sample at random, and then each time the colour that is farthest from those before it."""
    chosen = [int(rng.integers(len(lab)))]
    to_nearest_chosen = np.full(len(lab), np.inf)
    while len(chosen) < count:
        to_nearest_chosen = np.minimum(to_nearest_chosen, delta_e76(lab, lab[chosen[-1]]))
        to_nearest_chosen[chosen[-1]] = -1  # below 0, so that another sample of the same colour comes first
        chosen.append(int(to_nearest_chosen.argmax()))
    return chosen
