"""Measuring a lamp at each point of a plan."""
