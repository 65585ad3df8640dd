"""Simulated studies for the models' benchmarks: the simulated lamp's lights, three truths, and the default raters."""

import tempfile
from functools import cache
from pathlib import Path

import colour
import numpy as np
from scipy.special import expit

import labctl
from labctl.light import tables, tm30
from labctl.records.ledger import Ledger
from labctl.study.folder import create, read_setup
from labctl_simulators.settings import RaterSettings
from labctl_simulators.truths import washes

NAMES = ("pale samples", "washes", "components")
SPREAD = 0.9  # the SD of the logits, which puts that of the scores near 2 of 10
METER_NOISE_OF_PEAK = 0.0005


@cache
def designed(per_cct, seed):
    """The conditions' spectra and their references', as `labctl design` gives them."""
    with tempfile.TemporaryDirectory() as scratch:
        create(folder := Path(scratch) / "study", "fidelity", per_cct=per_cct, seed=seed)
        with labctl.connect(folder) as client:
            for job in ("calibrate", "design"):
                client.wait(client.start(job))
            client.shutdown()
        lights = Ledger(read_setup(folder)).design().lights
    references = {light.name: light.irradiance for light in lights if light.role == "reference"}
    conditions = [light for light in lights if light.role == "condition"]
    return np.array([each.irradiance for each in conditions]), np.array([references[c.partner] for c in conditions])


def measured(spectra, rng):
    return spectra + rng.normal(0, METER_NOISE_OF_PEAK, spectra.shape) * spectra.max(axis=1, keepdims=True)


def pale_samples(spectra, references):
    """The mean CAM02-UCS difference over TM-30's 33 samples of lowest chroma."""
    _, a, b = tm30.sample_appearance(tm30.reference_illuminant(np.array([3400.0])))[0]
    differences = np.linalg.norm(tm30.sample_appearance(spectra) - tm30.sample_appearance(references), axis=1)
    return differences[:, np.argsort(np.hypot(a, b))[:33]].mean(axis=1)


def pale_washes(spectra, references, adaptation=0.7, loss_weight=1.5):
    """The mean CIEDE2000, with incomplete adaptation, and more weight on a loss of chroma."""
    surfaces, sharpen = np.vstack([washes()[:12], np.ones(401)]), colour.adaptation.CAT_CAT02
    seen, ideal = (
        np.einsum("nw,sw,wc->nsc", each, surfaces, tables.matching_functions(10)) for each in (spectra, references)
    )
    seen, ideal = seen / seen[:, -1:, 1:2], ideal / ideal[:, -1:, 1:2]
    gains = adaptation * (ideal[:, -1:] @ sharpen.T) / (seen[:, -1:] @ sharpen.T) + 1 - adaptation
    seen = (seen @ sharpen.T * gains) @ np.linalg.inv(sharpen).T
    seen, ideal = (colour.XYZ_to_Lab(each, colour.XYZ_to_xy(ideal[:, -1:]))[:, :-1] for each in (seen, ideal))
    is_duller = np.hypot(seen[..., 1], seen[..., 2]) < np.hypot(ideal[..., 1], ideal[..., 2])
    return (colour.delta_E(seen, ideal) * np.where(is_duller, loss_weight, 1)).mean(axis=1)


def of_components(pool, rng):
    """Three random tanh units on the first five principal components: the paper's model, with fewer units."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def sampled(spectra):
        return spectra[:, ::5] / spectra[:, ::5].max(axis=1, keepdims=True)

    scores = make_pipeline(StandardScaler(), PCA(5, whiten=True)).fit(sampled(pool))
    weights, biases, outputs = rng.normal(0, 0.5, (5, 3)), rng.normal(0, 0.5, 3), rng.normal(size=3)
    return lambda spectra, _: np.tanh(scores.transform(sampled(spectra)) @ weights + biases) @ outputs


def truth(name, spectra, references, rng):
    """From spectra and their references to true scores on 0-10, centred on these."""
    harm = dict(zip(NAMES, [pale_samples, pale_washes, of_components(spectra, rng)], strict=True))[name]
    usual = harm(spectra, references)
    return lambda *lights: 10 * expit(-SPREAD * (harm(*lights) - usual.mean()) / usual.std())


def rated(true_scores, observer, exhibit, condition, rng):
    """A rating for each trial, given as three arrays of indices."""
    raters, observers, conditions = RaterSettings(), observer.max() + 1, len(true_scores)
    shared = (true_scores + rng.normal(0, raters.unexplained, conditions))[condition]
    shared += rng.normal(0, raters.exhibit_by_condition, (exhibit.max() + 1, conditions))[exhibit, condition]
    own = rng.normal(0, raters.offset, observers)[observer] + rng.normal(0, raters.trial, len(observer))
    own += rng.normal(0, raters.observer_by_condition, (observers, conditions))[observer, condition]
    return np.clip(5 + rng.normal(1, raters.gain, observers)[observer] * (shared - 5) + own, 0, 10)
