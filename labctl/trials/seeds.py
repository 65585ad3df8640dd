"""Random draws that a seed repeats."""

import hashlib

import numpy as np


def seeded(seed: int, *labels: str) -> np.random.Generator:
    """Make a generator of its own for each seed and label, the same on every machine."""
    digest = hashlib.sha256("\0".join(labels).casefold().encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])
