"""Thresholds: a psychometric function for each observer and condition, and their means over observers."""
