"""A real broker on loopback, and a dashboard beside it. It is amqtt, or mosquitto if LABCTL_TEST_BROKER says so."""

import json
import os
import socket
import subprocess
import sys
import uuid
from contextlib import suppress

import paho.mqtt.client as paho
import trustme

from tests.support.waiting import wait_for

USERNAME, PASSWORD = "room-two-user", 'pässword #1 "quoted"'
AMQTT = """
import asyncio, json, sys
from amqtt.broker import Broker
async def main():
    await Broker(json.loads(sys.argv[1])).start()
    await asyncio.Event().wait()
asyncio.run(main())
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    def __init__(self, folder, secured=False):
        """A secured one needs TLS and the password."""
        self.folder, self.secured, self.port, self._process, self._dashboards = folder, secured, free_port(), None, []
        folder.mkdir()
        if secured:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(folder / "ca.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "broker.pem")
        self._command = self._mosquitto() if os.environ.get("LABCTL_TEST_BROKER") == "mosquitto" else self._amqtt()

    def _amqtt(self):
        listener = {"type": "tcp", "bind": f"127.0.0.1:{self.port}"}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        if self.secured:
            from argon2 import PasswordHasher

            hashed = PasswordHasher(1, 64, 1).hash(PASSWORD)
            (self.folder / "users").write_text(f"{USERNAME}:{hashed}\n")
            listener |= {"ssl": True} | dict.fromkeys(["certfile", "keyfile"], str(self.folder / "broker.pem"))
            plugins = {"amqtt.plugins.authentication.FileAuthPlugin": {"password_file": str(self.folder / "users")}}
        return [sys.executable, "-c", AMQTT, json.dumps({"listeners": {"default": listener}, "plugins": plugins})]

    def _mosquitto(self):
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not self.secured).lower()}"]
        if os.name == "posix" and os.getuid() == 0:
            lines.append("user root")  # or it could not read this folder
        if self.secured:
            subprocess.run(["mosquitto_passwd", "-b", "-c", self.folder / "users", USERNAME, PASSWORD], check=True)
            lines += [f"{key} {self.folder / 'broker.pem'}" for key in ("certfile", "keyfile")]
            lines += [f"password_file {self.folder / 'users'}"]
        (self.folder / "mosquitto.conf").write_text(
            "\n".join([*lines, "max_queued_messages 0", "set_tcp_nodelay true", ""]), encoding="utf-8"
        )
        return ["mosquitto", "-c", self.folder / "mosquitto.conf"]

    def __enter__(self):
        def listens():
            assert self._process.poll() is None, (self.folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_for(listens)
        return self

    def __exit__(self, *_):
        while self._dashboards:
            self._dashboards.pop().close()
        self._process.kill()
        self._process.wait()

    def dashboard(self, prefix):
        self._dashboards.append(dashboard := Dashboard(self, prefix))
        return dashboard


class Dashboard:
    def __init__(self, broker, prefix):
        self.prefix, self.heard, subscribed = prefix, [], []
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if broker.secured:
            client.tls_set(str(broker.folder / "ca.pem"))
            client.username_pw_set(USERNAME, PASSWORD)
        client.on_message = lambda _, __, message: self.heard.append(message)
        client.on_connect = lambda *_: client.subscribe(f"{prefix}/#", 1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_for(lambda: subscribed)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
        self._client.on_connect = None

    def under(self, *topics):
        starts = tuple(f"{self.prefix}/{topic}" for topic in topics)
        return [json.loads(each.payload) for each in [*self.heard] if each.topic.startswith(starts) and each.payload]

    def status(self, **wanted):
        return wait_for(lambda: next((s for s in self.under("status")[-1:] if s.items() >= wanted.items()), None))

    def publish(self, topic, payload, retain=False, wait=True):
        sending = self._client.publish(f"{self.prefix}/{topic}", payload, 1, retain)
        if wait:
            sending.wait_for_publish(10)

    def command(self, name, retain=False, **arguments):
        arguments, before = {"id": str(uuid.uuid4())} | arguments, len(self.under("replies"))
        self.publish(f"commands/{name}", json.dumps(arguments), retain)
        return wait_for(lambda: [each for each in self.under("replies")[before:] if each["id"] == arguments["id"]])[0]
