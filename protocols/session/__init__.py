"""One observer's rating session."""
