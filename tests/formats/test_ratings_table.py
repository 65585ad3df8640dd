"""Tables of ratings, in each layout."""

import pytest

import labctl
from labctl.errors import InputError


def test_a_grid_of_ratings_is_read_either_way_without_its_means(saved_table):
    by_observer = labctl.read_ratings(saved_table("Subject,age,warm,cool,Mean\nA,23,1,2,1.5\nB,31,3,,3\nMean,27,2,2,2"))
    by_condition = labctl.read_ratings(saved_table("condition,A,B\nwarm,1,3\ncool,2,NA"))
    for table in (by_observer, by_condition):
        found = sorted(zip(table.observer, table.condition, table.rating, strict=True))
        assert (found, table.skipped_lines) == ([("A", "cool", 2), ("A", "warm", 1), ("B", "warm", 3)], [4])


def test_an_observer_is_one_in_any_letter_case(saved_table, caplog):
    assert labctl.read_ratings(saved_table("observer,condition,rating\nP1,a,1\np1,b,2\nP1.,c,3")).observer == ["P1"] * 3
    assert "'p1' is taken to be 'P1'" in caplog.text


def test_other_columns_pass_neither_for_ratings_nor_for_repeats(saved_table, caplog):
    assert set(
        labctl.read_ratings(saved_table("observer,Age (years),a,b,Std Dev\nA,23,1,2,1\nB,31,3,4,1")).condition
    ) == {*"ab"}
    assert "Age (years), Std Dev" in caplog.text
    with pytest.raises(InputError, match="'Alter' is far beyond"):
        labctl.read_ratings(saved_table("observer,Alter,a,b\nA,23,1,2\nB,31,3,4"))
    rows = "".join(f"{observer},{light},{wall},5\n" for observer in "AB" for light in "ab" for wall in "NS")
    with pytest.raises(InputError, match="differ only in 'wall'"):
        labctl.read_ratings(saved_table(f"observer,condition,wall,rating\n{rows}"))
    assert len(labctl.read_ratings(saved_table(f"observer,condition,session,rating\n{rows}")).rating) == 8
