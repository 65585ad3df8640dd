"""The colour differences of a semantic fit, from its JSON, as lines of text."""

from collections.abc import Iterator, Mapping
from typing import Any


def difference_lines(fit: Mapping[str, Any]) -> Iterator[str]:
    """Give the findings of each scale of visual differences."""
    for name, found in fit.get("differences", {}).items():
        yield from findings_on_differences(name, found)


def findings_on_differences(scale_name: str, found: Mapping[str, Any]) -> Iterator[str]:
    """Say how one scale was read, its STRESS against each formula, and how well its observers agree."""
    yield f"{scale_name}: {found['taken_as']}"
    if formulas := [_stress_text(name, each) for name, each in found["formulas"].items()]:
        yield f"STRESS is {', and '.join(formulas)}."
    if test := found["f_test"]:
        verdict = f"{test['better']} fits significantly better" if test["better"] else "Neither is significantly better"
        p_text = "p < 0.001" if test["p"] < 0.001 else f"p = {test['p']:.3f}"
        yield f"{verdict}: F({test['df']}, {test['df']}) = {test['f']:.2f}, {p_text}."
    observers = {"between": found["stress_between"], "within": found["stress_within"]}
    if known := [f"{value:.1f} {kind} observers" for kind, value in observers.items() if value is not None]:
        yield f"STRESS is {', and '.join(known)}."


def _stress_text(formula: str, found: Mapping[str, Any]) -> str:
    text = f"{found['stress']:.1f} against {formula}"
    if found["low"] is None:
        return text
    return f"{text} (95%: {found['low']:.1f} to {found['high']:.1f})"
