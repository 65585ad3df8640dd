"""Pairs of close colours, for studies and tables of colour differences."""

import numpy as np

ISO_105_A02 = {5: 0, 4.5: 0.8, 4: 1.7, 3.5: 2.5, 3: 3.4, 2.5: 4.8, 2: 6.8, 1.5: 9.6, 1: 13.6}
"""By grade, the CIELAB difference that clause 2.4 of the standard gives."""
_CENTRES = {"grey": (62, 0, 0), "red": (44, 37, 23), "yellow": (85, -7, 47), "green": (56, -30, 0)}


def close_pairs(each=3):
    """Give the samples' CIELAB by name, and the pairs: each centre with samples that are 2 to 10 dE76 from it."""
    rng = np.random.default_rng(1)
    samples = dict(_CENTRES)
    pairs = []
    for centre, lab in _CENTRES.items():
        for number, distance in enumerate(np.linspace(2, 10, each), 1):
            direction = rng.normal(size=3)
            name = f"{centre}-{number}"
            samples[name] = tuple(np.round(lab + distance * direction / np.linalg.norm(direction), 2).tolist())
            pairs.append([centre, name])
    return samples, pairs
