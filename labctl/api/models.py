"""`labctl.reliability`, `fit`, `predict`, `published` and `write_report`: on a study, or on anyone's tables."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis import published as printed
from ..analysis import ranking
from ..analysis.model import ONE_ILLUMINANCE, Best, Model
from ..analysis.reliability import Reliability
from ..analysis.reliability import reliability as reliability_of
from ..analysis.study_fits import current_model
from ..analysis.tables.inputs import GivenRatings, Source, lights_of, ratings_of, spectra_of_conditions
from ..errors import InputError
from ..light import white
from ..records.runfolder import MODEL_FILE
from ..settings import read_toml
from ..spectrum import is_noise
from ..study.folder import read_setup
from ..study.paths import study_folder

if TYPE_CHECKING:
    from ..analysis.fit import Fit
    from ..analysis.semantic.fit import SemanticFit


def reliability(
    ratings: Any, *, scale: str | None = None, exclude: Collection[str] = (), ends: tuple[float, float] | None = None
) -> Reliability:
    """Measure how well the ratings in a study, a table or columns agree. `scale` picks one of a table's several."""
    given = ratings_of(ratings, scale, as_names(exclude), ends)
    found = reliability_of(given.ratings, given.ends)
    found.notes[:0] = given.notes
    found.left_out = given.left_out
    return found


def fit(
    study: Source | None = None,
    *,
    spectra: Any = None,
    ratings: Any = None,
    scale: str | None = None,
    ends: tuple[float, float] | None = None,
    level_edges: tuple[float, float] | None = None,
    best: Best | None = None,
    exclude: Collection[str] = (),
    unit: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> "Fit":
    """Fit and compare the models, for a study or for `spectra` and `ratings`.

    `ends` are the rating scale's. If they are not given, they are the ratings' own range.
    """
    from ..analysis.study import fit_study  # and with it scikit-learn, which `predict` does without

    if (spectra is None) != (ratings is None) or (study is not None and ratings is not None):
        raise InputError("Give either a study, or both its spectra and its ratings.")
    if ratings is None:
        if any((scale, ends, level_edges, best, exclude, unit)):
            raise InputError(
                "A study has its own settings. Put exclude, best and level_edges under [analysis] in study.toml."
            )
        folder = study_folder(Path(study or ".").expanduser())
        return fit_study(read_setup(folder), progress)
    if best not in (None, "low", "high"):
        raise InputError(f"best is {best!r}. Give the scale's good end, as low or high.")
    given = ratings_of(ratings, scale, as_names(exclude), ends)
    return _fit_tables(given, spectra, unit, level_edges, best, progress)


def _fit_tables(
    given: GivenRatings,
    spectra: Any,
    unit: str | None,
    level_edges: tuple[float, float] | None,
    best: Best | None,
    progress: Callable[[int, int], object],
) -> "Fit":
    """Join each rated condition to its spectrum, and fit the models."""
    from ..analysis import fit as fitting

    batches = lights_of(spectra, unit)
    rated = given.ratings
    if any(batch.simulated for _, batch, _ in batches):
        rated = replace(rated, simulated=True)
    lights = spectra_of_conditions(rated.conditions, batches)
    least, most = rated.rating.min(), rated.rating.max()
    if least == most:
        raise InputError(f"Every rating is {least:g}, so there is nothing to model. Check the column.")
    notes = list(given.notes)
    if not given.ends:
        notes.append(f"The scale is taken to run from {least:g} to {most:g}, as the ratings do. --ends sets it.")
    rated_lights = fitting.RatedLights(rated, lights, given.ends or (least, most), level_edges, None, best)
    if all(batch.kind == "irradiance" for _, batch, _ in batches):
        lux = white.lux(lights)
        uses_lux = bool(lux.max() > ONE_ILLUMINANCE * lux.min())
        rated_lights = replace(rated_lights, lux=float(f"{np.median(lux):.2g}"), uses_lux=uses_lux)
    found = fitting.fit(rated_lights, progress)
    if rated_lights.lux is None and unit != "relative":
        fitting.check_ratings_ignore_level(found)
    found.notes[:0] = notes
    found.left_out = given.left_out
    return found


def write_report(source: "Source | Fit | SemanticFit", path: Source | None = None, *, pdf: bool = False) -> Path:
    """Write the report of a study or a fit to a new `path`. A study's goes by default into its reports folder."""
    from ..analysis.semantic.fit import SemanticFit
    from ..report import page

    target = None if path is None else Path(path).expanduser().resolve()
    if isinstance(source, str | os.PathLike):
        setup = read_setup(study_folder(Path(source).expanduser()))
        written, _ = page.write_report(setup, target, pdf=pdf)
        return written
    if target is None:
        raise InputError("Give a study's folder, or a fit and the report's path.")
    if isinstance(source, SemanticFit):
        page.write_semantic_report(source, target, pdf=pdf)
    else:
        page.write_fit_report(source, target, pdf=pdf)
    return target


def as_names(names: Collection[str]) -> list[str]:
    """Take one name, or several of any type, as a list of texts."""
    if isinstance(names, str):
        return [names]
    return [str(name) for name in names]


def read_model(source: Model | Source) -> Model:
    """Read a model's file. A study's folder stands for the model of its ratings as they are now."""
    if isinstance(source, Model):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError("Give a model's file, a study's folder, or the `model` of a fit that has one.")
    path = Path(source).expanduser()
    if not path.is_dir():
        return Model.read(path)

    def refit() -> tuple[Model, list[str]]:
        found = fit(path)
        return found.require_model(), found.notes

    return current_model(read_setup(study_folder(path)), MODEL_FILE, Model.read, refit)


def predict(
    model: Model | Source, spectra: Any, unit: str | None = None, *, lux: float | None = None
) -> list[dict[str, Any]]:
    """Score each lamp, and give its row as `labctl predict --json` prints it, in the order given.

    With `lux`, every lamp is scored at that illuminance.
    """
    model = read_model(model)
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
