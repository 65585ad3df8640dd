"""The analysis of the lights that observers set by adjustment."""
