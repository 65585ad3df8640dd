"""Tables of spectra as people save them, and their units."""

import csv
import io
import zipfile

import colour
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.formats import tables
from labctl.formats.reader import read_batches
from tests.support.commands import json_of
from tests.support.commands import labctl as run_labctl

AT_NM = np.arange(380, 781, 5)
LAMPS = {"Gië, Bäfé": colour.SDS_ILLUMINANTS["FL2"][AT_NM], "dark": 0 * AT_NM, "green": 250.5 * (AT_NM == 530)}
BY_ROW = [["name", *map(str, AT_NM)], *([name, *(f"{v:.2f}" for v in values)] for name, values in LAMPS.items())]
BY_COLUMN = [["Wavelength (nm)", *LAMPS], *map(list, list(zip(*BY_ROW, strict=True))[1:])]
LAYOUTS = {
    "rows": BY_ROW,
    "columns": BY_COLUMN,
    "falling columns": BY_COLUMN[:1] + BY_COLUMN[:0:-1],
    "falling rows": [[row[0], *row[:0:-1]] for row in BY_ROW],
    "units and remarks": [[*row, "ok"] for row in (BY_COLUMN[0], ["nm", "-", "-", "-"], *BY_COLUMN[1:])],
    "380nm": [["NAME", *(f"{nm}nm" for nm in AT_NM)], *BY_ROW[1:]],
    "R's": [["", "name", *(f"X{nm}" for nm in AT_NM)], *([str(n), *row] for n, row in enumerate(BY_ROW[1:], 1))],
    "metadata": [["CCT", *BY_ROW[0], "lux"], *(["400", *row, "500"] for row in BY_ROW[1:])],
    "numbered": [[str(n - 1) if n else "", *row] for n, row in enumerate(BY_COLUMN)],
    "wavelengths last": [[*row[1:], row[0]] for row in BY_COLUMN],
    "Chinese rows": [["序号", "名称", *BY_ROW[0][1:]], *(["1", *row] for row in BY_ROW[1:])],
    "Chinese columns": [["波长/nm", *LAMPS], *BY_COLUMN[1:], ["操作员", "王"]],
    "total": [*BY_ROW, ["Total", *BY_ROW[1][1:]]],
}
FLAT_LUX = 683 * 106.857  # for 1 W/(m2 nm): the integral of V is 106.857 nm


def as_text(rows, separator=",", mark=".", ending="\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=ending).writerows(
        [c.replace(".", mark) for c in r] for r in rows
    )
    return file.getvalue()


CLEAN = as_text(BY_COLUMN)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spectra")

    def save(text, encoding="utf-8", name="lamps.csv"):
        (folder / name).write_bytes(text.encode(encoding))
        return folder / name

    return save


def flat(title, value=1, above=""):
    return f"{above}\nnm,{title}\n" + "".join(f"{nm},{value}\n" for nm in AT_NM)


def assert_lamps(spectra):
    assert spectra.names == list(LAMPS)
    assert spectra.wavelength_nm.tolist() == AT_NM.tolist()
    np.testing.assert_allclose(spectra.values, [*LAMPS.values()])


@settings(max_examples=200)
@given(
    layout=st.sampled_from([*LAYOUTS]),
    dialect=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Lamps, measured in May 2026", "# 光谱", '2" tile;Humidity (%);45']),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    block_cells=st.sampled_from([1, 200, 500_000]),
)
def test_a_table_as_people_save_it_gives_the_same_spectra(saved, layout, dialect, ending, title, encoding, block_cells):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_BLOCK_CELLS", block_cells)
        spectra = labctl.read_spectra(saved(title + ending + as_text(LAYOUTS[layout], *dialect, ending), encoding))
    assert_lamps(spectra)
    assert (spectra.kind, spectra.unit) == ("relative", None)
    assert ("decimal commas" in spectra.read_as) == (dialect[1] == ",")


@pytest.mark.parametrize("layout", ["rows", "columns", "metadata", "numbered"])
def test_a_workbook_gives_the_same_spectra(tmp_path, layout):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet, hidden = book.create_sheet("data"), book.create_sheet("old")
    hidden.sheet_state = "hidden"
    for row in [["Lamps"], [], *LAYOUTS[layout]]:
        for each in (sheet, hidden):
            each.append([None, *(float(cell) if cell[:1].isdigit() else cell or None for cell in row)])
    book.save(tmp_path / "a.xlsx")
    assert_lamps(labctl.read_spectra(tmp_path / "a.xlsx"))
    assert_lamps(labctl.read_spectra(tmp_path / "a.xlsx", sheet="old"))
    sheet["H5" if layout in ("rows", "metadata") else "D5"] = "#DIV/0!"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"sheet 'data', line 5, .*'#DIV/0!' is not a number"):
        labctl.read_spectra(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("name", "encoding"), [("青花瓷灯", "gbk"), ("Müller µ", "cp1252"), ("Лампа", "utf-8")])
def test_a_name_comes_out_right_on_any_system(saved, name, encoding):
    assert labctl.read_spectra(saved(flat(name), encoding)).names == [name]


def test_only_the_block_with_a_fault_is_read_cell_by_cell(saved, monkeypatch):
    lines_read = set()
    number = tables.Table.number

    def spy(table, line, column, cell):
        lines_read.add(line)
        return number(table, line, column, cell)

    monkeypatch.setattr(tables, "_BLOCK_CELLS", len(AT_NM))
    monkeypatch.setattr(tables.Table, "number", spy)
    text = "Lamps\r\n" + as_text(LAYOUTS["metadata"], ";", ",", "\r\n")
    assert_lamps(labctl.read_spectra(saved(text)))
    assert not lines_read
    with pytest.raises(InputError, match="line 5, column '530'"):
        labctl.read_spectra(saved(text.replace("250,50", "x")))
    assert lines_read == {5}


def test_spectra_named_by_their_peaks_are_not_taken_for_wavelengths(saved):
    peaks = [str(nm) for nm in range(400, 701, 25)]
    spectra = labctl.read_spectra(saved(as_text([["nm", *peaks], *([str(nm), *peaks] for nm in AT_NM)])))
    assert (spectra.names, spectra.values[1, 0], len(spectra.wavelength_nm)) == (peaks, 425, len(AT_NM))


@pytest.mark.parametrize("block_cells", [1, 200, 500_000])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("\n380,1.18", "\n380,NaN"), "line 2, column 'Gië, Bäfé'"),
        (CLEAN.replace("\n380,", "\n38O,"), "line 2, .*'38O'"),
        (CLEAN.replace("\n500,", "\n5OO,"), "line 26"),
        (CLEAN.replace("\n780,", "\nNaN,"), "line 82"),
        (CLEAN.replace("\n500,", "\n495,"), "495 nm appears twice, in line 25 and line 26"),
        (CLEAN[:-6], "line 82 is short"),
        (CLEAN.replace(".", ","), "separate the columns with semicolons"),
        ("".join(f"{nm},0,05\n" for nm in AT_NM), "seems to have decimal commas"),
        (as_text(BY_ROW).replace("250.50", "inf"), "line 4, column '530'"),
        (as_text(BY_ROW).replace("250.50", "True"), "line 4, column '530'"),
        (as_text(BY_ROW).replace(",385,", ",380,"), "380 nm appears twice, in line 1, column 2 and line 1, column 3"),
        (as_text(BY_ROW).replace(",380,", ",n/a,"), "line 1, column 2 lies among the wavelengths"),
        (as_text(LAYOUTS["metadata"]).replace(",250.50", ""), "line 4 is short"),
        (as_text(BY_ROW).replace("dark", '"dark'), "line 3 opens a quote"),
        (as_text(BY_ROW, ";").replace("250.50", "250,50"), "line 4, column '530'"),
        (flat("µmol/m2/s/nm"), "counts photons"),
        (flat("Absorbance"), "holds Absorbance"),
        (flat("a", above="In W/m2/nm or mW/m2/nm"), "says both"),
        (flat("Reflectance", 1.5), "Give the unit as percent or fraction"),
        ("hello", "no header with wavelengths"),
    ],
    ids=range(20),
)
def test_a_bad_table_is_named_with_its_line(saved, monkeypatch, text, cause, block_cells):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", block_cells)
    with pytest.raises(InputError, match=cause):
        labctl.read_spectra(saved(text))


def test_an_ambiguous_dialect_is_refused_until_the_file_or_an_option_settles_it(saved):
    text = "nm;a\n" + "".join(f"{nm};1,234\n" for nm in AT_NM)
    with pytest.raises(InputError, match=r"line 2: '1,234' could be 1234 or a fraction.*decimal=,"):
        labctl.read_spectra(saved(text))
    assert labctl.read_spectra(saved(f"decimal=,\nsep=;\n{text}")).values[0, 0] == 1.234
    (row,) = json_of("metrics", saved(text), "--decimal", "comma", "--separator", ";", "--unit", "W/m2/nm")
    assert row["lux"] == pytest.approx(1.234 * FLAT_LUX, rel=1e-4)
    assert row["read_as"] == "a table with semicolons and decimal commas, in W/m2/nm"
    with pytest.raises(InputError, match="holds no spectrum"):
        labctl.read_spectra(saved(text), separator="\t")


@pytest.mark.parametrize(
    ("text", "option", "kind", "value"),
    [
        (flat("E (mW/m²/nm)"), None, "irradiance", 1e-3),
        (flat("E [W m-2 nm-1]"), "W/(m2 nm)", "irradiance", 1),
        (flat("irradiance_uW_cm2_nm"), None, "irradiance", 1e-2),
        (flat("L / W·sr⁻¹·m⁻²·nm⁻¹"), None, "radiance", 1),
        (flat("E (W/m2/µm)"), None, "irradiance", 1e-3),
        (flat("a", above="单位：mW/m2/nm"), None, "irradiance", 1e-3),  # noqa: RUF001
        (flat("a\nnm,mW/sr/m2/nm"), None, "radiance", 1e-3),
        (flat("a", above="Radiance off a 99% reflectance tile, W/sr/m2/nm"), None, "radiance", 1),
        (flat("a", above="Tile reflectance: 98%"), "W/sr/m2/nm", "radiance", 1),
        (flat("Irradiance"), None, "relative", 1),
        (flat("Irradiance"), "mW/m2/nm", "irradiance", 1e-3),
        (flat("E (x10^-3 W/m2/nm)"), None, "relative", 1),
        (flat("E (mW/m2)"), None, "relative", 1),
        (flat("Normalised", above="Measured in W/m2/nm"), None, "relative", 1),
        (flat("Intensity (%)", 50), None, "relative", 50),
        (flat("LED at 50%", 50), None, "relative", 50),
        (flat("Reflectance (%)", 0.5), "percent", "reflectance", 0.005),
        (flat("Reflectance", 0.5), None, "reflectance", 0.5),
        (flat("反射率", 50), None, "reflectance", 0.5),
        (flat("tile", "50%"), None, "reflectance", 0.5),
        (flat("Reflectance", 1.5), "percent", "reflectance", 0.015),
        (as_text([["name", "Unit", *BY_ROW[0][1:]], ["a", "mW/m2/nm", *"1" * 81]]), None, "irradiance", 1e-3),
    ],
    ids=range(22),
)
def test_the_unit_is_the_files_or_the_options_and_is_never_guessed(saved, text, option, kind, value):
    spectra = labctl.read_spectra(saved(text), option)
    assert (spectra.kind, spectra.values[0, 0]) == (kind, pytest.approx(value))


@pytest.mark.parametrize(
    ("title", "option"),
    [("mW/m2/nm", "W/m2/nm"), ("Radiance", "W/m2/nm"), ("Relative power", "W/m2/nm"), ("R (%)", "fraction")],
)
def test_an_option_may_not_contradict_the_file(saved, title, option):
    with pytest.raises(InputError, match=f"it says .*, and the unit given is {option}"):
        labctl.read_spectra(saved(flat(title, 50)), option)


def test_each_column_keeps_its_own_unit(saved):
    file = saved(flat("a,b,c\nnm,mW/m2/nm,-,W/sr/m2/nm", "1,1,1"))
    assert [(each.kind, each.values[0, 0]) for each in read_batches(file)] == [
        ("irradiance", 1e-3),
        ("relative", 1),
        ("radiance", 1),
    ]
    lit, relative, tile = json_of("metrics", file)
    assert (lit["lux"], tile["luminance_cd_m2"]) == pytest.approx((FLAT_LUX / 1000, FLAT_LUX), rel=1e-4)
    assert (relative["lux"], relative["luminance_cd_m2"], lit["luminance_cd_m2"], tile["lux"]) == (None,) * 4


def test_a_reflectance_has_a_colour_and_no_lights_metrics(saved):
    (grey,) = json_of("metrics", saved(flat("grey", 18.42)), "--unit", "percent")
    assert grey["lab"] == pytest.approx([50, 0, 0], abs=0.005)  # CIE 15: L* is 50 at 18.42%
    assert (grey["cct_k"], grey["rf"], grey["lux"], grey["x"], grey["viewing"]) == (None, None, None, None, "D65/10")
    with pytest.raises(InputError, match="reach 1842%"):
        labctl.read_spectra(saved(flat("grey", 18.42)), "fraction")


def test_an_uneven_led_spectrum_does_not_overshoot(saved):
    at_nm = np.array([380, 400, 420, 438, 440, 441, 442, 460, *range(480, 781, 20)])
    (row,) = json_of("metrics", saved("".join(f"{nm} {int(nm in (441, 620))}\n" for nm in at_nm)))
    assert min(row["x"], row["y"], 1 - row["x"] - row["y"]) > 0


def test_a_workbook_that_is_too_large_or_broken_is_refused(tmp_path):
    with zipfile.ZipFile(file := tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 201_000_000
    with pytest.raises(InputError, match="limit of 200 MB once unzipped"):
        labctl.read_spectra(file)
    book = openpyxl.Workbook()
    book.active["ZZ100000"] = 1
    book.save(file)
    with pytest.raises(InputError, match="to row 100000 and column 702"):
        labctl.read_spectra(file)
    file.write_bytes(file.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        labctl.read_spectra(file)


def test_the_command_goes_on_past_undefined_lights_and_guesses_no_unit(tmp_path):
    (tmp_path / "lamps.csv").write_text(CLEAN, encoding="utf-8")
    np.savetxt(tmp_path / "bare.txt", np.column_stack([AT_NM, colour.SDS_ILLUMINANTS["A"][AT_NM]]))
    white, dark, green, bare = json_of("metrics", tmp_path / "lamps.csv", tmp_path / "b*.txt")
    assert (white["name"], white["lux"], white["lab"], bare["name"]) == ("Gië, Bäfé", None, None, "bare")
    assert (white["x"], white["y"]) == pytest.approx((0.3721, 0.3751), abs=0.0002)  # CIE 15's, as is Ra
    assert (round(white["ra"]), len(white["rf_sample"]), len(white["chroma_shift"])) == (64, 99, 16)
    assert (dark["cct_k"], dark["x"], green["rf"], round(bare["cct_k"], -1)) == (None, None, None, 2860)
    assert ("dark" in dark["undefined"], "coloured" in green["undefined"]) == (True, True)
    green = json_of("metrics", tmp_path / "lamps.csv", "--unit", "mW/m2/nm")[2]
    assert green["lux"] == pytest.approx(0.2505 * 5 * 683 * 0.862, rel=0.005)

    (tmp_path / "narrow.csv").write_text("\n".join(CLEAN.split("\n")[:50]), encoding="utf-8")
    refused = run_labctl(tmp_path, "metrics", tmp_path / "lamps.csv", tmp_path / "narrow.csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "lamps.csv: read as a table with commas and decimal points, with no unit" in refused.stderr
    assert "narrow.csv: The wavelengths run from 380 to 620" in refused.stderr
