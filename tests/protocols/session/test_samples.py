"""Sessions in which observers rate samples."""

import asyncio
import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.records.amendments import void_trial
from labctl.records.events import Scheduled
from labctl.records.journal import Journal
from labctl.records.playlist import Playlist
from labctl.records.stimulus_sets import current_stimuli
from labctl.records.study_status import forecast
from labctl.records.withdrawal import withdraw
from labctl.study import sampling
from labctl.study.folder import read_setup
from tests.support.colour_science import assert_meets
from tests.support.commands import json_of
from tests.support.lab import amend_in, do_jobs, open_lab, play
from tests.support.schedules import schedule
from tests.support.semantic_studies import LAB, add_samples, own_booth, semantic_study, set_in
from tests.support.studies import edit, ledger_of, set_keys

SCALES = ["cold-warm", "hard-soft", "dark-light", "artificial-natural", "quiet-lively"]


def stimuli_of(folder):
    return current_stimuli(read_setup(folder).study, ledger_of(folder))


@given(st.integers(2, 30), st.floats(0, 1), st.integers(0, 99))
def test_drawn_pairs_are_distinct_and_balanced_ones_use_the_samples_evenly(samples, share, seed):
    every = set(itertools.combinations(range(samples), 2))
    count = round(share * (len(every) - 1))
    for draw in (sampling.random_pairs, sampling.balanced_pairs):
        pairs = draw(samples, count, {(0, 1)}, np.random.default_rng(seed))
        assert len(set(pairs)) == count
        assert set(pairs) <= every - {(0, 1)}
    assert np.ptp(np.bincount(np.ravel([*pairs, (0, 1)]), minlength=samples)) <= 2


def test_the_papers_500_pairs_hold_each_of_310_glazes_three_or_four_times():
    assert set(np.bincount(np.ravel(sampling.balanced_pairs(310, 500, set(), np.random.default_rng(1))))) == {3, 4}


def test_balanced_singles_pass_over_near_twins():
    lab = np.array([[20, 0, 0], [20.5, 0, 0], [80, 0, 0], [80.5, 0, 0], [50, 60, 0], [50, 60.5, 0]])
    assert sorted(row // 2 for row in sampling.spread_singles(lab, 3, np.random.default_rng(0))) == [0, 1, 2]


def test_each_stimulus_is_rated_once_on_every_scale_and_the_sides_alternate(folder):
    study, conditions = read_setup(semantic_study(folder)).study, [*stimuli_of(folder).conditions]
    sides = Counter()
    for place in range(4):
        steps = schedule(study, conditions, f"P{place}", place)
        firsts = [step for step in steps if step.kind == "trial"]
        assert sorted((step.condition, step.scale) for step in firsts) == sorted(itertools.product(conditions, SCALES))
        assert [step.trial for step in steps if step.trial] == [*range(1, 41)]
        showings = [[*group] for showing, group in itertools.groupby(steps, lambda step: step.showing) if showing]
        assert {(len(each), len({step.condition for step in each})) for each in showings} == {(5, 1)}
        sides.update(step.condition for step in firsts if step.swapped and step.scale == "cold-warm")
    assert sides == dict.fromkeys(conditions, 2)


def test_roles_show_both_orders_and_listed_pairs_come_besides(folder):
    set_in(semantic_study(folder, count=0), "stimuli", 'roles = ["body", "trim"]\nlisted = [["TAN", "red"]]')
    assert [*stimuli_of(folder).conditions] == ["red + tan", "tan + red"]


def test_swatches_are_srgb_and_say_what_is_outside_it(folder):
    shown = {each.name: each for each in stimuli_of(semantic_study(folder)).samples}
    assert (shown["red"].srgb, shown["grey"].srgb) == ("#ff0000", "#777777")
    assert forecast(read_setup(folder))["out_of_gamut"] == ["jade"]


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        ("session", "swap_sides = true", "session.swap_sides is for a study of lights"),
        ("session", "conditions_each = 7", "more than the 6 conditions"),
        ("stimuli", 'samples = ["red", "tan", "sky"]', "3 samples make 3 pairs, and stimuli.count"),
        ("stimuli", 'samples = ["gray"]', "Did you mean 'grey'"),
        ("stimuli", 'listed = [["red", "Red"]]', "with itself"),
    ],
)
def test_a_study_that_cannot_be_run_says_why(folder, table, line, message):
    set_in(semantic_study(folder), table, line)
    with pytest.raises(InputError, match=message):
        do_jobs(folder, "run", observer="A", simulate=True)


def test_the_first_rating_freezes_the_stimuli_and_ratings_come_out_by_scale(folder):
    do_jobs(semantic_study(folder), "run", observer="A", simulate=True)
    frozen = stimuli_of(folder)
    add_samples(folder, {"late": (30, 5, 5), "red": (40, 40, 20)})
    assert stimuli_of(folder) == frozen
    assert do_jobs(folder, "run", observer="B", simulate=True)["trials"] == 35
    study = labctl.load(folder)
    ratings = study.ratings
    assert (ratings.groupby(["observer", "scale"]).size() == 7).all()
    assert set(ratings.rating) <= {1, 2, 3, 4, 5}
    assert (ratings.condition == ratings["first"] + " + " + ratings.second).all()
    assert tuple(study.frame("shown_samples").set_index("name").loc["red", ["L", "a", "b"]].iloc[-1]) == LAB["red"]
    assert labctl.reliability(folder, scale="dark-light").trials == 14
    with pytest.raises(InputError, match="Choose one with --scale"):
        labctl.reliability(folder)

    edit(folder / "study.toml", '"lively"', '"bright"')  # a rehearsal may, and starts afresh
    do_jobs(folder, "run", observer="A", simulate=True)
    assert set(labctl.load(folder).ratings.run) == {"0003-simulated-session-A"}


def test_samples_in_the_cabinet_are_rated_under_a_measured_d65(folder):
    semantic_study(folder, shown_as="sample", kind="singles", count=3)
    with pytest.raises(InputError, match="labctl calibrate"):
        do_jobs(folder, "run", observer="A", simulate=True)
    do_jobs(folder, "calibrate", "design", "tune")
    do_jobs(folder, "run", observer="A", simulate=True)
    tables = labctl.load(folder)[-1].tables
    assert set(tables["trials"]["test_measurement_id"]) == {*tables["lights/test"]["measurement_id"]}
    assert_meets(tables["lights/test"]["irradiance"][0], 6503, 200, duv=0.0032)
    assert [*tables["checks"]["when"]] == ["before", "after"]


def test_a_self_paced_window_waits_and_a_pause_or_a_stop_shows_the_samples_again(folder):
    own_booth(folder, count=2, repeats=0, practice_trials=0, scale_order="listed")
    prompts, asked = [], []

    async def attend(lab, event):
        if event["type"] == "prompt" and event["text"].startswith("Put in"):
            prompts.append(event["text"])
        if event.get("phase") == "rate":
            asked.append(trial := event["trial"])
            if asked == [1]:
                await asyncio.sleep(0.2)  # 20 s, where rate_s is 3
                with pytest.raises(InputError, match="outside the scale of 1 to 5"):
                    await lab.answer(1, 7)
            if trial in (3, 7) and asked.count(trial) == 1:
                lab.operator.pause() if trial == 3 else await lab.stop()
            else:
                await lab.answer(trial, 1 + trial % 5)

    assert play(folder, attend)["outcome"] == "stopped"
    assert play(folder, attend, options={"resume": True})["result"]["missed"] == 0
    assert asked == [1, 2, 3, 3, 4, 5, 6, 7, 7, 8, 9, 10]
    ratings = labctl.load(folder).ratings
    assert [*zip(ratings.scale, ratings.rating, strict=True)] == [*zip(SCALES, [2, 3, 4, 5, 1], strict=True)] * 2
    assert ratings.response_s[0] > 15
    sides = [[row.first, row.second][:: -1 if row.swapped else 1] for row in ratings[::5].itertuples()]
    assert prompts == [
        f"Put in {left!r} on the left and {right!r} on the right." for left, right in sides for _ in "12"
    ]


def test_a_missed_scale_and_a_whole_showing_that_is_repeated_come_again(folder):
    own_booth(folder, count=2, repeats=0, practice_trials=0, self_paced=False, rate_s=20)
    asked = []

    async def attend(lab, event):
        if event.get("phase") == "rate":
            asked.append(trial := event["trial"])
            if trial != 9:
                await lab.answer(trial, 2 if trial <= 5 else 4)
            if trial == 7:
                with pytest.raises(InputError, match="still in view"):
                    await amend_in(lab, 6, "", repeat=True, whole=True)
                await amend_in(lab, 2, "the wrong tile", repeat=True, whole=True)

    assert play(folder, attend)["result"]["missed"] == 0
    assert asked == [*range(1, 17)]
    ratings = labctl.load(folder).ratings
    assert set(ratings.rating) == {4}
    assert ratings.groupby(["condition", "scale"]).size().tolist() == [1] * 10
    assert ratings.showing.tolist() == [2] * 4 + [3] * 5 + [4]
    assert ratings.scale.tolist()[4:9] == labctl.load(folder).trials.scale.tolist()[:5]


def test_a_missing_sample_is_skipped_also_through_a_resume_and_nothing_is_repeated_after_the_end(folder):
    own_booth(folder, count=3, repeats=0, practice_trials=0)
    prompts, asked = [], []

    async def attend(lab, event):
        if event["type"] == "prompt" and event["text"].startswith("Put in"):
            prompts.append(event["text"])
            if len(prompts) in (2, 3):
                await (lab.operator.confirm(event["id"], "skip") if len(prompts) == 2 else lab.stop())
                return True
        if event.get("phase") == "rate":
            asked.append(event["trial"])
            await lab.answer(event["trial"], 3)
        return False

    play(folder, attend)
    assert play(folder, attend, options={"resume": True})["result"]["missed"] == 5
    assert asked == [1, 2, 3, 4, 5, 11, 12, 13, 14, 15]
    with Journal(next(folder.glob("runs/*/journal.sqlite"))) as journal:
        playlist = Playlist.from_journal(journal.first(Scheduled), journal)
    with pytest.raises(InputError, match="cannot come again"):
        void_trial(playlist, 15, "", repeat=True)


def test_exported_ratings_keep_their_roles_and_the_ends_of_their_scales(folder):
    set_in(semantic_study(folder, repeats=0), "stimuli", 'roles = ["glaze", "rim"]')
    edit(folder / "study.toml", 'high_label = "light"', 'high_label = "light"\nlow = -3\nhigh = 3')
    do_jobs(folder, "run", observer="A", simulate=True)
    do_jobs(folder, "run", observer="A", simulate=True, options={"new_visit": True})
    json_of("-C", folder, "samples", "export", folder / "s.csv", "--lab")
    ours, again = (
        labctl.fit_semantic(*each, networks=False)
        for each in ([folder], [folder / "s.csv", labctl.load(folder).ratings])
    )
    assert (again.roles, again.stimuli, again.scales["dark-light"].low) == (("glaze", "rim"), 12, -3)
    assert again.scales["cold-warm"].rmse_constant == pytest.approx(ours.scales["cold-warm"].rmse_constant)


def test_no_rating_is_asked_for_until_a_pad_has_drawn_the_stimulus(folder, monkeypatch):
    monkeypatch.setattr("labctl.job.pad_display.DRAWN_WITHIN_S", 0.05)
    phases = []

    async def attend(lab, event):
        phases.append(event.get("phase"))
        if event["type"] == "prompt" and "The pad did not show" in event["text"]:
            return await lab.stop()
        return None

    assert play(semantic_study(folder), attend)["outcome"] == "stopped"
    assert [*filter(None, phases)] == ["adaptation", "rest"]


def test_photographs_are_checked_before_a_session_and_may_not_change(folder):
    from PIL import Image

    (photographs := semantic_study(folder, shown_as="photograph") / "photographs").mkdir()
    for name in [*LAB][1:]:
        Image.new("RGB", (8, 8), "red").save(photographs / f"{name.upper()}.png")
    with pytest.raises(InputError, match=r"named like grey\.jpg"):
        do_jobs(folder, "run", observer="A", simulate=True)
    (photographs / "grey.jpg").write_text("no picture")
    with pytest.raises(InputError, match=r"grey\.jpg"):
        do_jobs(folder, "run", observer="A", simulate=True)
    Image.new("RGB", (8, 8), "grey").save(photographs / "grey.jpg")
    do_jobs(folder, "run", observer="A", simulate=True)
    Image.new("RGB", (8, 8), "blue").save(photographs / "grey.jpg")
    with pytest.raises(InputError, match="has changed since observers began"):
        do_jobs(folder, "run", observer="B", simulate=True)
    set_keys(folder / "study.toml", shown_as="swatch")
    assert do_jobs(folder, "run", observer="B", simulate=True)["trials"] == 35


@pytest.mark.thorough
def test_a_study_is_fitted_reported_and_asked_for_suggestions(folder):
    colours = np.random.default_rng(1).uniform((20, -20, -20), (90, 20, 30), (20, 3))
    add_samples(semantic_study(folder, count=30), {f"<g{n}>": tuple(lab) for n, lab in enumerate(colours)})
    with pytest.raises(InputError, match="no simulated ratings"):
        labctl.suggest(folder, "light")
    for observer in "ABC":
        do_jobs(folder, "run", observer=observer, simulate=True)
    fit = labctl.fit_semantic(folder, networks=False)
    by_pandas = (
        labctl.load(folder).ratings.query("kind == 'trial' and scale == 'dark-light'").groupby("condition").rating
    )
    assert sorted(each.score for each in fit.scales["dark-light"].by_stimulus) == pytest.approx(
        sorted(by_pandas.mean())
    )
    assert fit.model.lab[fit.model.names.index("jade (as shown)")][1] > -60

    add_samples(folder, {"snow": (97, 0, 0), "chalk": (96, 0, 2), "TAN": (10, 0, 0)})
    for name, lab in {"jade": LAB["jade"], "tan": (10, 0, 0)}.items():
        assert tuple(labctl.suggest(folder, "warm", fix=name).suggestions[0].colours[0].lab) == lab
    assert "as shown" not in str(labctl.suggest(folder, "warm", count=100, apart=0))
    found = labctl.suggest(folder, {"light": 5}, count=1)
    assert found.simulated
    assert min(each.lab[0] for each in found.suggestions[0].colours) > 70
    assert "snow" in labctl.read_semantic_model(folder).names
    page = labctl.write_report(folder).read_text(encoding="utf-8")
    assert "Outside sRGB: jade" in page
    assert "<g1>" not in page

    exported = json_of("-C", folder, "export", "--ratings", folder / "r.csv")
    json_of("-C", folder, "samples", "export", folder / "s.csv", "--lab")
    again = labctl.fit_semantic(folder / "s.csv", folder / "r.csv", networks=False)
    assert (again.simulated, again.ratings) == (True, exported["ratings"]["rows"])
    assert again.scales["cold-warm"].reliability.alpha == pytest.approx(fit.scales["cold-warm"].reliability.alpha)
    withdraw(folder, "A")
    assert not [*(folder / "reports").iterdir()]


@pytest.mark.parametrize(
    ("old", "new", "named"), [('"lively"', '"bright"', "scales"), ("count = 6", "count = 5", "stimuli.count")]
)
def test_stimuli_that_real_observers_have_rated_cannot_change(folder, old, new, named):
    (own_booth(folder) / "rig.toml").write_text('format_version = 1\nname = "A booth"\n')
    add_samples(folder)
    ledger = ledger_of(folder)
    assert not ledger.stamp.simulated
    ledger.add(frozen := current_stimuli(read_setup(folder).study, ledger))
    assert current_stimuli(read_setup(folder).study, ledger) == frozen
    edit(folder / "study.toml", old, new)
    with pytest.raises(InputError, match=f"{named}.* has changed since observers began"):
        current_stimuli(read_setup(folder).study, ledger)


@pytest.mark.thorough
def test_a_lost_lamp_voids_every_scale_of_the_last_showing_and_no_other(folder):
    semantic_study(folder, shown_as="sample", kind="singles", count=3, repeats=0, practice_trials=0)
    set_in(folder, "session", "measured_check = false")
    set_keys(folder / "rig.toml", warm_up_s=0)
    set_keys(folder / "profiles" / "simulated-cube.toml", timeout_s=0.2)
    do_jobs(folder, "calibrate", "design", "tune")

    async def attend(lab, event):
        faults = lab.bench.faults["test"]
        if event.get("phase") == "rate":
            if event["trial"] == 8:
                faults.unplug()
            await lab.answer(event["trial"], 1 if 6 <= event["trial"] <= 10 else 4)
        elif event["type"] == "instrument_lost" and faults.is_unplugged:
            faults.replug()

    assert play(folder, attend)["outcome"] == "done"
    study = labctl.load(folder)
    trials = study[-1].tables["trials"]
    assert trials["trial"][trials["voided"]].tolist() == [6, 7, 8, 9, 10]
    assert set(study.ratings.rating) == {4}
    assert study.ratings.groupby(["condition", "scale"]).size().tolist() == [1] * 15


def answer_in_person(folder, observer, stop_at=None, **options):
    """In real time. Returns the prompts."""

    async def main():
        prompts = []
        async with open_lab(folder) as lab:
            async for event in lab.follow("run", observer=observer, **options):
                if event["type"] == "prompt":
                    prompts.append(event["text"])
                    await lab.operator.confirm(event["id"])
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
        forecast(read_setup(folder)).items()
        >= {"simulated": False, "next": "0003-session-P01 is unfinished. Run `labctl resume --observer P01`."}.items()
    )
    answer_in_person(folder, "P01", options={"resume": True})
    do_jobs(folder, "run", observer="T", simulate=True)
    for _ in ("as init wrote it", "and once it is edited"):
        ratings, fit = labctl.load(folder).ratings, labctl.fit_semantic(study=folder, networks=False)
        assert (set(ratings.observer), len(ratings), ratings.simulated.any()) == ({"P01"}, 15, False)
        assert (fit.simulated, [*fit.left_out.values()]) == (False, ["simulated"] * 2)
        (folder / "rig.toml").write_text('format_version = 1\nname = "Booth"\n', encoding="utf-8")
