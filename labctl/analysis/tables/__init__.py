"""Tables into and out of the analysis: ratings and spectra to fit, and a study's trials to export."""
