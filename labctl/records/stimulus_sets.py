"""A semantic study's stimuli. They follow the library and study.toml, until the first scored rating freezes them."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..light.differences import lab_to_hex, lab_to_srgb
from ..settings import label_key, name_unknown
from ..study import sampling
from ..study.config import Study
from ..study.schedule import seeded
from ..study.stimuli import JOINER, MOST_STIMULI, Stimuli
from .events import ShownSample
from .ledger import Ledger
from .revisions import StimulusSet
from .samples import Sample, current_samples


def current_stimuli(study: Study, ledger: Ledger) -> StimulusSet:
    """A rehearsal may change them, and its analysis then leaves the earlier sessions out."""
    assert study.stimuli is not None
    if frozen := ledger.latest(StimulusSet):
        now, then = study.stimuli.frozen, frozen.settings.frozen
        changed = [f"stimuli.{key}" for key in then if now.get(key) != then[key]]
        if not (changed := changed + ["[[scales]]"] * (study.scales != frozen.scales)):
            return frozen
        if not ledger.stamp.simulated:
            raise InputError(
                f"{changed[0]} in study.toml has changed since observers began to rate, so the ratings could not be "
                "pooled. Undo that change, or start a new study folder. Each run's file has study.toml as it was."
            )
    library = sorted(current_samples(ledger), key=lambda sample: sample.name)
    conditions = _draw(study.stimuli, library)
    rows = sorted({row for condition in conditions for row in condition})
    samples = _as_shown([library[row] for row in rows])
    named = [tuple(library[row].name for row in condition) for condition in conditions]
    if study.stimuli.kind == "pairs" and (joined := [each.name for each in samples if JOINER in f" {each.name} "]):
        raise InputError(f"A pair is named 'first{JOINER}second', so the sample {joined[0]!r} needs another name.")
    scales = [each.model_dump() for each in study.scales]
    content = json.dumps([study.stimuli.frozen, scales, named, [each.lab for each in samples]])
    return StimulusSet(
        id=f"stimuli-{hashlib.sha256(content.encode()).hexdigest()[:8]}",
        stamp=ledger.stamp,
        settings=study.stimuli,
        scales=study.scales,
        samples=samples,
        conditions={JOINER.join(names): names for names in named},
    )


def _rows_of(names: Sequence[str], library: list[Sample], key: str) -> list[int]:
    rows = {label_key(sample.name): row for row, sample in enumerate(library)}
    if unknown := [name for name in names if label_key(name) not in rows]:
        known = [sample.name for sample in library[:20]]
        raise InputError(f"study.toml: stimuli.{key}: {name_unknown('sample', unknown[0], known)}")
    return [rows[label_key(name)] for name in names]


def _draw(settings: Stimuli, library: list[Sample]) -> list[tuple[int, ...]]:
    pool = sorted({*_rows_of(settings.samples, library, "samples")}) or [*range(len(library))]
    rng, is_balanced = seeded(settings.seed, "stimuli"), settings.draw == "balanced"
    if settings.kind == "singles":
        count = _count(settings, len(pool), len(pool))
        lab = np.array([library[row].lab for row in pool])
        chosen = sampling.spread_singles(lab, count, rng) if is_balanced else rng.permutation(len(pool))[:count]
        return [(pool[index],) for index in sorted(chosen)]
    rows = _rows_of([name for pair in settings.listed for name in pair], library, "listed")
    listed = {(min(pair), max(pair)) for pair in zip(rows[::2], rows[1::2], strict=True)}
    if any(first == second for first, second in listed):
        raise InputError("study.toml: stimuli.listed pairs a sample with itself. Name two.")
    places = {row: place for place, row in enumerate(pool)}
    taken = {(places[first], places[second]) for first, second in listed if first in places and second in places}
    count = _count(settings, sampling.pair_count(len(pool)) - len(taken), len(pool))
    drawn = (sampling.balanced_pairs if is_balanced else sampling.random_pairs)(len(pool), count, taken, rng)
    pairs = sorted(listed | {(pool[first], pool[second]) for first, second in drawn})
    if not pairs:
        raise InputError("A pair needs two samples, and there is one. Run `labctl samples measure`.")
    return [*pairs, *((second, first) for first, second in pairs if settings.roles)]


def _count(settings: Stimuli, possible: int, samples: int) -> int:
    fact = f"{samples:,} samples make {possible:,} {settings.kind}"
    if settings.count is None and possible > MOST_STIMULI:
        raise InputError(f"{fact}, over the limit of {MOST_STIMULI:,}. Set stimuli.count in study.toml.")
    if (settings.count or 0) > possible:
        raise InputError(f"{fact}, and stimuli.count in study.toml is {settings.count}. Lower it, or add samples.")
    return possible if settings.count is None else settings.count


def _as_shown(samples: list[Sample]) -> list[ShownSample]:
    lab = [sample.lab for sample in samples]
    return [
        ShownSample(name=sample.name, lab=sample.lab, set_name=sample.set_name, srgb=srgb, out_of_gamut=is_outside)
        for sample, srgb, is_outside in zip(samples, lab_to_hex(lab), lab_to_srgb(lab)[1].tolist(), strict=True)
    ]
