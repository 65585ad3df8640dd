"""What is exported is read back, by labctl and by others. `labctl.load` gives the same as data frames."""

import shutil
from functools import partial

import colour
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

import labctl
from labctl.errors import InputError
from labctl.formats.reader import read_reflectances
from labctl.records.seal import seal
from tests.support.colour_science import by_colour_science
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.sample_files import CGATS, QTX, TM27
from tests.support.studies import sweep_study, tuning_of

SESSIONS = ["0004-simulated-session-A", "0005-simulated-session-B"]


def export(folder, *arguments):
    return json_of("-C", folder, "export", *arguments)


def amend(study, run, /, **changes):
    """Set attributes of a run's file, or the cells of /trials given as a row and a value."""
    with h5py.File(study / "runs" / run / "run.h5", "r+") as file:
        for name, value in changes.items():
            if isinstance(value, tuple):
                file["trials"][name][value[0]] = value[1]
            else:
                file.attrs[name] = value
    seal(study / "runs" / run / "run.h5")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_each_rating_is_joined_to_the_light_that_it_was_given_under(rated, tmp_path, suffix):
    amend(rated, SESSIONS[0], observer="007")
    amend(rated, SESSIONS[1], observer="=色(1)")
    ratings, spectra = tmp_path / f"r.{suffix}", tmp_path / f"s.{suffix}"
    result = export(rated, "--ratings", ratings, "--spectra", spectra)
    read = pd.read_csv if suffix == "csv" else partial(pd.read_excel, engine="openpyxl")
    frame, lights = read(ratings, dtype={"observer": str}), read(spectra, index_col="name")
    assert (result["ratings"]["rows"], len(frame), result["simulated"], frame.simulated.all()) == (56, 56, True, True)
    assert (set(frame.condition), set(lights.unit)) == (set(lights.index), {"W/(m2 nm)"})
    with h5py.File(rated / "runs" / SESSIONS[1] / "run.h5") as run:
        scored = run["trials/scored"][()]
        stored = {key: run["trials"][key][scored].tolist() for key in ("trial", "rating")}
    assert frame[frame.run == SESSIONS[1]][["trial", "rating"]].to_dict("list") == stored
    row = frame.iloc[0]
    theirs = by_colour_science(lights.loc[row.condition, "380":].to_numpy(float))
    assert (row.cct_k, row.rf, row.rg) == pytest.approx((theirs.CCT, theirs.R_f, theirs.R_g), rel=0.003)
    assert frame.reference_cct_k.to_numpy() == pytest.approx(frame.target_cct_k, rel=0.02)

    back, lit = labctl.read_ratings(ratings), labctl.read_spectra(spectra)
    assert (set(back.observer), back.rating.tolist(), back.simulated) == ({"007", "=色(1)"}, [*frame.rating], True)
    assert (lit.names, lit.kind, lit.simulated) == ([*lights.index], "irradiance", True)
    study = labctl.load(rated)
    pd.testing.assert_frame_equal(
        study.ratings.drop(columns="observer"), frame.drop(columns="observer"), check_dtype=False
    )
    np.testing.assert_allclose(study.spectra, lit.values, rtol=1e-6)
    if suffix == "xlsx":
        cells = openpyxl.load_workbook(ratings).active["B"]
        assert {(cell.value, cell.data_type) for cell in cells[1:]} == {("007", "s"), ("=色(1)", "s")}


def test_only_ratings_that_count_are_exported_unless_all_are_asked_for(rated, tmp_path):
    first, second = np.flatnonzero(labctl.load(rated / "runs" / SESSIONS[0]).tables["trials"]["scored"])[:2]
    amend(rated, SESSIONS[0], voided=(first, True), rating=(second, np.nan))
    amend(rated, SESSIONS[1], pilot=True)
    shutil.copytree(rated / "runs" / SESSIONS[0], rated / "runs/0009-session-R")
    amend(rated, "0009-session-R", run="0009-session-R", simulated=False)
    result = export(rated, "--ratings", tmp_path / "r.csv")
    assert (result["ratings"]["rows"], [*result["left_out"]]) == (26, [SESSIONS[1], "0009-session-R"])
    export(rated, "--ratings", tmp_path / "all.csv", "--all")
    frame = pd.read_csv(tmp_path / "all.csv")
    reasons = frame.left_out.value_counts().to_dict()
    assert (reasons.pop("voided"), reasons.pop("missed"), reasons.pop("a pilot")) == (1, 1, 28)
    assert (set(reasons), set(frame.run)) == ({"practice"}, set(SESSIONS))
    assert labctl.read_ratings(tmp_path / "all.csv").rating.tolist() == [*pd.read_csv(tmp_path / "r.csv").rating]
    assert export(rated, SESSIONS[1], "--ratings", tmp_path / "pilot.csv")["ratings"]["rows"] == 28


def test_tm27_is_a_file_for_each_spectrum(tuned_original, tmp_path):
    result = export(tuned_original, "--spectra", tmp_path / "lights.spdx")
    lights = [light for light in tuning_of(tuned_original).lights if light.role == "condition"]
    files = sorted((tmp_path / "lights").iterdir())
    assert result["spectra"] == {"path": str(tmp_path / "lights"), "rows": len(lights)}
    for file, light, row in zip(files, lights, json_of("metrics", *files), strict=True):
        theirs = colour.SpectralDistribution_IESTM2714(file)
        assert (theirs.header.description, theirs.spectral_quantity) == (light.name, "irradiance")
        np.testing.assert_allclose(theirs.values, light.irradiance, rtol=1e-6)
        assert (row["name"], row["simulated"], row["lux"]) == (light.name, True, pytest.approx(light.values["lux"]))


@pytest.mark.parametrize("suffix", ["cxf", "csv", "xlsx"])
def test_reflectances_keep_their_values_and_conditions(tmp_path, suffix):
    (source := tmp_path / "a.qtx").write_text(QTX.replace("Trial 1", "=<釉> & 1"), "utf-8")
    export(tmp_path, source, "--reflectances", out := tmp_path / f"out.{suffix}")
    for before, after in zip(read_reflectances(source), read_reflectances(out), strict=True):
        for key in ("name", "specular", "aperture", "uv"):
            assert getattr(after, key) == getattr(before, key)
        np.testing.assert_allclose([after.wavelength_nm, after.values], [before.wavelength_nm, before.values])
    if suffix == "cxf":
        theirs = pytest.importorskip("colour_cxf").read_cxf_from_file(out).resources.object_collection.object_value[0]
        assert (theirs.name, theirs.color_values.choice[0].value[:2]) == ("=<釉> & 1", [0.125, 0.131])


def test_a_studys_samples_are_exported_with_their_mark(study, tmp_path):
    with (study / "rig.toml").open("a", encoding="utf-8") as rig:
        rig.write('\n[spectrophotometer]\ndriver = "color_i5"\nport = "simulator"\n')
    do_jobs(study, "samples", options={"names": ["celadon"]})
    export(study, "--reflectances", tmp_path / "a.cxf")
    samples, frame = labctl.read_samples(tmp_path / "a.cxf"), labctl.load(study).samples
    assert (samples.simulated, samples.names) == (True, [*frame.name])
    assert samples.reflectances[0].values == pytest.approx(frame.loc[:, "360":].iloc[0].to_numpy(), rel=1e-6)


def test_a_sweep_is_exported_and_loaded(folder, tmp_path):
    do_jobs(sweep_study(folder), "sweep", options={"kind": "random"})
    run = labctl.load(folder)[0]
    export(folder, run.attrs["run"], "--spectra", tmp_path / "s.csv")
    assert [row["lux"] for row in json_of("metrics", tmp_path / "s.csv")] == pytest.approx([*run.sweep.lux], rel=1e-5)
    assert run.sweep.loc[:, "drive_1":"drive_14"].to_numpy().tolist() == run.tables["sweep"]["drives"].tolist()
    assert run.spectra[550].tolist() == run.sweep["550"].tolist()
    assert (run.ratings.empty, labctl.load(folder).spectra.empty) == (True, True)


def test_a_study_is_a_list_of_runs_and_a_set_of_frames(rated_original):
    study = labctl.load(rated_original)
    assert [*study.runs.job] == [run.attrs["job"] for run in study] == ["calibrate", "design", "tune", "run", "run"]
    joined = study.ratings.merge(study.lights, left_on="test_measurement_id", right_on="measurement_id", validate="m:1")
    assert (len(joined), [*joined.condition]) == (56, [*joined.name])
    assert (len(study[3].ratings), set(study.frame("phases").run)) == (28, set(SESSIONS))
    assert len(study[0].readings) == len(study[0].spectra) == len(study[0].tables["readings"]["time_s"])
    with pytest.raises(InputError, match="Did you mean 'notes'"):
        study.frame("note")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Say what to write"),
        (["--spectra", "kept.csv"], "overwrites nothing"),
        (["--spectra", "a.json"], "end the name with"),
        (["--spectra", "a.csv", "--ratings", "a.csv"], "name one file"),
        (["--spectra", "a.csv", "--ratings", "b.csv"], "no simulated ratings"),
        (["--reflectances", "a.cxf"], "samples export"),
        (["kept.csv", "--reflectances", "a.cxf"], "holds lights"),
        (["kept.csv", "--ratings", "a.csv"], "from a study or a run"),
        (["low.txt", "--spectra", "a.csv", "--reflectances", "a.cxf"], "range that CxF allows"),
    ],
)
def test_a_refused_export_leaves_nothing(tuned_original, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.csv").write_text(TM27, "utf-8")
    (tmp_path / "low.txt").write_text(CGATS.replace("0,02", "-0,2"))
    with pytest.raises(InputError, match=cause):
        export(tuned_original, *arguments)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["kept.csv", "low.txt"]
    assert (tmp_path / "kept.csv").read_text("utf-8") == TM27
