"""What an experiment is made of: questions, trials, and the procedure that chooses them. Nothing here does I/O."""

from .procedure import Experiment, Procedure
from .trial import Outcome, Trial

__all__ = ["Experiment", "Outcome", "Procedure", "Trial"]
