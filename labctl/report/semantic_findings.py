"""What a fit of rated samples found, in the sentences that open its report."""

from collections.abc import Iterator

from ..analysis.semantic.fit import SemanticFit, ValidatedScale
from . import wording as say

_MOST_SCALES_IN_WORDS = 6


def findings(fit: SemanticFit) -> Iterator[str]:
    """Give each scale's extremes, any STRESS of colour differences, the reliability and the model's worth."""
    for name, found in fit.differences.items():
        if found.is_marked and found.formulas:
            formula = found.formulas["dE00"]
            stress = say.estimate(formula.stress, formula.low, formula.high)
            yield f"On {name}, the visual differences depart from ΔE00 by a STRESS of {stress}, where 0 is perfect."
    scales = list(fit.scales.values())
    yield from map(_on_extremes, scales[:_MOST_SCALES_IN_WORDS])
    alphas = [each.reliability.alpha for each in scales if each.reliability and each.reliability.alpha is not None]
    if alphas:
        yield say.on_reliability(alphas)
    shares = [100 * each.rmse / each.rmse_constant for each in scales if each.rmse is not None and each.rmse_constant]
    if shares:
        kind = "pair" if fit.paired else "colour"
        yield f"For a {kind} that it has not seen, the model's error is {say.span(shares)}% of that of the mean alone."


def _on_extremes(scale: ValidatedScale) -> str:
    means = scale.reliability.by_condition if scale.reliability else []
    intervals = {each.name: (each.low, each.high) for each in means}
    ranked = sorted(scale.by_stimulus, key=lambda each: each.score)
    highest, lowest = (
        f"{each.name}, at {say.estimate(each.score, *intervals.get(each.name, (None, None)))}"
        for each in (ranked[-1], ranked[0])
    )
    return f"On {scale.name} ({scale.low:g} to {scale.high:g}), the highest was {highest}, and the lowest {lowest}."
