"""Exports in a watched folder, and the two files of reflectances."""

import asyncio
import os

import colour
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labctl.errors import InputError, InstrumentError
from labctl.formats.reader import read_reflectances
from labctl.instruments import Site
from labctl.light.surfaces import cielab
from labctl_drivers.folder import FolderMeter, FolderSpectrophotometer
from labctl_drivers.settings import FolderMeterSettings, FolderSpectrophotometerSettings

WATCH = {"driver": "folder", "port": ".", "exports": "operator", "stable_s": 0.1, "timeout_s": 0.8}
FLAT_CD_M2 = 683 * 106.857e-3  # for 1 mW/(sr m2 nm): the integral of V is 106.857 nm
QTX = """[STANDARD_DATA 0]
STD_NAME=Blue tile
STD_REFLPOINTS=-1,
STD_X=12.0,
[BATCH_DATA 0]
STD_NAME=Blue tile
BAT_NAME=Trial 1
BAT_REFLPOINTS=31,
BAT_REFLINTERVAL=10,
BAT_REFLLOW=400,
BAT_VIEWING=%R LAV SCI d/8 UV Inc
BAT_R=12.5, 13.1,
{rest}
[BATCH_DATA 0]
BAT_NAME=Trial 1
BAT_REFLPOINTS=31
BAT_REFLINTERVAL=10
BAT_REFLLOW=400
BAT_VIEWING=%R sce
BAT_R=8.5,9.1,{rest}
""".format(rest="9.8," * 29)
CXF = """<x:CxF xmlns:x="http://colorexchangeformat.com/CxF3-core"><x:Resources><x:ObjectCollection>
<x:Object Name="釉 1" Id="a"><x:ColorValues>
<x:ReflectanceSpectrum ColorSpecification="s">0,125 {}</x:ReflectanceSpectrum>
</x:ColorValues></x:Object></x:ObjectCollection><x:ColorSpecificationCollection><x:ColorSpecification Id="s">
<x:MeasurementSpec><x:GeometryChoice><x:SphereGeometry>Specular_Excluded</x:SphereGeometry></x:GeometryChoice>
<x:WavelengthRange StartWL="400" Increment="10"/><x:Aperture>6mm</x:Aperture></x:MeasurementSpec>
</x:ColorSpecification></x:ColorSpecificationCollection></x:Resources></x:CxF>""".format("0.5 " * 30)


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


def test_cxf_is_read_by_its_namespace_and_refuses_entities(tmp_path):
    (file := tmp_path / "a.cxf").write_text(CXF, "utf-8")
    (found,) = read_reflectances(file)
    assert (found.name, found.specular, found.aperture, found.values[0]) == ("釉 1", "SCE", "6mm", 0.125)
    file.write_text('<!DOCTYPE x [<!ENTITY a "b">]>' + CXF, "utf-8")
    with pytest.raises(InputError, match="plain XML"):
        read_reflectances(file)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([("a.qtx", QTX), ("a.cxf", CXF)]), st.text(max_size=5), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, sample, patch, data):
    name, text = sample
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    (tmp_path / name).write_text(text[:start] + patch + text[end:], "utf-8")
    try:
        found = read_reflectances(tmp_path / name)
    except InputError:
        return
    assert all(len(each.values) == len(each.wavelength_nm) and np.isfinite(each.values).all() for each in found)


def test_real_files_give_their_programs_colours(reference_data):
    qtx, cxf = (read_reflectances(next((reference_data / "files" / kind).iterdir())) for kind in ("qtx", "cxf3"))
    assert (qtx[0].name, qtx[0].specular, qtx[0].aperture, len(cxf)) == ("Blue Nylon 33445", "SCE", "SAV", 144)
    assert (qtx[0].values[0], cxf[0].values[0], cxf[0].wavelength_nm[-1]) == pytest.approx((0.2984853, 0.0179408, 680))
    observer = "CIE 1964 10 Degree Standard Observer"
    spectrum = colour.SpectralDistribution(qtx[0].values, qtx[0].wavelength_nm)
    with colour.utilities.suppress_warnings(colour_runtime_warnings=True):
        theirs = colour.sd_to_XYZ(spectrum, colour.MSDS_CMFS[observer], colour.SDS_ILLUMINANTS["D65"]) / 100
    assert cielab(qtx[0]) == pytest.approx(colour.XYZ_to_Lab(theirs, colour.CCS_ILLUMINANTS[observer]["D65"]), abs=0.1)
