"""An adjustment's groups in its HDF5 file: every step, the settings that were accepted, and their spectra."""

from collections import Counter
from typing import Any

from ..instruments import OTHER_CABINET
from ..spectrum import GRID_NM, UNITS
from ..study.adjustment_range import AdjustmentRange
from ..study.steps import SCORED
from .columns import SINCE_START, attribute_columns, column
from .events import START, Adjusted, SettingMeasured
from .journal import Journal
from .playlist import Playlist

_SETTING_COLUMNS = {
    "trial": "As in /trials",
    "condition": "The light that was adjusted",
    "exhibit": "What the cabinets held; empty if the study has no exhibits",
    "cabinet": "Whose lamp was adjusted",
    "axis": "A trial has a row for each",
    "value": "The setting in the axis's own unit: as measured, or else as predicted",
    "is_measured": "Whether the meter has read the setting",
    "predicted": "The same, as it was predicted from the tuned condition",
    "standard": "The same quantity of the fixed light or, if there is none, of the condition",
    "start": "Where the trial started, as predicted",
    "from_above": "Whether that was in the upper half of the range",
    "at_end": "Whether the setting is at an end of the range, so that the observer may have wanted more",
    "moves": "How often the observer moved the light, on any axis",
    "lux": "The setting's illuminance",
    "u_prime": "Its CIE 1976 u'",
    "v_prime": "Its CIE 1976 v'",
    "counts": "Whether it is scored, and neither void nor in doubt",
}


def write_adjustments(file: Any, journal: Journal, playlist: Playlist, study: dict[str, Any]) -> None:
    """Write /adjustments, /settings and /setting_lights, as far as they have rows."""
    timed = list(journal.timed(Adjusted))
    if not timed:
        return
    span = AdjustmentRange.of(study["procedure"]["vary"], study["procedure"]["steps"])
    moves = [move for _, move in timed]
    measured = journal.all(SettingMeasured)
    _write_moves(file.create_group("adjustments"), [time_s for time_s, _ in timed], moves, span.axes)
    if rows := _setting_rows(playlist, moves, measured, span):
        group = file.create_group("settings", track_order=True)
        for name, description in _SETTING_COLUMNS.items():
            column(group, name, [row[name] for row in rows], description, "lx" if name == "lux" else "")
    if measured:
        _write_spectra(file.create_group("setting_lights"), measured)


def _write_moves(group: Any, times_s: list[float], moves: list[Adjusted], axes: list[str]) -> None:
    column(group, "time_s", times_s, f"The lamps acknowledged, {SINCE_START}", "s")
    attribute_columns(group, moves, trial="As in /trials", source=f"As in /trials, or {START} where a trial starts")
    for index, axis in enumerate(axes):
        column(group, f"{axis}_by", [move.by[index] for move in moves], "The steps that were asked for")
        column(group, f"{axis}_position", [move.setting.position[index] for move in moves], "From 0, the low end")
        column(group, axis, [move.setting.values[axis] for move in moves], "As predicted")


def _setting_rows(
    playlist: Playlist, moves: list[Adjusted], measured: list[SettingMeasured], span: AdjustmentRange
) -> list[dict[str, Any]]:
    """Describe each accepted setting on each axis. Of a trial that was shown again, the last showing counts."""
    starts = {}
    move_counts: Counter[int] = Counter()
    for move in moves:
        move_counts[move.trial] += 1
        if move.source == START:
            starts[move.trial] = move.setting
            move_counts[move.trial] = 0
    by_meter = {each.trial: each.setting for each in measured}
    steps = {step.trial: step for step in playlist.steps}
    rows = []
    for trial, predicted in playlist.settings.items():
        setting = by_meter.get(trial, predicted)
        of_trial = steps[trial].model_dump(include={"trial", "condition", "exhibit"}) | setting.values
        of_trial |= {
            "cabinet": setting.cabinet,
            "is_measured": trial in by_meter,
            "moves": move_counts[trial],
            "counts": steps[trial].kind in SCORED and playlist.stands(trial),
        }
        for index, axis in enumerate(span.axes):
            of_axis = {
                "axis": axis,
                "value": setting.values[axis],
                "predicted": predicted.values[axis],
                "standard": setting.standard[axis],
                "start": starts[trial].values[axis],
                "from_above": 2 * starts[trial].position[index] >= span.steps,
                "at_end": setting.position[index] in (0, span.steps - 1),
            }
            rows.append(of_trial | of_axis)
    return rows


def _write_spectra(group: Any, measured: list[SettingMeasured]) -> None:
    column(group, "trial", [each.trial for each in measured], "As in /settings")
    column(group, "wavelength_nm", GRID_NM, "The columns of irradiance", "nm")
    spectra = [each.irradiance[each.setting.cabinet] for each in measured]
    column(group, "irradiance", spectra, "The accepted light as measured, with stray light", UNITS["irradiance"])
    if len(measured[0].irradiance) > 1:
        spectra = [each.irradiance[OTHER_CABINET[each.setting.cabinet]] for each in measured]
        column(group, "fixed_irradiance", spectra, "The fixed light beside it, likewise", UNITS["irradiance"])
