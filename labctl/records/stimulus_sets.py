"""A semantic study's stimuli. They follow the library and study.toml, until the first scored rating freezes them."""

import hashlib
import json
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..errors import InputError
from ..light.differences import lab_to_hex, lab_to_srgb
from ..settings import label_key, name_unknown
from ..study import sampling
from ..study.config import Study
from ..study.stimuli import JOINER, MOST_STIMULI, Stimuli
from ..trials.questions import Question, Scale
from ..trials.seeds import seeded
from .events import ShownSample
from .ledger import Ledger
from .revisions import StimulusSet
from .samples import Sample, current_samples


def current_stimuli(study: Study, ledger: Ledger) -> StimulusSet:
    """Give the frozen stimuli or, if there are none, draw them from the library.

    A rehearsal may change them, and its analysis then leaves the earlier sessions out.
    """
    assert study.stimuli is not None
    if frozen := ledger.latest(StimulusSet):
        changed = _changed_settings(frozen, study.stimuli, study)
        if not changed:
            return frozen
        if not ledger.stamp.simulated:
            raise InputError(
                f"{changed[0]} in study.toml has changed since observers began to rate, so the ratings could not be "
                "pooled. Undo that change, or start a new study folder. Each run's file has study.toml as it was."
            )
    return _new_set(study.stimuli, study, ledger)


def _changed_settings(frozen: StimulusSet, settings: Stimuli, study: Study) -> list[str]:
    now = settings.frozen
    changed = [f"stimuli.{key}" for key, then in frozen.settings.frozen.items() if now.get(key) != then]
    if [scale.frozen for scale in study.scales] != [scale.frozen for scale in frozen.scales]:
        changed.append("[[scales]]")
    if study.choice != frozen.choice:
        changed.append("[choice]")
    return changed


def _new_set(settings: Stimuli, study: Study, ledger: Ledger) -> StimulusSet:
    """Draw the stimuli from the library, and name the set by a digest of what is shown and asked."""
    library = sorted(current_samples(ledger), key=lambda sample: sample.name)
    conditions = _draw(settings, library)
    rows = sorted(set(chain.from_iterable(conditions)))
    samples = _as_shown([library[row] for row in rows])
    if settings.kind == "pairs":
        _check_can_be_joined(samples)
    named = [tuple(library[row].name for row in condition) for condition in conditions]
    questions = [_digested(question) for question in study.questions.values()]
    content = json.dumps([settings.frozen, questions, named, [sample.lab for sample in samples]])
    return StimulusSet(
        id=f"stimuli-{hashlib.sha256(content.encode()).hexdigest()[:8]}",
        stamp=ledger.stamp,
        settings=settings,
        scales=study.scales,
        choice=study.choice,
        samples=samples,
        conditions={JOINER.join(names): names for names in named},
    )


def _digested(question: Question) -> dict[str, object]:
    """Give the keys that a question uses, so that a key which a later release adds leaves a set's ID as it was."""
    keys = {key: value for key, value in question if value not in (None, [])}
    if isinstance(question, Scale) and question.name == f"{question.low_label}-{question.high_label}":
        del keys["name"]
    return keys


def _check_can_be_joined(samples: list[ShownSample]) -> None:
    for sample in samples:
        if JOINER in f" {sample.name} ":
            raise InputError(
                f"A pair is named 'first{JOINER}second', so the sample {sample.name!r} needs another name."
            )


def _rows_of(names: Sequence[str], library: list[Sample], key: str) -> list[int]:
    """Find each named sample's row in the library. `key` is the setting that named them."""
    rows = {label_key(sample.name): row for row, sample in enumerate(library)}
    if unknown := [name for name in names if label_key(name) not in rows]:
        known = [sample.name for sample in library[:20]]
        raise InputError(f"study.toml: stimuli.{key}: {name_unknown('sample', unknown[0], known)}")
    return [rows[label_key(name)] for name in names]


def _draw(settings: Stimuli, library: list[Sample]) -> list[tuple[int, ...]]:
    """Choose the stimuli, each as its one or two rows of the library."""
    pool = sorted(set(_rows_of(settings.samples, library, "samples")))
    if not pool:
        pool = list(range(len(library)))
    rng = seeded(settings.seed, "stimuli")
    if settings.kind == "singles":
        return [(row,) for row in _draw_singles(settings, library, pool, rng)]
    pairs = _draw_pairs(settings, _listed_pairs(settings, library), pool, rng)
    if settings.roles:  # each sample takes each role
        pairs += [(second, first) for first, second in pairs]
    return list(pairs)


def _draw_singles(settings: Stimuli, library: list[Sample], pool: list[int], rng: np.random.Generator) -> list[int]:
    count = _count(settings, len(pool), len(pool))
    if settings.draw == "balanced":
        lab = np.array([library[row].lab for row in pool])
        chosen = sampling.spread_singles(lab, count, rng)
    else:
        chosen = rng.permutation(len(pool))[:count].tolist()
    return [pool[index] for index in sorted(chosen)]


def _listed_pairs(settings: Stimuli, library: list[Sample]) -> set[sampling.Pair]:
    rows = _rows_of([name for pair in settings.listed for name in pair], library, "listed")
    listed = {(min(pair), max(pair)) for pair in zip(rows[::2], rows[1::2], strict=True)}
    if any(first == second for first, second in listed):
        raise InputError("study.toml: stimuli.listed pairs a sample with itself. Name two.")
    return listed


def _draw_pairs(
    settings: Stimuli, listed: set[sampling.Pair], pool: list[int], rng: np.random.Generator
) -> list[sampling.Pair]:
    """Add pairs of the pool's rows to those that are listed."""
    places = {row: place for place, row in enumerate(pool)}
    taken = {(places[first], places[second]) for first, second in listed if first in places and second in places}
    count = _count(settings, sampling.pair_count(len(pool)) - len(taken), len(pool))
    draw = sampling.balanced_pairs if settings.draw == "balanced" else sampling.random_pairs
    drawn = draw(len(pool), count, taken, rng)
    pairs = sorted(listed | {(pool[first], pool[second]) for first, second in drawn})
    if not pairs:
        raise InputError("A pair needs two samples, and there is one. Run `labctl samples measure`.")
    return pairs


def _count(settings: Stimuli, possible: int, samples: int) -> int:
    """Give the number of stimuli to draw, of the `possible` ones that so many samples make."""
    fact = f"{samples:,} samples make {possible:,} {settings.kind}"
    if settings.count is None and possible > MOST_STIMULI:
        raise InputError(f"{fact}, over the limit of {MOST_STIMULI:,}. Set stimuli.count in study.toml.")
    if (settings.count or 0) > possible:
        raise InputError(f"{fact}, and stimuli.count in study.toml is {settings.count}. Lower it, or add samples.")
    return possible if settings.count is None else settings.count


def _as_shown(samples: list[Sample]) -> list[ShownSample]:
    lab = [sample.lab for sample in samples]
    _, out_of_gamut = lab_to_srgb(lab)
    return [
        ShownSample(name=sample.name, lab=sample.lab, set_name=sample.set_name, srgb=srgb, out_of_gamut=is_outside)
        for sample, srgb, is_outside in zip(samples, lab_to_hex(lab), out_of_gamut.tolist(), strict=True)
    ]
