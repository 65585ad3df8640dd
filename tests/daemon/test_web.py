"""The server under the pad and the API."""

import asyncio

from labctl.daemon import pad


def test_the_pad_closes_a_connection_that_asks_for_nothing(monkeypatch):
    monkeypatch.setattr(pad, "_FIRST_REQUEST_WITHIN_S", 0.01)

    async def heard():
        served = pad.Pad(None, True, pad.LOOPBACK)
        reader, writer = await asyncio.open_connection(pad.LOOPBACK, served.pairing.port)
        try:
            return await asyncio.wait_for(reader.read(), 30)
        finally:
            writer.close()
            await served.close()

    assert asyncio.run(heard()) == b""
