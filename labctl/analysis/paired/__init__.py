"""Choices between two stimuli, and the scales that are made from them."""
