"""Expected values from colour-science, which is independent of labctl's own kernels."""

import colour

from labctl.spectrum import GRID_NM


def assert_meets(spectrum, cct_k, lux, duv=0, rf=None, rg=None):
    """The default tolerances, by colour-science."""
    theirs = by_colour_science(spectrum)
    assert abs(theirs.CCT - cct_k) <= 10
    assert abs(theirs.D_uv - duv) <= 0.0005
    assert abs(lux_by_colour_science(spectrum) / lux - 1) <= 0.01
    assert rf is None or abs(theirs.R_f - rf) <= 0.5
    assert rg is None or abs(theirs.R_g - rg) <= 0.5


def by_colour_science(spectrum):
    return colour.quality.colour_fidelity_index_ANSIIESTM3018(colour.SpectralDistribution(spectrum, GRID_NM), True)


def lux_by_colour_science(spectrum):
    return colour.luminous_flux(colour.SpectralDistribution(spectrum, GRID_NM))


def uv_prime_by_colour_science(spectra):
    xyz = spectra @ colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM]
    return colour.xy_to_Luv_uv(colour.XYZ_to_xy(xyz))
