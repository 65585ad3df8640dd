"""A run's HDF5 file, written whole from its journal. docs/records.md describes the layout."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from ..instruments import CABINETS
from ..light.targets import HEADLINE
from ..spectrum import GRID_NM, UNITS
from . import events
from .columns import SINCE_START, attribute_columns, column
from .journal import EventT, Journal
from .seal import USER_BLOCK_BYTES
from .session_tables import write_session
from .sweep_table import write_sweep
from .upgrades import HDF5_FORMAT, JOURNAL_FORMAT

_ROOT_ATTRIBUTES = {"run", "job", "observer", "simulated_observer", "clock", "started_utc", "labctl_version"}
_METRIC_UNITS = {"cct_k": "K", "lux": "lx"}
_REJECTION_FIELDS = {"trial": "As in /trials", "entry": "As given", "reason": "Why", "source": "As in /trials"}
_VOID_FIELDS = {"trial": "As in /trials", "reason": "Why", "in_doubt": "Whether it concerns a doubt of labctl's"}
_DISPLAY_FIELDS = {
    "width_px": "Of the pad's screen, in CSS pixels",
    "height_px": "Likewise",
    "pixel_ratio": "Device pixels to one of those",
    "colour_bits": "For a pixel",
    "gamut": "The widest that its browser says it covers",
    "browser": "Its user agent",
}
_CHECK_FIELDS = {
    "when": "before, after, or at a break of the session",
    "measurement_id": "The light, as in /lights",
    "quantity": "The one farthest from its target",
    "value": "As measured",
    "miss": "In tolerances",
    "stopped": "Whether this check stopped the session",
}
_GAP_FIELDS = {
    "cause": "A pause, a break-off, a freeze, or a lost instrument",
    "duration_s": "Its length; NaN if the computer's clock was changed",
    "step": "The next, or -1",
}
_EVENT_TABLES: list[tuple[str, type[events.Event], dict[str, str]]] = [
    ("notes", events.Note, {"text": "The operator's"}),
    ("voids", events.Voided, _VOID_FIELDS),
    ("unvoids", events.Unvoided, _VOID_FIELDS),
    ("gaps", events.Gap, _GAP_FIELDS),
    ("rejections", events.AnswerRejected, _REJECTION_FIELDS),
    ("displays", events.DisplaySeen, _DISPLAY_FIELDS),
    ("checks", events.DriftChecked, _CHECK_FIELDS),
]
"""The groups that have a row for each event of one kind: the name, the kind, and the columns' descriptions."""
_OTHER_METRICS = {
    "standard_rg": "TM-30's Rg, with the hue bins at the measured CCT",
    "red_shift": "TM-30's chroma shift of hue bin 1, as a fraction",
    "tint_uv": "u'v' distance to the partner's white, for the standard observer that is not held",
}


def write(journal: Journal, destination: Path | IO[bytes]) -> None:
    """Write a run's whole file, from its journal as it is at this moment."""
    journal.hold_still()
    started = journal.first(events.RunStarted)
    assert started is not None
    ended = journal.ending()
    with h5py.File(destination, "w", track_order=True, locking=False, userblock_size=USER_BLOCK_BYTES) as file:
        file.attrs.update(
            format="labctl-run",
            format_version=HDF5_FORMAT.version,
            simulated=started.stamp.simulated,
            rig_id=started.stamp.rig_id,
            outcome=ended.outcome if ended else "unfinished",
            last_event=journal.last_number(),
            **{f"{kind}_id": name for kind, name in started.revisions.items()},
            **started.model_dump(include=_ROOT_ATTRIBUTES),
        )
        _write_setup(file, started)
        _write_room_lights(file, started.rig["room_lights"])
        _write_switches(file, journal)
        _write_readings(file, journal)
        _write_samples(file, journal)
        _write_lights(file, journal)
        _write_event_tables(file, journal)
        if scheduled := journal.first(events.Scheduled):
            write_session(file, journal, scheduled, started)
        write_sweep(file, journal, started)
        _write_events_jsonl(file, journal)


def _write_setup(file: Any, started: events.RunStarted) -> None:
    setup = file.create_group("setup")
    column(setup, "study_toml", started.study_toml, "study.toml as it was written")
    column(setup, "rig_toml", started.rig_toml, "rig.toml as it was written")
    column(setup, "study_json", json.dumps(started.study), "The study, with every default filled in")
    column(setup, "rig_json", json.dumps(started.rig), "The rig, with its defaults and wire profiles")
    column(setup, "instruments_json", json.dumps(started.instruments), "What each driver found")


def _times_and_events(journal: Journal, kind: type[EventT]) -> tuple[list[float], list[EventT]]:
    timed = list(journal.timed(kind))
    return [time_s for time_s, _ in timed], [event for _, event in timed]


def _write_drives(group: Any, rows: Sequence[events.Switched | events.RawReading]) -> None:
    for cabinet in rows[0].drives:
        drives = np.array([row.drives[cabinet] for row in rows], dtype=np.uint16)
        column(group, f"{cabinet}_drives", drives, f"The {cabinet} lamp's drives, a column a channel", "counts")


def _write_room_lights(file: Any, lights: list[dict[str, Any]]) -> None:
    if not lights:
        return
    group = file.create_group("room_lights")
    column(group, "name", [light["name"] for light in lights], "As rig.toml states it")
    for name, unit in _METRIC_UNITS.items():
        column(group, name, np.array([light[name] for light in lights], float), "Stated, or NaN", unit)


def _write_switches(file: Any, journal: Journal) -> None:
    times_s, switches = _times_and_events(journal, events.Switched)
    if not switches:
        return
    group = file.create_group("switches")
    column(group, "time_s", times_s, f"The lamps acknowledged, {SINCE_START}", "s")
    _write_drives(group, switches)


def _write_readings(file: Any, journal: Journal) -> None:
    """Write the meter's raw spectra, with the drives that each was taken under."""
    times_s, readings = _times_and_events(journal, events.RawReading)
    if not readings:
        return
    group = file.create_group("readings")
    quantity = readings[0].quantity
    column(group, "time_s", times_s, f"End of the reading, {SINCE_START}", "s")
    attribute_columns(
        group,
        readings,
        cabinet="Where the meter was",
        purpose="What the reading was for",
        too_dark="The meter gave no spectrum, so it is zeros",
    )
    _write_drives(group, readings)
    column(group, "wavelength_nm", readings[0].wavelength_nm, "The meter's own grid", "nm")
    column(group, quantity, [each.values for each in readings], "Raw, a reading a row", UNITS[quantity])


def _write_samples(file: Any, journal: Journal) -> None:
    """Write the raw reflectances, over every wavelength that any of them has."""
    times_s, readings = _times_and_events(journal, events.SampleRead)
    if not readings:
        return
    group = file.create_group("samples")
    column(group, "time_s", times_s, f"End of the reading, {SINCE_START}", "s")
    attribute_columns(
        group,
        readings,
        name="The sample",
        specular="SCI or SCE; empty if not known",
        aperture="Likewise",
        uv="Likewise",
        mode="In the instrument's words",
        name_in_file="In an export",
        warning="The driver's",
    )
    grid_nm = np.unique(np.concatenate([each.wavelength_nm for each in readings]))
    values = np.full((len(readings), len(grid_nm)), np.nan)
    for row, each in zip(values, readings, strict=True):
        row[np.searchsorted(grid_nm, each.wavelength_nm)] = each.values
    column(group, "wavelength_nm", grid_nm, "The instrument's own grid", "nm")
    column(group, "reflectance", values, "Raw, a reading a row; NaN where it has no value", "1")


def _write_lights(file: Any, journal: Journal) -> None:
    """Write each cabinet's tuned lights. A session that was resumed after a new tuning has the lights of both."""
    by_measurement: dict[str, events.TunedLight] = {}
    for pinned in journal.all(events.LightsPinned):
        for light in pinned.lights:
            by_measurement[light.measurement_id] = light
    for cabinet in CABINETS:
        if lights := [light for light in by_measurement.values() if light.cabinet == cabinet]:
            group = file.create_group(f"lights/{cabinet}")
            _write_light_spectra(group, lights)
            _write_light_metrics(group, lights)
    if steps := {light.name: light for light in by_measurement.values() if light.role == "step"}:
        _write_ladders(file.create_group("ladders"), list(steps.values()))


def _write_ladders(group: Any, steps: Sequence[events.TunedLight]) -> None:
    """Write each step of the ladders, as it was designed and as the run's last tuning measured it."""
    attribute_columns(
        group,
        steps,
        name="The step's light, as in /lights and /trials",
        axis="What differs from its standard",
        level="As designed: the difference from the standard or, for lux, the ratio",
    )
    column(group, "condition", [step.partner for step in steps], "Its standard")
    column(group, "measured_level", [step.values["level"] for step in steps], "Between readings of the standard")
    column(group, "uncertainty", [step.uncertainties["level"] for step in steps], "The standard error of that")


def _write_light_spectra(group: Any, lights: Sequence[events.TunedLight]) -> None:
    """Write what each light is: its name and role, its drives, and its measured spectrum."""
    attribute_columns(
        group,
        lights,
        name="The light",
        role="condition, reference, adaptation, twin (of the other cabinet's), corrected (for a neighbour) or step",
        partner="The other cabinet's light while this one was measured or, with one lamp, what it is compared with",
        corrects="The light that a corrected one stands in for",
        measurement_id="The tuning run, cabinet and light of the confirming measurement",
        problem="Why the light failed tuning; empty if it passed",
        confirmations="Readings averaged",
    )
    column(group, "drives", [light.drives for light in lights], "A column a channel", "counts")
    column(group, "wavelength_nm", GRID_NM, "The columns of irradiance", "nm")
    spectra = [light.irradiance for light in lights]
    column(group, "irradiance", spectra, "Measured, with stray light; a light a row", UNITS["irradiance"])


def _write_light_metrics(group: Any, lights: Sequence[events.TunedLight]) -> None:
    """Write each light's measured metrics, the main ones with their targets and uncertainties."""
    for name in HEADLINE:
        unit = _METRIC_UNITS.get(name, "1")
        aims = np.array([getattr(light.target, name) for light in lights], dtype=float)
        column(group, f"target_{name}", aims, "The aim, or a step's standard's; NaN where there is none", unit)
        column(group, name, [light.values[name] for light in lights], "Measured, as it was tuned", unit)
        spreads = [light.uncertainties.get(name, np.nan) for light in lights]
        column(group, f"{name}_uncertainty", spreads, "Standard error from the meter's noise, if it is held", unit)
    for name, description in _OTHER_METRICS.items():
        column(group, name, [light.values[name] for light in lights], description, "1")


def _write_event_tables(file: Any, journal: Journal) -> None:
    for name, kind, descriptions in _EVENT_TABLES:
        times_s, rows = _times_and_events(journal, kind)
        if rows:
            group = file.create_group(name)
            column(group, "time_s", times_s, f"Recorded, {SINCE_START}", "s")
            attribute_columns(group, rows, **descriptions)


def _write_events_jsonl(file: Any, journal: Journal) -> None:
    """Store the events themselves, so that this file can stand in for a lost journal."""
    lines = journal.lines(without=events.SweepReading)
    text = "\n".join(line.json for line in lines).encode()
    dataset = file.create_dataset("events_jsonl", data=np.frombuffer(text, np.uint8), compression=1)
    dataset.attrs["description"] = "The journal, but for what /sweep holds: UTF-8 bytes, one JSON event a line"
    if JOURNAL_FORMAT.version > 1:  # a file without it holds version 1
        dataset.attrs["journal_version"] = JOURNAL_FORMAT.version
