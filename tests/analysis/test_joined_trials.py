"""The export and the data frames of studies with factors, several scales and choices."""

import shutil

import numpy as np
import pandas as pd
import pytest

import labctl
from labctl.errors import InputError
from labctl.light import white
from labctl.records.mentions import files_naming
from labctl.records.withdrawal import withdraw
from tests.support.choice_studies import choices_of_lights, choices_of_swatches
from tests.support.commands import json_of
from tests.support.general_studies import run_study
from tests.support.lab import do_jobs

LEAKY = """
[conditions]
cct_k = 4000
lux = [20, 300]
[choice]
question = "Which is brighter?"
"""
SEQUENCE = """
[conditions]
cct_k = [3000, 4000]
rf = [80, 90]
lux = 50
[trial]
show = "sequential"
against = "planckian"
[scale]
low_label = "first is better"
high_label = "second is better"
"""


def figures_of(result):
    """A rated pair has no levels, which a table gives as empty cells."""
    return result.model_dump(exclude={"notes": True, "by_condition": {"__all__": {"levels"}}})


def assert_comes_back(study, file, *options):
    """The fit of the export has the figures of the study's own."""
    json_of("-C", study, "export", "--ratings", file, *options)
    own = labctl.fit(study)
    if own.scales:
        again = labctl.fit(ratings=file, factors=own.factors)
        assert (again.simulated, list(again.scales.keys() - own.scales.keys())) == (True, [])
        for name, scale in own.scales.items():
            assert figures_of(again.scales[name]) == figures_of(scale)
    if own.choices:
        assert figures_of(labctl.fit(choices=file).choices) == figures_of(own.choices)
    return own


@pytest.mark.parametrize(("suffix", "options"), [("csv", []), ("xlsx", ["--all"])])
def test_an_export_gives_the_studys_own_fit(crossed, pairs, tmp_path, suffix, options):
    fit = assert_comes_back(crossed, tmp_path / f"crossed.{suffix}", *options)
    assert [each.factor for each in fit.scales["cool-warm"].effects] == ["cct_k", "lux", "cct_k:lux"]
    fit = assert_comes_back(pairs, tmp_path / f"pairs.{suffix}", *options)
    assert fit.choices.null_bias.trials == 4
    assert fit.answers.scales["warmer"].is_sided


def test_a_row_has_its_factors_beside_the_measured_values(crossed):
    study = labctl.load(crossed)
    rows = study.ratings
    named = rows.condition.str.extract(r"(\d+)K-(\d+)lx").astype(float)
    np.testing.assert_array_equal(rows[["factor_cct_k", "factor_lux"]], named)
    np.testing.assert_allclose(rows[["cct_k", "lux"]], named, rtol=0.02)
    assert (rows.cct_k != rows.factor_cct_k).all()
    assert not rows.columns.str.startswith("reference").any()
    assert study.conditions.set_index("name").loc["3000K-200lx", ["cct_k", "lux"]].tolist() == [3000, 200]
    assert study.choices.empty


def test_a_row_of_two_lights_has_each_under_its_own_name(pairs):
    study = labctl.load(pairs)
    rows = study.ratings
    own_k = rows.condition.str.extract(r"^(\d+)K")[0].astype(float)
    other_k = rows.against.str.removesuffix("K").astype(float)
    np.testing.assert_allclose(rows[["cct_k", "reference_cct_k"]], np.column_stack([own_k, other_k]), rtol=0.01)
    assert (rows.swapped == (rows["first"] != own_k.map("{:.0f}K".format))).all()
    choices = study.choices
    assert choices.chosen.tolist() == np.where(choices.rating == 1, choices["first"], choices["second"]).tolist()

    seen = study.responses.query("counts and question == 'choice'").merge(
        study.presentations, left_on=["run", "presentation", "value"], right_on=["run", "presentation", "position"]
    )
    assert seen.stimulus.tolist() == seen.chosen.tolist() == choices.query("kind != 'catch'").chosen.tolist()


def test_choices_and_their_spectra_are_exported_by_themselves(crossed, pairs, tmp_path):
    json_of("-C", pairs, "export", "--choices", tmp_path / "c.csv", "--spectra", tmp_path / "s.csv")
    assert set(pd.read_csv(tmp_path / "c.csv").scale) == {"choice"}
    again = labctl.fit(choices=tmp_path / "c.csv", spectra=tmp_path / "s.csv").spectral["choice"].material
    own = labctl.fit(pairs, scale="choice").spectral["choice"].material
    np.testing.assert_allclose(again.spectra, own.spectra, rtol=1e-6)
    np.testing.assert_allclose(again.scores, own.scores)
    with pytest.raises(InputError, match=r"no simulated choices to export\. --ratings"):
        json_of("-C", crossed, "export", "--choices", tmp_path / "none.csv")


@pytest.mark.thorough
def test_withdrawal_leaves_nothing_of_an_observer_who_chose_and_rated(pairs, folder):
    study = shutil.copytree(pairs, folder)
    do_jobs(study, "run", observer="Zed-7", simulate=True)
    parts = labctl.write_report(study).with_name("simulated-report-parts")
    assert "Zed-7" in (parts / "choice-observers.csv").read_text(encoding="utf-8")
    done = withdraw(study, "Zed-7")
    page = labctl.write_report(study).read_text(encoding="utf-8")
    assert "from 2 simulated observers" in page
    assert "The records of 1 session were deleted, because the observer withdrew." in page
    assert files_naming(study, "Zed-7", done.run_names) == []
    for file in study.rglob("*"):
        assert b"Zed-7" not in str(file).encode() + (file.read_bytes() if file.is_file() else b""), file


@pytest.mark.thorough
def test_a_light_that_was_corrected_for_leakage_is_exported_as_it_was_seen(tuned_original, tmp_path):
    study = run_study(tuned_original, tmp_path / "study", LEAKY)
    assert_comes_back(study, tmp_path / "a.csv")
    loaded = labctl.load(study)
    rows = loaded.choices.merge(loaded.lights, left_on="test_measurement_id", right_on="measurement_id")
    assert "corrected" in set(rows.role)
    np.testing.assert_allclose(rows.lux_x, white.lux(rows.loc[:, "380":"780"].to_numpy()), rtol=1e-3)
    np.testing.assert_allclose(rows.lux_x, rows.factor_lux, rtol=0.02)
    assert "corrected light" in labctl.write_report(study).read_text(encoding="utf-8")


@pytest.mark.thorough
def test_a_sided_scale_in_a_sequence_on_one_lamp_comes_back(tuned_original, tmp_path):
    assert_comes_back(run_study(tuned_original, tmp_path / "study", SEQUENCE), tmp_path / "a.csv")


@pytest.mark.thorough
@pytest.mark.parametrize("make", [choices_of_lights, choices_of_swatches])
def test_choices_by_an_own_procedure_and_of_samples_come_back_and_are_reported(folder, tmp_path, make):
    for observer in "AB":
        do_jobs(folder if folder.exists() else make(folder), "run", observer=observer, simulate=True)
    assert_comes_back(folder, tmp_path / "a.csv")
    page = labctl.write_report(folder).read_text(encoding="utf-8")
    assert "The forced choice was “Which is &lt;b&gt;better&lt;/b&gt;?”" in page
    assert "“unacceptable”, “neutral”, “acceptable”" in page
