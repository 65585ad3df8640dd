"""`labctl.reliability`, `fit`, `predict`, `published` and `write_report`: on a study, or on anyone's tables."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .address import study_folder
from .analysis import published as printed
from .analysis import ranking
from .analysis.model import Best, Model
from .analysis.reliability import Reliability
from .analysis.reliability import reliability as reliability_of
from .errors import InputError
from .light import white
from .records.runfolder import MODEL_FILE, is_outdated, output_path
from .settings import read_toml
from .sources import Source, lights_of, ratings_of, spectra_of_conditions
from .spectrum import is_noise
from .study.folder import read_setup

if TYPE_CHECKING:
    from .analysis.fit import Fit
    from .analysis.semantic.fit import SemanticFit

_ONE_ILLUMINANCE = 1.25  # the most that the brightest light may be over the dimmest


def reliability(ratings: Any, *, scale: str | None = None, exclude: Collection[str] = ()) -> Reliability:
    """Of a study's folder, a table's file, or columns. `scale` picks one, if the table has several."""
    found, excluded = reliability_of(ratings_of(ratings, scale, _listed(exclude))), _listed(exclude)
    if isinstance(ratings, str | os.PathLike) and (folder := Path(ratings).expanduser()).is_dir():
        excluded += read_setup(folder).study.analysis.exclude
    found.notes[:0] = _exclusions(excluded)
    return found


def _exclusions(observers: list[str]) -> list[str]:
    return [f"Observer {name} is excluded." for name in observers]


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
    from .analysis import fit as fitting  # and with it scikit-learn, which `predict` does without
    from .analysis.study import fit_study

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
    given, batches = ratings_of(ratings, scale, _listed(exclude)), lights_of(spectra, unit)
    if any(batch.simulated for _, batch, _ in batches) and not given.simulated:
        given = replace(given, simulated=True)
    lights, (least, most) = spectra_of_conditions(given.conditions, batches), (given.rating.min(), given.rating.max())
    if ends and not -np.inf < ends[0] <= least <= most <= ends[1] < np.inf:
        raise InputError(f"The ratings run from {least:g} to {most:g}, beyond the scale's ends. Correct one.")
    if least == most:
        raise InputError(f"Every rating is {least:g}, so there is nothing to model. Check the column.")
    notes = _exclusions(_listed(exclude))
    if not ends:
        notes.append(f"The scale is taken to run from {least:g} to {most:g}, as the ratings do. --ends sets it.")
    lux = white.lux(lights) if all(batch.kind == "irradiance" for _, batch, _ in batches) else None
    if lux is not None and lux.max() > _ONE_ILLUMINANCE * lux.min():
        notes.append(
            f"The lights run from {lux.min():.3g} to {lux.max():.3g} lx, and the models see only their shapes."
        )
        lux = None
    usual_lux = None if lux is None else float(f"{np.median(lux):.2g}")
    found = fitting.fit(fitting.Material(given, lights, ends or (least, most), level_edges, usual_lux, best), progress)
    found.notes[:0] = notes
    return found


def write_report(source: "Source | Fit | SemanticFit", path: Source | None = None, *, pdf: bool = False) -> Path:
    """Of a study, into its reports folder; or of a fit, to a new `path`."""
    from .analysis.semantic.fit import SemanticFit
    from .report import page

    if isinstance(source, str | os.PathLike) != (path is None):
        raise InputError("Give a study's folder alone, or a fit and the report's path.")
    if isinstance(source, str | os.PathLike):
        return page.write_report(read_setup(study_folder(Path(source).expanduser())), pdf=pdf)[0]
    target = Path(path or "").expanduser().resolve()
    if isinstance(source, SemanticFit):
        page.write_semantic_report(source, target, pdf=pdf)
    else:
        page.write_fit_report(source, target, pdf=pdf)
    return target


def _listed(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else [*map(str, names)]


def read_model(source: Model | Source) -> Model:
    """From its file, or a study's, which is fitted again if its sessions or study.toml are newer."""
    if not isinstance(source, str | os.PathLike):
        if not isinstance(source, Model):
            raise InputError("Give a model's file, a study's folder, or the `model` of a fit that has one.")
        return source
    if (path := Path(source).expanduser()).is_dir():
        study, path = path, output_path(read_setup(study_folder(path)), MODEL_FILE)
        if is_outdated(path):
            return fit(study).require_model()
    return Model.read(path)


def predict(model: Model | Source, spectra: Any, unit: str | None = None) -> list[dict[str, Any]]:
    """A row for each lamp, in the order given, as `labctl predict --json` prints it."""
    model, rows = read_model(model), list[dict[str, Any]]()
    for file, batch, on_grid in lights_of(spectra, unit):
        about = {"file": file, "simulated": model.simulated or batch.simulated}
        rows += [row | about for row in ranking.scored(model, batch.names, batch.wavelength_nm, batch.values, on_grid)]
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
