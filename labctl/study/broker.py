"""[mqtt] in rig.toml."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from ..settings import Settings

_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")
_PLAIN_PORT = 1883
_TLS_PORT = 8883


class BrokerSettings(Settings):
    """Where the MQTT broker is, how to log in to it, and what may pass."""

    host: str
    port: int | None = Field(None, ge=1, le=65535)
    prefix: str | None = Field(None, description="labctl/ and the rig's name, unless given")
    commands: bool = False
    observers: bool = Field(False, description="Whether to publish observers' IDs and ratings")
    username: str | None = Field(None, max_length=1000, repr=False)
    password: SecretStr | None = Field(None, strict=False)
    password_file: str | None = None
    tls: bool | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    @field_validator("host")
    @classmethod
    def _is_only_a_host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,253}|[0-9a-fA-F.]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", host):
            raise ValueError('should be a name or an address alone, like "broker.local". The port has its own key.')
        return host

    @field_validator("prefix")
    @classmethod
    def _is_a_topic(cls, prefix: str) -> str:
        levels = prefix.strip("/").split("/")
        if len(prefix) > 200 or not (prefix.isprintable() and all(levels)) or re.search(r"[+#]|^/*\$", prefix):
            raise ValueError('should be a plain topic like "labctl/room-2", with no +, # or leading $.')
        return prefix.rstrip("/")

    @model_validator(mode="after")
    def _credentials_agree(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("has both a password and a password_file. Keep one.")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("has a password and no username, which MQTT does not allow. Add it.")
        if self.key_file and not self.cert_file:
            raise ValueError("has a key_file and no cert_file. Add it.")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("has certificates and tls = false. Remove one.")
        return self

    @property
    def uses_tls(self) -> bool:
        """Whether to encrypt. A password crosses a network in the clear only if `tls = false` says so."""
        if self.tls is not None:
            return self.tls
        sends_password = bool(self.password or self.password_file) and self.host not in _THIS_COMPUTER
        return sends_password or bool(self.ca_file or self.cert_file) or self.port == _TLS_PORT

    @property
    def used_port(self) -> int:
        if self.port:
            return self.port
        return _TLS_PORT if self.uses_tls else _PLAIN_PORT

    def prefix_for(self, rig_name: str) -> str:
        """Give the start of every topic: the one that is set, or else one made from the rig's name."""
        if self.prefix:
            return self.prefix
        words = re.findall(r"\w+", rig_name[:100].casefold())
        return "labctl/" + ("-".join(words) or "rig")
