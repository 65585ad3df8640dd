"""One broker: the status, the feed and the commands, through any number of connections."""

import asyncio
import json
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import monotonic, time

import aiomqtt

from ...errors import BusyError, InputError
from ...formats.tables import read_text
from ...messages.replies import Broker, Json
from ...study.broker import BrokerSettings
from ...study.rig import Rig
from ..commands import COMMANDS, parse
from ..lab import Lab
from ..runner import explain
from .admission import SAFE, admit
from .feed import Feed, OnLab
from .messages import Message
from .privacy import anonymous

_KEEPALIVE_S = 15
_STATUS_EVERY_S = 10
_LOOK_EVERY_S = 0.25
_LONGEST_RETRY_S = 10
_FLUSH_S = 3
_MOST_COMMANDS = 100
_MOST_UNSENT_REPLIES = 1000
_EVER_CHANGING = ("time_s", "last_event")
_RIVAL = "Another daemon uses this prefix, so only status, pause, stop and off are obeyed. Give each rig its own."
_OUTDATED = "rig.toml has a mistake, so only status, pause, stop and off are obeyed. `labctl check` names it."
_log = logging.getLogger(__name__)
logging.getLogger("mqtt").setLevel(logging.CRITICAL)  # aiomqtt's, which would repeat ours at every retry


class BrokerLink:
    def __init__(self, rig: Rig, lab: Lab, on_lab: OnLab, feed: Feed, name: str) -> None:
        assert rig.mqtt is not None
        self._settings, self._prefix = rig.mqtt, rig.mqtt.prefix_for(rig.name)
        self._lab, self._on_lab, self._feed = lab, on_lab, feed
        self._name, self._under_way = name, 0
        self.is_outdated = False
        """rig.toml has changed, and cannot be read."""
        self._about = {"rig": rig.name, "simulated": rig.simulated, "daemon": self._name}
        self._client: aiomqtt.Client | None = None
        self._replies: list[Message] = []  # which outlive a connection, as do the commands that owe them
        self._obeying: set[asyncio.Task[None]] = set()
        self._has_replies = asyncio.Event()
        self._status_due_s = self._rival_until_s = 0.0
        self._is_leaving = False
        self._report("")

    @property
    def _caveat(self) -> str:
        return _RIVAL if monotonic() < self._rival_until_s else _OUTDATED * self.is_outdated

    def _report(self, problem: str) -> None:
        if problem and self._lab.broker and problem != self._lab.broker["problem"]:
            _log.warning("MQTT: %s", problem)
        is_connected, commands = self._client is not None, self._settings.commands
        self._lab.broker = Broker(connected=is_connected, prefix=self._prefix, commands=commands, problem=problem)

    async def keep(self) -> None:
        retry_s = 0.25
        while True:
            began_s = monotonic()
            try:
                await self._connected()
            except* (
                aiomqtt.MqttError,
                OSError,
                ValueError,
                RuntimeError,
                InputError,
            ) as errors:  # a bad host or path too
                self._client = None
                self._report(_problem(self._settings, errors.exceptions[0]))
            retry_s = 0.25 if monotonic() - began_s > _KEEPALIVE_S else min(2 * retry_s, _LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _connected(self) -> None:
        hear = self._hear

        class Unqueued(asyncio.Queue[aiomqtt.Message]):
            """Hands each message on at once. aiomqtt fills its own queue faster than it can be emptied."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                hear(item)

        settings, study = self._settings, self._lab.study
        will = json.dumps(self._about | {"online": False, "state": "lost"})
        client = aiomqtt.Client(
            settings.host,
            settings.used_port,
            identifier=self._name,
            username=settings.username,
            password=_password(settings, study),
            tls_context=_tls(settings, study) if settings.uses_tls else None,
            will=aiomqtt.Will(f"{self._prefix}/status", will, qos=1, retain=True),
            clean_session=True,  # so that no command waits at the broker, to be run when its time is past
            keepalive=_KEEPALIVE_S,
            queue_type=Unqueued,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        async with _entered(client), asyncio.TaskGroup() as tasks:
            await client.subscribe(f"{self._prefix}/status")
            if settings.commands:
                await client.subscribe(f"{self._prefix}/commands/+", qos=1)
            self._client, self._status_due_s = client, 0
            for work in (self._keep_status(), self._feed.pass_on(self._publish), self._send_replies()):
                tasks.create_task(work)
            await anext(client.messages)  # none comes, and it raises when the link is lost

    async def _publish(self, messages: list[Message], *, retain: bool = False) -> None:
        assert self._client is not None
        if not self._settings.observers:
            messages = [Message(topic, anonymous(text)) for topic, text in messages]
        sendings = [self._client.publish(f"{self._prefix}/{topic}", text, 1, retain) for topic, text in messages]
        for outcome in await asyncio.gather(*sendings, return_exceptions=True):
            if outcome:
                raise outcome

    async def _status(self) -> Json:
        status = await self._on_lab(COMMANDS["status"](self._lab, {}))
        return {key: value for key, value in status.items() if key != "fit"} | self._about

    async def _publish_status(self, status: Json) -> None:
        await self._publish([Message("status", json.dumps(status | {"at_unix_s": round(time(), 3)}))], retain=True)

    async def _keep_status(self) -> None:
        told = None
        while not self._is_leaving:
            self._report(self._caveat)
            status = await self._status() | {"online": True}
            gist = {key: value for key, value in status.items() if key not in _EVER_CHANGING}
            if (gist != told or monotonic() > self._status_due_s) and not self._is_leaving:
                told, self._status_due_s = gist, monotonic() + _STATUS_EVERY_S
                await self._publish_status(status)
            await asyncio.sleep(_LOOK_EVERY_S)

    async def take_leave(self) -> None:
        """A broker drops the will of a client that says goodbye, so we must say that we are gone."""
        deadline_s, self._is_leaving = monotonic() + _FLUSH_S, True
        while self._client and monotonic() < deadline_s and (self._obeying or self._replies or self._is_last_behind):
            await asyncio.sleep(0.02)
        if self._client:
            with suppress(aiomqtt.MqttError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._publish_status(
                        await self._status() | {"online": False, "state": "stopped", "mqtt": None}
                    )

    @property
    def _is_last_behind(self) -> bool:
        return self._lab.leaving and self._feed.runs_waiting > 0

    def _hear(self, message: aiomqtt.Message) -> None:
        topic, payload = message.topic.value.removeprefix(f"{self._prefix}/"), bytes(message.payload or b"")
        if topic == "status":
            with suppress(InputError):
                self._hear_status(parse(payload), message.retain)
        elif topic.startswith("commands/") and self._settings.commands and not self._is_leaving:
            is_flooded = len(self._obeying) + len(self._replies) > _MOST_UNSENT_REPLIES
            if is_flooded and topic[9:] not in ("pause", "stop", "off"):
                return
            self._obeying.add(task := asyncio.create_task(self._obey(topic[9:], payload, message.retain)))
            task.add_done_callback(self._obeying.discard)

    def _hear_status(self, status: Json, is_retained: bool) -> None:
        at_s, lasts_s = status.get("at_unix_s"), 2.5 * _STATUS_EVERY_S
        is_recent = not is_retained or (isinstance(at_s, float) and abs(time() - at_s) < lasts_s)
        if not status.get("online") and not is_retained:  # a rival has left, or a late will has replaced our word
            self._status_due_s = self._rival_until_s = 0
        elif status.get("online") and status.get("daemon") != self._name and is_recent:
            self._rival_until_s = monotonic() + lasts_s

    async def _obey(self, name: str, payload: bytes, is_retained: bool) -> None:
        """Commands begin in the order that they came, and `off` waits for none to end."""
        reply: Json = {"id": None, "command": name[:100], "simulated": self._about["simulated"]}
        self._under_way += 1
        try:
            arguments = parse(payload)
            identifier = arguments.pop("id", None)
            reply["id"] = identifier if isinstance(identifier, str | int) else None
            if name not in SAFE and self._under_way > _MOST_COMMANDS:
                raise BusyError(f"Over {_MOST_COMMANDS} commands are under way. Wait for their replies.")
            admit(self._lab.study, name, identifier, is_retained)
            if name not in SAFE and self._caveat:
                raise InputError(self._caveat)
            result = await (self._status() if name == "status" else self._on_lab(COMMANDS[name](self._lab, arguments)))
            reply |= {"ok": True, "result": result}
        except Exception as error:
            reply |= {"ok": False, "error": str(explain(error))}
        self._under_way -= 1
        self._replies.append(Message("replies", json.dumps(reply)))
        self._has_replies.set()

    async def _send_replies(self) -> None:
        while True:
            while replies := self._replies[:_MOST_COMMANDS]:
                await self._publish(replies)
                del self._replies[: len(replies)]
            self._has_replies.clear()
            await self._has_replies.wait()


@asynccontextmanager
async def _entered(client: aiomqtt.Client) -> AsyncIterator[None]:
    """aiomqtt leaves a half-made connection open, and the broker would later publish its will."""
    try:
        await client.__aenter__()
        yield
    finally:
        with suppress(aiomqtt.MqttError, TimeoutError):
            async with asyncio.timeout(0.5):
                await client.__aexit__(None, None, None)


def _password(settings: BrokerSettings, study: Path) -> str | None:
    if settings.password_file:
        return read_text(_file(study, settings.password_file)).strip("\r\n")
    return settings.password.get_secret_value() if settings.password else None


def _tls(settings: BrokerSettings, study: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=_file(study, settings.ca_file) if settings.ca_file else None)
    if settings.cert_file:
        key = _file(study, settings.key_file) if settings.key_file else None
        context.load_cert_chain(_file(study, settings.cert_file), key, password="")  # or OpenSSL would ask for one
    return context


def _file(study: Path, name: str) -> Path:
    return (study / Path(name).expanduser()).resolve(strict=True)


def _problem(settings: BrokerSettings, error: BaseException) -> str:
    place = f"{settings.host}:{settings.used_port}, {'with' if settings.uses_tls else 'without'} TLS"
    return (
        f"No link to {place}: {str(error).rstrip('.')}. Check the broker, and [mqtt] in rig.toml. labctl keeps trying."
    )
