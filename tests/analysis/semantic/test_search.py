"""Suggestions, against a search by brute force and the simulated raters' truth; their picture; and their screen."""

import asyncio
import itertools
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import labctl
from labctl.analysis.semantic import search
from labctl.errors import InputError
from labctl.imaging.vessel import vessel
from labctl.tui import suggest_pane
from labctl.tui.suggest_app import SuggestApp
from labctl_simulators.impressions import true_scores
from tests.support.commands import labctl as run
from tests.support.commands import labctl_json
from tests.support.glaze_ratings import NAMES, SCALES, fitted, glazes, means_table, samples_table, some_pairs

WISH = {"cold-warm": 3.5, "quiet-lively": 2.5}


@cache
def with_roles():
    table = means_table({"pale": glazes()[some_pairs(60), 0] @ [0.8, 0.2]}, some_pairs(60))
    return labctl.fit_semantic(samples_table(), table, roles=("body", "trim"), networks=False).model


@cache
def of_singles():
    """Only the darker samples are rated, and noisily."""
    table = samples_table()[lambda each: each.L < 55]
    table = table.assign(pale=table.L + np.random.default_rng(0).normal(0, 1, len(table)))[["name", "pale"]]
    return labctl.fit_semantic(samples_table(), table, ends=(0, 100), networks=False).model


def names_of(found):
    return [each.name for each in found.suggestions]


@pytest.mark.parametrize(("weight", "apart", "count"), [(1, 10, 5), (8, 0, 4), (0.2, 30, 12)])
def test_the_search_is_that_of_brute_force(weight, apart, count):
    model, pairs, expected = fitted().model, np.array([*itertools.combinations(range(len(NAMES)), 2)]), []
    scores, variances = model.predict(*pairs.T)
    costs = weight * ((scores[0] - 3.5) ** 2 + variances[0]) + (scores[2] - 2.5) ** 2 + variances[2]
    for pair in pairs[np.argsort(costs)]:
        labs = glazes()[pair]
        gaps = [np.linalg.norm(labs[::way] - glazes()[each], axis=1).max() for each in expected for way in (1, -1)]
        if min(gaps, default=np.inf) >= apart and len(expected := [*expected, pair]) == count:
            break
    found = labctl.suggest(model, WISH, weights={"warm": weight}, apart=apart, count=count)
    assert [sorted(each.places) for each in found.suggestions] == np.array(expected).tolist()
    assert all(each.colours[0].lab[0] >= each.colours[1].lab[0] for each in found.suggestions)


def test_suggestions_meet_wishes_twice_as_well_as_the_papers_networks():
    def truth(pairs):
        return np.column_stack([1 + 4 * true_scores(scale, glazes()[np.array(pairs)]) for scale in SCALES])

    wishes, misses = truth(some_pairs(60, 5)), []
    for paper in (None, "dE76"):
        asked = [labctl.suggest(fitted().model, dict(zip(SCALES, each, strict=True)), paper=paper) for each in wishes]
        misses.append(np.sqrt(np.mean((truth([each.suggestions[0].places for each in asked]) - wishes) ** 2)))
    assert misses[0] < 0.2
    assert misses[0] < misses[1] / 2


def test_doubt_grows_away_from_the_rated_colours_and_counts_against_them():
    known, unknown = (labctl.suggest(of_singles(), {"pale": each}).suggestions[0] for each in (35, 90))
    assert (len(known.colours), known.colours[0].lab[0]) == (1, pytest.approx(35, abs=2))
    assert unknown.scores["pale"].sd > 1.5 * known.scores["pale"].sd
    assert unknown.miss > abs(unknown.scores["pale"].score - 90) / 100


def test_a_score_goes_towards_its_word():
    ways = [{"cold-warm": 2}, {"Cold Warm": 2}, {"WARM": 2}, {"cold": 4}, ["cold"], "cold"]
    assert [labctl.suggest(fitted().model, each).wanted for each in ways] == [{"cold-warm": 2}] * 6
    assert labctl.suggest(fitted().model, WISH, weights={"quiet": 0}).wanted == {"cold-warm": 3.5}


def test_it_says_when_nothing_comes_close():
    assert labctl.suggest(fitted().model, WISH).close
    found = labctl.suggest(fitted().model, {"warm": 5, "lively": 1})
    assert (found.close, found.message[:20]) == (False, "Nothing comes close.")


def test_a_fixed_sample_keeps_its_role():
    assert all(name.startswith("red-01 + ") for name in names_of(labctl.suggest(fitted().model, WISH, fix="RED-01")))
    as_body, either = (labctl.suggest(with_roles(), {"pale": 70}, fix="black-01", role=r) for r in ("Body", None))
    assert (as_body.close, as_body.suggestions[0].colours[0].name) == (False, "black-01")
    assert (either.close, dict(either.suggestions[0].colours[1])["role"]) == (True, "trim")
    assert names_of(either)[0].endswith(" + black-01")


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({}, {}, "The scales are cold-warm"),
        ({"wram": 4}, {}, "Did you mean 'warm'"),
        ({"warm": 6}, {}, "from 1 to 5"),
        ({"warm": np.nan}, {}, "from 1 to 5"),
        ({"warm": 4, "cold": 4}, {}, "two scores"),
        (["cold-warm"], {}, "Give cold-warm a score"),
        (WISH, {"weights": {"warm": -1}}, "weight of warm"),
        (WISH, {"weights": {"soft": 2}}, "no score"),
        (WISH, {"fix": "red-1"}, "Did you mean 'red-"),
        (WISH, {"fix": "red-01", "role": "body"}, "--roles"),
        (WISH, {"count": 0}, "1 to 100"),
        (WISH, {"paper": "dE76"}, "every scale"),
    ],
)
def test_bad_wishes_are_refused_with_the_cause(scores, options, message):
    with pytest.raises(InputError, match=message):
        labctl.suggest(fitted().model, scores, **options)


def test_too_large_a_table_is_refused_but_a_fixed_sample_needs_none(monkeypatch):
    monkeypatch.setattr(search, "MOST_SCORES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        labctl.suggest(fitted().model, WISH)
    assert len(labctl.suggest(fitted().model, WISH, fix="red-01").suggestions) == 5


def test_a_nudge_goes_to_the_nearest_sample_that_way():
    lab = np.array([[50.0, 0, 0], [49, 1, 0], [56, 2, 0], [55, 0, 20], [80, 0, 0]])
    assert [
        search.next_sample_along(lab, 0, 0, 1),
        search.next_sample_along(lab, 0, 0, 1, taken=2),
        search.next_sample_along(lab, 0, 2, 1),
    ] == [2, 3, 3]
    assert search.next_sample_along(lab, 4, 0, 1) is None


def test_the_vessels_lit_side_has_each_glazes_colour():
    pixels = vessel([[200, 60, 40], [30, 90, 160]], 120, (200, 200, 200)).reshape(-1, 3).astype(int)
    body, trim = ((np.abs(pixels - each).max(axis=1) < 12).mean() for each in ([200, 60, 40], [30, 90, 160]))
    assert body > 0.05 > trim > 0.005


def test_a_mask_takes_the_first_colour_in_its_largest_region(tmp_path):
    mask = Image.new("RGB", (100, 100), "white")
    mask.paste("red", (10, 10, 90, 70))
    mask.paste("blue", (10, 70, 90, 90))
    mask.save(tmp_path / "mask.png")
    found = labctl.suggest(fitted().model, WISH, count=1)
    with Image.open(labctl.draw_suggestions(found, tmp_path / "out.png", tmp_path / "mask.png")) as image:
        counts = pd.Series([f"#{bytes(each).hex()}" for each in np.asarray(image).reshape(-1, 3)[::7]]).value_counts()
        assert image.text["Description"] == f"SIMULATED. {names_of(found)[0]}"
    assert [*counts.index[1:3]] == [colour.hex for colour in found.suggestions[0].colours]
    with pytest.raises(InputError, match="overwrites nothing"):
        labctl.draw_suggestions(found, tmp_path / "out.png")


def on_screen(path, doing):
    async def main():
        async with SuggestApp(pane := suggest_pane.SuggestPane(path)).run_test(size=(80, 24)) as pilot:

            async def press(*keys):
                await pilot.press(*keys)
                await pilot.app.workers.wait_for_complete()
                await pilot.pause()
                return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())

            await press()
            await doing(pane, press)

    asyncio.run(main())


@pytest.mark.parametrize("quick_scores", [500_000, pytest.param(0, marks=pytest.mark.thorough)])
def test_the_screen_follows_the_scales_fixes_nudges_and_saves(tmp_path, monkeypatch, quick_scores):
    monkeypatch.setattr(suggest_pane, "_QUICK_SCORES", quick_scores)
    fitted().model.save(path := tmp_path / "model.json")

    async def design(pane, press):
        text = await press("right", "right", "up", "enter", *"2,5", "enter")
        assert pane.designing.wish.targets == {0: 3.5, 2: 2.5}
        assert all(part in text for part in ["SIMULATED", "▀", *names_of(labctl.suggest(path, WISH))])
        before = pane.designing.choice.colours
        await press("c", "L")
        first, nudged = pane.designing.choice.colours
        assert (first, nudged.lab[0] > before[1].lab[0]) == (before[0], True)
        assert "fixed" in await press("f", "space")
        assert {each.colours[1].name for each in pane.designing.found} == {nudged.name}
        assert pane.designing.wish.targets == {0: 3.5}
        assert "Saved" in await press("n", "s", "enter")
        with Image.open(tmp_path / "choice-1.png") as image:
            assert pane.designing.found[1].name in image.text["Description"]

    on_screen(path, design)


@pytest.mark.thorough
def test_the_screen_waits_for_a_model_and_takes_every_key(tmp_path):
    keys = ["left", "space", "n", *"lLaAbBcfw<>N", "space", "f", "w", "f", "down", "right"]

    async def design(pane, press):
        assert "no semantic model yet" in await press(*keys)
        for model in (of_singles(), with_roles(), fitted().model):
            model.save(tmp_path / "model.json")
            pane.redraw()
            await press()
            assert model.scales[0].name.partition("-")[0] in await press(*keys)
        assert "unknown sample" in await press("g", *"[b]", "enter")

    on_screen(tmp_path / "model.json", design)


@pytest.mark.thorough
def test_the_command_prints_and_draws(tmp_path):
    fitted().model.save(path := tmp_path / "model.json")
    arguments = ["semantic", "suggest", "warm=3,5", "quiet-lively=2.5", "--model", path]
    found = labctl_json(tmp_path, *arguments, "--picture", tmp_path / "out.png")
    assert [each["name"] for each in found["suggestions"]] == names_of(labctl.suggest(path, WISH))
    assert (tmp_path / "out.png").exists()
    assert run(tmp_path, *arguments).stdout.startswith("[SIMULATED] These come close.")
    for wrong, message in [(["soft=very"], "no number"), (["--ui"], "needs a terminal")]:
        done = run(tmp_path, *arguments, *wrong)
        assert (done.returncode, message in done.stderr) == (2, True)
