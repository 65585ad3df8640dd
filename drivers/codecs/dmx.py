"""DMX512 levels, in the Enttec USB Pro's messages and in Art-Net's."""

import struct

from . import BadReplyError

SLOTS = 512

# The labels of the USB Pro's messages.
READ_SETTINGS = 3
OUTPUT = 6
SERIAL_NUMBER = 10

_START = 0x7E
_END = b"\xe7"
_HEADER = struct.Struct("<BBH")  # the start byte, the label, and the size of the data
_MAX_DATA_BYTES = 600
_DMX_START_CODE = b"\0"

_ART_DMX_OPCODE = 0x5000
_ART_NET_VERSION = 14


def enttec_message(label: int, data: bytes = b"") -> bytes:
    return _HEADER.pack(_START, label, len(data)) + data + _END


def enttec_output(slots: bytes) -> bytes:
    """Encode a frame with all 512 slots after the start code, since some units ignore a shorter one."""
    return enttec_message(OUTPUT, _DMX_START_CODE + slots.ljust(SLOTS, b"\0"))


def enttec_reply(label: int, data: bytes) -> bytes | None:
    """Return the data of the first message with this label, passing over those that the widget sends unasked.

    A message's end is found by its length, since nothing is escaped.
    """
    while len(data) >= _HEADER.size:
        start, found_label, size = _HEADER.unpack_from(data)
        end = _HEADER.size + size
        end_byte = data[end : end + 1]
        if start != _START or size > _MAX_DATA_BYTES or end_byte not in (b"", _END):
            raise BadReplyError(f"{data[:12].hex(' ')} is not a USB Pro's message")
        if not end_byte:
            return None
        if found_label == label:
            return data[_HEADER.size : end]
        data = data[end + 1 :]
    return None


def enttec_serial_number(bcd: bytes) -> str:
    return bcd[::-1].hex()


def art_dmx(universe: int, sequence: int, slots: bytes) -> bytes:
    """Encode an ArtDmx packet, whose count of slots must be even."""
    if len(slots) % 2:
        slots += b"\0"
    header = struct.pack("<HBBBBH", _ART_DMX_OPCODE, 0, _ART_NET_VERSION, sequence, 0, universe)
    return b"Art-Net\0" + header + struct.pack(">H", len(slots)) + slots
