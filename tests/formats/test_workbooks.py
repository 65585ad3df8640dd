"""Small workbooks that would take gigabytes, and ordinary ones that only look as if they would."""

import re
import zipfile

import pytest
import xlsxwriter

from labctl.errors import InputError
from labctl.formats import workbooks
from labctl.formats.sheets import read_sheets

NUMBER = 'office:value-type="float" office:value="1">'
EMPTY = ">"


def text(length):
    return f'office:value-type="string"><text:p>{"a" * length}</text:p>'


def block(value, rows, columns):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" {value}</table:table-cell>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'


def write_ods(file, *blocks):
    table = f'<table:table table:name="S">{"".join(blocks)}</table:table>'
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{table}</office:spreadsheet>")
    return file


@pytest.mark.parametrize(("value", "rows"), [(NUMBER, 40_000), (text(30_000), 50)], ids=["numbers", "long text"])
def test_repeated_cells_are_refused_at_the_limit_of_memory(tmp_path, value, rows):
    file = write_ods(tmp_path / "a.ods", block(value, rows, 1000))
    with pytest.raises(InputError, match="needs over 350 MB of memory"):
        read_sheets(file)


def test_a_far_stray_cell_is_refused_at_the_limit_of_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("Z1048576", 1)
    with pytest.raises(InputError, match=r"needs over 350 MB of memory.*clear any stray cell"):
        read_sheets(tmp_path / "a.xlsx")


def test_a_repeated_text_counts_for_each_cell(tmp_path):
    file = write_ods(tmp_path / "a.ods", block(text(30_000), 10, 10))
    with pytest.raises(InputError, match="limit of 2 MB once unzipped"):
        read_sheets(file, limit_mb=2)


def test_a_slow_workbook_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "LONGEST_READ_S", 0)
    with pytest.raises(InputError, match="takes over 0 s to read"):
        read_sheets(write_ods(tmp_path / "a.ods", block(NUMBER, 1, 1)))


def test_the_empty_cells_that_libreoffice_ends_with_are_read(tmp_path):
    file = write_ods(tmp_path / "a.ods", block(EMPTY, 1, 16_384), block(NUMBER, 1, 2), block(EMPTY, 1_048_574, 16_384))
    (sheet,) = read_sheets(file)
    assert sheet.text == "\n1\t1"


def test_far_formats_hidden_sheets_and_false_dimensions_cost_nothing(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        shown = book.add_worksheet("色 1")
        shown.write_row("C3", ["波长", 2.5])
        shown.write_blank("XFD1048576", None, book.add_format({"bold": True}))
        hidden = book.add_worksheet()
        hidden.write("A1", 1)
        hidden.write("XFD1048576", 1)
        hidden.hide()
    with zipfile.ZipFile(tmp_path / "a.xlsx") as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(
                name, re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:XFD1048576"', source.read(name))
            )
    (sheet,) = read_sheets(tmp_path / "b.xlsx")
    assert sheet.dialect.sheet == "色 1"
    assert sheet.text == "\n\n波长\t2.5"
