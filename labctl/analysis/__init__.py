"""From ratings and measured spectra to reliability and models. It needs no daemon."""
