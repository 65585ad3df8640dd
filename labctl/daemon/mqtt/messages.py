"""From a run's events to topics and payloads. It runs in a worker, as readings need colorimetry."""

import json
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...light.reading_summary import summarise_readings
from ...messages.replies import Json
from ...records.journal import JournalLine
from ...spectrum import Floats, Spectrum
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


class Publication(NamedTuple):
    """One MQTT message to publish."""

    topic: str
    """Below the prefix."""
    payload: str


@dataclass(frozen=True)
class RunContext:
    """What later events take from earlier ones."""

    run: str
    simulated: bool | None = None
    geometry: Geometry | None = None
    latest_reading: Json | None = None


def publications_of(context: RunContext, lines: list[JournalLine]) -> tuple[RunContext, list[Publication]]:
    """Turn a batch of events into one message each. Return the context for the next batch too."""
    payloads: list[Json] = []
    reading_payloads: list[Json] = []
    irradiances: list[Floats] = []
    for line in lines:
        event = json.loads(line.json)
        context = _context_after(event, context)
        payload = _public_fields(event, context)
        if event["type"] in ("reading", "sweep_reading"):
            irradiances.append(_irradiance_of(event, context))
            payload = _as_reading(payload, context)
            reading_payloads.append(payload)
        payloads.append(payload)
    if reading_payloads:
        summaries = summarise_readings(np.array(irradiances))  # all at once, which is faster
        for payload, summary in zip(reading_payloads, summaries, strict=True):
            payload.update(summary)
    return context, [Publication(_topic_of(payload), json.dumps(payload)) for payload in payloads]


def _context_after(event: Json, context: RunContext) -> RunContext:
    if "rig" in event:  # the run starts or resumes
        given = {key: value for key, value in event["rig"]["geometry"].items() if value}
        context = replace(context, simulated=event["stamp"]["simulated"], geometry=Geometry(**given))
    if event["type"] == "reading":
        context = replace(context, latest_reading=event)
    return context


def _public_fields(event: Json, context: RunContext) -> Json:
    withheld = _WITHHELD.get(event["type"], ())
    fields = {key: value for key, value in event.items() if key not in withheld}
    return {"run": context.run, "simulated": context.simulated} | fields


def _irradiance_of(event: Json, context: RunContext) -> Floats:
    """Convert a raw reading. A sweep's are on the wavelengths of the reading with which it found the meter."""
    assert context.latest_reading is not None
    assert context.geometry is not None
    wavelength_nm = np.array(context.latest_reading["wavelength_nm"])
    raw = Spectrum(wavelength_nm, np.array(event["values"]), context.geometry.meter_reads)
    return context.geometry.irradiance(raw)


def _as_reading(payload: Json, context: RunContext) -> Json:
    """Drop a reading's raw values, and name its cabinet and that lamp's drives.

    A sweep's readings are in the cabinet in which it has just found the meter.
    """
    assert context.latest_reading is not None
    cabinet = context.latest_reading["cabinet"]
    drives = payload["drives"][cabinet] if payload["type"] == "reading" else payload["drives"]
    kept = {key: value for key, value in payload.items() if key not in ("values", "quantity")}
    return kept | {"cabinet": cabinet, "drives": drives}


def _topic_of(payload: Json) -> str:
    if "irradiance" in payload and "lux" in payload:
        return "readings"
    # A plug-in names its own events, and may use characters that mean something in a topic.
    level = "".join(letter if letter.isalnum() else "_" for letter in payload["type"])
    return f"events/{level}"
