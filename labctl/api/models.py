"""`labctl.reliability`, `fit`, `predict`, `published` and `write_report`: on a study, or on anyone's tables."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis import published as printed
from ..analysis import ranking
from ..analysis.answers import Answers
from ..analysis.model import Best, Model
from ..analysis.paired.inputs import read_choices
from ..analysis.reliability import Reliability
from ..analysis.reliability import reliability as reliability_of
from ..analysis.study_fits import current_model
from ..analysis.tables.inputs import Source, lights_of, lights_of_conditions, read_answers
from ..errors import InputError
from ..records.runfolder import MODEL_FILE
from ..settings import label_key, read_toml
from ..spectrum import is_noise
from ..study.folder import read_setup
from ..study.paths import study_folder

if TYPE_CHECKING:
    from ..analysis.fit import FitSettings
    from ..analysis.paired.results import ChoiceFit
    from ..analysis.results import Fit
    from ..analysis.semantic.fit import SemanticFit


def reliability(
    ratings: Any = None,
    *,
    choices: Any = None,
    scale: str | None = None,
    exclude: Collection[str] = (),
    ends: tuple[float, float] | None = None,
    factors: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> "Reliability | ChoiceFit":
    """Measure how well observers agree, in a study or a table. `scale` picks one of several, or a study's choice."""
    from ..analysis.paired.fit import fit_choices

    answers = _read(ratings, choices, scale, exclude, ends, factors, columns).only(None)
    found: Reliability | ChoiceFit
    if answers.choices:
        found = fit_choices(answers.choices)
    else:
        (only,) = answers.scales.values()
        found = reliability_of(only.ratings, only.ends)
    found.notes = list(dict.fromkeys(answers.notes + found.notes))
    found.left_out = answers.left_out
    return found


def fit(
    study: Source | None = None,
    *,
    spectra: Any = None,
    ratings: Any = None,
    choices: Any = None,
    responses: Any = None,
    guess: float | None = None,
    axis: str | None = None,
    factors: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    model: str = "thurstone",
    scale: str | None = None,
    ends: tuple[float, float] | None = None,
    level_edges: tuple[float, float] | None = None,
    best: Best | None = None,
    exclude: Collection[str] = (),
    unit: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> "Fit":
    """Analyse a study, or a table of `ratings`, `choices` or `responses`. With `spectra`, also model a table's scores.

    `model` scales choices: "thurstone" or "bradley-terry". `ends` are the rating scale's, or else the ratings' range.
    `guess` is the responses' guess rate, and `axis` is "linear" or "log".
    """
    from ..analysis.fit import FitSettings
    from ..analysis.fit import fit as fit_answers
    from ..analysis.paired.links import model_named
    from ..analysis.study import fit_study

    choice_model = model_named(model).name
    if responses is not None:
        others = (study, spectra, ratings, choices, scale, ends, level_edges, best, unit)
        if factors or any(other is not None for other in others):
            raise InputError("--responses goes with --guess, --axis, --column and --exclude. Leave out the rest.")
        return _fit_responses(responses, guess, axis, columns, as_names(exclude), progress)
    if guess is not None or axis is not None:
        raise InputError("--guess and --axis are for a table of responses. Give one with --responses.")
    if ratings is None and choices is None:
        if spectra is not None:
            raise InputError("Spectra go with a table of answers. Give --ratings or --choices too.")
        if any((factors, columns, ends, level_edges, best, exclude, unit)):
            raise InputError(
                "A study has its own settings. Put exclude, best and level_edges under [analysis] in study.toml."
            )
        setup = read_setup(study_folder(Path(study or ".").expanduser()))
        return fit_study(setup, progress, scale=scale, choice_model=choice_model)
    if study is not None:
        raise InputError("Give either a study or tables, and not both.")
    if best not in (None, "low", "high"):
        raise InputError(f"best is {best!r}. Give the scale's good end, as low or high.")
    if spectra is None and any((level_edges, best, unit)):
        raise InputError("--level-edges, --best and --unit are for a model of spectra. Give those with --spectra.")
    answers = _read(ratings, choices, scale, exclude, ends, factors, columns)
    settings = FitSettings(choice_model, level_edges, best)
    if spectra is None:
        return fit_answers(answers, None, settings)
    return _fit_with_spectra(answers, spectra, unit, settings, progress)


def _fit_responses(
    responses: Any,
    guess: float | None,
    axis: str | None,
    columns: Mapping[str, str] | None,
    exclude: list[str],
    progress: Callable[[int, int], object],
) -> "Fit":
    """Fit the thresholds in a table."""
    from ..analysis.fit import FitSettings
    from ..analysis.fit import fit as fit_answers
    from ..analysis.psychometric.axes import spacing_named
    from ..analysis.psychometric.inputs import read_responses

    settings = FitSettings(spacing=spacing_named(axis))
    answers = Answers(thresholds=read_responses(responses, guess, columns))
    return fit_answers(answers.without(exclude), None, settings, progress)


def _read(
    ratings: Any,
    choices: Any,
    scale: str | None,
    exclude: Collection[str],
    ends: tuple[float, float] | None,
    factors: Sequence[str],
    columns: Mapping[str, str] | None,
) -> Answers:
    """Read the answers of whichever source is given."""
    if (ratings is None) == (choices is None):
        raise InputError("Give either ratings or choices. Each table has a fit of its own.")
    if choices is None:
        return read_answers(ratings, scale, as_names(exclude), ends, as_names(factors), columns)
    if ends or factors:
        raise InputError("--ends and --factor are for ratings. Leave them out with choices.")
    return Answers(choices=read_choices(choices, columns, scale)).without(as_names(exclude))


def _fit_with_spectra(
    answers: Answers, spectra: Any, unit: str | None, settings: "FitSettings", progress: Callable[[int, int], object]
) -> "Fit":
    """Join each condition of a table to its spectrum, and fit."""
    from ..analysis.fit import fit as fit_answers
    from ..analysis.spectral_fit import check_given_spectra

    batches = lights_of(spectra, unit)
    if any(batch.simulated for _, batch, _ in batches):
        answers = answers.as_simulated()
    found = fit_answers(answers, lights_of_conditions(answers.conditions, batches), settings, progress)
    for each in found.spectral.values():
        check_given_spectra(each, may_lack_unit=unit != "relative")
    return found


def write_report(source: "Source | Fit | SemanticFit", path: Source | None = None, *, pdf: bool = False) -> Path:
    """Write the report of a study or a fit to a new `path`. A study's goes by default into its reports folder."""
    from ..report import page

    target = None if path is None else Path(path).expanduser().resolve()
    if isinstance(source, str | os.PathLike):
        setup = read_setup(study_folder(Path(source).expanduser()))
        written, _ = page.write_report(setup, target, pdf=pdf)
        return written
    if target is None:
        raise InputError("Give a study's folder, or a fit and the report's path.")
    page.write_fit_report(source, target, pdf=pdf)
    return target


def as_names(names: Collection[str]) -> list[str]:
    """Take one name, or several of any type, as a list of texts."""
    if isinstance(names, str):
        return [names]
    return [str(name) for name in names]


def read_model(source: Model | Source, scale: str | None = None) -> Model:
    """Read a model's file. A study's folder stands for the model of its answers as they are now, on that `scale`."""
    if isinstance(source, Model):
        return _if_of_scale(source, scale)
    if not isinstance(source, str | os.PathLike):
        raise InputError("Give a model's file, a study's folder, or the `model` of a fit that has one.")
    path = Path(source).expanduser()
    if not path.is_dir():
        return _if_of_scale(Model.read(path), scale)

    def refit() -> tuple[Model, list[str]]:
        found = fit(path, scale=scale)
        return found.require_model(), found.notes

    def read_kept(file: Path) -> Model:
        return _if_of_scale(Model.read(file), scale)

    return current_model(read_setup(study_folder(path)), MODEL_FILE, read_kept, refit)


def _if_of_scale(model: Model, scale: str | None) -> Model:
    if scale is not None and label_key(scale) != label_key(model.meaning.name):
        raise InputError(f"That model is of {model.meaning.name}. Leave out --scale, or fit a model of {scale}.")
    return model


def predict(
    model: Model | Source, spectra: Any, unit: str | None = None, *, lux: float | None = None, scale: str | None = None
) -> list[dict[str, Any]]:
    """Score each lamp, and give its row as `labctl predict --json` prints it, in the order given.

    With `lux`, every lamp is scored at that illuminance. `scale` picks one of a study's several.
    """
    model = read_model(model, scale)
    if lux is not None:
        if not 0 < lux < 1e6:
            raise InputError(f"lux is {lux:g}. Give the illuminance on the exhibit, above 0.")
        model.check_knows(lux)
    rows: list[dict[str, Any]] = []
    for file, batch, on_grid in lights_of(spectra, unit):
        about = {"file": file, "simulated": model.simulated or batch.simulated}
        rows += [row | about for row in ranking.score_lights(model, batch, on_grid, lux)]
    ranking.rank(model, rows)
    return rows


def published(
    scores: Any = None,
    *,
    constants: Source | None = None,
    spectra: Any = None,
    bias: printed.Bias = "subtract",
    inputs: printed.Inputs = "0..1",
) -> list[dict[str, Any]]:
    """Run the paper's printed network, on five scaled `scores` or on `spectra` with the `constants` that it omits."""
    if (scores is None) == (spectra is None):
        raise InputError("Give either five scores, or spectra and a file of constants.")
    if spectra is None:
        outputs = np.atleast_1d(printed.output(scores, bias, inputs))
        pairs = zip(np.atleast_2d(scores).tolist(), outputs.tolist(), strict=True)
        return [_published_row("scores", None, False, scaled, output) for scaled, output in pairs]
    if constants is None:
        raise InputError(
            "The paper does not print its eigenvectors, its scores' ranges or its scale, so its network cannot score "
            "a spectrum. If you have those, give them with --constants. Otherwise fit a model with `labctl fit`."
        )
    given, _ = read_toml(Path(constants).expanduser(), printed.Constants)
    return _published_on_spectra(spectra, given, bias, inputs)


def _published_on_spectra(
    spectra: Any, constants: printed.Constants, bias: printed.Bias, inputs: printed.Inputs
) -> list[dict[str, Any]]:
    """Turn each spectrum into the network's five scores, and its output into a rating."""
    batches = lights_of(spectra)
    lights = np.concatenate([on_grid for _, _, on_grid in batches])
    if is_noise(lights).any():
        raise InputError("One of the spectra is dark. Remove it.")
    scaled = constants.scores(lights)
    outputs = printed.output(scaled, bias, inputs)
    ratings = constants.rating(outputs)
    named = [(name, batch.simulated) for _, batch, _ in batches for name in batch.names]
    return [
        _published_row(name, float(ratings[row]), simulated, scaled[row].tolist(), float(outputs[row]))
        for row, (name, simulated) in enumerate(named)
    ]


def _published_row(
    name: str, rating: float | None, simulated: bool, scores: list[float], output: float
) -> dict[str, Any]:
    is_within = all(0 <= value <= 1 for value in [*scores, output])
    return {
        "name": name,
        "rating": rating,
        "simulated": simulated,
        "scores": scores,
        "output": output,
        "outside": "" if is_within else "A score or the output is outside 0..1.",
    }
