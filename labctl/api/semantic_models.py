"""`labctl.fit_semantic`, `suggest` and `draw_suggestions`: from ratings of colours to a choice of them."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from ..analysis.semantic.model import SemanticModel
from ..analysis.semantic.scales import find_scale, target_of
from ..analysis.semantic.search import (
    APART_DE76,
    DIFFERENCES,
    PairSearch,
    ProgressCallback,
    Suggestion,
    Wish,
    nearest_samples,
)
from ..analysis.study_fits import current_model
from ..errors import InputError
from ..formats.headings import heading
from ..records.runfolder import SEMANTIC_MODEL_FILE
from ..settings import name_unknown
from ..study.folder import STUDY_FILE, read_setup
from ..study.paths import study_folder
from .models import as_names

if TYPE_CHECKING:
    from ..analysis.semantic.fit import SemanticFit
    from ..analysis.tables.inputs import Source
    from ..imaging.regions import Regions

Scores = Mapping[str, float | None] | Iterable[str | tuple[str, float | None]]
_MOST_SCORES_DRAWN = 8


class Suggestions(BaseModel):
    """The colours, or pairs of them, that come nearest to the wanted scores."""

    simulated: bool
    wanted: dict[str, float]
    """By scale's name, whichever word was given."""
    weights: dict[str, float]
    fixed: str | None
    close: bool
    """Whether any suggestion comes close."""
    message: str
    """Empty if one does."""
    suggestions: list[Suggestion]


def fit_semantic(
    samples: Any = None,
    ratings: Any = None,
    *,
    study: "Source | None" = None,
    scales: Sequence[str] = (),
    ends: tuple[float, float] | None = None,
    roles: tuple[str, str] | None = None,
    exclude: Collection[str] = (),
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
    visual_difference: str | Sequence[float] | None = None,
    networks: bool = True,
    progress: ProgressCallback = lambda done, total: None,
) -> "SemanticFit":
    """Fit a model of the scales: to a study, to two tables, or to one that holds both colours and ratings.

    Each table is a file or a data frame. `visual_difference` says that its ratings are a pair's colour difference:
    "rating" as they stand, "grey_scale" for ISO 105-A02's grades, or the measured differences of your own steps.
    """
    from ..analysis.semantic import fit as fitting
    from ..analysis.semantic.study import fit_study
    from ..analysis.tables.semantic_inputs import read_semantic_data

    if not isinstance(visual_difference, str | None):
        visual_difference = list(visual_difference)  # it may be an array
    if ratings is None and isinstance(samples, str | os.PathLike) and Path(samples).expanduser().is_dir():
        study = samples
        samples = None
    if samples is None and ratings is None:
        folder = Path(study or ".").expanduser()
        if not (folder / STUDY_FILE).exists():
            raise InputError(
                "Go to a study's folder, or give --samples and --ratings. A table of both needs only --ratings."
            )
        if any((scales, ends, roles, exclude, unit, columns, visual_difference)):
            raise InputError("A study has its own scales and roles, and takes exclude under [analysis] in study.toml.")
        return fit_study(read_setup(folder.resolve()), networks=networks, progress=progress)
    if study is not None:
        raise InputError("Give either a study or tables, and not both.")
    given = read_semantic_data(
        samples, ratings, as_names(scales), ends, roles, as_names(exclude), unit, columns, visual_difference
    )
    found = fitting.fit_semantic(
        given.ratings,
        given.names,
        given.lab,
        given.scales,
        roles=given.roles,
        visual_differences={scale.name: visual_difference for scale in given.scales if visual_difference},
        simulated=given.simulated,
        networks=networks,
        progress=progress,
    )
    found.notes[:0] = given.notes
    return found


def read_semantic_model(source: "SemanticModel | Source") -> SemanticModel:
    """Read a model's file. A study's folder stands for the model of its ratings and samples as they are now."""
    if isinstance(source, SemanticModel):
        return source
    if isinstance(source, BaseModel | None):
        raise InputError("Give a model's file, a study's folder, or the `model` of a semantic fit that has one.")
    path = Path(source).expanduser()
    if not path.is_dir():
        return SemanticModel.read(path)
    if not (path / STUDY_FILE).exists():
        raise InputError("Name a model with --model, from `labctl semantic fit --save`, or go to a study's folder.")

    def refit() -> tuple[SemanticModel, list[str]]:
        found = fit_semantic(study=path)
        return found.require_model(), found.notes

    return current_model(read_setup(study_folder(path)), SEMANTIC_MODEL_FILE, SemanticModel.read, refit)


def wish_of(
    model: SemanticModel, scores: Scores = (), weights: Scores = (), fix: str | None = None, role: str | None = None
) -> Wish:
    """Check what a user asks for against the model. A scale with a weight of 0 is left free."""
    targets = _targets_by_scale(model, scores)
    weighted = _weights_by_scale(model, weights, targets)
    if fix is not None and not model.paired:
        raise InputError("This model is of single colours, so there is no partner to find for a fixed one.")
    role_index = None if role is None else _role_index(model, role, fix)
    return Wish(
        {place: target for place, target in targets.items() if weighted.get(place, 1)},
        {place: weight for place, weight in weighted.items() if weight},
        None if fix is None else model.library.place(fix),
        role_index,
    )


def _targets_by_scale(model: SemanticModel, scores: Scores) -> dict[int, float]:
    targets: dict[int, float] = {}
    for word, score in _items(scores):
        place, target = target_of(model.scales, word, score)
        if targets.get(place, target) != target:
            raise InputError(f"{model.scales[place].name} is given two scores. Give it one.")
        targets[place] = target
    return targets


def _weights_by_scale(model: SemanticModel, weights: Scores, targets: dict[int, float]) -> dict[int, float]:
    weighted: dict[int, float] = {}
    for word, weight in _items(weights):
        if weight is None or not 0 <= weight <= 1e6:
            raise InputError(f"The weight of {word} should be a number from 0 to 1,000,000, as in {word}=2.")
        place = find_scale(model.scales, word)[0]
        if weight and place not in targets:
            raise InputError(f"{word} has a weight and no score. Give it a score too.")
        weighted[place] = weight
    return weighted


def _role_index(model: SemanticModel, role: str, fix: str | None) -> int:
    """Find which colour of a pair the fixed sample is."""
    if fix is None or not model.roles:
        raise InputError("A role is for a fixed sample, in a model that was fitted with --roles. Leave it out.")
    roles = [heading(each) for each in model.roles]
    if heading(role) not in roles:
        raise InputError(name_unknown("role", role, model.roles))
    return roles.index(heading(role))


def _items(scores: Scores) -> list[tuple[str, float | None]]:
    """Give each word with its number, or with None if it stands alone."""
    if isinstance(scores, str):
        return [(scores, None)]
    if isinstance(scores, Mapping):
        return list(scores.items())
    return [(each, None) if isinstance(each, str) else each for each in scores]


def suggest(
    model: "SemanticModel | Source",
    scores: Scores,
    *,
    weights: Scores = (),
    fix: str | None = None,
    role: str | None = None,
    count: int = 5,
    apart: float = APART_DE76,
    paper: str | None = None,
    progress: ProgressCallback = lambda done, total: None,
) -> Suggestions:
    """Find the samples, or pairs of them, whose predicted scores come nearest to those wanted.

    `scores` are like {"cold-warm": 4, "quiet": 4}, and a scale with none is free. `role` is the fixed sample's.
    Suggestions differ by `apart`, in dE76, in at least one colour. `paper`, "dE76" or "dE00", asks the paper's
    networks instead, and snaps their colours by that difference.
    """
    model = read_semantic_model(model)
    wish = wish_of(model, scores, weights, fix, role)
    if not wish.targets:
        names = ", ".join(scale.name for scale in model.scales)
        raise InputError(f"Give a score on at least one scale, as in NAME=SCORE. The scales are {names}.")
    search = PairSearch(model, progress)
    if paper is None:
        return to_suggestions(model, wish, search.best(wish, count, apart))
    return to_suggestions(
        model, wish, _as_in_paper(search, wish, paper), "The networks' answer does not come close. It"
    )


def _as_in_paper(search: PairSearch, wish: Wish, difference: str) -> list[Suggestion]:
    """Ask the paper's inverse networks for colours, and take the nearest samples."""
    model = search.model
    known = {name.casefold(): name for name in DIFFERENCES}
    if difference.casefold() not in known:
        raise InputError(f"The paper's colours snap by dE76 or dE00, and not by {difference!r}.")
    if model.networks is None:
        raise InputError("This model was fitted without the paper's networks. Fit it again with them.")
    if len(wish.targets) < len(model.scales) or wish.fixed is not None:
        raise InputError("The paper's networks need a score on every scale, and can fix no sample.")
    targets = [wish.targets[place] for place in range(len(model.scales))]
    colours = model.networks.colours(np.array([targets]))
    return search.describe(nearest_samples(model.offered_lab, colours, known[difference.casefold()]), wish)


def to_suggestions(
    model: SemanticModel, wish: Wish, found: list[Suggestion], if_far: str = "Nothing comes close. The nearest"
) -> Suggestions:
    """Put a search's results beside what was wanted. `if_far` begins the message for when none is close."""
    wanted = {model.scales[place].name: target for place, target in sorted(wish.targets.items())}
    message = ""
    if not any(each.close for each in found):
        message = f"{if_far} has {_misses_text(model, found[0], wanted)}."
    return Suggestions(
        simulated=model.simulated,
        wanted=wanted,
        weights={model.scales[place].name: wish.weights.get(place, 1) for place in sorted(wish.targets)},
        fixed=None if wish.fixed is None else model.names[wish.fixed],
        close=not message,
        message=message,
        suggestions=found,
    )


def _misses_text(model: SemanticModel, nearest: Suggestion, wanted: dict[str, float]) -> str:
    """Name each scale that a suggestion misses, with its score and the wanted one."""
    scales = {scale.name: scale for scale in model.scales}
    misses = []
    for name in nearest.misses:
        score = scales[name].written(nearest.scores[name].score)
        sd = scales[name].written(nearest.scores[name].sd)
        misses.append(f"{name} {score} ± {sd} for {wanted[name]:g}")
    return ", and ".join(misses)


def draw_suggestions(found: Suggestions, path: "Source", mask: "Source | Regions | None" = None) -> Path:
    """Draw each suggestion to a new PNG file, on a vessel or on a `mask`.

    A mask's largest region takes the first colour.
    """
    from ..imaging import choices
    from ..imaging.regions import Regions, read_regions

    regions = mask if isinstance(mask, Regions | None) else read_regions(Path(mask).expanduser())
    shown = []
    for each in found.suggestions:
        lab = np.array([colour.lab for colour in each.colours])
        labels = [f"{colour.role}: {colour.name}" if colour.role else colour.name for colour in each.colours]
        shown.append(choices.ColourGroup(lab, labels, _captions(each, found.wanted)))
    title = ""
    if found.wanted:
        title = "Wanted: " + ", ".join(f"{name} {score:g}" for name, score in found.wanted.items())
    file = Path(path).expanduser()
    choices.save(file, shown, title, regions, found.simulated)
    return file


def _captions(suggestion: Suggestion, scale_names: Iterable[str]) -> list[str]:
    captions = [f"{name} {suggestion.scores[name].score:z#.3g}" for name in scale_names][:_MOST_SCORES_DRAWN]
    if not suggestion.close:
        captions.append("not close")
    return captions
