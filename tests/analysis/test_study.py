"""The fit of each kind of study, against what pandas makes of the sessions' own tables."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labctl
from labctl.analysis.fit import FitSettings
from labctl.analysis.fit import fit as fit_answers
from labctl.analysis.pool import check_poolable, condition_spectra, ratings_by_scale
from labctl.analysis.selection import Selection
from labctl.analysis.study_answers import answers_in
from labctl.daemon.worker_tasks import refit
from labctl.errors import InputError
from labctl.light import white
from labctl.messages.status_text import fit_text
from labctl.records.inventory import take_inventory
from labctl.records.runfolder import FIT_FILE, output_path
from labctl.records.runs import read_runs
from labctl.study.folder import read_setup
from tests.support.commands import json_of
from tests.support.general_studies import CROSSED, run_study
from tests.support.lab import do_jobs


def sessions_in(folder):
    return [run for run in read_runs(take_inventory(folder)) if "trials" in run.tables]


def trials_in(sessions):
    return pd.concat(pd.DataFrame(run.tables["trials"]).assign(observer=run.attrs["observer"]) for run in sessions)


def test_lights_shown_alone_get_each_scales_means_and_effects(crossed):
    fit = json_of("-C", crossed, "fit")
    means = trials_in(sessions_in(crossed)).query("kind == 'trial'").groupby(["scale", "condition"]).rating.mean()
    for name in ("cool-warm", "dim-bright"):
        scale = fit["scales"][name]
        assert {each["name"]: each["score"] for each in scale["by_condition"]} == pytest.approx(means[name].to_dict())
        assert [each["factor"] for each in scale["effects"]] == ["cct_k", "lux", "cct_k:lux"]
    assert fit["levels"]["3000K-200lx"] == {"cct_k": 3000, "lux": 200}
    assert (fit["simulated"], fit["spectral"]) == (True, {})


def test_the_fit_of_one_scale_leaves_the_studys_own_in_place(crossed):
    brief = refit(crossed)
    one = labctl.fit(crossed, scale="dim-bright")
    assert one.notes[-1].startswith("No spectral model is fitted, since one needs 12 conditions and there are 4.")
    assert one.alpha == labctl.reliability(crossed, scale="dim-bright").alpha
    kept = json.loads(output_path(read_setup(crossed), FIT_FILE).read_bytes())
    assert list(fit_text(kept)) == list(fit_text(brief))
    assert [line.partition(":")[0] for line in fit_text(kept)][:3] == ["cool-warm", "dim-bright", "Observers"]
    with pytest.raises(InputError, match=r"cool-warm, dim-bright\. Choose one with --scale"):
        labctl.read_model(crossed)


def test_each_conditions_spectrum_is_the_measured_one(crossed, pairs):
    lux = {name: white.lux(spectrum) for name, spectrum in condition_spectra(sessions_in(crossed)).items()}
    assert lux == pytest.approx({"3000K-50lx": 50, "3000K-200lx": 200, "4000K-50lx": 50, "4000K-200lx": 200}, rel=0.03)
    spectra = condition_spectra(sessions_in(pairs))
    ccts_k = dict(zip(spectra, white.cct_duv(np.array([*spectra.values()]))[0], strict=True))
    assert ccts_k == pytest.approx({"2800K": 2800, "3400K": 3400, "4200K": 4200}, abs=40)


def test_a_studys_choices_score_as_their_table_does(pairs):
    choices = trials_in(sessions_in(pairs)).query("scale == 'choice' and kind != 'practice'")
    table = choices.assign(chosen=choices.rating.map({1: "first", 2: "second"}))[
        ["observer", "first", "second", "chosen"]
    ]
    fit = labctl.fit(pairs)
    assert fit.scores == pytest.approx(labctl.fit(choices=table).scores)
    assert fit.choices.null_bias.trials == (choices["first"] == choices["second"]).sum() > 0
    assert [each["name"] for each in fit.summary()["scores"]] == [*fit.scores]
    assert labctl.reliability(pairs, scale="choice").scores == fit.choices.scores


@pytest.mark.parametrize("left_cabinet", ["test", "reference"])
def test_a_sided_scale_is_turned_so_that_a_pair_reads_from_the_left(pairs, left_cabinet):
    sessions = []
    for run in sessions_in(pairs):
        trials = run.tables["trials"]
        left, right = (
            (trials["first"], trials["second"]) if left_cabinet == "test" else (trials["second"], trials["first"])
        )
        warmer_side = np.where(left < right, 1.0, 5.0)  # the names sort by CCT
        tables = run.tables | {"trials": trials | {"rating": warmer_side}}
        sessions.append(replace(run, tables=tables, rig=run.rig | {"left_cabinet": left_cabinet}))
    ratings = ratings_by_scale(sessions)["warmer"]
    assert trials_in(sessions).query("scored").rating.nunique() == 2
    assert ratings.conditions == ["2800K vs 3400K", "2800K vs 4200K", "3400K vs 4200K"]
    assert set(ratings.rating) == {1}


def test_a_light_or_a_cabinet_that_one_session_lacks_is_no_obstacle(pairs):
    first, second = sessions_in(pairs)
    tables = {name: table for name, table in first.tables.items() if name != "lights/reference"}
    tables["lights/test"] = {name: tables["lights/test"][name][1:] for name in ("name", "irradiance")}
    check_poolable([replace(first, tables=tables), second])
    check_poolable([second, replace(first, tables=tables)])
    with pytest.raises(InputError, match="they ask different choices"):
        check_poolable([first, replace(second, study=second.study | {"choice": {"question": "Which is cooler?"}})])


def fit_of(sessions):
    selection = Selection(simulated=True, runs=sessions, sessions=sessions, left_out={}, notes=[])
    return fit_answers(answers_in(selection), None, FitSettings())


def test_a_session_that_stopped_early_gives_what_it_can(pairs):
    first, _ = sessions_in(pairs)
    trials = first.tables["trials"]
    row = np.flatnonzero(trials["scored"] & (trials["scale"] == "warmer"))[0]
    one_rating = np.where(np.arange(len(trials["rating"])) == row, 4, np.nan)
    found = fit_of([replace(first, tables=first.tables | {"trials": trials | {"rating": one_rating}})])
    assert (found.choices, found.trials, found.notes[0]) == (None, 1, "No answer counts yet on: choice.")


def test_actively_chosen_pairs_are_scored_with_the_prior_that_chose_them(pairs):
    sessions = sessions_in(pairs)
    active = [replace(run, study=run.study | {"procedure": {"kind": "active"}}) for run in sessions]
    assert fit_of(active).choices.plain_scores == fit_of(sessions).choices.scores != fit_of(active).choices.scores


def test_a_general_study_is_planned_for_a_precision(crossed):
    assert [option.procedure for option in labctl.plan(crossed).options if option.is_now] == ["fixed"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("asked", "scale"),
    [
        (CROSSED[CROSSED.index("[[scales]]") :] + '[trial]\nshow = "sequential"\nagainst = "3000K-Rf80"', "cool-warm"),
        ('[choice]\nquestion = "Which light is cooler?"\n[procedure]\ntrials = 40', None),
    ],
)
def test_a_general_study_gives_a_model_whose_best_lights_become_a_study(tuned_original, tmp_path, asked, scale):
    conditions = "[conditions]\ncct_k = [2700, 3000, 3300, 3600, 3900]\nrf = [80, 86, 92]\nlux = 50\n"
    study = run_study(tuned_original, tmp_path / "study", conditions + asked, "ABC")
    model = labctl.read_model(study, scale)
    assert (model.meaning.name, model.lux, model.simulated) == (scale or "choice", 50, True)
    assert ("against 3000K-Rf80" if scale else "against each other") in model.description()
    assert sorted(row["rank"] for row in labctl.predict(model, ["LED-B1", "LED-B2", "LED-B3"])) == [1, 2, 3]

    lights = labctl.best_lights(model, study, steps=3)
    labctl.follow_up(study, lights, tmp_path / "next")
    names = [condition.name for condition in read_setup(tmp_path / "next").study.conditions]
    assert names == [light.name for light in lights] + (["3000K-Rf80"] if scale else [])
    do_jobs(tmp_path / "next", "design", "tune")
    do_jobs(tmp_path / "next", "run", observer="A", simulate=True)
    shown = condition_spectra(sessions_in(tmp_path / "next"))
    for light in lights:
        assert np.linalg.norm(shown[light.name] - light.spectrum) < 0.06 * np.linalg.norm(light.spectrum)
    assert labctl.fit(tmp_path / "next").observers == 1
