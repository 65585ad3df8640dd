"""Which factors of an experiment move its ratings: repeated-measures effects and post-hoc comparisons."""
