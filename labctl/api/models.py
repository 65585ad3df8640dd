"""`labctl.reliability`, `fit`, `predict`, `published` and `write_report`: on a study, or on anyone's tables."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis import published as printed
from ..analysis import ranking
from ..analysis.kept import current_model
from ..analysis.model import ONE_ILLUMINANCE, Best, Model
from ..analysis.reliability import Reliability
from ..analysis.reliability import reliability as reliability_of
from ..analysis.tables.inputs import Source, lights_of, ratings_of, spectra_of_conditions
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
    """Of a study's folder, a table's file, or columns. `scale` picks one, if the table has several."""
    given = ratings_of(ratings, scale, _listed(exclude), ends)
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
    """Of a study, or of `spectra` and `ratings`. `ends` are the rating scale's; the ratings' own range if not given."""
    from ..analysis import fit as fitting  # and with it scikit-learn, which `predict` does without
    from ..analysis.study import fit_study

    if (spectra is None) != (ratings is None) or (study is not None and ratings is not None):
        raise InputError("Give either a study, or both its spectra and its ratings.")
    if ratings is None:
        if scale or ends or level_edges or best or exclude or unit:
            raise InputError(
                "A study has its own settings. Put exclude, best and level_edges under [analysis] in study.toml."
            )
        return fit_study(read_setup(study_folder(Path(study or ".").expanduser())), progress)
    if best not in (None, "low", "high"):
        raise InputError(f"best is {best!r}. Give the scale's good end, as low or high.")
    given, batches = ratings_of(ratings, scale, _listed(exclude), ends), lights_of(spectra, unit)
    rated = given.ratings
    if any(batch.simulated for _, batch, _ in batches):
        rated = replace(rated, simulated=True)
    lights = spectra_of_conditions(rated.conditions, batches)
    least, most = rated.rating.min(), rated.rating.max()
    if least == most:
        raise InputError(f"Every rating is {least:g}, so there is nothing to model. Check the column.")
    notes, ends = given.notes, given.ends
    if not ends:
        notes.append(f"The scale is taken to run from {least:g} to {most:g}, as the ratings do. --ends sets it.")
    material = fitting.RatedLights(rated, lights, ends or (least, most), level_edges, None, best)
    if all(batch.kind == "irradiance" for _, batch, _ in batches):
        lux = white.lux(lights)
        uses_lux = bool(lux.max() > ONE_ILLUMINANCE * lux.min())
        material = replace(material, lux=float(f"{np.median(lux):.2g}"), uses_lux=uses_lux)
    found = fitting.fit(material, progress)
    if material.lux is None and unit != "relative":
        fitting.check_level_is_idle(found)
    found.notes[:0] = notes
    found.left_out = given.left_out
    return found


def write_report(source: "Source | Fit | SemanticFit", path: Source | None = None, *, pdf: bool = False) -> Path:
    """Write the report of a study or a fit to a new `path`. A study's goes by default into its reports folder."""
    from ..analysis.semantic.fit import SemanticFit
    from ..report import page

    target = None if path is None else Path(path).expanduser().resolve()
    if isinstance(source, str | os.PathLike):
        return page.write_report(read_setup(study_folder(Path(source).expanduser())), target, pdf=pdf)[0]
    if target is None:
        raise InputError("Give a study's folder, or a fit and the report's path.")
    if isinstance(source, SemanticFit):
        page.write_semantic_report(source, target, pdf=pdf)
    else:
        page.write_fit_report(source, target, pdf=pdf)
    return target


def _listed(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else [*map(str, names)]


def read_model(source: Model | Source) -> Model:
    """Read a model's file. A study's folder stands for the model of its ratings as they are now."""
    if not isinstance(source, str | os.PathLike):
        if not isinstance(source, Model):
            raise InputError("Give a model's file, a study's folder, or the `model` of a fit that has one.")
        return source
    if not (path := Path(source).expanduser()).is_dir():
        return Model.read(path)

    def refit() -> tuple[Model, list[str]]:
        found = fit(path)
        return found.require_model(), found.notes

    return current_model(read_setup(study_folder(path)), MODEL_FILE, Model.read, refit)


def predict(
    model: Model | Source, spectra: Any, unit: str | None = None, *, lux: float | None = None
) -> list[dict[str, Any]]:
    """Give a row for each lamp, in the order given, as `labctl predict --json` prints it. `lux` is to score all at."""
    model, rows = read_model(model), list[dict[str, Any]]()
    if lux is not None:
        if not 0 < lux < 1e6:
            raise InputError(f"lux is {lux:g}. Give the illuminance on the exhibit, above 0.")
        model.check_knows(lux)
    for file, batch, on_grid in lights_of(spectra, unit):
        about = {"file": file, "simulated": model.simulated or batch.simulated}
        rows += [row | about for row in ranking.scored(model, batch, on_grid, lux)]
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
    """The paper's printed network: on five scaled `scores`, or on `spectra` with the `constants` that it omits."""
    if (scores is None) == (spectra is None):
        raise InputError("Give either five scores, or spectra and a file of constants.")
    if spectra is None:
        outputs, scaled = np.atleast_1d(printed.output(scores, bias, inputs)), np.atleast_2d(scores)
        about: list[dict[str, Any]] = [{"name": "scores", "rating": None, "simulated": False}] * len(outputs)
    elif constants is None:
        raise InputError(
            "The paper does not print its eigenvectors, its scores' ranges or its scale, so its network cannot score "
            "a spectrum. If you have those, give them with --constants. Otherwise fit a model with `labctl fit`."
        )
    else:
        given, batches = read_toml(Path(constants).expanduser(), printed.Constants)[0], lights_of(spectra)
        if is_noise(lights := np.concatenate([each for *_, each in batches])).any():
            raise InputError("One of the spectra is dark. Remove it.")
        outputs = printed.output(scaled := given.scores(lights), bias, inputs)
        named = [(name, batch.simulated) for _, batch, _ in batches for name in batch.names]
        pairs = zip(named, given.rating(outputs).tolist(), strict=True)
        about = [{"name": name, "rating": rating, "simulated": simulated} for (name, simulated), rating in pairs]
    return [
        row | {"scores": x, "output": y, "outside": "A score or the output is outside 0..1." * (not _within([*x, y]))}
        for row, x, y in zip(about, scaled.tolist(), outputs.tolist(), strict=True)
    ]


def _within(values: list[float]) -> bool:
    return min(values) >= 0 and max(values) <= 1
