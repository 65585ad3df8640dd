"""Lights and statistics mean what they say, and a real person's answers are real."""

import asyncio

import numpy as np
import pandas as pd
import pytest
from commands import json_of
from helpers import by_colour_science, do_jobs, open_lab, tuning_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from semantic_studies import LAB, own_booth

import labctl
from labctl.analysis.pool import pool
from labctl.analysis.ratings import Ratings
from labctl.analysis.reliability import reliability
from labctl.errors import InputError
from labctl.formats.stray_ratings import stray_value
from labctl.light import white
from labctl.overview import outlook
from labctl.spectrum import GRID_NM
from labctl.study.folder import read_setup


def long_table(ratings):
    """From condition by observer."""
    condition, observer = np.indices(ratings.shape).reshape(2, -1)
    return pd.DataFrame({"observer": observer, "condition": condition, "rating": ratings.ravel()})


def test_with_no_gap_an_interval_is_students():
    ratings = np.random.default_rng(0).normal(5, 1, (6, 8))
    found = labctl.reliability(long_table(ratings)).by_condition
    expected = [stats.ttest_1samp(row, 0).confidence_interval() for row in ratings]
    assert np.array([(each.low, each.high) for each in found]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("observers", "each", "step"), [(3, 20, 0), (3, 20, 1), (34, 20, 0), (12, 8, 0)])
def test_95_percent_intervals_cover_93_to_97_percent(observers, each, step):
    rng, covered = np.random.default_rng(observers), []
    parts = [[0, 1, *(2 + (np.arange(each - 2) + n * (each - 2)) % 18)] for n in range(observers)]
    observer, condition = np.repeat(range(observers), each), np.ravel(parts)
    for _ in range(200):
        truth = rng.uniform(2, 8, 20)
        rating = truth[condition] + rng.normal(0, 0.7, observers)[observer] + rng.normal(0, 1, len(observer))
        found = reliability(
            Ratings.of(
                observer.astype(str),
                [""] * len(rating),
                condition.astype(str),
                rating.round() if step else rating,
                True,
            )
        )
        covered += [row.low <= truth[int(row.name)] <= row.high for row in found.by_condition]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_counts_tell_the_ratings_in_the_scores_from_the_repeats():
    table = long_table(np.arange(12.0).reshape(4, 3))
    found = labctl.reliability(pd.concat([table, table[:5].assign(rating=0)]))
    assert (found.trials, found.in_scores, found.repeats_only, found.scores["0"]) == (17, 12, 5, 1)


@pytest.mark.parametrize("code", [99, 999, -99, -9, -1, 88, 55])
@pytest.mark.parametrize("layout", ["long", "grid"])
def test_a_code_among_ratings_is_refused_by_its_cell(tmp_path, code, layout):
    ratings = np.random.default_rng(0).integers(1, 8, (10, 5))
    ratings[3, 2] = code
    if layout == "long":
        long_table(ratings).to_csv(file := tmp_path / "r.csv", index=False)
    else:
        pd.DataFrame(ratings, columns=[*"ABCDE"]).to_csv(file := tmp_path / "r.csv", index_label="condition")
    cell = "line 19, column 'rating'" if layout == "long" else "line 5, column 'C'"
    for read in (labctl.reliability, labctl.read_ratings):
        with pytest.raises(InputError, match=f"{cell}: {code} is far from the other ratings, which run from 1 to 7"):
            read(file)
    with pytest.raises(InputError, match=f"{cell}: {code} is beyond"):
        json_of("reliability", file, "--ends", 1, 7)
    assert labctl.reliability(file, ends=(-99, 999)).trials == 50


@pytest.mark.parametrize(
    ("ends", "codes"),
    [
        ((1, 7), [97, 98, 99]),
        ((1, 7), [-7, -8, -9]),
        ((1, 7), [99] * 200),
        ((0, 10), [-9]),
        ((0, 100), [-99]),
        ((1, 5), [9]),
        ((-3, 3), [9]),
        ((-3, 3), [-9]),
    ],
)
def test_codes_are_found_in_numbers_and_on_other_scales(ends, codes):
    assert stray_value(np.r_[np.arange(ends[0], ends[1] + 1).repeat(10), codes].astype(float)) in codes


@given(st.integers(0, 9999), st.sampled_from([(1, 5), (1, 9), (-3, 3), (0, 10), (0, 100), (1, 99)]), st.booleans())
def test_honest_ratings_are_not_taken_for_codes(seed, ends, is_whole):
    rng, (low, high) = np.random.default_rng(seed), ends
    ratings = np.clip(rng.normal(rng.uniform(low, high), (high - low) / 4, 60), low, high)
    assert stray_value(ratings.round() if is_whole else ratings) is None
    assert stray_value(rng.lognormal(3, 0.7, 60).round()) is None  # magnitude estimates


@pytest.fixture(scope="module")
def at_three_illuminances(tuned_original):
    """Four spectra, each at 30, 100 and 300 lx, and ratings that follow only the illuminance."""
    shapes = np.array([light.irradiance for light in tuning_of(tuned_original).lights if light.role == "condition"][:4])
    lux = np.tile([30, 100, 300], 4)
    spectra = np.repeat(shapes / white.lux(shapes)[:, None], 3, axis=0) * lux[:, None]
    frame = pd.DataFrame(spectra, columns=GRID_NM)
    frame.attrs["unit"] = "W/(m2 nm)"
    noise = np.random.default_rng(0).normal(0, 0.4, (12, 8))
    return frame, long_table((2 + 4 * np.log10(lux / 30)[:, None] + noise).clip(1, 7))


def test_a_model_uses_illuminance_and_flags_a_lamp_beyond_it(at_three_illuminances, tmp_path):
    spectra, ratings = at_three_illuminances
    labctl.fit(spectra=spectra, ratings=ratings, ends=(1, 7)).model.save(model := tmp_path / "model.json")
    lamps = pd.DataFrame(spectra.to_numpy()[1] * np.array([[0.55], [1.7], [30]]), columns=GRID_NM)
    lamps.attrs = spectra.attrs
    dim, bright, glaring = labctl.predict(model, lamps)
    assert [dim["score"], bright["score"]] == pytest.approx(2 + 4 * np.log10([55 / 30, 170 / 30]), abs=0.4)
    assert ("illuminance" in dim["outside"], "3000 lx, against 30-300" in glaring["outside"]) == (False, True)
    relative = (GRID_NM, spectra.to_numpy()[1] * 1e6)
    assert labctl.predict(model, relative)[0]["lux"] == 100
    assert labctl.predict(model, relative, lux=170)[0]["score"] == pytest.approx(bright["score"])
    assert labctl.predict(model, (GRID_NM, spectra.to_numpy()[1] * 2000), "mW/m2/nm")[0]["lux"] == pytest.approx(200)
    with pytest.raises(InputError, match="knows only 30-300 lx"):
        labctl.predict(model, relative, lux=3000)


def test_spectra_with_no_unit_are_refused_if_the_ratings_follow_their_level(at_three_illuminances):
    spectra, ratings = at_three_illuminances
    unlike = spectra.to_numpy() * np.random.default_rng(0).normal(1, 1e-3, spectra.shape)
    with pytest.raises(InputError, match="ratings follow the spectra's level"):
        labctl.fit(spectra=(GRID_NM, unlike), ratings=ratings)


@pytest.mark.thorough
def test_a_listed_spectrum_keeps_its_own_white_through_tuning_and_into_the_report(tuned):
    (light,) = labctl.design(tuned, {"cct_k": 2750, "duv": -0.006, "lux": 50}, aim="fidelity")
    with (tuned / "study.toml").open("a", encoding="utf-8") as study:
        study.write(f'[[lights.listed]]\nname = "pink"\ncct_k = 2650\nspectrum = {light.spectrum.tolist()}\n')
    do_jobs(tuned, "design", "tune")
    theirs = by_colour_science(next(each for each in tuning_of(tuned).lights if each.name == "pink").irradiance)
    assert (theirs.CCT, theirs.D_uv) == (pytest.approx(2750, abs=15), pytest.approx(-0.006, abs=0.0007))
    do_jobs(tuned, "run", observer="A", simulate=True)
    assert "kept their own whites" in labctl.write_report(tuned).read_text(encoding="utf-8")


def test_a_scale_that_names_sides_is_turned_round_on_swapped_trials(rated):
    """The observer always prefers the test light, which is on the left unless the sides are swapped."""
    sessions = labctl.load(rated)[3:]
    for number, run in enumerate(sessions):
        trials = run.tables["trials"]
        trials["swapped"] = trials["trial"] % 2 == number
        trials["rating"] = np.where(trials["swapped"], 2.0, 1.0)
        run.study["scale"] |= {"low": 1.0, "high": 2.0, "low_label": "Left", "high_label": "the right one"}
    assert set(pool(sessions).ratings.rating) == set(sessions[0].ratings.rating) == {1}
    for run in sessions:
        run.study["scale"] |= {"low_label": "left and right differ", "high_label": "left and right match"}
    assert set(pool(sessions).ratings.rating) == {1, 2}


@pytest.mark.parametrize(
    ("table", "refusal"),
    [
        ("Illuminant: A\nname,L,a,b\nx,50,1,2\ny,60,3,4\n", "CIELAB is for A"),
        ("name,L,a,b,specular\nx,50,1,2,SCI\ny,60,3,4,SCE\n", "mixes SCE and SCI"),
    ],
)
def test_a_semantic_fit_refuses_colours_that_cannot_be_compared(tmp_path, table, refusal):
    (tmp_path / "s.csv").write_text(table, encoding="utf-8")
    ratings = {"observer": ["A", "A"], "condition": ["x", "y"], "scale": ["warm"] * 2, "rating": [1, 2]}
    with pytest.raises(InputError, match=refusal):
        labctl.fit_semantic(tmp_path / "s.csv", ratings)


def answer_in_person(folder, observer, stop_at=None, **options):
    """In real time. Returns the prompts."""

    async def main():
        prompts = []
        async with open_lab(folder) as lab:
            async for event in lab.follow("run", observer=observer, **options):
                if event["type"] == "prompt":
                    prompts.append(event["text"])
                    await lab.desk.confirm(event["id"])
                elif event.get("phase") == "rate":
                    await (
                        lab.stop() if event["trial"] == stop_at else lab.answer(event["trial"], event["trial"] % 5 + 1)
                    )
        return " ".join(prompts)

    return asyncio.run(main())


def test_a_persons_ratings_of_real_samples_are_real_on_the_rig_that_init_wrote(folder, tmp_path):
    own_booth(folder, rest_s=0.01, view_s=0.01, count=3, practice_trials=0, repeats=0)
    assert "REHEARSAL, since the samples' colours are simulated" in answer_in_person(folder, "try", stop_at=1)
    pd.DataFrame(LAB, index=[*"Lab"]).T.to_csv(tmp_path / "glazes.csv", index_label="name")
    json_of("-C", folder, "samples", "import", tmp_path / "glazes.csv")
    json_of("-C", folder, "samples", "use", "unmarked")
    do_jobs(folder, "run", observer="S", simulate=True)
    assert "REHEARSAL" not in answer_in_person(folder, "P01", stop_at=8)
    assert (
        outlook(read_setup(folder)).items()
        >= {"simulated": False, "next": "0003-session-P01 is unfinished. Run `labctl resume --observer P01`."}.items()
    )
    answer_in_person(folder, "P01", options={"resume": True})
    do_jobs(folder, "run", observer="T", simulate=True)
    for _ in ("as init wrote it", "and once it is edited"):
        ratings, fit = labctl.load(folder).ratings, labctl.fit_semantic(study=folder, networks=False)
        assert (set(ratings.observer), len(ratings), ratings.simulated.any()) == ({"P01"}, 15, False)
        assert (fit.simulated, [*fit.left_out.values()]) == (False, ["simulated"] * 2)
        (folder / "rig.toml").write_text('format_version = 1\nname = "Booth"\n', encoding="utf-8")
