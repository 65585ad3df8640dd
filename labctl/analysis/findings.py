"""A fit's findings and notes in sentences, which open its text and its report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..trials.questions import means_first_at_low_end
from .answers import RatedScale
from .factorial.anova import CONDITION
from .factorial.results import SIGNIFICANCE, FactorEffect
from .paired.wording import p_clause
from .reliability import FLAG_TEXTS, ObserverFlag, flag_notes
from .results import ScaleFit

_LEAST_ALPHA_TO_FLAG = 0.7
"""Where a panel agrees less, there is little for one observer to agree with."""


def scale_finding(name: str, scale: ScaleFit, *, with_effects: bool) -> str:
    """Say which conditions score highest and lowest on a scale, and before that which factors affect it."""
    highest = max(scale.by_condition, key=lambda each: each.score)
    lowest = min(scale.by_condition, key=lambda each: each.score)
    if f"{highest.score:z.2f}" == f"{lowest.score:z.2f}":
        scored = highest.name if scale.conditions == 1 else "Every condition"
        return f"{name}: {scored} scores {highest.score:z.2f}."
    extremes = f"Highest: {highest.name} ({highest.score:z.2f}). Lowest: {lowest.name} ({lowest.score:z.2f})."
    if with_effects:
        return f"{name}: {_effects_text(scale.effects)}. {extremes}"
    return f"{name}: {scale.conditions:,} conditions. {extremes}"


def sided_findings(scales: Mapping[str, RatedScale]) -> Iterator[str]:
    """Say which end of each sided scale speaks for the condition, since a high score may be against it."""
    for name, scale in scales.items():
        if not (scale.is_sided and scale.labels):
            continue
        low_label, high_label = scale.labels
        is_low_for_it = means_first_at_low_end(low_label, high_label)
        if is_low_for_it is None:
            yield f"{name}: read its ends as if the condition, or the first named of a pair, were on the left or first."
            continue
        end, label = ("LOW", low_label) if is_low_for_it else ("HIGH", high_label)
        yield f"{name}: a {end} score (“{label}”) points to the condition, or to the first named of a pair."


def _effects_text(effects: Sequence[FactorEffect]) -> str:
    """Name the effects that are clear, each with its p-value."""
    tested = {each.factor: each.p for each in effects if each.p is not None}
    clear = {factor: p for factor, p in tested.items() if p < SIGNIFICANCE}
    if not tested:
        return "no effect can be tested"
    if list(tested) == [CONDITION]:
        verdict = "differ" if clear else "do not clearly differ"
        return f"the conditions {verdict} ({p_clause(tested[CONDITION])})"
    if not clear:
        return "no factor has a clear effect"
    return "depends on " + ", ".join(f"{factor} ({p_clause(p)})" for factor, p in clear.items())


def merged_notes(scales: Mapping[str, ScaleFit]) -> Iterator[str]:
    """Give the notes of all scales. With several, each flagged observer gets one note for them all."""
    if len(scales) == 1:
        yield from next(iter(scales.values())).notes
        return
    others = {}
    flagged: defaultdict[tuple[str, ObserverFlag], list[str]] = defaultdict(list)
    for name, scale in scales.items():
        on_flags = set(flag_notes(scale.by_observer))
        others[name] = [note for note in scale.notes if note not in on_flags]
        for observer in scale.by_observer:
            if observer.flag and (scale.alpha or 0) >= _LEAST_ALPHA_TO_FLAG:
                flagged[observer.name, observer.flag].append(name)
    for (observer_name, flag), names in flagged.items():
        yield f"Observer {observer_name} {FLAG_TEXTS[flag]} ({', '.join(names)}), and is kept."
    yield from notes_once(others)


def notes_once(notes_by_scale: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Give each note once. One that is not on every scale follows the names of those that it is on."""
    names_by_note: defaultdict[str, list[str]] = defaultdict(list)
    for name, notes in notes_by_scale.items():
        for note in notes:
            names_by_note[note].append(name)
    for note, names in names_by_note.items():
        yield note if len(names) == len(notes_by_scale) else f"{', '.join(names)}: {note}"
