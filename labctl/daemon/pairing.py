"""Where the one pad is served, and for which run."""

import asyncio
from contextlib import suppress

from ..errors import InputError
from ..job import Job
from ..messages.replies import Paired
from .pad import LOOPBACK, Pad, Pairing, resolve_host


class PadHost:
    """The owner of the pad's server. A pad outlives its session, to say that it is over and to take a last retry."""

    def __init__(self) -> None:
        self._pad: Pad | None = None

    @property
    def state(self) -> str | None:
        if not self._pad:
            return None
        return "connected" if self._pad.is_connected else "not connected"

    async def pair(self, job: Job, host: str, port: int) -> Paired:
        """Serve the pad, and give its URL. With no host it stays where it is or, at first, on loopback."""
        simulated = job.setup.rig.simulated
        if not host:
            host = self._pad.pairing.host if self._pad else LOOPBACK
        host = resolve_host(host)
        if not self._is_served_at(host, port):
            pad = Pad(job.responses, simulated, host, port)  # first, so that a bad address leaves the old pad working
            await self.close()
            self._pad = pad
            await asyncio.to_thread(pad.pairing.save, job.folder)
        assert self._pad is not None
        return {"url": self._pad.pairing.url, "on_network": host != LOOPBACK, "simulated": simulated}

    def _is_served_at(self, host: str, port: int) -> bool:
        """Say whether the pad is at this address already. Port 0 stands for any."""
        if not self._pad:
            return False
        return host == self._pad.pairing.host and port in (0, self._pad.pairing.port)

    def resume(self, job: Job) -> None:
        """Serve a resumed session's pad where it was before, with the same token."""
        if pairing := Pairing.load(job.folder):
            with suppress(InputError):  # the address is gone, and the pad must be paired again
                self._pad = Pad(job.responses, job.setup.rig.simulated, pairing.host, pairing.port, pairing.token)

    def forget(self, job: Job) -> None:
        """Delete the saved pairing of a session that will not be resumed."""
        if self._pad:
            Pairing.file(job.folder).unlink(missing_ok=True)

    async def close(self) -> None:
        """Stop serving the pad, if there is one."""
        if pad := self._pad:
            self._pad = None
            await pad.close()
