"""Calibration on the simulated bench, judged by the scene's true light."""

import asyncio
from pathlib import Path

import numpy as np
import pytest

import labctl
from labctl.errors import InputError
from labctl.report.page import write_report
from labctl.study.folder import read_setup
from tests.support.colour_science import lux_by_colour_science
from tests.support.lab import do_jobs, open_lab
from tests.support.odd_lamps import ODD_LAMPS, OddLamp
from tests.support.studies import edit, ledger_of, set_keys, sweep_study, tuning_of

IDEAL = dict.fromkeys(["unit_spread", "drift", "warm_up_loss", "non_additivity"], 0)


def calibrated(folder, **options):
    return do_jobs(folder, "calibrate", options=options)["lamps"]["test"]


def worst_channel_error(folder, odd, percentile=100):
    """Of the model over its drives, as a share of that channel's full output."""
    model = ledger_of(folder).calibration().lamps["test"].lamp()
    drives = np.linspace(0, odd.max_drive, 201).round()
    predicted = model.channel_spectra(np.tile(drives[:, None], odd.channels)).sum(axis=2)
    true = np.array([[odd.channel(channel, drive).sum() for channel in range(odd.channels)] for drive in drives])
    return np.percentile(np.abs(predicted - true) / (true[-1] + 0.01 * true.max()), percentile)


@pytest.mark.thorough
def test_the_gate_waits_for_a_slow_lamp_and_not_for_a_steady_one(folder):
    set_keys(sweep_study(folder) / "rig.toml", warm_up_time_constant_s=900)
    slow_s = calibrated(folder)["warm_up_s"]
    assert 0.03 * np.exp(-slow_s / 900) < 0.01  # what was left of the loss
    set_keys(folder / "rig.toml", warm_up_loss=0)
    assert calibrated(folder)["warm_up_s"] < 400 < 1200 < slow_s


@pytest.mark.thorough
def test_levels_close_in_on_a_threshold_and_follow_a_wavering_ramp(tmp_path):
    for name in ("a late start", "ramps that dip"):
        odd = OddLamp(**vars(ODD_LAMPS[name]) | {"channels": 4})
        set_keys(sweep_study(tmp_path / name, odd) / "rig.toml", **IDEAL)
        calibrated(tmp_path / name)
        assert worst_channel_error(tmp_path / name, odd, 95 if odd.ripple else 100) < 0.01
    lamp = ledger_of(tmp_path / "a late start").calibration().lamps["test"].lamp()
    assert lamp.lowest_drives == pytest.approx([128, 1, 128, 1], abs=4)


def test_stray_readings_are_replaced_and_a_dead_channel_is_named(folder):
    odd = OddLamp(dead=3)
    set_keys(sweep_study(folder, odd) / "rig.toml", meter_glitches=0.05, **IDEAL)
    result = calibrated(folder)
    assert result["outliers"] >= 5
    assert result["dead_channels"] == [4]
    assert worst_channel_error(folder, odd) < 0.01


def test_the_checks_report_the_errors_that_the_scene_has(folder):
    set_keys(sweep_study(folder) / "rig.toml", **IDEAL)
    good = calibrated(folder)
    set_keys(folder / "rig.toml", non_additivity=0.1, corner_loss=0.2)
    poor = calibrated(folder, grid=(3, 3))
    assert good["additivity"]["lux_percent"] < 0.3 < 2 < poor["additivity"]["lux_percent"] < 10
    assert good["held_out"]["lux_percent"] < 0.4 < 2 < poor["held_out"]["lux_percent"]
    assert poor["uniformity"]["least_to_mean"] == pytest.approx(0.8 / np.mean([1, *[0.9, 0.8] * 4]), abs=0.005)
    report = write_report(read_setup(folder))[0].read_text(encoding="utf-8")
    assert f"<td>{poor['held_out']['lux_percent']:.2f}" in report


@pytest.mark.parametrize(("changes", "outcome"), [(1, "done"), (100, "failed")])
@pytest.mark.thorough
def test_room_light_that_changes_is_not_taken_for_the_lamps(folder, changes, outcome):
    odd = OddLamp(channels=4)
    set_keys(sweep_study(folder, odd) / "rig.toml", **IDEAL)

    async def main():
        async with open_lab(folder) as lab:
            look, left = lab.bench.look, [changes]

            def with_a_door_opening(cabinet):
                if lab.bench.scene.lamps["test"].state.drives == (0, 409, 0, 0) and left[0]:
                    lab.bench.scene.room, left[0] = lab.bench.scene.room * 2, left[0] - 1
                return look(cabinet)

            lab.bench.look = with_a_door_opening
            return await lab.finish("calibrate")

    ended = asyncio.run(main())
    assert ended["outcome"] == outcome
    if outcome == "done":
        assert worst_channel_error(folder, odd) < 0.01
        assert ended["result"]["lamps"]["test"]["room_lux"] == pytest.approx(2, rel=0.05)
    else:
        assert "room's light keeps changing" in ended["message"]


@pytest.mark.thorough
def test_a_table_from_another_unit_and_distance_is_tuned_and_run(tuned, tmp_path):
    table = next((tuned / "runs").glob("*calibrate")) / "test-lamp.csv"
    set_keys(tuned / "rig.toml", lamp_scale=0.65, seed=5)
    edit(tuned / "study.toml", "[65, 100]", "[80, 100]")
    with pytest.raises(InputError, match="rig has changed"):
        ledger_of(tuned).calibration()
    assert calibrated(tuned, file=str(table), cabinet="test")["held_out"]["lux_percent"] < 3
    with pytest.raises(InputError, match="reference lamp has no calibration"):
        do_jobs(tuned, "design")
    do_jobs(tuned, "calibrate", options={"file": str(table), "cabinet": "reference"})
    assert not do_jobs(tuned, "design", "tune")["failures"]
    assert [lux_by_colour_science(each.irradiance) for each in tuning_of(tuned).lights] == pytest.approx(
        [50] * 10, 0.01
    )
    # By the table, these drives are over the exhibits' ceiling. Their measurement says otherwise.
    assert do_jobs(tuned, "run", observer="A", simulate=True)["trials"] == 28


def test_a_written_table_gives_the_same_lamp_and_stays_simulated(folder):
    table = Path(calibrated(sweep_study(folder))["table"])
    from_study, from_table = labctl.read_lamp(folder), labctl.read_lamp(table)
    assert from_table.spectrum([300] * 14) == pytest.approx(from_study.spectrum([300] * 14), rel=1e-5, abs=1e-9)
    assert from_table.simulated
    set_keys(folder / "rig.toml", max_drive=255)
    with pytest.raises(InputError, match="14 channels with drives up to 1023"):
        calibrated(folder, file=str(table))
    for port in ("COM3", "COM4"):
        text = (folder / "rig.toml").read_text(encoding="utf-8")
        (folder / "rig.toml").write_text(text.replace('port = "simulator"', f'port = "{port}"', 1), encoding="utf-8")
    for profile in (folder / "profiles").iterdir():
        edit(profile, "simulated = true", "simulated = false")
    with labctl.connect(folder) as client, pytest.raises(InputError, match="is simulated, and this rig is real"):
        client.start("calibrate", file=table)
