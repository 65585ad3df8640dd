import asyncio
import json
import shutil
import socket
import tomllib
from contextlib import ExitStack

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.daemon.mqtt import Bridge
from labctl.daemon.mqtt.privacy import anonymise
from labctl.errors import InputError
from labctl.settings import without_credentials
from labctl.study.broker import BrokerSettings
from labctl.study.folder import read_rig
from tests.support.brokers import PASSWORD, USERNAME, Broker
from tests.support.choice_studies import choices_of_lights
from tests.support.colour_science import assert_meets, lux_by_colour_science
from tests.support.commands import labctl_json
from tests.support.lab import open_lab
from tests.support.studies import edit, make_brief, sweep_study, toml_value
from tests.support.waiting import wait_for


def link(study, broker=None, **keys):
    keys = {"host": "127.0.0.1"} | ({"port": broker.port} if broker else {}) | keys
    with (study / "rig.toml").open("a", encoding="utf-8") as rig:
        rig.write("\n[mqtt]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items()))
    return study


@pytest.mark.thorough
def test_a_dashboard_gets_status_events_and_readings_across_an_outage_and_then_the_will(tuned, tmp_path):
    broker, stamp = Broker(tmp_path / "broker"), read_rig(tuned).stamp
    assert read_rig(link(tuned, broker)).stamp == stamp
    with labctl.connect(tuned) as lab:
        with broker:
            dashboard = broker.dashboard("labctl/simulated-bench")
            assert lab.check()["mqtt"]["connected"]
            lab.set_drives([20] * 14, "reference")
            reading = lab.measure("reference")
            (told,) = wait_for(lambda: dashboard.under("readings"))
            assert told["irradiance"] == pytest.approx(reading.irradiance)
            assert told["lux"] == pytest.approx(lux_by_colour_science(told["irradiance"]), rel=1e-3)
            assert (told["cabinet"], told["drives"], told["simulated"]) == ("reference", [20] * 14, True)
            dashboard.status(online=True, state="running", simulated=True)
            dashboard.publish("commands/off", '{"id": 1}')  # commands are off
            latecomer = broker.dashboard(dashboard.prefix)
            assert latecomer.status(job="manual")
            assert latecomer.heard[0].retain
            assert (lab.status()["job"], dashboard.under("replies")) == ("manual", [])
            lab.stop()
            wait_for(lambda: dashboard.under("events/run_ended"))
            dashboard.status(state="idle")
        wait_for(lambda: "No link to 127.0.0.1" in lab.status()["mqtt"]["problem"])

        run = lab.start("run", observer="A", simulate=True, screening={"age": "forty-one"})
        assert lab.wait(run)["trials"] == 28
        daemon = psutil.Process(lab.status()["pid"])
        daemon.suspend()  # until the dashboard is back too
        with broker:
            dashboard = broker.dashboard(dashboard.prefix)
            daemon.resume()
            published = run.removesuffix("-A")
            wait_for(lambda: [each for each in dashboard.under("events/run_ended") if each["run"] == published])
            told = [each for each in dashboard.under("events", "readings") if each["run"] == published]
            assert [(each["number"], each["type"]) for each in told] == [
                (e["number"], e["type"]) for e in lab.events(run)
            ]
            everything = json.dumps([*told, dashboard.status(run=published)])
            assert not [word for word in ("forty-one", "session-A", '"observer":', '"rating":') if word in everything]
            assert not [step for step in dashboard.under("events/scheduled")[0]["steps"] if step["kind"] == "repeat"]
            daemon.kill()
            assert dashboard.status(online=False)["state"] == "lost"
            assert broker.dashboard(dashboard.prefix).status(online=False)["simulated"]
    assert "Traceback" not in (tuned / ".labctl" / "daemon.log").read_text(encoding="utf-8")


@pytest.mark.thorough
def test_commands_have_replies_and_none_is_run_twice(tuned, tmp_path):
    with Broker(tmp_path / "broker") as broker, labctl.connect(tuned) as lab:
        link(make_brief(tuned), broker, commands=True, prefix="lab/room 2")
        dashboard, next_door = broker.dashboard("lab/room 2"), broker.dashboard("lab/room 3")
        dashboard.publish("commands/sweep", '{"id": "old"}', retain=True)
        lab.check()
        assert "retained" in wait_for(lambda: dashboard.under("replies"))[0]["error"]
        dashboard.publish("commands/sweep", "", retain=True)
        next_door.publish("commands/sweep", '{"id": "theirs"}')
        assert dashboard.command("status")["result"]["run"] is None

        for name, arguments, message in [
            ("shutdown", {}, "no such command"),
            ("answer", {"trial": 1, "rating": 5}, "set observers = true"),
            ("set-drives", {"drives": [1023] * 14}, "max_lux"),
            ("set-drives", {"drives": [5] * 14, "id": None}, "never used before"),
            ("fill", {"exhibit": None}, "someone at the rig"),
            ("sweep", {"file": "list.csv"}, "unknown argument 'file'"),
        ]:
            assert message in dashboard.command(name, **arguments)["error"]
        assert dashboard.command("set-light", id="first", target={"cct_k": 3000, "lux": 50})["ok"]
        assert dashboard.command("measure")["result"]["cct_k"] == pytest.approx(3000, abs=150)
        tuned_light = dashboard.command("tune-light", target={"cct_k": 4000, "lux": 40})["result"]
        assert_meets(tuned_light["irradiance"], 4000, 40)
        assert dashboard.command("off", id="dark")["result"]["dark"]
        assert "come before" in dashboard.command("set-light", id="first", target={"cct_k": 3000, "lux": 50})["error"]
        assert lab.status()["state"] == "idle"

        run = dashboard.command("sweep", points=[[10] * 14, [30] * 14])["result"]["run"]
        swept = labctl.load(lab.wait(run)["hdf5"]).tables["sweep"]
        lab.shutdown()
        assert dashboard.status(online=False)["state"] == "stopped"
        told = [each for each in dashboard.under("readings") if each["type"] == "sweep_reading"]
        assert [each["lux"] for each in told] == pytest.approx(list(swept["lux"]))

        run = lab.start("run", observer="A")  # in another daemon
        dashboard.status(online=True, run=run.removesuffix("-A"))
        assert "come before" in dashboard.command("off", id="dark")["error"]
        assert "is running" in dashboard.command("set-drives", drives=[5] * 14)["error"]
        assert dashboard.command("pause")["ok"]
        assert lab.status()["pausing"]
        assert dashboard.command("stop")["result"] == {"stopped": run.removesuffix("-A")}

        for number in range(1200):
            dashboard.publish("commands/set-drives", json.dumps({"id": number, "drives": [5] * 14}), wait=False)
        assert dashboard.command("off")["ok"]
        assert lab.status()["state"] == "idle"

        dashboard.publish("status", '{"daemon": "another room", "online": true}')
        assert "Give each rig its own" in dashboard.command("set-drives", drives=[5] * 14)["error"]
        edit(tuned / "rig.toml", "commands = true", "commands = false")
        assert dashboard.status(mqtt={"connected": True, "prefix": "lab/room 2", "commands": False, "problem": ""})
        assert next_door.under("status", "events", "replies") == []


@pytest.mark.thorough
def test_tls_and_a_password_work_and_reach_no_file_or_message(folder, tmp_path):
    with Broker(tmp_path / "broker", secured=True) as broker, labctl.connect(sweep_study(folder)) as lab:
        dashboard = broker.dashboard("labctl")
        link(folder, broker, username=USERNAME, password=PASSWORD, tls=True)
        assert "certificate verify failed" in lab.check()["mqtt"]["problem"]
        shutil.copy(broker.folder / "ca.pem", folder)
        edit(folder / "rig.toml", "tls = true", 'ca_file = "ca.pem"\n# was: an older secret')
        assert lab.check()["mqtt"]["connected"]
        lab.wait(lab.start("sweep", points=[[10] * 14]))
        labctl_json(folder, "report")
        wait_for(lambda: any(each.topic.endswith("run_ended") for each in dashboard.heard))

        (tmp_path / "secret").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")
        edit(folder / "rig.toml", f"password = {toml_value(PASSWORD)}", f"password_file = '{tmp_path / 'secret'}'")
        assert lab.check()["mqtt"]["connected"]
        edit(folder / "rig.toml", USERNAME, "someone")
        assert not lab.check()["mqtt"]["connected"]
        lab.shutdown()
        stored = [file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.name != "rig.toml"]
        assert sum(b"withheld" in content for content in stored) >= 2
        for content in stored + [message.payload for message in dashboard.heard]:
            assert not [secret for secret in (b"ssword #1", b"older secret", USERNAME.encode()) if secret in content]


class LoopAsOnWindows(asyncio.SelectorEventLoop):
    def add_reader(self, *_):
        raise NotImplementedError

    add_writer = add_reader


@pytest.mark.thorough
def test_the_bridge_needs_nothing_of_windows_loop_and_a_silent_broker_holds_up_no_session(tuned, tmp_path):
    async def main():
        async with open_lab(tuned) as lab:
            bridge = Bridge(lab)
            await asyncio.to_thread(wait_for, lambda: lab.broker and lab.broker["connected"])
            edit(tuned / "rig.toml", f"port = {broker.port}", f"port = {silent.getsockname()[1]}")
            await asyncio.to_thread(wait_for, lambda: not lab.broker["connected"])
            result = await lab.do("run", observer="A", simulate=True)
            assert not lab.broker["connected"]
            await bridge.close()
            return result

    with ExitStack() as exits:
        broker, silent = (
            exits.enter_context(e) for e in (Broker(tmp_path / "b"), socket.create_server(("127.0.0.1", 0)))
        )
        link(tuned, broker)
        assert exits.enter_context(asyncio.Runner(loop_factory=LoopAsOnWindows)).run(main())["trials"] == 28


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('host = "mqtt://me:hush@broker.example:1883"', "a name or an address alone"),
        ('host = "localhost"\nprefix = "lab/#"', "plain topic"),
        ('host = "localhost"\npassword = "hush"', "no username"),
        ('host = "localhost"\nusername = "me"\npassword = ["hush"]', "password"),
        ('host = "localhost"\nusername = "me"\npassword = hush', "not valid TOML"),
        ('host = "localhost"\npass: hush', "not valid TOML"),
        ('host = "localhost"\nusername = "me"\npasword = "hush"', "Did you mean 'password'"),
    ],
)
def test_mistakes_are_named_without_the_password(study, table, message):
    edit(study / "rig.toml", "[geometry]", f"[mqtt]\n{table}\n[geometry]")
    with pytest.raises(InputError, match=message) as refusal:
        read_rig(study)
    assert "hush" not in str(refusal.value)


def test_a_password_goes_over_a_network_with_tls_and_a_name_stays_one_level():
    login = {"username": "me", "password": "hush"}
    assert BrokerSettings(host="broker.example", **login).used_port == 8883
    assert BrokerSettings(host="broker.example", tls=False, **login).used_port == 1883
    assert not BrokerSettings(host="localhost", **login).uses_tls
    assert BrokerSettings(host="::1").prefix_for("Room #2 / 暗室+") == "labctl/room-2-暗室"


@given(
    st.text("ab \"'#\\=,{}\n", max_size=8),
    st.sampled_from(["mqtt.{} = {}\nmqtt.port = 1", "mqtt = {{{} = {}, port = 1}}"]),
    st.sampled_from(["password", '"password"', "'password'"]),
)
def test_however_toml_writes_a_password_it_is_withheld_and_the_rest_is_kept(tail, layout, key):
    escaped = json.dumps("hush" + tail + "hush")
    strings = [escaped, f'""{escaped}""']
    if "'''" not in tail:
        strings.append(f"'''hush{tail}hush'''")
    for string in strings:
        text = layout.format(key, string)
        assert "hush" in tomllib.loads(text)["mqtt"]["password"]
        assert tomllib.loads(without_credentials(text)) == {"mqtt": {"password": "withheld", "port": 1}}
        assert "hush" not in without_credentials(text)


@pytest.mark.thorough
def test_choices_come_by_mqtt_and_by_the_client_and_only_a_trusted_broker_hears_what_won(folder, tmp_path):
    with Broker(tmp_path / "broker") as broker, labctl.connect(choices_of_lights(folder)) as lab:
        link(folder, broker, commands=True, observers=True, prefix="lab")
        dashboard = broker.dashboard("lab")
        lab.check()
        run = lab.start("run", observer="A")
        for event in lab.events(run, 0):
            if event["type"] == "prompt":
                lab.confirm(event["id"])
            elif event.get("phase") != "rate":
                continue
            elif event["trial"] == 1:
                assert dashboard.command("answer", trial=1, choice="right")["ok"]
            elif event["trial"] == 2:
                assert dashboard.command("answer", trial=2, rating=3)["ok"]
                status = dashboard.command("status")
            else:
                with pytest.raises(InputError, match="either a rating"):
                    lab.answer(event["trial"], 1, choice="left")
                lab.answer(event["trial"], choice="Left" if event["scale"] == "choice" else "acceptable")
        lab.answer(4, choice="acceptable")  # again, after the end
        wait_for(lambda: dashboard.under("events/run_ended"))
        answers = dashboard.under("events/answer")
        told = dashboard.under("events/planned", "events/shown", "events/switched", "events/answer")

    trials = labctl.load(folder / "runs" / run).tables["trials"]
    assert [answer["rating"] for answer in answers] == [2, 3, 1, 4]
    assert [answer["chosen"] for answer in answers] == [trials["second"][0], "", trials["first"][2], ""]
    by_default = [json.loads(anonymise(json.dumps(payload))) for payload in [*told, status["result"]]]
    assert "000K" in json.dumps(told)
    assert "000K" not in json.dumps(by_default)
    assert not [payload for payload in by_default if payload.get("drives")]
