"""The response pad, in headless Chromium."""

import io
import os
import shutil

import httpx
import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import labctl
from labctl.errors import InputError
from labctl.study.daemon_address import Address
from tests.support.adjustments import brief_adjustment
from tests.support.choice_studies import CATEGORIES, choices_of_swatches
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.semantic_studies import semantic_study, set_in
from tests.support.studies import make_brief
from tests.support.waiting import wait_for


@pytest.fixture
def page():
    if not (path := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(executable_path=path, chromium_sandbox=not is_root, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 800, "height": 400}, has_touch=True)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


def go_until(client, run, phase, trial):
    for event in client.events(run, 0):
        if event["type"] == "prompt" and (client.status()["prompt"] or {}).get("id") == event["id"]:
            client.confirm(event["id"])
        if (event.get("phase"), event.get("trial")) == (phase, trial):
            return


def touch(page, share):
    track = page.locator("#slider").bounding_box()
    page.touchscreen.tap(track["x"] + share * track["width"], track["y"] + track["height"] / 2)


@pytest.mark.thorough
def test_an_observer_answers_on_the_pad_through_a_reload_a_dropout_and_a_crash(tuned, page):
    make_brief(tuned, rest_s=0.3, view_s=0.3, rate_s=2.5, question="<b>Alike?</b>", block_size=9)
    with labctl.connect(tuned) as client:
        run = client.start("run", observer="A")
        url, said = labctl_json(tuned, "pad")["url"], []
        assert url.startswith("http://127.0.0.1:")
        page.on("requestfinished", lambda request: said.append(request.url))
        page.goto(url)
        expect(page.locator("#mark")).to_have_text("SIMULATED")
        page.touchscreen.tap(400, 200)  # early

        def begin(trial):
            go_until(client, run, "rate", trial)
            page.wait_for_function("trial => sight?.window?.trial === trial", arg=trial)
            expect(page.locator("#question")).to_have_text("<b>Alike?</b>")
            expect(page.locator("#thumb")).to_be_hidden()
            expect(page.locator("#confirm")).to_be_disabled()

        def confirm():
            page.locator("#confirm").dispatch_event("click")
            expect(page.locator("#stored")).to_be_visible()

        begin(1)
        touch(page, 0.25)
        page.reload()
        expect(page.locator("#slider")).to_have_attribute("aria-valuenow", "2.5")
        confirm()

        begin(2)  # the answer arrives, and its acknowledgement does not
        page.route("**/answer*", lambda route: (route.fetch(), route.abort()), times=2)
        touch(page, 1.05)
        confirm()

        begin(3)
        page.context.set_offline(True)
        touch(page, 0.5)
        page.locator("#confirm").dispatch_event("click")
        page.wait_for_timeout(300)
        page.context.set_offline(False)
        expect(page.locator("#stored")).to_be_visible()

        begin(4)  # set and never confirmed, by a finger that then stays down
        page.mouse.move(400, page.locator("#slider").bounding_box()["y"] + 20)
        page.mouse.down()
        begin(5)
        page.mouse.move(600, 200)
        expect(page.locator("#thumb")).to_be_hidden()
        page.mouse.up()

        psutil.Process(client.status()["pid"]).kill()
        expect(page.locator("#status")).to_contain_text("No connection")
        wait_for(lambda: client.status()["state"] == "stopped")
        client.start("run", observer="A", resume=True)
        for event in client.events(run):
            if event["type"] == "prompt":
                client.confirm(event["id"])
            elif event.get("phase") == "rate":
                break
        expect(page.locator("#slider")).to_be_visible()
        touch(page, 0.8)
        confirm()
        assert client.status()["pad"] == "connected"
        client.stop()

    tables = labctl.load(tuned / "runs" / run).tables
    assert tables["trials"]["rating"][:5].tolist() == pytest.approx([2.5, 10, 5, 5, 8], abs=0.02)
    assert tables["trials"]["source"][:5].tolist() == ["pad", "pad", "pad", "pad (unconfirmed)", "pad"]
    assert tables["rejections"]["entry"].tolist() == ["touch"]
    assert all(each.startswith(url.partition("#")[0]) for each in said)


def test_the_pads_token_only_answers_its_own_session_and_tells_nothing(tuned):
    make_brief(tuned, rest_s=0.1, view_s=0.1, rate_s=30)
    assert "No one's session" in run_labctl(tuned, "pad").stderr
    with labctl.connect(tuned) as client, httpx.Client(trust_env=False) as http:
        run = client.start("run", observer="Zebedee")
        assert client.status()["pad"] is None  # nothing listens until it is asked for
        for host in ("0.0.0.0", "pad.example"):
            with pytest.raises(InputError, match="cannot be served"):
                client.pad(host)
        base, token = client.pad()["url"].split("#")
        paired, daemon = {"Authorization": f"Bearer {token}"}, psutil.Process(client.status()["pid"])
        listening = [each.laddr for each in daemon.net_connections() if each.status == "LISTEN"]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        go_until(client, run, "rate", 1)

        sight = http.get(f"{base}sight", headers=paired)
        assert sight.json()["window"]["trial"] == 1
        assert not [word for word in ("Rf", "K-", "Zebedee", "mixed", "drives") if word in sight.text]
        answer = f"{base}answer?trial=1&confirmed=true&opened_s={sight.json()['window']['opened_s']}&rating="
        stale = f"{base}answer?trial=1&confirmed=true&opened_s=0&rating=1"
        assert "earlier showing" in http.post(stale, headers=paired).text
        assert [http.get(f"{base}sight").status_code, http.post(f"{answer}1").status_code] == [401, 401]
        for path in ("status", f"events?run={run}", "openapi.json"):
            assert http.get(base + path, headers=paired).status_code == 404
        assert http.get(f"http://127.0.0.1:{Address.of(tuned).port}/status", headers=paired).status_code == 401
        assert [http.post(answer + each, headers=paired).status_code for each in ("nan", "11", "4", "4")] == [
            400,
            400,
            200,
            200,
        ]
        assert {http.post(f"{answer}5", headers=paired).status_code for _ in range(40)} == {400}
        client.stop()
        assert [http.post(answer + each, headers=paired).status_code for each in "45"] == [200, 400]
        assert http.post(f"{base}stray", headers=paired).status_code == 200
        assert labctl.load(tuned / "runs" / run).attrs["outcome"] == "stopped"
        rejections = labctl.load(tuned / "runs" / run).tables["rejections"]
        assert len(rejections["entry"]) == 20
        assert (rejections["entry"][0], rejections["reason"][0]) == ("1", "that was for an earlier showing")

        client.start("run", observer="next")
        assert http.get(client.pad()["url"].split("#")[0] + "sight", headers=paired).status_code == 401


@pytest.mark.parametrize("shown_as", ["swatch", "photograph"])
def test_the_pad_shows_a_pair_on_grey_and_the_run_records_its_display(folder, page, shown_as):
    semantic_study(folder, shown_as=shown_as, count=0, repeats=0, practice_trials=0, scale_order="listed")
    set_in(folder, "stimuli", 'listed = [["red", "jade"]]')
    colours = {"red": (255, 0, 0), "jade": (0, 163, 112)}  # by colour-science, and the second clipped
    if shown_as == "photograph":
        (folder / "photographs").mkdir()
        colours = {"red": (200, 100, 50), "jade": (20, 90, 160)}
        for name, colour in colours.items():
            Image.new("RGB", (64, 64), colour).save(folder / "photographs" / f"{name}.tif")
    with labctl.connect(folder) as client:
        run = client.start("run", observer="A")
        page.goto(client.pad()["url"])
        go_until(client, run, "rate", 1)
        for trial, word in enumerate(["cold", "hard", "dark", "artificial", "quiet"], 1):
            expect(page.locator("#low")).to_have_text(word)
            if trial == 3:
                if shown_as == "photograph":
                    page.route("**/photograph*", lambda route: route.abort())
                    page.reload()
                    page.wait_for_timeout(3200)
                    expect(page.locator("#form")).to_be_hidden()
                    with pytest.raises(InputError, match="no pad is showing"):
                        client.answer(3, 1)
                    page.unroute("**/photograph*")
                page.reload()
                expect(page.locator("#form")).to_be_visible()
                expect(page.locator("#stimulus > *")).to_have_count(2)
                screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
                assert "jade" not in page.evaluate("JSON.stringify(sight)")
            touch(page, 0.3) if trial == 1 else page.keyboard.press(str(trial))
            page.keyboard.press("Enter")
        client.wait(run)

    loaded = labctl.load(folder / "runs" / run)
    assert loaded.ratings.rating.tolist() == [2, 2, 3, 4, 5]
    left, right = ["jade", "red"][:: -1 if loaded.ratings.swapped[0] else 1]
    seen = [screen.getpixel(at) for at in [(350, 120), (450, 120), (20, 120)]]
    assert np.abs(np.subtract(seen, [colours[left], colours[right], (119, 119, 119)])).max() <= 2
    assert loaded.frame("displays")[["width_px", "gamut"]].to_numpy().tolist() == [[800, "sRGB"]]
    assert loaded.frame("shown_samples").set_index("name").out_of_gamut.to_dict() == {"jade": True, "red": False}


@pytest.mark.thorough
def test_a_swatch_is_chosen_by_a_tap_and_every_category_fits_a_phone(folder, page):
    page.set_viewport_size({"width": 360, "height": 700})
    with labctl.connect(choices_of_swatches(folder)) as client:
        run = client.start("run", observer="A")
        page.goto(client.pad()["url"])
        go_until(client, run, "rate", 1)
        options, swatches = page.locator("#options button"), page.locator("#stimulus > *")
        expect(options).to_have_text(["left", "right"])
        expect(page.locator("#question")).to_have_text("Which is <b>better</b>?")
        expect(page.locator("#confirm")).to_be_disabled()
        for side in (0, 1):
            assert options.nth(side).bounding_box()["x"] == pytest.approx(swatches.nth(side).bounding_box()["x"], abs=1)
        red = ["rgb(255, 0, 0)" in each.get_attribute("style") for each in swatches.all()].index(True)
        options.nth(1 - red).tap()
        swatches.nth(red).tap()
        page.reload()
        expect(options.nth(red)).to_be_checked()
        page.locator("#confirm").dblclick()

        expect(options).to_have_text(CATEGORIES)
        expect(page.locator("#place")).to_have_text("2 / 2")
        swatches.first.tap()
        expect(page.locator("#confirm")).to_be_disabled()
        for option in options.all():
            expect(option).to_be_in_viewport(ratio=1)
        options.nth(3).tap()
        page.keyboard.press("Enter")
        client.wait(run)

    trials = labctl.load(folder / "runs" / run).tables["trials"]
    assert (trials["rating"].tolist(), trials["chosen"][0]) == ([red + 1, 4], "red")


@pytest.fixture
def two_axes(folder):
    return brief_adjustment(folder, "vary = { cct_k = [-500, 500], duv = [-0.01, 0.01] }\nsteps = 5\ntrials = 2\n")


@pytest.mark.thorough
def test_a_held_button_steers_until_it_is_let_go_and_the_pad_shows_no_position(two_axes, page):
    with labctl.connect(two_axes) as client:
        run = client.start("run", observer="A")
        page.goto(client.pad()["url"])
        go_until(client, run, "rate", 1)
        page.get_by_text("cooler").tap()
        shown = page.locator("main").inner_html()
        page.get_by_text("pinker").hover()
        with page.expect_response("**/adjust?*"):
            page.mouse.down()
        for _ in range(4):
            page.wait_for_event("response", lambda response: "steps=0%2C-1" in response.url)
        page.mouse.up()
        page.wait_for_timeout(300)
        last_event = client.status()["last_event"]
        page.wait_for_timeout(400)
        assert (client.status()["last_event"], page.locator("main").inner_html()) == (last_event, shown)
        page.locator("#confirm").tap()
        page.wait_for_function("() => sight?.window?.trial === 2")
        client.stop()
    run = labctl.load(two_axes)[-1]
    assert run.tables["adjustments"]["cct_k_by"][:2].tolist() == [0, 1]
    assert run.tables["adjustments"]["duv_position"][run.tables["adjustments"]["trial"] == 1][-1] == 0
    assert run.tables["settings"]["at_end"][1]
