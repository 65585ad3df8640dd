"""The library of samples: readings into samples, keeping them in a study, and their colours."""
