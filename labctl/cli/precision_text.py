"""A plan of trials and observers as lines for the terminal."""

from collections.abc import Iterator

from ..analysis.precision.outlook import MOST_OBSERVERS
from ..api.plan_precision import PrecisionOption, PrecisionPlan
from ..messages.status_text import duration
from .output import aligned_lines, cell_text

_NOISE_NAMES = {
    "between_sd": "SD between observers",
    "within_sd": "SD of one observer's repeats",
    "function_sd": "SD of the psychometric function",
    "spread_of_scores": "SD of the true scores",
}


def precision_lines(plan: PrecisionPlan) -> Iterator[str]:
    """Say what the study gives as it is, then tabulate the other ways, and last what the figures rest on."""
    wanted = _half_width_text(plan.precision, plan.unit)
    yield f"The aim is a 95% interval of {wanted} for each condition's {plan.measure}. --precision sets it."
    for now in (each for each in plan.options if each.is_now):
        expected = _half_width_text(now.precision, plan.unit)
        yield f"With {plan.planned_observers} observers, expect {expected}. The aim needs {_observers_text(now)}."
    yield ""
    table = [["procedure", "trials", "session", f"with {plan.planned_observers}", "observers needed", "hours", ""]]
    for each in plan.options:
        size = [each.procedure, str(each.trials), duration(each.session_s)]
        needs = [_observers_text(each), cell_text(each.hours, ".1f")]
        table.append([*size, _half_width_text(each.precision, plan.unit), *needs, "now" if each.is_now else ""])
    yield from map(str.rstrip, aligned_lines(table, [False, *[True] * 5, False]))
    yield ""
    yield "`trials` is one observer's, over all conditions. `hours` is of all the observers needed."
    yield from _noise_lines(plan)
    yield from plan.notes


def _half_width_text(precision: float, unit: str) -> str:
    """Write a half-width to at least two significant digits, with any zero that is one of them."""
    digits = f"{precision:.0f}" if round(precision, 1) >= 10 else f"{precision:#.2g}"
    return f"+/-{digits}{unit.replace('z', ' z')}"


def _observers_text(option: PrecisionOption) -> str:
    return f"over {MOST_OBSERVERS}" if option.observers is None else str(option.observers)


def _noise_lines(plan: PrecisionPlan) -> Iterator[str]:
    of_logs = ", in natural logarithms" if plan.unit == "%" else ""
    texts = {name: f"{_NOISE_NAMES[name]} {sd:.2g}" for name, sd in plan.noise.items()}
    if measured := [text for name, text in texts.items() if name not in plan.assumed]:
        yield f"From {plan.noise_from}{of_logs}: {'; '.join(measured)}."
    if plan.assumed:
        yield f"Assumed{of_logs}: {'; '.join(texts[name] for name in plan.assumed)}."
    if not plan.noise_from:
        yield "Once about five observers or pilots have answered, the plan takes its figures from them."
