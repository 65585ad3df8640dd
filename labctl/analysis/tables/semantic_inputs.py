"""Samples and their semantic ratings as users have them: in two tables or one, as files or data frames."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.ratings_table import RatingTable
from ...formats.samples_table import Samples, check_viewing, read_samples
from ...formats.semantic_table import TWO_COLUMNS, SemanticTable, name_and_ends, read_semantic_table
from ...formats.tables import NoTableError, heading, naming
from ...light.differences import delta_e76
from ...settings import label_key
from ...spectrum import Floats
from ..ratings import Ratings, places_of
from ..semantic.scales import MOST_SCALES, ScoredScale, find_scale
from ..semantic.stimuli import SampleColours
from .inputs import as_file

_PAPERS_SCALES = {"cold_warm", "hard_soft", "dark_light", "dark_bright", "artificial_natural", "quiet_lively"}
_PAPERS_SCALES |= {"quiet_bright", "warm", "soft", "light", "natural", "lively"}
_PAPERS_ENDS = (1.0, 5.0)
_SAME_DE76 = 0.1


@dataclass(frozen=True)
class SemanticData:
    ratings: dict[str, Ratings]
    names: list[str]
    lab: Floats
    scales: list[ScoredScale]
    roles: tuple[str, str] | None
    simulated: bool
    notes: list[str]


def material_of(
    samples: Any,
    ratings: Any,
    wanted: Sequence[str],
    ends: tuple[float, float] | None,
    roles: tuple[str, str] | None,
    exclude: Collection[str],
    unit: str | None,
) -> SemanticData:
    """With either of `samples` and `ratings` None, the other holds both."""
    if ends and not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"The scales' ends are {ends[0]:g} and {ends[1]:g}. Give the low one first.")
    if roles and not (all(map(heading, roles)) and heading(roles[0]) != heading(roles[1])):
        raise InputError("Give the roles two different names, such as body and trim.")
    ratings = samples if ratings is None else ratings
    are_files = all(isinstance(each, str | os.PathLike) for each in (samples, ratings))
    is_one = samples is None or samples is ratings or (are_files and os.fspath(samples) == os.fspath(ratings))
    with as_file(ratings, "ratings") as (file, dialect):
        table = read_semantic_table(file, wanted, roles, **dialect)
    library = None if is_one and table.colours else _samples(ratings if is_one else samples, unit, is_one)
    names, lab, rated = _joined(table, library)
    rated = _with_scales_apart(rated, SampleColours(names))
    if not wanted and (count := len(set(rated.scale))) > MOST_SCALES:
        raise InputError(f"There are {count:,} scales, over the limit of {MOST_SCALES}. Check that column.")
    by_label = dict(by_scale(rated, exclude))
    scales = _scales(by_label, ends := ends or table.ends)
    labels = np.array(rated.scale)
    for label, scale in zip(by_label, scales, strict=True):
        rated.check_on_scale(np.flatnonzero(labels == label), (scale.low, scale.high) if scale.bounded else None)
    by_name = {scale.name: each for scale, each in zip(scales, by_label.values(), strict=True)}
    if len(by_name) < len(scales):
        raise InputError("One scale is given with two different ranges. Write it the same way each time.")
    scales = [scales[place] for place in dict.fromkeys(find_scale(scales, each)[0] for each in wanted)] or scales
    notes = [f"Observer {name} is excluded." for name in exclude] + rated.notes()
    if table.roles and not roles:
        notes.append("The table gives the roles {} and {}, so a pair's order counts.".format(*table.roles))
    if not ends and any(scale.bounded and scale.name in by_label for scale in scales):
        notes.append("The paper's scales are taken to run from 1 to 5. --ends says otherwise.")
    if not all(scale.bounded for scale in scales):
        notes.append("The scales' ends are not known, so no rating is checked against them. --ends gives them.")
    simulated = rated.simulated or bool(library and library.simulated)
    return SemanticData(by_name, names, lab, scales, roles or table.roles, simulated, notes)


def by_scale(table: RatingTable, exclude: Collection[str] = ()) -> Iterator[tuple[str, Ratings]]:
    """Each scale's label and ratings, in the table's order."""
    observer, exhibit, condition, scale = map(np.array, (table.observer, table.exhibit, table.condition, table.scale))
    # With no observers, no row can be a repeat of another.
    is_repeat = table.is_repeat if any(table.observer) else [False] * len(scale)
    everyone = np.unique(observer)
    kept = ~np.isin(observer, everyone[places_of([*exclude], everyone.tolist(), "observer")])
    for label in dict.fromkeys(table.scale):
        if (rows := np.flatnonzero((scale == label) & kept)).size:
            again = None if is_repeat is None else np.array(is_repeat)[rows]
            columns = observer[rows], exhibit[rows], condition[rows], table.rating[rows]
            yield label, Ratings.of(*columns, table.simulated, again)


def _samples(source: Any, unit: str | None, is_ratings: bool) -> Samples:
    if isinstance(source, Samples):
        return source
    try:
        with as_file(source, "samples") as (file, dialect):
            samples = read_samples(file, unit, **dialect)
            with naming(file):
                _check_alike(samples)
            return samples
    except NoTableError as error:
        if is_ratings:
            raise InputError("The ratings hold no colours. Give the samples' table too, with --samples.") from error
        raise


def _check_alike(samples: Samples) -> None:
    """Refuse colours that the library would not keep in one set."""
    for viewing in {each.get("viewing", "") for each in samples.conditions}:
        check_viewing(viewing)
    if len(modes := {each["specular"].upper() for each in samples.conditions if each.get("specular")}) > 1:
        raise InputError(f"it mixes {' and '.join(sorted(modes))}, which make one glaze two colours. Keep one mode.")


def _joined(table: SemanticTable, samples: Samples | None) -> tuple[list[str], Floats, RatingTable]:
    """The samples' own colours win. Colours with no names take those of the samples that they equal."""
    library = [*zip(samples.names, samples.lab, strict=True)] if samples else []
    known, renamed = {label_key(name) for name, _ in library}, {}
    for name, lab in table.colours.items():
        if samples and not table.named and (distances := delta_e76(samples.lab, lab)).min() < _SAME_DE76:
            renamed[name] = samples.names[distances.argmin()]
        elif not table.named or label_key(name) not in known:
            library.append((name, lab))
    conditions = table.ratings.condition
    if renamed:
        conditions = [TWO_COLUMNS.join(renamed.get(n, n) for n in each.split(TWO_COLUMNS)) for each in conditions]
    names, labs = zip(*library, strict=True)
    return [*names], np.array(labs), replace(table.ratings, condition=conditions)


def _with_scales_apart(table: RatingTable, library: SampleColours) -> RatingTable:
    """Survey programs give each observer a row, and head the columns like warm_G12."""
    if any(table.scale) or any(map(library.find, conditions := set(table.condition))):
        return table
    parts = {each: each.partition("_")[::2] for each in conditions}
    if not all(library.find(stimulus) for _, stimulus in parts.values()):
        return table
    scale, condition = ([parts[each][side] for each in table.condition] for side in (0, 1))
    return replace(table, scale=scale, condition=condition)


def _scales(by_label: dict[str, Ratings], ends: tuple[float, float] | None) -> list[ScoredScale]:
    """A label's own ends come first. The paper's scales have the paper's, if nine ratings in ten fit those."""
    papers = [each.rating for label, each in by_label.items() if heading(label) in _PAPERS_SCALES]
    is_papers = bool(papers) and np.mean(np.abs(np.concatenate(papers) - 3) <= 2) >= 0.9
    scales = []
    for label, ratings in by_label.items():
        name, own = name_and_ends(label)
        known = own or ends or (_PAPERS_ENDS if is_papers and heading(label) in _PAPERS_SCALES else None)
        low, high = known or (ratings.rating.min(), ratings.rating.max())
        scales.append(ScoredScale.named(name, low, high, bool(known)))
    return scales
