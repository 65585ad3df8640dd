"""ANSI/IES TM-30 for batches of spectra: one matrix product, then CAM02-UCS on whole arrays."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spectrum import GRID_NM, Floats, Ints
from . import tables

SAMPLES = 99
HUE_BINS = 16
_BIN_CENTRES = np.exp(2j * np.pi * (np.arange(HUE_BINS) + 0.5) / HUE_BINS)
_NEXT_BIN = (np.arange(HUE_BINS) + 1) % HUE_BINS
_RADIATION_K = 1.4388e7 / GRID_NM  # the second radiation constant, over the wavelength
_PER_NM5 = GRID_NM**-5
_TABLE_MIREDS = 1002

# CIECAM02 under TM-30's conditions: L_A = 100 cd/m2, Y_b = 20, average surround, full adaptation.
_K4 = (1 / 501) ** 4
_F_L = 100 * _K4 + 0.1 * (1 - _K4) ** 2 * 500 ** (1 / 3)
_N_CB = 0.725 * 5**0.2
_LIGHTNESS_EXPONENT = 0.69 * (1.48 + 0.2**0.5)
_COLOURFULNESS = (1.64 - 0.29**0.2) ** 0.73 * _F_L**0.25
# Rows: the achromatic signal, a, b, and the denominator of t.
_OPPONENTS = np.array([[2, 1, 0.05], [1, -12 / 11, 1 / 11], [1 / 9, 1 / 9, -2 / 9], [1, 1, 1.05]])


@dataclass(frozen=True)
class Rendition:
    """TM-30's values, a row for each spectrum. Shifts are fractions of the reference's chroma."""

    rf: Floats
    rg: Floats
    rf_sample: Floats
    rf_hue: Floats
    chroma_shift: Floats
    hue_shift: Floats


def cone_weights(reflectances: Floats) -> Floats:
    """Build the matrix of wavelength by (cone, surface), with a perfect white as the last surface."""
    surfaces = np.vstack([reflectances, np.ones(GRID_NM.size)])
    cones = tables.matching_functions(10) @ tables.cone_matrices()[0].T
    return np.asarray(cones[:, :, None] * surfaces.T[:, None, :]).reshape(GRID_NM.size, -1)


def appearance(spectra: Floats, weights: Floats) -> Floats:
    """Compute the CAM02-UCS of the surfaces of `cone_weights`, as spectrum by (J', a', b') by surface."""
    cones = (spectra @ weights).reshape(len(spectra), 3, -1)
    adapted = tables.cone_matrices()[1] @ (cones / cones[:, :, -1:])
    power = (_F_L * np.abs(adapted)) ** 0.42
    signals = _OPPONENTS @ np.copysign(400 * power / (27.13 + power), adapted)
    achromatic, a, b, total = signals[:, :, :-1].transpose(1, 0, 2)
    lightness = np.maximum(achromatic / signals[:, 0, -1:], 0) ** _LIGHTNESS_EXPONENT
    radius = np.sqrt(a * a + b * b) + 1e-30
    eccentricity = ((a * math.cos(2) - b * math.sin(2)) / radius + 3.8) / 4
    t = 50000 / 13 * _N_CB * eccentricity * radius / np.abs(total + 0.305)
    stretch = np.log1p(0.0228 * _COLOURFULNESS * t**0.9 * np.sqrt(lightness)) / 0.0228 / radius
    return np.array([170 * lightness / (1 + 0.7 * lightness), stretch * a, stretch * b]).transpose(1, 0, 2)


def planckian(cct_k: Floats) -> Floats:
    """Give a black body's spectrum at each temperature, in relative units."""
    return np.asarray(_PER_NM5 / np.expm1(_RADIATION_K / cct_k[:, None]))


def daylight(cct_k: Floats) -> Floats:
    """Give CIE daylight at each CCT, in relative units. Below 4000 K, where it is undefined, it is that of 4000 K."""
    t = 1000 / np.maximum(cct_k, 4000)
    x = np.where(
        cct_k <= 7000,
        0.244063 + t * (0.09911 + t * (2.9678 - 4.607 * t)),
        0.23704 + t * (0.24748 + t * (1.9018 - 2.0064 * t)),
    )
    y = -3 * x * x + 2.87 * x - 0.275
    shares = [
        0.0241 + 0.2562 * x - 0.7341 * y,
        -1.3515 - 1.7703 * x + 5.9114 * y,
        0.03 - 31.4424 * x + 30.0717 * y,
    ]
    return np.asarray(np.transpose(shares / shares[0]) @ tables.daylight_components())


def reference_illuminant(cct_k: Floats) -> Floats:
    """Give TM-30's reference: Planckian up to 4000 K, daylight from 5000 K, and between, a blend at equal luminance."""
    luminous = tables.matching_functions(2)[:, 1:2]
    warm = planckian(cct_k)
    cool = daylight(cct_k)
    cool_share = np.clip(cct_k / 1000 - 4, 0, 1)[:, None]
    return np.asarray(warm * ((1 - cool_share) / (warm @ luminous)) + cool * (cool_share / (cool @ luminous)))


@cache
def _sample_weights() -> Floats:
    return cone_weights(tables.evaluation_samples())


def sample_appearance(spectra: Floats) -> Floats:
    """Compute the `appearance` of TM-30's 99 samples."""
    return appearance(spectra, _sample_weights())


@cache
def _reference_table() -> tuple[Floats, Floats]:
    """Tabulate the samples under the reference at each whole mired from 1, and the step to the next.

    Interpolating it halves the work, and is right to 0.001 in J'a'b'. The blend's ends fall on its rows.
    """
    table = sample_appearance(reference_illuminant(1e6 / np.arange(1.0, _TABLE_MIREDS + 1)))
    return table, np.diff(table, axis=0)


def sample_pairs(spectra: Floats, cct_k: Floats) -> tuple[Floats, Floats]:
    """Give the 99 samples' appearance under each light, and under its reference illuminant."""
    table, steps = _reference_table()
    place = np.fmin(np.fmax(1e6 / cct_k - 1, 0), len(steps) - 1)
    row = place.astype(int)
    return sample_appearance(spectra), table[row] + (place - row)[:, None, None] * steps[row]


def _hue_bins(reference: Floats) -> Ints:
    hue = np.arctan2(reference[:, 2], reference[:, 1])
    return np.asarray(np.floor(hue * (HUE_BINS / 2 / np.pi)).astype(np.int64) % HUE_BINS)


@lru_cache(256)
def _bins_at(cct_k: float) -> Ints:
    return _hue_bins(sample_appearance(reference_illuminant(np.array([cct_k]))))


def fidelity(difference: Floats) -> Floats:
    """Turn a colour difference in CAM02-UCS into an index of 0 to 100."""
    return 10 * np.log1p(np.exp(10 - 0.673 * difference))


def rendition(spectra: Floats, cct_k: Floats, bins_at_k: float | None = None) -> Rendition:
    """Compute TM-30 for each spectrum. `bins_at_k` fixes the hue bins, since Rg jumps when a sample changes bin."""
    test, reference = sample_pairs(spectra, cct_k)
    difference = np.sqrt(np.square(test - reference).sum(axis=1))
    bins = _hue_bins(reference) if bins_at_k is None else _bins_at(bins_at_k)
    slots = (bins + HUE_BINS * np.arange(len(spectra))[:, None]).ravel()

    def bin_sums(values: Floats) -> Floats:
        sums = np.bincount(slots, values.ravel(), HUE_BINS * len(spectra))
        return np.asarray(sums, dtype=float).reshape(-1, HUE_BINS)

    with np.errstate(invalid="ignore"):  # under a very warm reference a bin is empty, and Rg is undefined
        counts = bin_sums(np.ones_like(difference))
        # Each bin's mean colour, as a' + ib'.
        test_means = (bin_sums(test[:, 1]) + 1j * bin_sums(test[:, 2])) / counts
        reference_means = (bin_sums(reference[:, 1]) + 1j * bin_sums(reference[:, 2])) / counts
        shift = (test_means - reference_means) / _BIN_CENTRES / np.abs(reference_means)
        return Rendition(
            rf=fidelity(difference.mean(axis=1)),
            rg=100 * _twice_the_area(test_means) / _twice_the_area(reference_means),
            rf_sample=fidelity(difference),
            rf_hue=fidelity(bin_sums(difference) / counts),
            chroma_shift=shift.real,
            hue_shift=shift.imag,
        )


def _twice_the_area(corners: NDArray[Any]) -> Floats:
    """Apply the shoelace formula to each row's polygon, whose corners are complex numbers."""
    return np.asarray((corners.conj() * corners[:, _NEXT_BIN]).imag.sum(axis=1))


def colour_vectors(spectra: Floats, cct_k: Floats) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """Compute the colour vector graphic: each hue bin's point on the reference's unit circle, and under the light."""
    test, reference = sample_pairs(spectra, cct_k)
    is_in_bin = _hue_bins(reference)[:, :, None] == np.arange(HUE_BINS)

    def bin_means(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.einsum("ns,nsb->nb", values, is_in_bin) / is_in_bin.sum(axis=1))

    test_ab = test[:, 1] + 1j * test[:, 2]
    reference_ab = reference[:, 1] + 1j * reference[:, 2]
    on_circle = np.exp(1j * bin_means(np.angle(reference_ab) % (2 * np.pi)))
    shift = bin_means(test_ab - reference_ab) / np.abs(bin_means(reference_ab))
    return on_circle, on_circle + shift
