"""A reply in each dialect, with its decoder and its meaning. The fuzzer starts from these too."""

import struct
from functools import partial

import numpy as np

from labctl.wire.profiles import CubeProfile, MeterProfile
from labctl_drivers.codecs import bridge, color_i5, dmx, jeti
from labctl_drivers.codecs import photo_research as pr
from labctl_drivers.codecs.profiled import MeterCodec, acknowledgement
from tests.support.rigs import BINARY, CUBE, METER

FRAME = bytes.fromhex("53 49 4D 00 01 02 00 03 FF 05")
PR_HEAD = b"00000,0,0.000e+000,1.827e-01,5.147e+01\r\n380, 1.000e-007\r\n382,9.910e-07\r\n384,5.356e-06\r\n"
PR_670 = PR_HEAD + b"".join(b"%d,1.0e-03\r\n" % nm for nm in range(386, 781, 2))
JETI_ROWS = b"380\t1.23e-04\r" + b"".join(b"%d\t1e-03\r" % nm for nm in range(381, 780)) + b"780\t4.56e-05\r\r"
I5_BLOCK = (
    b"\ngloss=100.00\nmeasurement_date= 8-Jul-2026\nmeasurement_time=20:36:51\nsignature=V4S3x\nflashes=4\n"
    b"status[sci]=1120070000300m03\ndata[sci]=-0.20,69.69,75.44" + b",100.50" * 37 + b"\ndatasum[sci]=3863.43\n"
    b"crc=0xd4f3c128\n>"
)
I5_CONFIG = (
    b'-mode=sci -zoom=rlav -uv=d65 -model="Color i5 (base)" -wlen=10 -flash=4 -flashmode=min -aperture=auto '
    b"-led=auto -crc_on=false -sequence_on=false\r\n>"
)
FLOATS = struct.pack("<401f", *range(401))
TEXT, PACKED = MeterCodec(MeterProfile(**METER)), MeterCodec(MeterProfile(**METER | BINARY))
PAIRS = MeterCodec(MeterProfile(**METER | {"has_wavelengths": True, "separator": ";", "step_nm": 10, "spectrum": ""}))
ECHOING = CubeProfile(**CUBE | {"reply": "[ AA {address} ?? ] {checksum} {frame}", "checksum": "crc-8/maxim-dow"})
REPLIES = {
    "cube": (partial(acknowledgement, CubeProfile(**CUBE), FRAME, None), b"\x06", lambda got: got),
    "text": (TEXT.spectrum, b"SPD " + b",".join([b"2"] * 401) + b"\r\n", lambda got: got[7] == 0.002),
    "pairs": (
        PAIRS.spectrum,
        b"\n".join(b"%d;3" % nm for nm in range(380, 781, 10)) + b"\r\n",
        lambda got: got[40] == 0.003,
    ),
    "binary": (PACKED.spectrum, b"\x02" + FLOATS + struct.pack(">H", sum(FLOATS) % 65536), lambda got: got[400] == 0.4),
    "PR status": (pr.fields, b"0000\r\n", lambda got: got == []),
    "PR D120": (pr.fields, b"00000,201,0.00,380,780,2,256,7,247\r\n", lambda got: got[:3] == ["201", "0.00", "380"]),
    "PR spectrum": (
        partial(pr.spectrum, pr.wavelengths_nm("PR-670")),
        PR_670,
        lambda got: (len(got), *got[:3]) == (201, 1e-7, 9.91e-7, 5.356e-6),
    ),
    "JETI measured": (partial(jeti.signals, b"\x06\x07"), b"\x06\x05\x05\x07", lambda got: got),
    "JETI error": (jeti.number, b"Error Code: 121\r", lambda got: got == 121),
    "JETI head": (jeti.number, b"mhead: 0\r", lambda got: got == 0),
    "JETI new": (jeti.spectrum, b"header text\r\r" + JETI_ROWS, lambda got: (got[0], got[400]) == (1.23e-4, 4.56e-5)),
    "JETI old": (jeti.spectrum, JETI_ROWS, lambda got: len(got) == 401),
    "i5 power-on": (partial(color_i5.status, "s"), b"9920070000300s19\r\n>", lambda got: got == (False, "SCI")),
    "i5 white": (partial(color_i5.status, "w"), b"1920070000300w03\n>", lambda got: got == (False, "SCI")),
    "i5 black": (partial(color_i5.status, "b"), b"1111070000300b03\n>", lambda got: got == (True, "SCE")),
    "i5 config": (
        color_i5.configuration,
        I5_CONFIG,
        lambda got: (got["model"], got["uv"]) == ("Color i5 (base)", "d65"),
    ),
    "i5 block": (color_i5.block, I5_BLOCK, lambda got: np.allclose(got.values[:4], [-0.002, 0.6969, 0.7544, 1.005])),
    "Enttec": (
        partial(dmx.enttec_reply, 10),
        bytes.fromhex("7E 05 02 00 7E E7 E7  7E 0A 04 00 78 56 34 12 E7"),
        lambda got: dmx.enttec_serial_number(got) == "12345678",
    ),
    "bridge": (
        partial(bridge.reply, 7, bridge.Identity),
        b'DLL loaded\n{"id": 6, "identity": "late"}\nready> {"id": 7, "identity": "it"}\r\n',
        lambda got: got.identity == "it",
    ),
}
