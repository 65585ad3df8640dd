import asyncio
from contextlib import asynccontextmanager, closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.errors import InstrumentError
from labctl.settings import read_toml
from labctl.wire import CubeProfile, MeterProfile
from labctl_drivers.codecs import BadReplyError, cube_frame, meter_spectrum
from labctl_drivers.ledcube import LedCube
from labctl_drivers.settings import LedCubeSettings, Src200sSettings
from labctl_drivers.src200s import Src200s
from labctl_simulators import RIG_TEMPLATE
from labctl_simulators.devices import serve_cube

CUBE = read_toml(RIG_TEMPLATE / "profiles" / "simulated-cube.toml", CubeProfile)[0]
METER = read_toml(RIG_TEMPLATE / "profiles" / "simulated-meter.toml", MeterProfile)[0]
FRAME = bytes.fromhex("53 49 4D 00 01 02 00 03 FF 05")  # the example in docs/rig.md


def spectrum_line(value):
    return b"SPD " + b",".join([b"%d" % value] * 401) + b"\r\n"


@asynccontextmanager
async def connected(kind, device, **settings):
    async def attend(reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            await device(reader, writer)

    async with await asyncio.start_server(attend, "127.0.0.1", 0) as server:
        settings["port"] = f"socket://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        model, profile = (LedCubeSettings, CUBE) if kind is LedCube else (Src200sSettings, METER)
        driver = kind("it", model.model_construct(profile=profile.model_copy(update={"timeout_s": 1}), **settings))
        try:
            yield driver
        finally:
            await driver.close()


def test_the_cube_frame_is_pinned_on_both_sides():
    assert cube_frame(CUBE, [1, 512, 1023]) == FRAME
    other = CUBE.model_copy(update={"byte_order": "little", "checksum": "xor8", "checksum_from": 0, "trailer": "0d"})
    assert cube_frame(other, [1, 512]) == bytes.fromhex("53 49 4D 01 00 00 02 54 0D")

    async def main():
        lit = []
        async with await asyncio.start_server(lambda r, w: attend(r, w, lit), "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(b"noise" + FRAME + FRAME[:-1] + b"\x06")
            writer.write_eof()
            assert await reader.read() == b"\x06\x15"
            writer.close()
        assert lit == [(1, 512, 1023)]

    async def attend(reader, writer, lit):
        with closing(writer), suppress(asyncio.IncompleteReadError):
            await serve_cube(reader, writer, 3, 1023, lit.append)

    asyncio.run(main())


def test_a_spectrum_is_scaled_to_si():
    wavelength_nm, values = meter_spectrum(METER, spectrum_line(2))
    assert (wavelength_nm[0], wavelength_nm[1], wavelength_nm[-1], values[7]) == (380, 381, 780, 0.002)


@given(
    st.one_of(
        st.binary(),
        st.binary().map(lambda rest: b"SPD " + rest),
        st.integers(0, 803).map(lambda n: spectrum_line(1)[:n]),
    )
)
def test_garbage_and_short_spectra_are_never_readings(line):
    with pytest.raises(BadReplyError):
        meter_spectrum(METER, line)


@pytest.mark.parametrize("interruption", ["time-out", "cancellation"])
def test_a_late_spectrum_never_answers_the_next_request(interruption):
    async def device(reader, writer):
        readings = 0
        while line := await reader.readline():
            readings += line == b"MEASURE\r\n"
            await asyncio.sleep((1.3 if interruption == "time-out" else 0.3) * (line != b"ID?\r\n" and readings == 1))
            writer.write(b"ID meter\r\n" if line == b"ID?\r\n" else spectrum_line(readings))

    async def main():
        async with connected(Src200s, device) as meter:
            with pytest.raises((InstrumentError, TimeoutError)):
                await asyncio.wait_for(meter.measure(), 5 if interruption == "time-out" else 0.1)
            assert (await meter.measure())[1][0] == 0.002

    asyncio.run(main())


def test_another_meter_than_the_rigs_is_refused():
    async def device(reader, writer):
        while await reader.readline():
            writer.write(b"ID meter 1234\r\n")

    async def main():
        async with connected(Src200s, device, serial_number="999") as meter:
            with pytest.raises(InstrumentError, match="serial_number '999'"):
                await meter.connect()

    asyncio.run(main())


@pytest.mark.parametrize(
    ("reply", "message"), [(b"\x15", "replied 15 in place of 06"), (b"", "no reply to set levels")]
)
def test_levels_count_only_once_acknowledged(reply, message):
    async def device(reader, writer):
        for answer in (reply, b"\x06"):
            await reader.readexactly(len(FRAME))
            writer.write(answer)
        await reader.read()

    async def main():
        async with connected(LedCube, device) as cube:
            with pytest.raises(InstrumentError, match=message):
                await cube.apply([1, 2, 3])
            await cube.apply([0, 0, 0])

    asyncio.run(main())
