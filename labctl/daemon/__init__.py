"""The process that owns the rig, runs one job at a time, and serves HTTP on loopback."""
