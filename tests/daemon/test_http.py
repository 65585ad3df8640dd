import json
import shutil
import socket
from contextlib import closing, contextmanager

import httpx
import pytest
from openapi_spec_validator import validate
from pydantic import TypeAdapter

import labctl
from labctl.daemon.commands import COMMANDS
from tests.support.commands import labctl_json
from tests.support.studies import make_brief
from tests.support.waiting import wait_for


@contextmanager
def speaking_to(study):
    """As curl or MATLAB would."""
    api = labctl_json(study, "api")
    headers = {"Authorization": f"Bearer {api['token']}"}
    with httpx.Client(base_url=api["url"], headers=headers, trust_env=False, timeout=60) as http:
        yield http


@pytest.fixture(scope="module")
def served(tuned_original, tmp_path_factory):
    study = shutil.copytree(tuned_original, tmp_path_factory.mktemp("served") / "study")
    with labctl.connect(study) as client:
        yield client
        client.shutdown()


@pytest.fixture(scope="module")
def http(served):
    with speaking_to(served.study) as http:
        yield http


def events_in(response):
    """By the EventSource standard: the ID and the data of each."""
    fields = {}
    for line in response.iter_lines():
        if line and not line.startswith(":"):
            fields |= dict([line.split(": ", 1)])
        elif fields:
            yield fields["id"], json.loads(fields["data"])
            fields = {}


def test_strangers_and_bad_requests_are_refused_and_light_nothing(http, served):
    drives, huge = {"drives": [5] * 14}, b" " * 1_000_001
    for request, status, message in [
        ({"json": drives, "headers": {"Authorization": ""}}, 401, "labctl api"),
        ({"json": drives, "headers": {"Authorization": "Bearer 色".encode()}}, 401, "token"),
        ({"json": drives, "headers": {"Host": "lab.example"}}, 403, "Host"),
        ({"json": drives, "headers": {"Host": "127.0.0.1.lab.example"}}, 403, "Host"),
        ({"json": drives, "headers": {"Origin": "http://lab.example"}}, 403, "elsewhere"),
        ({"json": drives, "headers": {"Origin": "http://127.0.0.1:1"}}, 403, "elsewhere"),
        ({"json": drives, "headers": {"Origin": "null"}}, 403, "elsewhere"),
        ({"content": huge}, 413, "1 MB"),
        ({"content": iter([huge[:600_000]] * 2)}, 413, "1 MB"),
        ({"content": b"[" * 100_000}, 400, "not JSON"),
        ({"content": b"[1]"}, 400, "one JSON object"),
        ({"content": b'{"drives": [NaN]}'}, 400, "drives #1"),
        ({"json": {"drives": [1024] * 14}}, 400, "0-1023"),
        ({"json": {"drives": [-1] * 14}}, 400, "0-1023"),
        ({"json": {"drives": [5] * 13}}, 400, "14 whole drives"),
        ({"json": {"drives": ["5"] * 14}}, 400, "should be a number"),
        ({"json": {"drives": [10**30] * 14}}, 400, "0-1023"),
        ({"json": drives | {"cabinett": "reference"}}, 400, "Did you mean 'cabinet'"),
        ({"json": drives, "params": {"cabinet": "reference"}}, 400, "in the body"),
    ]:
        response = http.post("/set-drives", **request)
        assert response.status_code == status, request
        assert message in response.json()["error"]
        assert served.status()["state"] == "idle"
    assert "error" in http.get("/fit").json()
    assert http.get("/off").status_code == 405


def test_no_request_names_a_file(http, served):
    (served.study / "list.csv").write_text("cct_k,lux\n3000,50\n")
    for command, body, message in [
        ("start", {"job": "sweep", "options": {"file": "list.csv"}}, "no file paths"),
        ("start", {"job": "sweep", "ticket": "../list"}, "ticket is unknown"),
        ("sweep", {"points": [{"match": "list.csv", "lux": 50}]}, "unknown key 'match'"),
        ("sweep", {"points": [[1] * 14, [0.5] * 14]}, "point 2 is not 14 whole drives"),
        ("set-light", {"target": {"match": "list.csv", "lux": 50}}, "unknown key 'match'"),
        ("set-light", {"target": "list.csv"}, "should be an object"),
    ]:
        response = http.post(f"/{command}", json=body)
        assert (response.status_code, message in response.json()["error"]) == (400, True), response.text
    assert http.get("/events", params={"run": "../runs"}).status_code == 400
    assert served.wait(served.start("sweep", file=served.study / "list.csv"))["points"] == 1
    assert not [*served.study.glob(".labctl/*.ticket")]


def test_the_description_is_valid_openapi_and_true_of_the_replies(http):
    with httpx.Client(base_url=http.base_url, trust_env=False) as browser:
        api, page = browser.get("/openapi.json").json(), browser.get("/docs").text
    validate(api)
    assert api["paths"].keys() == {"/events", *(f"/{name}" for name in COMMANDS)}
    assert all(f"{path}</h2>" in page for path in api["paths"])
    assert "curl -H" in page
    for name, command in COMMANDS.items():
        (operation,) = api["paths"][f"/{name}"].values()
        assert list(operation["responses"]) == ["200", "400", "401", "403", "409", "413", "500"]
        assert ("requestBody" in operation) == command.takes_arguments

    target = {"target": {"cct_k": 3000, "lux": 50, "chroma_shifts": {"1": -0.05}}}
    steps = [("fill", {"exhibit": "ink"}), ("set-light", target), ("measure", {}), ("tune-light", target)]
    for name, body in [*steps, ("status", None), ("stop", {}), ("sweep", {"kind": "random"}), ("off", {})]:
        # curl -d calls its body a form.
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        response = (
            http.get("/status") if body is None else http.post(f"/{name}", content=json.dumps(body), headers=form)
        )
        assert response.status_code == 200, response.text
        TypeAdapter(COMMANDS[name].reply).validate_json(response.content, strict=True, extra="forbid")
        if name == "measure":
            assert http.post("/sweep").status_code == 409


@pytest.mark.thorough
def test_a_stuck_listener_holds_up_no_trial_and_one_that_reconnects_misses_no_event(tuned):
    make_brief(tuned, rest_s=1, view_s=1, rate_s=1)
    with speaking_to(tuned) as http, labctl.connect(tuned) as client, closing(socket.socket()) as stuck:
        run = client.start("run", observer="色1", speed=40)
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect((http.base_url.host, http.base_url.port))
        token = http.headers["authorization"]
        stuck.sendall(f"GET /events HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n\r\n".encode())
        for _ in range(600):  # more than the sockets between can hold
            client.note("x" * 10_000)
        heard, headers = [], {}
        while not heard or heard[-1]["type"] != "run_ended":
            with http.stream("GET", "/events", headers=headers) as response:
                for identifier, event in events_in(response):
                    heard.append(event)
                    headers["Last-Event-ID"] = identifier
                    if event["type"] == "prompt":
                        client.confirm(event["id"])
                    elif event["type"] == "phase" and event["phase"] == "rate":
                        http.post("/answer", json={"trial": event["trial"], "rating": 5})
                    if event["number"] % 97 == 0:
                        break
            if len(heard) > 700 and client.status()["state"] != "idle":
                client.stop()
        wait_for(lambda: client.status()["state"] == "idle")
        assert heard == list(client.events(run))
        assert sum(event.get("phase") == "view" for event in heard) > 10
