"""The figures of scores against their lights' spectra, and of the models between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..analysis.effects import by_observer, effects
from ..analysis.features import SAMPLED_NM, Components
from ..analysis.results import Fit, ScoredLights, SpectralFit
from ..light.metrics import Metrics, metrics
from ..spectrum import GRID_NM, Floats
from . import canvas
from .canvas import COLOURS, by_cct
from .light_figures import nominal_whites_k, varies_in_rendition
from .score_figures import ScoreAxis, Scored

_MOST_DOTS = 5000
_DRAWN_MODELS = {"default": "default: Gaussian process", "paper": "paper: one network", "rf": "rf: a line in Rf"}


@dataclass(frozen=True)
class SpectralFigures:
    """One of a fit's spectral fits, by the name of its scale or choice."""

    fit: Fit
    name: str
    found: SpectralFit
    material: ScoredLights

    @cached_property
    def lights(self) -> Metrics:
        return metrics(GRID_NM, self.material.spectra, None)

    @cached_property
    def whites_k(self) -> Floats:
        levels = [self.fit.levels.get(name, {}).get("cct_k") for name in self.material.conditions]
        return nominal_whites_k(levels, self.lights.cct_k)

    @property
    def noise_floor(self) -> float | None:
        return self.fit.scales[self.name].noise_floor if self.name in self.fit.scales else None

    @property
    def _scored(self) -> Sequence[Scored]:
        if self.fit.choices and self.name not in self.fit.scales:
            return self.fit.choices.plain_scores or self.fit.choices.scores
        return self.fit.scales[self.name].by_condition

    @property
    def _ends(self) -> tuple[float, float]:
        """The ends of a rating scale, or else of the scores."""
        if self.name in self.fit.scales:
            return self.material.scale
        return min(each.low or 0 for each in self._scored), max(each.high or 0 for each in self._scored)

    def figures(self, with_loadings: bool) -> Iterator[tuple[str, Figure]]:
        """Draw each figure that there are data for, and give it with its name."""
        if varies_in_rendition(self.lights.rf, self.lights.rg):
            yield "ratings", self._against_rendition()
        if self.found.models:
            yield "predicted", self._predicted()
            yield "models", self._models()
        if self.found.models and with_loadings:
            yield "loadings", self._loadings()

    def _against_rendition(self) -> Figure:
        """Draw the scores against Rf, with intervals and single observers, and on the Rf-Rg plane."""
        figure, (by_rf, plane) = canvas.panels(3.8, 1, 2)
        low, high = self._ends
        rf = self.lights.rf
        scores = self.material.scores
        if self.name in self.fit.scales:
            self._draw_observers(by_rf)
        ends = {each.name: (each.low, each.high) for each in self._scored}
        intervals = np.dstack([np.column_stack([rf, rf]), np.array([ends[n] for n in self.material.conditions], float)])
        by_rf.add_collection(LineCollection(list(intervals), color="0.3", lw=0.6))
        for members, look in by_cct(self.whites_k):
            by_rf.plot(rf[members], scores[members], ls="none", ms=4, **look)
        by_rf.set(xlabel="Rf", ylabel="Score", ylim=ScoreAxis("", self._ends).limits)
        shaded = plane.scatter(rf, self.lights.rg, 45, scores, vmin=low, vmax=high, ec="white", lw=0.5)
        plane.set(xlabel="Rf", ylabel="Rg")
        figure.colorbar(shaded, label="Score")
        canvas.legend(figure, by_rf)
        return figure

    def _draw_observers(self, axes: Any) -> None:
        cells, _ = self.fit.answers.scales[self.name].ratings.cells()
        table = by_observer(cells, effects(cells))
        conditions, observers = np.random.default_rng(0).permutation(np.argwhere(np.isfinite(table)))[:_MOST_DOTS].T
        look = {"color": "0.82", "ms": 2, "label": "one observer", "rasterized": True}
        axes.plot(self.lights.rf[conditions], table[conditions, observers], ".", **look)

    def _loadings(self) -> Figure:
        """Draw the spectra's principal components."""
        figure, panels = canvas.panels(2.4, 1, len(self.found.variance_shares), sharey=True)
        loadings = Components.of(self.material.spectra).loadings
        components = zip(panels, loadings, self.found.variance_shares, strict=True)
        for number, (axes, loading, share) in enumerate(components, 1):
            axes.axhline(0, color="0.8", lw=0.6)
            axes.plot(SAMPLED_NM, loading, color=COLOURS[3], lw=1.2)
            axes.set(
                title=f"PC{number}: {share:.1%}", xlim=(380, 780), xticks=[400, 550, 700], xlabel="Wavelength (nm)"
            )
        panels[0].set_ylabel("Loading")
        return figure

    def _predicted(self) -> Figure:
        """Draw three models' held-out predictions against the scores."""
        figure, panels = canvas.panels(3.7, 1, len(_DRAWN_MODELS), sharex=True, sharey=True)
        for axes, (name, title) in zip(panels, _DRAWN_MODELS.items(), strict=True):
            model = self.found.models[name]
            axes.plot(self._ends, self._ends, color="0.7", lw=0.8)
            for members, look in by_cct(self.whites_k):
                axes.plot(self.material.scores[members], np.array(model.predicted)[members], ls="none", ms=4, **look)
            axes.set(title=f"{title}\nRMSE {model.rmse:.2f}", xlabel="Observed score")
        panels[0].set_ylabel("Predicted while held out")
        canvas.legend(figure, panels[0])
        return figure

    def _models(self) -> Figure:
        """Draw each model's held-out error, and that of the paper's network at each width."""
        figure, (models, widths) = canvas.panels(2.6, 1, 2, sharey=True, width_ratios=(3, 2))
        errors = {name: each.rmse for name, each in self.found.models.items()}
        models.bar_label(models.bar([*errors], [*errors.values()], 0.6, color=COLOURS[3]), fmt="%.2f")
        widths.plot([*self.found.widths], [*self.found.widths.values()], "o-", color=COLOURS[3], ms=4)
        models.set(ylabel="Held-out RMSE")
        widths.set(xlabel="Hidden units in the network", xticks=[*self.found.widths])
        if self.noise_floor is not None:
            for axes in (models, widths):
                axes.axhline(self.noise_floor, color=COLOURS[0], lw=0.9, ls="--", label="noise floor")
            models.legend(loc="upper left")
        return figure
