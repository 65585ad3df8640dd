"""Where the one pad is served, and for which run."""

import asyncio
from contextlib import suppress

from ..errors import InputError
from ..job import Job
from ..messages.replies import Paired
from .pad import LOOPBACK, Pad, Pairing, resolve_host


class PadHost:
    """A pad outlives its session, to say that it is over and to take a last retry."""

    def __init__(self) -> None:
        self._pad: Pad | None = None

    @property
    def state(self) -> str | None:
        return ("connected" if self._pad.is_connected else "not connected") if self._pad else None

    async def pair(self, job: Job, host: str, port: int) -> Paired:
        """With no host, the pad stays where it is or, at first, on loopback."""
        old, simulated = self._pad and self._pad.pairing, job.setup.rig.simulated
        host = resolve_host(host or (old.host if old else LOOPBACK))
        if not old or (host, port or old.port) != (old.host, old.port):
            pad = Pad(job.responses, simulated, host, port)
            await self.close()
            self._pad = pad
            await asyncio.to_thread(pad.pairing.keep, job.folder)
        assert self._pad is not None
        return {"url": self._pad.pairing.url, "on_network": host != LOOPBACK, "simulated": simulated}

    def resume(self, job: Job) -> None:
        if pairing := Pairing.of(job.folder):
            with suppress(InputError):  # the address is gone, and the pad must be paired again
                self._pad = Pad(job.responses, job.setup.rig.simulated, pairing.host, pairing.port, pairing.token)

    def forget(self, job: Job) -> None:
        if self._pad:
            Pairing.file(job.folder).unlink(missing_ok=True)

    async def close(self) -> None:
        if self._pad:
            pad, self._pad = self._pad, None
            await pad.close()
