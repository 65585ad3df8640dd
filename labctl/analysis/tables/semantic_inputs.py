"""Samples and their semantic ratings as users have them: in two tables or one, as files or data frames."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.column_roles import Columns
from ...formats.headings import heading
from ...formats.ratings_headings import name_and_ends
from ...formats.ratings_table import RatingTable
from ...formats.samples_table import Samples, check_viewing, read_samples
from ...formats.semantic_table import TWO_COLUMNS, SemanticTable, read_semantic_table
from ...formats.tables import NoTableError, naming_file
from ...light.differences import delta_e76
from ...light.visual_differences import GRADE_ENDS, difference_problem
from ...settings import label_key
from ...spectrum import Floats
from ..ratings import Ratings, places_of
from ..semantic.differences import VisualDifference
from ..semantic.scales import MOST_SCALES, ScoredScale, find_scale
from ..semantic.stimuli import SampleNames
from .inputs import as_file, ratings_in_rows

_PAPERS_SCALES = {"cold_warm", "hard_soft", "dark_light", "dark_bright", "artificial_natural", "quiet_lively"}
_PAPERS_SCALES |= {"quiet_bright", "warm", "soft", "light", "natural", "lively"}
_PAPERS_ENDS = (1.0, 5.0)
_LEAST_SHARE_WITHIN_ENDS = 0.9
_SAME_DE76 = 0.1


@dataclass(frozen=True)
class SemanticData:
    """All that a semantic fit is made from, and notes on how it was read."""

    ratings: dict[str, Ratings]
    names: list[str]
    lab: Floats
    scales: list[ScoredScale]
    roles: tuple[str, str] | None
    simulated: bool
    notes: list[str]


def read_semantic_data(
    samples: Any,
    ratings: Any,
    wanted: Sequence[str],
    ends: tuple[float, float] | None,
    roles: tuple[str, str] | None,
    exclude: Collection[str],
    unit: str | None,
    columns: Columns | None = None,
    visual_difference: VisualDifference | None = None,
) -> SemanticData:
    """Read samples and their ratings. With either of `samples` and `ratings` None, the other holds both."""
    _check_options(ends, roles)
    are_grades = visual_difference not in (None, "rating")
    if ratings is None:
        ratings = samples
    with as_file(ratings, "ratings") as (file, dialect):
        table = read_semantic_table(file, wanted, roles, columns=columns, are_grades=are_grades, **dialect)
    library = _library_for(table, samples, ratings, unit)
    names, lab, rated = _join_colours(table, library)
    rated = _with_scales_apart(rated, SampleNames(names))
    if not wanted:
        _check_scale_count(len(set(rated.scale)), visual_difference)
    ends = ends or table.ends
    if visual_difference == "grey_scale":
        ends = ends or GRADE_ENDS
    by_label = dict(_ratings_by_label(rated, exclude))
    chosen = _choose_scales(dict(zip(by_label, _scales_of_labels(by_label, ends), strict=True)), wanted)
    by_name = _checked_by_name(rated, by_label, chosen)
    scales = list(chosen.values())
    if visual_difference is not None:
        _check_scales_of_differences(scales, visual_difference)
    notes = [*_notes_on_reading(table, roles, exclude), *_notes_on_ends(scales, by_label, ends)]
    simulated = rated.simulated or bool(library and library.simulated)
    return SemanticData(by_name, names, lab, scales, roles or table.roles, simulated, notes)


def _check_options(ends: tuple[float, float] | None, roles: tuple[str, str] | None) -> None:
    if ends and not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"The scales' ends are {ends[0]:g} and {ends[1]:g}. Give the low one first.")
    if roles and not (all(map(heading, roles)) and heading(roles[0]) != heading(roles[1])):
        raise InputError("Give the roles two different names, such as body and trim.")


def _check_scale_count(count: int, visual_difference: VisualDifference | None) -> None:
    """Refuse a table of which not every scale can be taken."""
    if count > MOST_SCALES:
        raise InputError(f"There are {count:,} scales, over the limit of {MOST_SCALES}. Check that column.")
    if count > 1 and visual_difference is not None:
        raise InputError(f"The table has {count} scales. Name that of the differences with --scale.")


def _choose_scales(by_label: dict[str, ScoredScale], wanted: Sequence[str]) -> dict[str, ScoredScale]:
    """Keep the wanted scales in the order asked for, or all if none is named."""
    if not wanted:
        return by_label
    scales = list(by_label.values())
    places = [find_scale(scales, word).place for word in wanted]
    return {label: scale for place in places for label, scale in by_label.items() if scale.name == scales[place].name}


def _notes_on_reading(table: SemanticTable, roles: tuple[str, str] | None, exclude: Collection[str]) -> Iterator[str]:
    """Name the observers and the cells that are left out, and any roles that the table gave."""
    for name in exclude:
        yield f"Observer {name} is excluded."
    yield from table.ratings.notes()
    if table.roles and not roles:
        yield "The table gives the roles {} and {}, so a pair's order counts.".format(*table.roles)


def _check_scales_of_differences(scales: list[ScoredScale], visual_difference: VisualDifference) -> None:
    """Refuse a scale whose ratings cannot be such visual differences."""
    for scale in scales:
        if not scale.bounded and not isinstance(visual_difference, str):
            raise InputError("Give the ratings of the first and the last listed difference, as in --ends 1 5.")
        if problem := difference_problem(visual_difference, scale.low, scale.high):
            raise InputError(f"{scale.name}: {problem}")


def _library_for(table: SemanticTable, samples: Any, ratings: Any, unit: str | None) -> Samples | None:
    """Read the samples, unless they are the ratings' own table and that has given its colours already."""
    are_files = isinstance(samples, str | os.PathLike) and isinstance(ratings, str | os.PathLike)
    is_one_table = samples is None or samples is ratings or (are_files and os.fspath(samples) == os.fspath(ratings))
    if not is_one_table:
        return _read_library(samples, unit, is_ratings=False)
    if table.colours:
        return None
    return _read_library(ratings, unit, is_ratings=True)


def _ratings_by_label(table: RatingTable, exclude: Collection[str]) -> Iterator[tuple[str, Ratings]]:
    """Yield each scale's label and ratings, in the table's order. A label may hold the ends as well as the name."""
    observer = np.array(table.observer)
    scale = np.array(table.scale)
    if not any(table.observer):
        table = replace(table, is_repeat=[False] * len(scale))  # with no observers, no row can be a repeat of another
    everyone = np.unique(observer)
    excluded = everyone[places_of(list(exclude), everyone.tolist(), "observer")]
    is_kept = ~np.isin(observer, excluded)
    for label in dict.fromkeys(table.scale):
        rows = np.flatnonzero((scale == label) & is_kept)
        if rows.size:
            yield label, ratings_in_rows(table, rows)


def _checked_by_name(
    table: RatingTable, by_label: dict[str, Ratings], scales: dict[str, ScoredScale]
) -> dict[str, Ratings]:
    """Check each label's ratings against its scale's ends, and key them by the scale's name."""
    labels = np.array(table.scale)
    by_name = {}
    for label, scale in scales.items():
        table.check_on_scale(np.flatnonzero(labels == label), (scale.low, scale.high) if scale.bounded else None)
        by_name[scale.name] = by_label[label]
    if len(by_name) < len(scales):
        raise InputError("One scale is given with two different ranges. Write it the same way each time.")
    return by_name


def _notes_on_ends(
    scales: list[ScoredScale], labels: Collection[str], ends: tuple[float, float] | None
) -> Iterator[str]:
    # A scale whose label is only its name gave no ends of its own.
    if not ends and any(scale.bounded and scale.name in labels for scale in scales):
        yield "The paper's scales are taken to run from 1 to 5. --ends says otherwise."
    if not all(scale.bounded for scale in scales):
        yield "The scales' ends are not known, so no rating is checked against them. --ends gives them."


def _read_library(source: Any, unit: str | None, is_ratings: bool) -> Samples:
    """Read the samples' colours. `is_ratings` says that no table was given for them but that of the ratings."""
    if isinstance(source, Samples):
        return source
    try:
        with as_file(source, "samples") as (file, dialect):
            samples = read_samples(file, unit, **dialect)
            with naming_file(file):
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
    modes = {each["specular"].upper() for each in samples.conditions if each.get("specular")}
    if len(modes) > 1:
        raise InputError(f"it mixes {' and '.join(sorted(modes))}, which make one glaze two colours. Keep one mode.")


def _join_colours(table: SemanticTable, samples: Samples | None) -> tuple[list[str], Floats, RatingTable]:
    """Make one library of the samples and the ratings' own colours. Return its names, its CIELAB, and the ratings.

    The samples' own colours win. Colours with no names take those of the samples that they equal.
    """
    library = list(zip(samples.names, samples.lab, strict=True)) if samples else []
    known = {label_key(name) for name, _ in library}
    new_names = {}
    for name, lab in table.colours.items():
        if table.named:
            if label_key(name) not in known:
                library.append((name, lab))
        elif equal_sample := _name_of_equal_sample(samples, lab):
            new_names[name] = equal_sample
        else:
            library.append((name, lab))
    ratings = table.ratings
    if new_names:
        ratings = replace(ratings, condition=[_renamed(each, new_names) for each in ratings.condition])
    names, labs = zip(*library, strict=True)
    return list(names), np.array(labs), ratings


def _name_of_equal_sample(samples: Samples | None, lab: Floats) -> str | None:
    if not samples:
        return None
    distances = delta_e76(samples.lab, lab)
    return samples.names[distances.argmin()] if distances.min() < _SAME_DE76 else None


def _renamed(condition: str, new_names: dict[str, str]) -> str:
    return TWO_COLUMNS.join(new_names.get(name, name) for name in condition.split(TWO_COLUMNS))


def _with_scales_apart(table: RatingTable, library: SampleNames) -> RatingTable:
    """Split conditions like warm_G12 into a scale and a stimulus, if all are so.

    Survey programs give each observer a row, and head the columns in that way.
    """
    if any(table.scale):
        return table
    conditions = set(table.condition)
    if any(map(library.find, conditions)):
        return table
    scales = {}
    stimuli = {}
    for condition in conditions:
        scales[condition], _, stimuli[condition] = condition.partition("_")
    if not all(map(library.find, stimuli.values())):
        return table
    return replace(
        table, scale=[scales[each] for each in table.condition], condition=[stimuli[each] for each in table.condition]
    )


def _scales_of_labels(by_label: dict[str, Ratings], ends: tuple[float, float] | None) -> list[ScoredScale]:
    """Make a scale of each label. Its ends are its own, or else those given, the paper's, or its ratings' range."""
    with_papers_ends = _labels_with_papers_ends(by_label)
    scales = []
    for label, ratings in by_label.items():
        name, own_ends = name_and_ends(label)
        known_ends = own_ends or ends
        if not known_ends and label in with_papers_ends:
            known_ends = _PAPERS_ENDS
        low, high = known_ends or (ratings.rating.min(), ratings.rating.max())
        scales.append(ScoredScale.named(name, low, high, bounded=bool(known_ends)))
    return scales


def _labels_with_papers_ends(by_label: dict[str, Ratings]) -> list[str]:
    """List the labels that name the paper's scales, if nine in ten of their ratings lie within the paper's ends."""
    labels = [label for label in by_label if heading(label) in _PAPERS_SCALES]
    if not labels:
        return []
    ratings = np.concatenate([by_label[label].rating for label in labels])
    low, high = _PAPERS_ENDS
    share_within = np.mean((ratings >= low) & (ratings <= high))
    return labels if share_within >= _LEAST_SHARE_WITHIN_ENDS else []
