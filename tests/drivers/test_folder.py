"""Exports in a watched folder."""

import asyncio
import os

import pytest

from labctl.errors import InstrumentError
from labctl.instruments import Site
from labctl_drivers.folder import FolderMeter, FolderSpectrophotometer
from labctl_drivers.settings import FolderMeterSettings, FolderSpectrophotometerSettings
from tests.support.sample_files import QTX

WATCH = {"driver": "folder", "port": ".", "exports": "operator", "stable_s": 0.1, "timeout_s": 0.8}
FLAT_CD_M2 = 683 * 106.857e-3  # for 1 mW/(sr m2 nm): the integral of V is 106.857 nm


def export(level, above="", last_nm=780):
    return (above + "".join(f"{nm},{level}\r\n" for nm in range(380, last_nm + 1))).encode("gb18030")


def measured(driver, *writes):
    """Each write is a delay, and what then happens."""

    async def main():
        reading = asyncio.create_task(driver.measure())
        for delay_s, write in writes:
            await asyncio.sleep(delay_s)
            write()
        return await reading

    return asyncio.run(main())


def meter(folder, **keys):
    return FolderMeter(
        "meter", FolderMeterSettings(**WATCH | {"pattern": "*.csv", "unit": "mW/sr/m2/nm"} | keys), Site(folder)
    )


def test_only_an_export_that_is_new_and_whole_is_read(tmp_path):
    (tmp_path / "before.csv").write_bytes(export(9))

    def copy_in_an_old_one():
        (tmp_path / "old.csv").write_bytes(export(8))
        os.utime(tmp_path / "old.csv", (1e9, 1e9))
        (tmp_path / "notes.txt").write_text("380,1")

    file, whole = tmp_path / "New.CSV", export(1, f"亮度(cd/m2),{FLAT_CD_M2:.2f}\r\n")
    growing = [(0.03, lambda end=end: file.write_bytes(whole[:end])) for end in range(2500, len(whole) + 100, 100)]
    assert (
        measured(meter(tmp_path), (0.05, copy_in_an_old_one), (0.25, lambda: None), *growing)[1].tolist()
        == [1e-3] * 401
    )
    with pytest.raises(InstrumentError, match=r"no new \*.csv within 0.8 s"):
        measured(meter(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            export(1e-3, f"Luminance: {FLAT_CD_M2:.1f} cd/m^2\r\n"),
            "states 73, and its spectrum in mW/sr/m2/nm gives 0.07298",
        ),
        (export(1, last_nm=650), "ends at 650 nm"),
        (export(1, "nm,Radiance (W/sr/m2/nm)\r\n"), "it says W/sr/m2/nm"),
        (export(1) + b"Lv,72980\r\nOperator,A,B\r\n", "states 72980"),
        (export("1,2"), "holds 2 spectra"),
    ],
    ids=["wrong unit", "cut short", "named unit", "footer", "two columns"],
)
def test_an_export_that_cannot_be_trusted_is_named(tmp_path, content, message):
    with pytest.raises(InstrumentError, match=message):
        measured(meter(tmp_path), (0.05, lambda: (tmp_path / "a.csv").write_bytes(content)))


def test_a_qtx_export_gives_its_last_sample_in_each_mode_and_the_rig_fills_its_gaps(tmp_path):
    table = FolderSpectrophotometerSettings(**WATCH, pattern="*.qtx", aperture="MAV")
    driver = FolderSpectrophotometer("it", table, Site(tmp_path))
    found = measured(driver, (0.05, lambda: (tmp_path / "a.qtx").write_text(QTX, "utf-16")))
    assert [(each.name, each.specular, each.aperture, each.uv, each.values[0]) for each in found] == [
        ("Trial 1", "SCI", "LAV", "UV Inc", 0.125),
        ("Trial 1", "SCE", "MAV", "", 0.085),
    ]
    assert found[0].wavelength_nm[-1] == 700


def test_a_meter_checks_the_unit_of_its_own_column_alone(tmp_path):
    text = "nm,Relative,Radiance (mW/sr/m2/nm)\n" + export("0.5,2").decode()
    found = measured(meter(tmp_path, column=3), (0.05, lambda: (tmp_path / "b.csv").write_text(text)))
    assert found[1].tolist() == [2e-3] * 401
