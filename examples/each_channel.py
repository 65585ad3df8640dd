"""Light each channel alone, and print its peak and illuminance.

labctl init bench
python each_channel.py bench
"""

import sys

import labctl

CHANNELS, DRIVE = 14, 512

with labctl.connect(sys.argv[1]) as lab:  # the lamps go dark however this block ends
    if not lab.check()["simulated"]:
        input("Take every exhibit out, put the meter in the test cabinet, and press Enter.")
    lab.confirm_empty()
    room = lab.measure()
    print("SIMULATED" if room.simulated else "Measured", f"over {room.lux:.1f} lx of room light")
    for channel in range(CHANNELS):
        lab.set_drives(DRIVE * (each == channel) for each in range(CHANNELS))
        reading = lab.measure()
        peak_nm = reading.wavelength_nm[(reading.irradiance - room.irradiance).argmax()]
        print(f"channel {channel + 1:2}: {peak_nm:.0f} nm, {reading.lux - room.lux:6.1f} lx")
