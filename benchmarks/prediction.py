"""Whites of the measured cube, predicted from 9 of its 17 levels at the other 8, beside pysilsub."""

import numpy as np
from harness import peer, reference_file, report

import labctl
from labctl.formats.lamp_table import read_lamp_table
from labctl.light.lamp import Lamp
from labctl.light.validation import snap_to_levels, trial_whites
from labctl.spectrum import GRID_NM


def compare(title, table, mixtures):
    levels, spectra, channels = table.drives[0], np.array(table.spectra), len(table.drives)
    readings = spectra[np.arange(channels), np.searchsorted(levels, mixtures)] * (mixtures > 0)[..., None]
    found = labctl.metrics(GRID_NM, readings.sum(axis=1))
    is_white = (np.abs(found.duv) < 0.02) & (found.cct_k > 2200) & (found.cct_k < 8000)
    mixtures, truth = mixtures[is_white], labctl.metrics(GRID_NM, readings[is_white].sum(axis=1))
    ours = Lamp.fit([levels[::2]] * channels, spectra[:, ::2]).spectrum(mixtures)
    theirs = peer("pysilsub_predictions", levels=levels[::2], spectra=spectra[:, ::2], mixtures=mixtures)
    for name, unit in [("rf", "Rf"), ("cct_k", "K")]:
        ours_error, peer_error = (
            np.percentile(np.abs(getattr(labctl.metrics(GRID_NM, each), name) - getattr(truth, name)), 95)
            for each in (ours, theirs)
        )
        ratio, work = ours_error / peer_error, f"95th-percentile error, {len(mixtures)} {title}"
        report(
            work, f"{ours_error:.3g} {unit}", f"pysilsub {peer_error:.3g} {unit}", f"{ratio:.2f}", "0.5", ratio <= 0.5
        )


def run():
    table = read_lamp_table(reference_file("lamps/ledcube14_channels.csv"))
    left_out, channels = table.drives[0][1::2].astype(int), len(table.drives)
    whites = trial_whites(Lamp.fit(table.drives, table.spectra), each=100)
    compare("mixed whites", table, np.unique(snap_to_levels(whites, [left_out] * channels), axis=0))
    compare("chance whites", table, np.random.default_rng(0).choice(left_out, (2000, channels)))
