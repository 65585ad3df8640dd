"""Sixty conditions on the measured cube, beside SLSQP calling colour-science on a linear lamp."""

import itertools
import time

import colour
import numpy as np
from harness import reference_file, report
from scipy.optimize import minimize, nnls

import labctl
from labctl.formats.lamp_table import read_lamp_table
from labctl.spectrum import GRID_NM

PLACES = [(95, 100), *((90, rg) for rg in (94, 100, 106)), *((85, rg) for rg in (90, 100, 110))]
PLACES += [*((80, rg) for rg in (87, 100, 113)), *((70, rg) for rg in (82, 92, 100, 108, 118))]
TARGETS = [
    {"cct_k": cct_k, "duv": 0, "lux": 50, "rf": rf, "rg": rg}
    for cct_k, (rf, rg) in itertools.product((2650, 3150, 3650, 4150), PLACES)
]
TOLERANCES = np.array([10, 0.0005, 0.5, 0.5, 0.5])
LUMINOUS = 683 * colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM][:, 1]


def misses(spectrum, target):
    """In tolerances, by colour-science."""
    found = colour.quality.colour_fidelity_index_ANSIIESTM3018(colour.SpectralDistribution(spectrum, GRID_NM), True)
    return (
        np.array([found.CCT, found.D_uv, spectrum @ LUMINOUS, found.R_f, found.R_g]) - [*target.values()]
    ) / TOLERANCES


def by_slsqp(channels, target, is_smoothest):
    """From the best linear fit to a Planckian: the smoothest light, as ours is, or the first that meets the target."""
    ideal = colour.sd_blackbody(target["cct_k"], colour.SpectralShape(380, 780, 1)).values
    start = nnls(channels.T, ideal * target["lux"] / (ideal @ LUMINOUS))[0]
    steps = np.diff(channels[:, :400].reshape(len(channels), -1, 5).sum(axis=2)) / 10
    roughness = steps @ steps.T / np.square(10 * start @ steps).sum() * is_smoothest
    found = minimize(
        lambda tenths: (tenths @ roughness @ tenths, 2 * roughness @ tenths),
        10 * start,
        jac=True,
        bounds=[(0, 10)] * len(start),
        constraints={"type": "eq", "fun": lambda tenths: misses(tenths / 10 @ channels, target)},
        method="SLSQP",
        tol=None if is_smoothest else 0.5,
    )
    return found.x / 10 @ channels


def count_met(spectra):
    return sum(np.abs(misses(each, target)).max() <= 1 for each, target in zip(spectra, TARGETS, strict=True))


def run():
    file = reference_file("lamps/ledcube14_channels.csv")
    lamp = labctl.read_lamp(file)
    labctl.design(lamp, TARGETS[0])
    began_s = time.perf_counter()
    lights = labctl.design(lamp, TARGETS)
    ours_s, ours_met = time.perf_counter() - began_s, count_met([light.spectrum for light in lights])
    channels = np.array([spectra[-1] for spectra in read_lamp_table(file).spectra])
    for work, is_smoothest in [("Designing 60 conditions", True), ("The same, when SLSQP has no aim", False)]:
        began_s = time.perf_counter()
        theirs = [by_slsqp(channels, target, is_smoothest) for target in TARGETS]
        peer_s = time.perf_counter() - began_s
        ours, ratio = f"{ours_s:.2f} s, {ours_met} met", peer_s / ours_s
        peer, is_met = f"SLSQP {peer_s:.1f} s, {count_met(theirs)} met", ratio >= 40 and ours_met == 60
        report(work, ours, peer, f"{ratio:.0f}x", "40x, all 60", is_met)
