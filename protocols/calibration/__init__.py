"""Measuring a lamp, or importing its table."""
