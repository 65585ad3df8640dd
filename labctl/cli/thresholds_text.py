"""A fit of thresholds as lines for the terminal."""

from collections.abc import Iterator

from ..analysis.paired.wording import null_bias_text
from ..analysis.psychometric.results import ThresholdFit
from ..analysis.psychometric.wording import ladder_name, level_texts, method_text
from .output import aligned_lines

_MOST_ROWS_SHOWN = 60
_BOUNDS = {"below_range": "< {low}", "above_range": "> {high}"}


def threshold_lines(fit: ThresholdFit) -> Iterator[str]:
    """Write each observer's thresholds, each condition's mean, and how they were fitted."""
    yield from _observer_lines(fit)
    if any(mean.observers > 1 for mean in fit.means):
        yield ""
        yield from _mean_lines(fit)
    yield ""
    yield method_text(fit)
    if fit.null_bias:
        yield f"Null trials: {null_bias_text(fit.null_bias)}."


def _observer_lines(fit: ThresholdFit) -> Iterator[str]:
    """Tabulate each track's threshold, or the side of the tested levels on which it lies."""
    if len(fit.thresholds) > _MOST_ROWS_SHOWN:
        yield f"--json has each of the {len(fit.thresholds):,} observers' thresholds."
        return
    table = [["condition", "observer", "trials", "threshold", "low", "high", "jnd"]]
    for each in fit.thresholds:
        threshold, low, high = level_texts(each.threshold, each.low, each.high)
        if each.problem:
            lowest, highest = level_texts(*each.tested)
            threshold = _BOUNDS.get(each.problem, each.problem.replace("_", " ")).format(low=lowest, high=highest)
        table.append([ladder_name(each), each.observer, str(each.trials), threshold, low, high, *level_texts(each.jnd)])
    yield "Thresholds, with 95% intervals:"
    yield from aligned_lines(table, [False, False, *[True] * 5])


def _mean_lines(fit: ThresholdFit) -> Iterator[str]:
    table = [["condition", "observers", "threshold", "low", "high", "jnd"]]
    for mean in fit.means[:_MOST_ROWS_SHOWN]:
        figures = level_texts(mean.threshold, mean.low, mean.high)
        table.append([ladder_name(mean), str(mean.observers), *figures, *level_texts(mean.jnd)])
    yield "Means, with 95% intervals over observers:"
    yield from aligned_lines(table, [False, *[True] * 5])
    if len(fit.means) > _MOST_ROWS_SHOWN:
        yield f"--json has the other {len(fit.means) - _MOST_ROWS_SHOWN:,}."
