"""Figures of a lamp: its channels, and the lights designed on it."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..light import white
from ..light.metrics import metrics
from ..records.revisions import LampCalibration
from ..spectrum import GRID_NM, Floats
from . import canvas

_BROAD_NM = 70


def channel_colour(spectrum: Floats) -> Any:
    """Choose a colour to draw a channel in: a narrow one's own hue, and grey for a broad one."""
    if spectrum.sum() > _BROAD_NM * spectrum.max():
        return "0.35"
    peak_nm = GRID_NM[spectrum.argmax()]
    return matplotlib.colormaps["turbo"](np.interp(peak_nm, [400, 520, 590, 700], [0, 0.42, 0.68, 1]))


def draw_spectra(axes: Any, spectra: Floats, title: str, *, are_channels: bool = False) -> None:
    """Draw irradiance spectra: a lamp's channels each in its hue, or else all in blue, fainter if they are many."""
    for spectrum in spectra:
        colour = channel_colour(spectrum) if are_channels else "#0072B2"
        alpha = 1 if are_channels else max(0.25, 1 / len(spectra) ** 0.3)
        axes.plot(GRID_NM, 1000 * spectrum, color=colour, lw=0.9, alpha=alpha)
    axes.set(title=title, xlabel="Wavelength (nm)", ylabel="Irradiance (mW/(m² nm))", xlim=(380, 780))


def draw_chromaticities(axes: Any, title: str) -> None:
    """Draw the spectral and Planckian loci, without widening the view of what is plotted already."""
    rows = [*range(20, 321), 20]  # 400-700 nm, and back along the purples
    spectral = white.uv_prime(np.eye(GRID_NM.size)[rows])
    planckian = np.array([white.uv_of_white(1e6 / mired, 0, 2) for mired in range(40, 800, 10)]) * white.UV_TO_PRIME
    for locus in (spectral, planckian):
        axes.add_artist(Line2D(locus[:, 0], locus[:, 1], color="0.7", lw=0.8, zorder=0))
    axes.set(title=title, xlabel="u'", ylabel="v'")
    axes.set_aspect("equal", adjustable="datalim")


def calibration(lamp: LampCalibration) -> Figure:
    """Draw a lamp's channels, their departure from linearity and, if it was measured, the light's uniformity."""
    figure, (spectra, curves, *grid) = canvas.panels(4, 1, 3 if lamp.uniformity else 2)
    at_full_drive = np.array([ramp.irradiance[-1] for ramp in lamp.ramps])
    draw_spectra(spectra, at_full_drive, "Each channel at full drive", are_channels=True)
    peaks_nm = GRID_NM[at_full_drive.argmax(axis=1)]
    for number, ramp in enumerate(lamp.ramps, 1):
        if number not in lamp.dead_channels:
            power = ramp.irradiance.sum(axis=1)
            excess = 100 * (power / power.max() - ramp.drives / ramp.drives[-1])
            look = {"color": channel_colour(ramp.irradiance[-1]), "marker": canvas.look(number)["marker"], "ms": 3}
            curves.plot(ramp.drives, excess, lw=0.8, label=f"{number}: {peaks_nm[number - 1]:g} nm", **look)
            spectra.plot(peaks_nm[number - 1], 1000 * at_full_drive[number - 1].max(), **look | {"ms": 5})
    canvas.legend(figure, curves, "Channel, and its peak")
    curves.set(title="Output above a straight line", xlabel="Drive", ylabel="% of full output")
    if lamp.uniformity:
        rows, columns = lamp.uniformity.lux.shape
        shares = 100 * lamp.uniformity.lux / lamp.uniformity.lux.mean()
        figure.colorbar(grid[0].pcolormesh(range(1, columns + 1), range(1, rows + 1), shares), label="% of the mean")
        grid[0].set(title="Illuminance", xlabel="Column from the left", ylabel="Row from the front")
        grid[0].set(xticks=range(1, columns + 1), yticks=range(1, rows + 1))
    return figure


def lights(spectra: Floats, reachable: Sequence[bool], is_region: bool) -> Figure:
    """Draw designed lights or, with `is_region`, those around the edge of the reachable region."""
    figure, (left, plane) = canvas.panels(4.2, 1, 2)
    found = metrics(GRID_NM, spectra)
    met = np.array(reachable)
    draw_spectra(left, spectra[:200], "Designed spectra")
    if is_region:
        plane.fill(found.rf, found.rg, color="#0072B2", alpha=0.12, lw=0)
    plane.scatter(found.rf[met], found.rg[met], 20, "#0072B2", label="reached")
    if not met.all():
        plane.scatter(found.rf[~met], found.rg[~met], 25, "#D55E00", marker="x", label="nearest to the target")
        plane.legend(frameon=True)  # unframed, its keys look like lights
    title = f"Reachable at {found.cct_k.mean():.0f} K and {found.lux.mean():.3g} lx" if is_region else "TM-30"
    plane.set(title=title, xlabel="Rf", ylabel="Rg")
    return figure


def trade_off(spectra: Floats, estimates: Floats) -> Figure:
    """Draw predicted ratings against damage. `estimates` has each light's score, and the ends of its interval."""
    figure, (curve, right) = canvas.panels(4, 1, 2)
    found = metrics(GRID_NM, spectra)
    scores, low, high = estimates.T
    curve.fill_between(found.damage_mw_lm, low, high, color="0.9", label="95% interval")
    curve.plot(found.damage_mw_lm, scores, color="0.5", lw=0.8)
    for row, colour in enumerate(matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(spectra)))):
        curve.plot(found.damage_mw_lm[row], scores[row], "o", color=colour)
        right.plot(
            GRID_NM,
            1000 * spectra[row],
            color=colour,
            lw=0.9,
            label=f"{found.cct_k[row]:.0f} K, Rf {found.rf[row]:.0f}",
        )
    curve.set(title="Score against damage", xlabel="Damage, CIE 157 (mW/lm)", ylabel="Predicted score")
    right.set(title="Their spectra", xlabel="Wavelength (nm)", ylabel="Irradiance (mW/(m² nm))", xlim=(380, 780))
    curve.legend(loc="lower right")
    right.legend(fontsize=7, loc="upper left")
    return figure
