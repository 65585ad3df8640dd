"""From a run's events to topics and payloads. It runs in a worker, as readings need colorimetry."""

import json
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...light.reading_summary import summarise_readings
from ...messages.replies import Json
from ...records.journal import JournalLine
from ...spectrum import Spectrum
from ...study.rig import Geometry

# A broker is shared, and nothing can be withdrawn from it: the setup and what is said of an observer stay at home.
_SETUP = ("study_toml", "rig_toml", "study", "rig")
_WITHHELD = {
    "run_started": _SETUP,
    "run_resumed": _SETUP,
    "scheduled": ("screening",),
    "note": ("text",),
    "voided": ("reason",),
    "unvoided": ("reason",),
    "sweep_planned": ("drives", "names", "targets", "unreachable"),  # megabytes, which the readings repeat
}


class Message(NamedTuple):
    topic: str
    """Below the prefix."""
    payload: str


@dataclass(frozen=True)
class Context:
    """What later events take from earlier ones."""

    run: str
    simulated: bool | None = None
    geometry: Geometry | None = None
    latest_reading: Json | None = None


def messages_of(context: Context, lines: list[JournalLine]) -> tuple[Context, list[Message]]:
    payloads, readings, irradiances = list[Json](), list[Json](), []
    for line in lines:
        event = json.loads(line.json)
        if "rig" in event:
            geometry = Geometry(**{key: value for key, value in event["rig"]["geometry"].items() if value})
            context = replace(context, simulated=event["stamp"]["simulated"], geometry=geometry)
        if event["type"] == "reading":
            context = replace(context, latest_reading=event)
        payload = {"run": context.run, "simulated": context.simulated}
        payload |= {key: value for key, value in event.items() if key not in _WITHHELD.get(event["type"], ())}
        if event["type"] in ("reading", "sweep_reading"):
            # A sweep's readings are in the cabinet, and on the grid, in which it has just found the meter.
            assert context.latest_reading is not None
            assert context.geometry is not None
            wavelength_nm, cabinet = context.latest_reading["wavelength_nm"], context.latest_reading["cabinet"]
            raw = Spectrum(np.array(wavelength_nm), np.array(payload.pop("values")), context.geometry.meter_reads)
            irradiances.append(context.geometry.irradiance(raw))
            drives = event["drives"][cabinet] if event["type"] == "reading" else event["drives"]
            payload |= {"cabinet": cabinet, "drives": drives}
            payload.pop("quantity", None)
            readings.append(payload)
        payloads.append(payload)
    for payload, values in zip(readings, summarise_readings(np.array(irradiances)) if readings else [], strict=True):
        payload |= values
    topics = (
        "readings" if "irradiance" in each and "lux" in each else f"events/{_level(each['type'])}" for each in payloads
    )
    return context, [Message(topic, json.dumps(each)) for topic, each in zip(topics, payloads, strict=True)]


def _level(text: str) -> str:
    """A plug-in names its own events."""
    return "".join(letter if letter.isalnum() else "_" for letter in text)
