"""The figures of ratings and models, which need only the rated spectra and so serve anyone's tables too."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..analysis.effects import by_observer, effects
from ..analysis.features import SAMPLED_NM, Components
from ..analysis.reliability import LEAST_CORRELATION
from ..analysis.results import Fit, ScoredLights
from ..light.metrics import Metrics, metrics
from ..spectrum import GRID_NM, Floats
from . import canvas
from .canvas import COLOURS, by_cct

_MOST_NAMED = 60
_MOST_DOTS = 5000
_DRAWN_MODELS = {"default": "default: Gaussian process", "paper": "paper: one network", "rf": "rf: a line in Rf"}


@dataclass(frozen=True)
class RatingFigures:
    """A fit with its rated lights, from which the figures and tables of ratings are made."""

    fit: Fit
    material: ScoredLights
    whites_k: Floats
    """Each condition's nominal CCT."""

    @cached_property
    def lights(self) -> Metrics:
        return metrics(GRID_NM, self.material.spectra, None)

    @property
    def scores(self) -> Floats:
        return np.array([*self.fit.scores.values()])

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Draw each figure that the fit has data for, and give it with its name."""
        yield "ratings", self._ratings()
        if self.fit.observers > 1:
            yield "observers", self._observers()
        if self.fit.models:
            yield "loadings", self._loadings()
            yield "predicted", self._predicted()
            yield "models", self._models()

    def _ratings(self) -> Figure:
        """Draw the mean ratings against Rf, with intervals and single observers, and on the Rf-Rg plane."""
        figure, (by_rf, plane) = canvas.panels(3.8, 1, 2)
        low, high = self.fit.scale
        margin = 0.03 * (high - low)
        rf = self.lights.rf
        (rated_scale,) = self.fit.answers.scales.values()
        cells, _ = rated_scale.ratings.cells()
        table = by_observer(cells, effects(cells))
        rated = np.argwhere(np.isfinite(table))
        conditions, observers = np.random.default_rng(0).permutation(rated)[:_MOST_DOTS].T
        by_rf.plot(
            rf[conditions], table[conditions, observers], ".", color="0.82", ms=2, label="one observer", rasterized=True
        )
        ends = np.array([(each.low, each.high) for each in self.fit.by_condition], float)
        intervals = np.dstack([np.column_stack([rf, rf]), ends])
        by_rf.add_collection(LineCollection(list(intervals), color="0.3", lw=0.6))
        for members, look in by_cct(self.whites_k):
            by_rf.plot(rf[members], self.scores[members], ls="none", ms=4, **look)
        by_rf.set(xlabel="Rf", ylabel="Mean rating", ylim=(low - margin, high + margin))
        shaded = plane.scatter(rf, self.lights.rg, 45, self.scores, vmin=low, vmax=high, ec="white", lw=0.5)
        plane.set(xlabel="Rf", ylabel="Rg")
        figure.colorbar(shaded, label="Mean rating")
        canvas.legend(figure, by_rf)
        return figure

    def _observers(self) -> Figure:
        """Draw each observer's agreement with the others, and their offset against their STRESS."""
        figure, (agreement, offsets) = canvas.panels(3, 1, 2, width_ratios=(2, 1))
        observers = sorted(self.fit.by_observer, key=lambda each: -2 if each.r is None else each.r)
        r = np.array([each.r for each in observers], float)
        colours = [COLOURS[0] if each.flag else COLOURS[3] for each in observers]
        agreement.scatter(range(len(r)), r, 16, colours)
        agreement.axhline(LEAST_CORRELATION, color="0.6", lw=0.8, ls="--")
        agreement.set(ylabel="r with the others' mean", ylim=(np.nanmin([*r, 0]) - 0.05, 1.02), xlabel="Observer")
        if len(r) <= _MOST_NAMED:
            agreement.set_xticks(range(len(r)), [each.name[:12] for each in observers], rotation=90, fontsize=7)
        offsets.scatter([each.offset for each in observers], [each.stress or np.nan for each in observers], 16, colours)
        offsets.set(xlabel="Observer's offset", ylabel="STRESS against the mean")
        return figure

    def _loadings(self) -> Figure:
        """Draw the spectra's principal components."""
        figure, panels = canvas.panels(2.4, 1, len(self.fit.variance_shares), sharey=True)
        loadings = Components.of(self.material.spectra).loadings
        components = zip(panels, loadings, self.fit.variance_shares, strict=True)
        for number, (axes, loading, share) in enumerate(components, 1):
            axes.axhline(0, color="0.8", lw=0.6)
            axes.plot(SAMPLED_NM, loading, color=COLOURS[3], lw=1.2)
            axes.set(
                title=f"PC{number}: {share:.1%}", xlim=(380, 780), xticks=[400, 550, 700], xlabel="Wavelength (nm)"
            )
        panels[0].set_ylabel("Loading")
        return figure

    def _predicted(self) -> Figure:
        """Draw three models' held-out predictions against the mean ratings."""
        figure, panels = canvas.panels(3.7, 1, len(_DRAWN_MODELS), sharex=True, sharey=True)
        for axes, (name, title) in zip(panels, _DRAWN_MODELS.items(), strict=True):
            model = self.fit.models[name]
            axes.plot(self.fit.scale, self.fit.scale, color="0.7", lw=0.8)
            for members, look in by_cct(self.whites_k):
                axes.plot(self.scores[members], np.array(model.predicted)[members], ls="none", ms=4, **look)
            axes.set(title=f"{title}\nRMSE {model.rmse:.2f}", xlabel="Observed mean rating")
        panels[0].set_ylabel("Predicted while held out")
        canvas.legend(figure, panels[0])
        return figure

    def _models(self) -> Figure:
        """Draw each model's held-out error, and that of the paper's network at each width."""
        figure, (models, widths) = canvas.panels(2.6, 1, 2, sharey=True, width_ratios=(3, 2))
        errors = {name: each.rmse for name, each in self.fit.models.items()}
        models.bar_label(models.bar([*errors], [*errors.values()], 0.6, color=COLOURS[3]), fmt="%.2f")
        widths.plot([*self.fit.widths], [*self.fit.widths.values()], "o-", color=COLOURS[3], ms=4)
        models.set(ylabel="Held-out RMSE")
        widths.set(xlabel="Hidden units in the paper's network", xticks=[*self.fit.widths])
        if self.fit.noise_floor is not None:
            for axes in (models, widths):
                axes.axhline(self.fit.noise_floor, color=COLOURS[0], lw=0.9, ls="--", label="noise floor")
            models.legend(loc="upper left")
        return figure
