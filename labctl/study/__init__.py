"""A study folder: its two TOML files as validated models, and the seeded schedule."""
