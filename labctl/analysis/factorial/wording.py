"""How the terminal and the report write p-values and levels."""

from .results import Level


def p_text(p: float | None) -> str:
    """Write a p-value as a paper does."""
    if p is None:
        return "-"
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def level_text(level: Level) -> str:
    """Write a level, with no rounding error in its digits."""
    return f"{level:.10g}" if isinstance(level, float) else str(level)
