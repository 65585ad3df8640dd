"""A bridge to copy: put your vendor's calls in `carry_out`.

As it stands it drives the cube and meter that labctl simulates, whose frames are labctl's own invention.
"""

from __future__ import annotations

import json
import socket
import struct
import sys
from typing import Any

ACK = b"\x06"
METER_ERRORS = {"2": "too_dark", "3": "overload"}


def carry_out(request: dict[str, Any]) -> dict[str, Any]:
    """Do what one request asks, and return the fields of its reply."""
    if request["op"] == "connect":
        return {"identity": "the example bridge, to a labctl-simulated instrument"}

    host, port = request["port"].replace("socket://", "").split(":")
    with socket.create_connection((host, int(port))) as link, link.makefile("rb") as replies:
        if request["op"] == "set":
            levels = struct.pack(f">{len(request['levels'])}H", *request["levels"])
            checksum = bytes([sum(levels) % 256])
            link.sendall(b"SIM" + levels + checksum)
            if replies.read(1) != ACK:
                return {"error": "the cube did not take its levels"}
            return {}

        link.sendall(b"MEASURE\r\n")
        line = replies.readline().decode().strip()
        kind, _, cells = line.partition(" ")
        if kind != "SPD":
            return {"error": METER_ERRORS.get(cells, "the meter gave no spectrum")}
        return {"wavelength_nm": list(range(380, 781)), "values": [float(cell) for cell in cells.split(",")]}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = carry_out(request)
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
