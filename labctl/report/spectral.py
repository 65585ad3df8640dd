"""The report's part on the models from a spectrum to a score."""

from collections.abc import Iterator

from ..analysis.features import SAMPLED_NM, Components
from ..analysis.results import Fit, SpectralFit
from ..light.targets import SHIFT
from ..spectrum import Floats
from . import wording as say
from .builder import Page, Rows, numbered
from .spectral_figures import SpectralFigures

PARTS = {"ratings", "predicted", "models", "loadings", "widths"}
_HUE_BINS = 16
_TITLES = {
    "default": "a Gaussian process",
    "paper": "PCA and one 5-10-1 network",
    "paper_median": "the median of ten such networks",
    "ridge": "ridge regression on the spectrum",
    "rf": "a straight line in Rf",
    "constant": "the mean",
}
_LEAST_GAIN = 0.9
"""A model is of use only if its error is under this share of that of predicting the mean."""
_MOST_IN_WORDS = 3


def add(page: Page, fit: Fit) -> None:
    """Add each set of scores against its lights' colour rendition, and the models that were fitted to it."""
    scales: Rows = []
    for index, (name, found) in enumerate(fit.spectral.items()):
        if found.material is None:
            continue
        drawer = SpectralFigures(fit, name, found, found.material)
        page.draw((numbered(part, index), figure) for part, figure in drawer.figures(with_loadings=not index))
        _add_tables(page, drawer)
        figures = {part: page.figures.get(numbered(part, index)) for part in PARTS}
        scales.append({"name": name, "found": found, "noise_floor": drawer.noise_floor, **figures})
    modelled = [each for each in scales if each["found"].models]
    if modelled:
        _add_findings(page, fit, modelled)
    why_none = dict.fromkeys(note for each in fit.spectral.values() if not each.models for note in each.notes)
    facts = {"scales": scales, "modelled": modelled, "why_none": why_none, "titles": _TITLES}
    page.add_section("spectral.html", **facts, is_as_published=bool(fit.levels) and not fit.answers.is_factorial)


def _add_findings(page: Page, fit: Fit, modelled: Rows) -> None:
    """Say how good the models are, and how they were compared."""
    for each in modelled[:_MOST_IN_WORDS]:
        score = "score" if len(fit.answers.names) == 1 else f"score on {each['name']}"
        page.findings.append(" ".join(_finding(score, each["found"], each["noise_floor"])))
    page.statistics.append(" ".join(_statistics([each["found"] for each in modelled])))
    if len(modelled) == 1:
        page.headline.append(
            (f"{modelled[0]['found'].models['default'].rmse:.2f}", "held-out RMSE of the default model")
        )


def _finding(score: str, found: SpectralFit, noise_floor: float | None) -> Iterator[str]:
    """Say how far to trust the default model, against the strongest of the others."""
    errors = {name: each.rmse for name, each in found.models.items()}
    default = errors.pop("default")
    rival = min(errors, key=lambda name: errors[name])
    yield f"From the spectrum of a light that it has not seen, the default model predicts its {score} with an RMSE of"
    yield f"{default:.2f}. The best other model, {_TITLES[rival]}, has {errors[rival]:.2f}."
    if default > _LEAST_GAIN * errors["constant"]:
        yield f"Predicting the mean gives {errors['constant']:.2f}, so do not rely on the default model."
    elif noise_floor is not None:
        yield f"The scores' own noise is {noise_floor:.2f}."


def _statistics(fits: list[SpectralFit]) -> Iterator[str]:
    """Say how the models were compared, with their errors if there is one set of scores."""
    first = fits[0]
    yield (
        f"Models from a spectrum to a score were compared by {first.folds}-fold cross-validation over spectra, "
        f"repeated {say.counted(first.repeats, 'time')}, with principal components and scaling fitted inside each fold."
    )
    if len(fits) == 1:
        errors = {name: f"{each.rmse:.2f}" for name, each in first.models.items()}
        yield (
            "A Gaussian process on colorimetric features and five components had a held-out RMSE of {default}; "
            "a 5-10-1 network on those components, {paper}; the median of ten such networks, {paper_median}; "
            "and a line in Rf, {rf}."
        ).format(**errors)


def _add_tables(page: Page, drawer: SpectralFigures) -> None:
    """Add the models' errors, and give each row of the conditions its predictions and its light's TM-30 values."""
    found = drawer.found
    scale = {"scale": drawer.name}
    rows = {row["name"]: row for row in page.tables["conditions"] if row["scale"] == drawer.name}
    for index, (name, light) in enumerate(zip(drawer.material.conditions, drawer.lights.rows(), strict=True)):
        rows[name] |= {f"held_out_{key}": model.predicted[index] for key, model in found.models.items()}
        rows[name] |= {key: light[key] for key in ("cct_k", "duv", "rf", "rg")}
        rows[name] |= _by_hue_bin(SHIFT, light["chroma_shift"]) | _by_hue_bin("rhs_h", light["hue_shift"])
    for name, model in found.models.items():
        page.add_rows("models", [{"name": name} | model.model_dump(exclude={"predicted"}) | scale])
    page.add_rows("widths", ({"hidden_units": width, "rmse": rmse} | scale for width, rmse in found.widths.items()))
    if found.models and "loadings" not in page.tables:
        page.add_rows("loadings", _loadings(drawer.material.spectra))


def _by_hue_bin(prefix: str, shifts: list[float | None] | None) -> dict[str, float | None]:
    return {f"{prefix}{hue}": shift for hue, shift in enumerate(shifts or [None] * _HUE_BINS, 1)}


def _loadings(spectra: Floats) -> Rows:
    loadings = Components.of(spectra).loadings.T.tolist()
    return [
        {"wavelength_nm": nm} | {f"pc{number}": each for number, each in enumerate(row, 1)}
        for nm, row in zip(SAMPLED_NM.tolist(), loadings, strict=True)
    ]
