"""Rehearse a paired comparison with observers of your own, and see whether the analysis finds what they prefer.

labctl init booth --template pairs
python own_observer.py booth
"""

import sys

import numpy as np

import labctl

rng = np.random.default_rng(1)


def liking(light):
    """Like bright light best, and 4000 K better than other whites."""
    seen = labctl.metrics(light.wavelength_nm, light.irradiance)
    return 0.5 * np.log(seen.lux) - 3 * np.log(seen.cct_k / 4000) ** 2


def respond(trial):
    """Choose by Thurstone's model: each light's appeal varies from trial to trial."""
    appeals = [liking(light) + rng.normal(0, np.sqrt(0.5)) for light in trial.lights]
    return np.argmax(appeals)


with labctl.connect(sys.argv[1]) as lab:
    for job in ("calibrate", "design", "tune"):
        lab.wait(lab.start(job))
    for number in range(1, 9):
        lab.rehearse(f"S{number:02}", respond)

print("SIMULATED scores, in Thurstone's z")
for score in labctl.fit(sys.argv[1]).choices.scores:
    print(f"{score.name:12} {score.score:5.2f}  ({score.low:.2f} to {score.high:.2f})")
