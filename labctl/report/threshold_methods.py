"""The methods' sentences on how a threshold study chose its levels."""

from collections.abc import Iterator
from typing import Any

from ..analysis.pool import counted_mask
from ..light.axes import LUX
from ..records.runs import Run
from ..trials.questions import CHOICE
from . import wording as say


def of_tracks(run: Run) -> Iterator[str]:
    """Describe the ladders, and the procedure that chose among their steps."""
    procedure = run.study["procedure"]
    ladders = run.tables["ladders"]
    for axis in procedure["vary"]:
        levels = ladders["level"][ladders["axis"] == axis]
        change = "ratios of illuminance" if axis == LUX else f"differences in {say.factor(axis)}"
        steps = len(levels) // len(set(ladders["condition"]))
        yield f"Each condition had a ladder of {steps} {change}, from {levels.min():.4g} to {levels.max():.4g}."
    yield _of_rule(procedure["kind"], procedure["options"])
    choices = counted_mask(run) & (run.tables["trials"]["scale"] == CHOICE)
    yield f"The ladders were interleaved at random. The last session had {say.counted(choices.sum(), 'scored trial')}."


def _of_rule(kind: str, options: dict[str, Any]) -> str:
    """State a procedure's rule, with its settings."""
    if kind == "quest":
        slopes, lapses = (say.joined(f"{value:g}" for value in options[key]) for key in ("slopes", "lapses"))
        return (
            "Each step was chosen by QUEST+ (Watson 2017), over cumulative normals with a threshold anywhere on the "
            f"ladder, slopes like Weibull betas of {slopes}, and lapse rates of {lapses}."
        )
    if kind == "staircase":
        coarse = options["coarse_reversals"]
        until = f", with larger moves until reversal {coarse}" if coarse else ""
        return (
            f"A {options['down']}-down {options['up']}-up staircase began at the largest change. It went down by "
            f"{say.counted(options['step_down'], 'step')} and up by {options['step_up']}{until}."
        )
    if kind == "fixed":
        return "Every step was shown about equally often (the method of constant stimuli)."
    return f"The steps were chosen by the procedure {kind}."
