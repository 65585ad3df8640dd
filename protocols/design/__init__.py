"""Designing the lights that a study shows."""
