"""What an experiment is made of: questions, trials, and the procedure that chooses them. Nothing here does I/O."""

from .procedure import Experiment, Ladder, Procedure
from .trial import Outcome, Trial

__all__ = ["Experiment", "Ladder", "Outcome", "Procedure", "Trial"]
