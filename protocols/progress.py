"""The time that a job has left, for its progress events."""


def estimate_remaining_s(elapsed_s: float, steps_done: int, steps_left: int) -> float | None:
    """Estimate it from the pace so far. Return None before the first step is done."""
    if not steps_done:
        return None
    return elapsed_s / steps_done * steps_left
