"""One connection to a broker, as [mqtt] in rig.toml describes it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiomqtt

from ...formats.tables import read_text
from ...study.broker import BrokerSettings

KEEPALIVE_S = 15
_DISCONNECT_WITHIN_S = 0.5
logging.getLogger("mqtt").setLevel(logging.CRITICAL)  # aiomqtt's, which would repeat ours at every retry


def new_client(
    settings: BrokerSettings,
    study: Path,
    client_id: str,
    will: aiomqtt.Will,
    on_message: Callable[[aiomqtt.Message], None],
) -> aiomqtt.Client:
    """Make a client that is not yet connected, and that calls `on_message` with all that it receives."""

    class PassThroughQueue(asyncio.Queue[aiomqtt.Message]):
        """A queue that hands each message on at once. aiomqtt fills its own faster than it can be emptied."""

        def put_nowait(self, item: aiomqtt.Message) -> None:
            on_message(item)

    return aiomqtt.Client(
        settings.host,
        settings.used_port,
        identifier=client_id,
        username=settings.username,
        password=_password(settings, study),
        tls_context=_tls_context(settings, study) if settings.uses_tls else None,
        will=will,
        clean_session=True,  # so that no command waits at the broker, to be run when its time is past
        keepalive=KEEPALIVE_S,
        queue_type=PassThroughQueue,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


@asynccontextmanager
async def connected(client: aiomqtt.Client) -> AsyncIterator[None]:
    """Connect a client, and disconnect it even if connecting failed.

    aiomqtt leaves a half-made connection open, and the broker would later publish its will.
    """
    try:
        await client.__aenter__()
        yield
    finally:
        with suppress(aiomqtt.MqttError, TimeoutError):
            async with asyncio.timeout(_DISCONNECT_WITHIN_S):
                await client.__aexit__(None, None, None)


def describe_failure(settings: BrokerSettings, error: BaseException) -> str:
    """Say which broker could not be reached, and why."""
    security = "with TLS" if settings.uses_tls else "without TLS"
    cause = str(error).rstrip(".")
    return (
        f"No link to {settings.host}:{settings.used_port}, {security}: {cause}. "
        "Check the broker, and [mqtt] in rig.toml. labctl keeps trying."
    )


def _password(settings: BrokerSettings, study: Path) -> str | None:
    if settings.password_file:
        return read_text(_existing_file(study, settings.password_file)).strip("\r\n")
    if settings.password:
        return settings.password.get_secret_value()
    return None


def _tls_context(settings: BrokerSettings, study: Path) -> ssl.SSLContext:
    ca_file = _existing_file(study, settings.ca_file) if settings.ca_file else None
    context = ssl.create_default_context(cafile=ca_file)
    if settings.cert_file:
        key_file = _existing_file(study, settings.key_file) if settings.key_file else None
        cert_file = _existing_file(study, settings.cert_file)
        context.load_cert_chain(cert_file, key_file, password="")  # or OpenSSL would ask for one
    return context


def _existing_file(study: Path, name: str) -> Path:
    return (study / Path(name).expanduser()).resolve(strict=True)
