"""What holds for every kind of table, however it is saved."""

import csv

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.formats.captures_table import read_captures
from labctl.formats.lamp_table import read_lamp_table
from labctl.formats.tables import write_table
from labctl.formats.target_table import read_targets
from tests.support.sample_files import LAMP_ROWS

RATINGS = [["observer", "condition", "rating"], ["007", "暖, 1", "6.5"], ["007", "冷", "3"], ["李", "冷", "10"]]
FLAT = "".join(f"{nm},0.5\n" for nm in range(380, 781, 10))


@given(
    dialect=st.sampled_from([",.", ";,", "\t.", "\t,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"]),
    is_turned=st.booleans(),
    title=st.sampled_from([(), ("Study 2",)]),
    language=st.sampled_from([0, 1]),
)
def test_every_kind_of_table_is_the_same_however_it_is_saved(saved_table, language, **way):
    header = [["Observer", " CONDITION", "Rating (0-10)"], ["观察者", "条件", "评分"]][language]
    ratings = labctl.read_ratings(saved_table([header, *RATINGS[1:]], **way))
    assert (ratings.observer, ratings.condition) == (["007", "007", "李"], ["暖, 1", "冷", "冷"])
    assert (ratings.rating.tolist(), ratings.exhibit, ratings.simulated) == ([6.5, 3, 10], [""] * 3, False)
    samples = labctl.read_samples(
        saved_table([["b*", ["Name", "名称"][language], "L*", "a*"], ["-2.5", "青", "71", "0"]], **way)
    )
    assert (samples.names, samples.lab.tolist(), samples.reflectances) == (["青"], [[71, 0, -2.5]], [])
    header = [["CCT (K)", "Lux", "Rf"], ["色温(K)", "照度(lx)", "Rf"]][language]
    targets = read_targets(saved_table([header, ["3000", "50.5", ""], ["4000", "60", "90"]], **way))
    assert [(t.cct_k, t.lux, t.rf) for _, t in targets] == [(3000, 50.5, None), (4000, 60, 90)]
    header = [["Channel", "Drive"], ["通道", "驱动"]][language]
    lamp = read_lamp_table(saved_table([[*header, *LAMP_ROWS[0][2:]], *LAMP_ROWS[1:]], **way))
    assert np.array(lamp.spectra)[:, 0, 170] == pytest.approx([0.5, 1.5])
    captures = read_captures(saved_table([["levels", "frame"], ["1 2", "AA 01"], ["3 4", "AA 02"]], **way))
    assert [(each.levels, each.frame) for each in captures] == [((1, 2), b"\xaa\1"), ((3, 4), b"\xaa\2")]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (labctl.read_ratings, "observer,condition,rating\nA,a,1\nA,b,inf", "line 4, column 'rating'"),
        (labctl.read_ratings, "observer,condition,rating\nA,a,1\nA,2", "line 4 is short"),
        (labctl.read_ratings, "observer,condition,rating\nA,a,1\n,b,2", "line 4 has a rating and no observer"),
        (labctl.read_ratings, "observer,A,A\ncondition,a,b\nrating,1,x", "line 4, column 3: 'x'"),
        (labctl.read_ratings, "observer,condition,rating,rating\nA,a,1,2", "two columns named rating"),
        (labctl.read_ratings, "observer,condition,rating,simulated\nA,a,1,True\nB,a,2,False", "mixes simulated"),
        (labctl.read_ratings, "observer,rating\nA,1\nB,2", "no header with the columns observer"),
        (labctl.read_ratings, "observer,cond,value\nA,1,5\nA,2,6", "line 4 repeats line 3"),
        (labctl.read_samples, "name,L,a,b\nx,510,0,0", "line 3: L is 510"),
        (labctl.read_samples, "name,L,a\nx,51,0", "no header with wavelengths, or the columns L, a and b"),
        (read_targets, "cct_k,lux,rf\n3000,50,90\n4000,90", "line 4 is short"),
        (read_targets, "cct_k,3000,4000\nlux,50,50\nrf,90", "line 4 is short"),
        (read_targets, "cct_k,3000,4000\nlux,50,", "column 3: lux: is missing"),
    ],
    ids=range(13),
)
def test_a_bad_table_is_named_with_its_line(saved_table, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved_table(text))


@given(
    st.text("=+-@'\"#,; 1a色＝", min_size=1, max_size=6).filter(lambda text: text == text.strip()),  # noqa: RUF001
    st.sampled_from(["csv", "xlsx"]),
)
@example("1,1", "csv")
@example("# 1", "xlsx")
def test_any_text_is_read_back_and_is_never_a_formula(saved_table, text, suffix):
    file = saved_table([]).with_suffix(f".{suffix}")
    write_table(file, ["condition", "observer", "rating", f"={text}"], [["x", text, -1.5, ""], [text, "y", 2, ""]])
    if suffix == "csv":
        with file.open(encoding="utf-8-sig", newline="") as stream:
            cells = [cell for row in csv.reader(stream) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))] == ["-1.5"]  # noqa: RUF001
    ratings = labctl.read_ratings(file)
    assert (ratings.observer, ratings.condition, ratings.rating.tolist()) == ([text, "y"], ["x", text], [-1.5, 2])


@pytest.mark.parametrize(
    ("above", "title"),
    [
        *(("", title) for title in ["E (?W/cm2/nm)", "E (µ W/cm2/nm)", "E (毫W/m2/nm)", "E (W/m2/nm) x 1000"]),
        *(("", title) for title in ["E x1000 (W/m2/nm)", "Normalised (W/m2/nm)", "Radiance (W/m2/nm)", "W/m2/nm/lx"]),
        ("Unit: W/m2/nm\nMultiplier: 0.001\n", "E"),
        ("Peak irradiance (mW/m2/nm),1.52\n", "Spectrum"),
    ],
)
def test_a_unit_that_its_neighbours_alter_gives_no_absolute_value(tmp_path, above, title):
    (file := tmp_path / "lamp.csv").write_text(f"{above}nm,{title}\n{FLAT}", encoding="utf-8")
    assert labctl.read_spectra(file).unit is None
