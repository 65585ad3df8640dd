"""One broker: the status, the feed and the commands, through any number of connections.

A link is in one of these states:

    connecting   It tries the broker, and waits longer after each failure. Events and replies wait their turn.
    connected    Three tasks publish the status, the feed and the replies. Each command runs in a task of its own.
    signing off  It takes no more commands, sends what is left, and publishes that the daemon has stopped.

While another daemon uses its prefix, or rig.toml cannot be read, it obeys only the commands that light nothing.
"""

import asyncio
import json
import logging
from contextlib import suppress
from time import monotonic, time

import aiomqtt

from ...errors import BusyError, InputError
from ...messages.replies import Broker, Json
from ...study.rig import Rig
from ..commands import COMMANDS, parse_arguments
from ..failures import explain
from ..lab import Lab
from .admission import SAFE_COMMANDS, admit
from .connection import KEEPALIVE_S, connected, describe_failure, new_client
from .feed import Feed, OnLabLoop
from .messages import Publication
from .privacy import anonymise

_STATUS_EVERY_S = 10
_STATUS_VALID_S = 2.5 * _STATUS_EVERY_S
_LOOK_EVERY_S = 0.25
_SHORTEST_RETRY_S = 0.25
_LONGEST_RETRY_S = 10
_FLUSH_WITHIN_S = 3
_LOOK_AT_FLUSH_EVERY_S = 0.02
_LAST_STATUS_WITHIN_S = 1
_MOST_COMMANDS = 100
_MOST_UNSENT_REPLIES = 1000
_OBEYED_IN_A_FLOOD = ("pause", "stop", "off")
_EVER_CHANGING_KEYS = ("time_s", "last_event")
# These cover a bad host name or file path too.
_CONNECTION_ERRORS = (aiomqtt.MqttError, OSError, ValueError, RuntimeError, InputError)
_RIVAL = "Another daemon uses this prefix, so only status, pause, stop and off are obeyed. Give each rig its own."
_OUTDATED = "rig.toml has a mistake, so only status, pause, stop and off are obeyed. `labctl check` names it."
_log = logging.getLogger(__name__)


class BrokerLink:
    """The daemon's presence at one broker, under one prefix."""

    def __init__(self, rig: Rig, lab: Lab, on_lab_loop: OnLabLoop, feed: Feed, client_id: str) -> None:
        assert rig.mqtt is not None
        self.is_outdated = False
        """Whether rig.toml has changed, and cannot be read."""
        self._settings = rig.mqtt
        self._prefix = rig.mqtt.prefix_for(rig.name)
        self._lab = lab
        self._on_lab_loop = on_lab_loop
        self._feed = feed
        self._client_id = client_id
        self._identity = {"rig": rig.name, "simulated": rig.simulated, "daemon": client_id}
        self._client: aiomqtt.Client | None = None
        # Commands and their replies outlive a connection.
        self._command_tasks: set[asyncio.Task[None]] = set()
        self._commands_under_way = 0
        self._replies: list[Publication] = []
        self._has_replies = asyncio.Event()
        self._status_due_s = 0.0
        self._rival_until_s = 0.0
        self._is_signing_off = False
        self._report("")

    @property
    def _restriction(self) -> str:
        """Why only the safe commands are obeyed. Empty if all are."""
        if monotonic() < self._rival_until_s:
            return _RIVAL
        if self.is_outdated:
            return _OUTDATED
        return ""

    def _report(self, problem: str) -> None:
        """Put the link's state in the lab's status, and log a problem that is new."""
        if problem and self._lab.broker and problem != self._lab.broker["problem"]:
            _log.warning("MQTT: %s", problem)
        self._lab.broker = Broker(
            connected=self._client is not None, prefix=self._prefix, commands=self._settings.commands, problem=problem
        )

    # Connecting, and signing off.

    async def stay_connected(self) -> None:
        """Connect, and connect again after every failure, until cancelled."""
        retry_s = _SHORTEST_RETRY_S
        while True:
            began_s = monotonic()
            try:
                await self._serve_one_connection()
            except* _CONNECTION_ERRORS as errors:
                self._client = None
                self._report(describe_failure(self._settings, errors.exceptions[0]))
            has_lasted = monotonic() - began_s > KEEPALIVE_S
            retry_s = _SHORTEST_RETRY_S if has_lasted else min(2 * retry_s, _LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _serve_one_connection(self) -> None:
        """Connect, subscribe and publish. It ends only by raising."""
        lost = json.dumps(self._identity | {"online": False, "state": "lost"})
        will = aiomqtt.Will(f"{self._prefix}/status", lost, qos=1, retain=True)
        client = new_client(self._settings, self._lab.study, self._client_id, will, self._receive)
        async with connected(client), asyncio.TaskGroup() as tasks:
            await client.subscribe(f"{self._prefix}/status")
            if self._settings.commands:
                await client.subscribe(f"{self._prefix}/commands/+", qos=1)
            self._client = client
            self._status_due_s = 0
            tasks.create_task(self._keep_status_fresh())
            tasks.create_task(self._feed.publish_forever(self._publish))
            tasks.create_task(self._send_replies())
            await anext(client.messages)  # none comes, and it raises when the link is lost

    async def sign_off(self) -> None:
        """Send what is left, and publish that we are gone. A broker drops the will of a client that says goodbye."""
        self._is_signing_off = True
        deadline_s = monotonic() + _FLUSH_WITHIN_S
        while self._client and monotonic() < deadline_s and self._has_more_to_send:
            await asyncio.sleep(_LOOK_AT_FLUSH_EVERY_S)
        if self._client:
            with suppress(aiomqtt.MqttError, TimeoutError):
                async with asyncio.timeout(_LAST_STATUS_WITHIN_S):
                    status = await self._status()
                    await self._publish_status(status | {"online": False, "state": "stopped", "mqtt": None})

    @property
    def _has_more_to_send(self) -> bool:
        if self._command_tasks or self._replies:
            return True
        return self._lab.leaving and self._feed.runs_waiting > 0  # if the daemon stays, the next link sends them

    # Publishing.

    async def _publish(self, publications: list[Publication], *, retain: bool = False) -> None:
        """Publish these together, and return once the broker has them all."""
        assert self._client is not None
        if not self._settings.observers:
            publications = [Publication(topic, anonymise(payload)) for topic, payload in publications]
        sends = [
            self._client.publish(f"{self._prefix}/{topic}", payload, qos=1, retain=retain)
            for topic, payload in publications
        ]
        for error in await asyncio.gather(*sends, return_exceptions=True):
            if error:
                raise error

    async def _status(self) -> Json:
        status = await self._on_lab_loop(COMMANDS["status"](self._lab, {}))
        return {key: value for key, value in status.items() if key != "fit"} | self._identity

    async def _publish_status(self, status: Json) -> None:
        payload = json.dumps(status | {"at_unix_s": round(time(), 3)})
        await self._publish([Publication("status", payload)], retain=True)

    async def _keep_status_fresh(self) -> None:
        """Publish the status whenever it changes, and at intervals in any case."""
        last_published = None
        while not self._is_signing_off:
            self._report(self._restriction)
            status = await self._status() | {"online": True}
            steady_part = {key: value for key, value in status.items() if key not in _EVER_CHANGING_KEYS}
            is_due = steady_part != last_published or monotonic() > self._status_due_s
            if is_due and not self._is_signing_off:
                last_published = steady_part
                self._status_due_s = monotonic() + _STATUS_EVERY_S
                await self._publish_status(status)
            await asyncio.sleep(_LOOK_EVERY_S)

    async def _send_replies(self) -> None:
        while True:
            while replies := self._replies[:_MOST_COMMANDS]:
                await self._publish(replies)
                del self._replies[: len(replies)]
            self._has_replies.clear()
            await self._has_replies.wait()

    # Receiving.

    def _receive(self, message: aiomqtt.Message) -> None:
        topic = message.topic.value.removeprefix(f"{self._prefix}/")
        payload = bytes(message.payload or b"")
        if topic == "status":
            with suppress(InputError):
                self._receive_status(parse_arguments(payload), message.retain)
        elif topic.startswith("commands/"):
            self._receive_command(topic.removeprefix("commands/"), payload, message.retain)

    def _receive_status(self, status: Json, is_retained: bool) -> None:
        """Note from a status under our prefix whether a rival daemon has come or gone."""
        if status.get("online"):
            at_unix_s = status.get("at_unix_s")
            is_recent = isinstance(at_unix_s, float) and abs(time() - at_unix_s) < _STATUS_VALID_S
            if status.get("daemon") != self._client_id and (is_recent or not is_retained):
                self._rival_until_s = monotonic() + _STATUS_VALID_S
        elif not is_retained:  # a rival has left, or a late will has replaced our status
            self._status_due_s = 0
            self._rival_until_s = 0

    def _receive_command(self, name: str, payload: bytes, is_retained: bool) -> None:
        """Start a task for the command. Commands so begin in the order that they came, and `off` waits for none."""
        if not self._settings.commands or self._is_signing_off:
            return
        is_flooded = len(self._command_tasks) + len(self._replies) > _MOST_UNSENT_REPLIES
        if is_flooded and name not in _OBEYED_IN_A_FLOOD:
            return
        task = asyncio.create_task(self._obey(name, payload, is_retained))
        self._command_tasks.add(task)
        task.add_done_callback(self._command_tasks.discard)

    async def _obey(self, name: str, payload: bytes, is_retained: bool) -> None:
        """Run a command unless it is refused, and queue its reply."""
        reply: Json = {"id": None, "command": name[:100], "simulated": self._identity["simulated"]}
        self._commands_under_way += 1
        try:
            arguments = parse_arguments(payload)
            identifier = arguments.pop("id", None)
            if isinstance(identifier, str | int):
                reply["id"] = identifier
            self._admit(name, identifier, is_retained)
            if name == "status":
                reply |= {"ok": True, "result": await self._status()}
            else:
                reply |= {"ok": True, "result": await self._on_lab_loop(COMMANDS[name](self._lab, arguments))}
        except Exception as error:
            reply |= {"ok": False, "error": str(explain(error))}
        self._commands_under_way -= 1
        self._replies.append(Publication("replies", json.dumps(reply)))
        self._has_replies.set()

    def _admit(self, name: str, identifier: object, is_retained: bool) -> None:
        is_safe = name in SAFE_COMMANDS
        if not is_safe and self._commands_under_way > _MOST_COMMANDS:
            raise BusyError(f"Over {_MOST_COMMANDS} commands are under way. Wait for their replies.")
        admit(self._lab.study, name, identifier, is_retained)
        if name in ("answer", "adjust") and not self._settings.observers:
            raise InputError("Answers are kept off this broker. To allow them, set observers = true in [mqtt].")
        if not is_safe and self._restriction:
            raise InputError(self._restriction)
