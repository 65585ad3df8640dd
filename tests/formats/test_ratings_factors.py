"""Tables of ratings with factors, with a column for each scale, and with titles of the user's own."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labctl
from labctl.cli.reading import columns_of
from labctl.errors import InputError

CROSSED = [(who, cct_k, lux) for who in "ABC" for cct_k in (3000, 6500) for lux in (50, 200)]


def crossed(header, *, scales=1):
    rows = [[*row, *((number * (2 + scale)) % 7 for scale in range(scales))] for number, row in enumerate(CROSSED)]
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@given(
    st.lists(st.sampled_from(["3000", "3000.0", "3000,0", "3000,00", "3e3", "3 000", "+3000"]), min_size=1, max_size=6)
)
def test_one_level_may_be_written_in_many_ways(tmp_path_factory, spellings):
    file = tmp_path_factory.getbasetemp() / "levels.csv"
    file.write_text("observer;cct_k;rating\n" + "".join(f"P{n};{level};4\n" for n, level in enumerate(spellings)))
    assert labctl.read_ratings(file, factors=["cct_k"]).levels == {"cct_k=3000": {"cct_k": 3000}}


def test_a_thousands_separator_makes_no_level_of_its_own(tmp_path):
    (tmp_path / "r.csv").write_text('observer,lux,rating\nA,1000,4.5\nB,"1,000",4.5\n')
    with pytest.raises(InputError, match="line 3, column 'lux': '1,000' is not a number"):
        labctl.read_ratings(tmp_path / "r.csv", factors=["lux"])


def test_levels_of_text_and_numbers_are_all_text(saved_table):
    table = labctl.read_ratings(saved_table("observer,white,rating\nA,D65,1\nB,d65,2\nA,3000.0,3"), factors=["white"])
    assert table.levels == {"white=D65": {"white": "D65"}, "white=3000": {"white": "3000"}}


def test_named_conditions_keep_their_names_and_gain_levels(saved_table):
    file = saved_table("observer,condition,rf,lux,rating\nA,led,80,50,1\nA,led,80,200,2\nA,sun,,50,3")
    assert labctl.read_ratings(file, factors=["rf"]).levels == {"led": {"rf": 80}, "sun": {"rf": None}}
    assert labctl.read_ratings(file, factors=["rf", "lux"]).condition == ["led lux=50", "led lux=200", "sun lux=50"]


def test_exhibits_that_are_a_factor_make_conditions(saved_table):
    table = labctl.read_ratings(saved_table("observer,light,object,rating\nA,x,silk,1\nA,x,wood,2"), factors=["object"])
    assert (table.condition, table.exhibit) == (["x object=silk", "x object=wood"], ["", ""])


def test_a_grid_may_have_factors_beside_its_observers(saved_table):
    table = labctl.read_ratings(saved_table("cct_k,lux,P1,P2\n3000,50,1,2\n3000,200,3,4"), factors=["cct_k", "lux"])
    assert table.observer == ["P1", "P2"] * 2
    assert table.condition[2] == "cct_k=3000 lux=200"


def test_a_wide_table_has_ends_in_its_titles_and_other_columns(saved_table):
    lines = crossed("observer,cct_k,lux,warm (0-6),soft", scales=2).split("\n")
    years = ["years", *(str(20 + ord(who) % 5) for who, _, _ in CROSSED)]
    file = saved_table("\n".join(f"{line},{each}" for line, each in zip(lines, years, strict=True)))
    table = labctl.read_ratings(file, factors=["cct_k", "lux"])
    assert (set(table.scale), table.ends_of("warm"), table.ends_of("soft")) == ({"warm", "soft"}, (0, 6), None)
    assert table.notes() == ["These columns are not taken for scales: years. To analyse one, name it with --scale."]


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "nan", "#N/A"])
def test_a_missing_rating_is_skipped(saved_table, missing):
    assert labctl.read_ratings(saved_table(f"observer,condition,rating\nA,a,1\nA,b,{missing}")).rating.tolist() == [1]


def test_a_named_column_takes_its_role_from_one_that_had_it(saved_table):
    file = saved_table("observer,Who,light,Pref (1-7)\nlab,A,x,1\nlab,B,x,2")
    table = labctl.read_ratings(file, columns={"observer": "who", "rating": "Pref (1-7)"})
    assert (table.observer, table.ends) == (["A", "B"], (1, 7))


@pytest.mark.parametrize(
    ("header", "factors", "options"),
    [
        ("Subj,cct_k,lux,rating", ["cct_k", "lux"], "--column observer=Subj"),
        ("Who is it,cct_k,lux,rating", ["cct_k", "lux"], '--column "observer=Who is it"'),
        ("observer,CCT,lux,rating", ["cct_k", "lux"], "--column cct_k=CCT"),
        ("Subj,Cond,scene,rating", [], "--column observer=Subj --column condition=Cond"),
        ("observer,Leuchte,scene,rating", [], "--column condition=Leuchte"),
    ],
)
def test_a_refusal_shows_the_options_that_mend_it(saved_table, header, factors, options):
    file = saved_table(crossed(header))
    with pytest.raises(InputError, match=re.escape(options)):
        labctl.read_ratings(file, factors=factors)
    columns = columns_of(shlex.split(options)[1::2])
    assert len(labctl.read_ratings(file, factors=factors, columns=columns).rating) == len(CROSSED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "with --factor cct_k --factor far$"),
        ({"factors": ["cct_k"]}, "differ only in 'far'. If it is a factor, give `labctl fit` --factor far"),
        ({"factors": ["cct_k", "CCT (K)"]}, "the title of another column"),
        ({"factors": ["observer"]}, "names the column of observers"),
        ({"columns": {"obsever": "far"}}, "Did you mean 'observer'"),
        ({"columns": {"condition": "near"}}, "None is 'near'"),
        ({"columns": {"condition": "far", "exhibit": "far"}}, "both the condition and the exhibit"),
    ],
)
@pytest.mark.parametrize(("ratings", "scales"), [("rating", 1), ("warm,soft", 2)])
def test_conditions_that_cannot_be_told_apart_are_refused(saved_table, ratings, scales, options, message):
    with pytest.raises(InputError, match=message):
        labctl.read_ratings(saved_table(crossed(f"observer,cct_k,far,{ratings}", scales=scales)), **options)


def test_a_row_with_no_level_is_refused(saved_table):
    with pytest.raises(InputError, match="line 4, column 'lux' has no level"):
        labctl.read_ratings(saved_table("observer,lux,rating\nA,50,1\nA,,2"), factors=["lux"])


def test_an_exports_choices_are_no_ratings_and_each_scale_has_its_own_ends(saved_table):
    rows = ["A,a,warm,4,,1,5", "A,a,bright,60,,0,100", "A,a,choice,2,b,,"]
    table = labctl.read_ratings(
        saved_table("\n".join(["observer,condition,scale,rating,chosen,scale_low,scale_high", *rows]))
    )
    assert (table.scale, table.ends_of("warm"), table.ends_of("bright")) == (["warm", "bright"], (1, 5), (0, 100))
