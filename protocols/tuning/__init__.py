"""Bringing lights within tolerance by measurement."""
