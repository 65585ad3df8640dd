"""What the models see of a spectrum. None of it depends on the light's level."""

from typing import Self

import numpy as np

from ..light import tm30, white
from ..settings import Stored
from ..spectrum import GRID_NM, Array, Floats

COMPONENTS = 5
SAMPLED_NM = GRID_NM[::5]
_NOISE_OF_PEAK = 0.005


def at_5_nm(spectra: Floats) -> Floats:
    """Sample spectra every 5 nm, and scale each to a peak of 1."""
    sampled = spectra[:, ::5]
    return np.asarray(sampled / sampled.max(axis=1, keepdims=True))


class Components(Stored):
    """The principal components of standardised wavelengths, each with its largest loading positive."""

    mean: Array
    sd: Array
    loadings: Array
    """Component by wavelength."""
    eigenvalues: Array
    """All of them."""

    @classmethod
    def of(cls, spectra: Floats, least_sd: float = _NOISE_OF_PEAK) -> Self:
        """Find the components of some spectra, by singular value decomposition.

        Without `least_sd`, a wavelength where no lamp shines would count its noise as much as any other.
        """
        sampled = at_5_nm(spectra)
        mean = sampled.mean(axis=0)
        sd = np.maximum(sampled.std(axis=0), least_sd)
        _, singular_values, axes = np.linalg.svd((sampled - mean) / sd, full_matrices=False)
        axes = axes[:COMPONENTS]
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
        return cls(mean=mean, sd=sd, loadings=axes * signs[:, None], eigenvalues=singular_values**2 / len(spectra))

    def scores(self, spectra: Floats) -> Floats:
        """Project spectra on to the components."""
        return np.asarray((at_5_nm(spectra) - self.mean) / self.sd @ self.loadings.T)

    def residual(self, spectra: Floats) -> Floats:
        """Compute the PCA residual: the relative RMS error of each spectrum when it is rebuilt from its scores."""
        sampled = at_5_nm(spectra)
        rebuilt = self.scores(spectra) @ self.loadings * self.sd + self.mean
        return np.asarray(np.linalg.norm(rebuilt - sampled, axis=1) / np.linalg.norm(sampled, axis=1))


def colorimetry(spectra: Floats, bins_at_k: float | None = None) -> dict[str, Floats]:
    """Compute groups of colorimetric features, each as spectrum by feature.

    `differences` are the colour differences of TM-30's 99 samples from their look under the reference.
    """
    cct_k, duv = white.cct_duv(spectra)
    rendition = tm30.rendition(spectra, cct_k, bins_at_k)
    sample_shifts = np.subtract(*tm30.sample_pairs(spectra, cct_k))
    return {
        "rf": rendition.rf[:, None],
        "rg": rendition.rg[:, None],
        "mired": 1e6 / cct_k[:, None],
        "duv": duv[:, None],
        "chroma_shifts": rendition.chroma_shift,
        "differences": np.linalg.norm(sample_shifts, axis=1),
    }
