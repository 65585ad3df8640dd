"""Measure a tray of samples, on the spectrophotometer or with the meter in a cabinet."""
