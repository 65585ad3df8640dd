"""Pure maths of light. Spectra are irradiances on `spectrum.GRID_NM`, one a row."""
