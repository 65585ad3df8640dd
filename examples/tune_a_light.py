"""Calibrate, and compare a light as designed with the same light tuned by measurement.

labctl init bench
python tune_a_light.py bench
"""

import sys

import labctl

with labctl.connect(sys.argv[1]) as lab:
    lab.wait(lab.start("calibrate"), on_prompt=input)  # a simulated rig asks nothing
    lab.set_light(cct_k=3000, lux=50, rf=90)
    designed = lab.measure()
    tuned = lab.tune_light(cct_k=3000, lux=50, rf=90)

print("SIMULATED" if tuned.simulated else "Measured", f"in {tuned.run}")
for title, reading in [("designed", designed), ("tuned", tuned)]:
    print(f"{title}: {reading.cct_k:.0f} K, {reading.lux:.1f} lx, Rf {reading.rf:.1f}")
