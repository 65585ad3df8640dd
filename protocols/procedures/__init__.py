"""labctl's own procedures. Each derives from `labctl.trials.Procedure`, as a lab's own does."""
