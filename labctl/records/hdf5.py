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
from .columns import SINCE_START, column, fields
from .journal import Journal
from .seal import USER_BLOCK_BYTES
from .session_tables import write_session
from .sweep_table import write_sweep
from .upgrades import HDF5_FORMAT, JOURNAL_FORMAT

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


def write(journal: Journal, destination: Path | IO[bytes]) -> None:
    journal.hold_still()
    started, ended = journal.first(events.RunStarted), journal.ending()
    assert started is not None
    with h5py.File(destination, "w", track_order=True, locking=False, userblock_size=USER_BLOCK_BYTES) as file:
        file.attrs.update(
            format="labctl-run",
            format_version=HDF5_FORMAT.version,
            simulated=started.stamp.simulated,
            rig_id=started.stamp.rig_id,
            outcome=ended.outcome if ended else "unfinished",
            last_event=journal.last_number(),
            **{f"{kind}_id": name for kind, name in started.revisions.items()},
            **started.model_dump(
                include={
                    "run",
                    "job",
                    "observer",
                    "simulated_observer",
                    "clock",
                    "started_utc",
                    "labctl_version",
                }
            ),
        )
        setup = file.create_group("setup")
        column(setup, "study_toml", started.study_toml, "study.toml as it was written")
        column(setup, "rig_toml", started.rig_toml, "rig.toml as it was written")
        column(setup, "study_json", json.dumps(started.study), "The study, with every default filled in")
        column(setup, "rig_json", json.dumps(started.rig), "The rig, with its defaults and wire profiles")
        column(setup, "instruments_json", json.dumps(started.instruments), "What each driver found")
        _room_lights(file, started.rig["room_lights"])
        _switches(file, journal)
        _readings(file, journal)
        _samples(file, journal)
        # A session that was resumed after a new tuning has the lights of both.
        if lights := {
            each.measurement_id: each for pinned in journal.all(events.LightsPinned) for each in pinned.lights
        }:
            _lights(file, [*lights.values()])
        _remarks(file, journal)
        if scheduled := journal.first(events.Scheduled):
            write_session(file, journal, scheduled, started.study)
        write_sweep(file, journal, started)
        text = "\n".join(line.json for line in journal.lines(without=events.SweepReading)).encode()
        events_jsonl = file.create_dataset("events_jsonl", data=np.frombuffer(text, np.uint8), compression=1)
        events_jsonl.attrs["description"] = "The journal, but for what /sweep holds: UTF-8 bytes, one JSON event a line"
        if JOURNAL_FORMAT.version > 1:  # a file without it holds version 1
            events_jsonl.attrs["journal_version"] = JOURNAL_FORMAT.version


def _drives(group: Any, rows: Sequence[events.Switched | events.RawReading]) -> None:
    for cabinet in rows[0].drives:
        drives = np.array([row.drives[cabinet] for row in rows], dtype=np.uint16)
        column(group, f"{cabinet}_drives", drives, f"The {cabinet} lamp's drives, a column a channel", "counts")


def _room_lights(file: Any, lights: list[dict[str, Any]]) -> None:
    if lights:
        group = file.create_group("room_lights")
        column(group, "name", [light["name"] for light in lights], "As rig.toml states it")
        for name, unit in _METRIC_UNITS.items():
            column(group, name, np.array([light[name] for light in lights], float), "Stated, or NaN", unit)


def _switches(file: Any, journal: Journal) -> None:
    if timed := list(journal.timed(events.Switched)):
        group = file.create_group("switches")
        column(group, "time_s", [time_s for time_s, _ in timed], f"The lamps acknowledged, {SINCE_START}", "s")
        _drives(group, [switch for _, switch in timed])


def _readings(file: Any, journal: Journal) -> None:
    if timed := list(journal.timed(events.RawReading)):
        group, readings = file.create_group("readings"), [reading for _, reading in timed]
        quantity = readings[0].quantity
        column(group, "time_s", [time_s for time_s, _ in timed], f"End of the reading, {SINCE_START}", "s")
        fields(
            group,
            readings,
            cabinet="Where the meter was",
            purpose="What the reading was for",
            too_dark="The meter gave no spectrum, so it is zeros",
        )
        _drives(group, readings)
        column(group, "wavelength_nm", readings[0].wavelength_nm, "The meter's own grid", "nm")
        column(group, quantity, [each.values for each in readings], "Raw, a reading a row", UNITS[quantity])


def _samples(file: Any, journal: Journal) -> None:
    if timed := list(journal.timed(events.SampleRead)):
        group, readings = file.create_group("samples"), [reading for _, reading in timed]
        column(group, "time_s", [time_s for time_s, _ in timed], f"End of the reading, {SINCE_START}", "s")
        conditions = {"specular": "SCI or SCE; empty if not known", "aperture": "Likewise", "uv": "Likewise"}
        words = {"mode": "In the instrument's words", "name_in_file": "In an export", "warning": "The driver's"}
        fields(group, readings, name="The sample", **conditions, **words)
        grid_nm = np.unique(np.concatenate([each.wavelength_nm for each in readings]))
        values = np.full((len(readings), len(grid_nm)), np.nan)
        for row, each in zip(values, readings, strict=True):
            row[np.searchsorted(grid_nm, each.wavelength_nm)] = each.values
        column(group, "wavelength_nm", grid_nm, "The instrument's own grid", "nm")
        column(group, "reflectance", values, "Raw, a reading a row; NaN where it has no value", "1")


def _lights(file: Any, all_lights: Sequence[events.TunedLight]) -> None:
    for cabinet in sorted({light.cabinet for light in all_lights}, key=CABINETS.index):
        group = file.create_group(f"lights/{cabinet}")
        lights = [light for light in all_lights if light.cabinet == cabinet]
        fields(
            group,
            lights,
            name="The light",
            role="condition, reference, adaptation, or twin of the other cabinet's light of this name",
            partner="The other cabinet's light while this one was measured",
            measurement_id="The tuning run, cabinet and light of the confirming measurement",
            problem="Why the light failed tuning; empty if it passed",
            confirmations="Readings averaged",
        )
        column(group, "drives", [light.drives for light in lights], "A column a channel", "counts")
        column(group, "wavelength_nm", GRID_NM, "The columns of irradiance", "nm")
        spectra = [light.irradiance for light in lights]
        column(group, "irradiance", spectra, "Measured, with stray light; a light a row", UNITS["irradiance"])
        for name in HEADLINE:
            unit = _METRIC_UNITS.get(name, "1")
            aims = np.array([getattr(light.target, name) for light in lights], dtype=float)
            column(group, f"target_{name}", aims, "The aim; NaN where there is none", unit)
            column(group, name, [light.values[name] for light in lights], "Measured, as it was tuned", unit)
            spreads = [light.uncertainties.get(name, np.nan) for light in lights]
            column(group, f"{name}_uncertainty", spreads, "Standard error from the meter's noise, if it is held", unit)
        for name, description in [
            ("standard_rg", "TM-30's Rg, with the hue bins at the measured CCT"),
            ("red_shift", "TM-30's chroma shift of hue bin 1, as a fraction"),
            ("tint_uv", "u'v' distance to the partner's white, for the standard observer that is not held"),
        ]:
            column(group, name, [light.values[name] for light in lights], description, "1")


def _remarks(file: Any, journal: Journal) -> None:
    tables: list[tuple[str, type[events.Event], dict[str, str]]] = [
        ("notes", events.Note, {"text": "The operator's"}),
        ("voids", events.Voided, _VOID_FIELDS),
        ("unvoids", events.Unvoided, _VOID_FIELDS),
        (
            "gaps",
            events.Gap,
            {
                "cause": "A pause, a break-off, a freeze, or a lost instrument",
                "duration_s": "Its length; NaN if the computer's clock was changed",
                "step": "The next, or -1",
            },
        ),
        ("rejections", events.AnswerRejected, _REJECTION_FIELDS),
        ("displays", events.DisplaySeen, _DISPLAY_FIELDS),
        ("checks", events.DriftChecked, _CHECK_FIELDS),
    ]
    for name, kind, descriptions in tables:
        if timed := list(journal.timed(kind)):
            column(file.create_group(name), "time_s", [time_s for time_s, _ in timed], f"Recorded, {SINCE_START}", "s")
            fields(file[name], [event for _, event in timed], **descriptions)
