"""Tables of choices, as people save them."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labctl.analysis.paired.inputs import read_choices
from labctl.errors import InputError

HEADER = "observer,first,second,chosen\n"
EXPECTED = [("warm", "cool"), ("mid", "warm"), ("cool", "mid")]


def outcomes(choices):
    """Each choice as its winner and its loser."""
    rows = zip(choices.winner, choices.loser, choices.count, strict=True)
    return [(choices.conditions[won], choices.conditions[lost]) for won, lost, n in rows for _ in range(int(n))]


def table(header, answers):
    pairs = ["P1,warm,cool", "P1,warm,mid", "p1,cool,Mid"]
    return "\n".join([header, *map(",".join, zip(pairs, answers.split(), strict=True))])


@pytest.mark.parametrize(
    ("header", "answers", "columns"),
    [
        ("observer,first,second,chosen", "warm MID cool", {}),
        ("Subject,Left,Right,Response", "Left right L", {}),
        ("participant,A,B,choice", "A B A", {}),
        ("observer,condition_1,condition_2,selection", "1 2.0 1", {}),
        ("observer,Light A,Light B,winner", "light_a light_b light_a", {}),
        ("observer,condition_A,condition_B,is_A_selected", "1 0 1.000e+00", {}),
        ("observer,stim1,stim2,chose_second", "FALSE TRUE FALSE", {}),
        ("被试,左,右,选择", "左 右 左", {}),
        ("observer,first,second,chosen", "0 1 0", {"chose_second": "chosen"}),
        ("Subj,Test,Ref,Pick", "1 2 1", {"observer": "Subj", "first": "Test", "second": "Ref", "chosen": "Pick"}),
        ("observer,Test,right,chosen", "1 2 1", {"first": "Test"}),
    ],
)
def test_each_way_of_saving_a_choice_means_the_same(saved_file, header, answers, columns):
    choices = read_choices(saved_file(table(header, answers)), columns)
    assert outcomes(choices) == EXPECTED
    assert choices.chose_first.tolist() == [True, False, True]
    assert choices.observers == ["P1"]


def test_winners_and_losers_may_be_counted(saved_file):
    choices = read_choices(saved_file("loser;winner;count\ncool;warm;2\nwarm;cool;1\nwarm;mid;0\n"))
    assert outcomes(choices) == [("warm", "cool"), ("warm", "cool"), ("cool", "warm")]


def test_ties_and_blanks_are_counted(saved_file):
    choices = read_choices(saved_file(HEADER + "P,a,b,tie\nP,a,b,\nP,a,b,NA\nP,a,b,b\nP,a,a,a\nP,none,a,none\n"))
    assert outcomes(choices) == [("b", "a"), ("none", "a")]
    assert [note.split(",")[0] + note[-4:] for note in choices.notes] == [
        "Ties: 1.",
        "Trials with no answer: 2.",
        "Null trials whose answer names no side: 1.",
    ]


def test_numbered_conditions_are_read_if_only_one_meaning_fits(saved_file):
    assert outcomes(read_choices(saved_file(HEADER + "P,2,1,1\nP,1,3,3\n"))) == [("1", "2"), ("3", "1")]
    assert outcomes(read_choices(saved_file(HEADER + "P,2,1,1\nP,1,3,2\n"))) == [("2", "1"), ("3", "1")]
    file = saved_file(HEADER + "P,2,1,1\nP,1,2,2\n")
    with pytest.raises(InputError, match=r"chosen_name=chosen.*chosen_side=chosen"):
        read_choices(file)
    assert outcomes(read_choices(file, {"chosen_name": "chosen"})) == [("1", "2"), ("2", "1")]
    assert outcomes(read_choices(file, {"chosen_side": "chosen"})) == [("2", "1"), ("2", "1")]


def test_labctls_own_trials_give_their_choices_and_null_trials(saved_file):
    text = """observer,kind,condition,first,second,chosen,scale,rating,voided,scored,simulated
S1,practice,a,a,b,a,choice,1,FALSE,FALSE,TRUE
S1,trial,a,a,b,b,choice,2,FALSE,TRUE,TRUE
S1,trial,a,a,b,,vivid,5,FALSE,TRUE,TRUE
S1,trial,a,b,a,a,choice,2,TRUE,TRUE,TRUE
S1,catch,a,a,a,a,choice,2,FALSE,FALSE,TRUE
"""
    choices = read_choices(saved_file(text))
    assert outcomes(choices) == [("b", "a"), ("a", "a")]
    assert choices.chose_first.tolist() == [False, False]
    assert choices.simulated
    assert choices.notes == ("Trials marked as left out, which are not in the scores: 2.",)


def test_one_of_several_questions_is_picked(saved_file):
    file = saved_file("observer,a,b,choice,criterion\nP,x,y,x,vivid\nP,x,y,y,natural\n")
    with pytest.raises(InputError, match="--scale"):
        read_choices(file)
    assert outcomes(read_choices(file, scale="Natural")) == [("y", "x")]


@pytest.mark.parametrize(
    "text",
    [
        ",a,b\na,0,2\nb,1,0\n",
        "Wins, by row\n\nlight;B;A;Total\na;2;-;2\nb;;1;1\nTotal;2;1;3\n",
        ",a,b,simulated,remarks\na,,2,no,dim\nb,1,,no,\n",
    ],
)
def test_a_matrix_is_read_as_row_chosen_over_column(saved_file, text):
    choices = read_choices(saved_file(text))
    assert outcomes(choices) == [("a", "b"), ("a", "b"), ("b", "a")]
    assert "row's condition was chosen over" in choices.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "P,a,b,0\nP,a,b,1\n", "--column chose_first=chosen"),
        (HEADER + "P,0,1,0\nP,1,0,1\n", "--column chosen_name=chosen"),
        ("observer,A,B,chosen\nP,A,B,A\nP,B,A,A\n", "may be conditions or sides"),
        (HEADER + "P,x,y,x\nP,x,y,y\nP,x,y,left\n", "line 4, column 'chosen': 'left' is neither 'x' nor 'y'"),
        (HEADER + "P,x,y,0\nP,x,y,1\nP,x,y,2\n", "line 2, column 'chosen': '0'"),
        (HEADER + "P,x,,x\n", "line 2, column 'second' is empty"),
        (HEADER + ",x,y,x\n", "line 2, column 'observer' is empty"),
        (HEADER, "holds no choices"),
        ("Subj,first,second,chosen\n" + "P,x,y,x\nQ,x,y,y\n" * 2, "--column observer=Subj"),
        ("observer,first,second,Pick\nP,x,y,x\n", "--column chosen=Pick"),
        ("observer,first,second,chosen,simulated\nP,x,y,x,1\nP,x,y,x,0\n", "mixes simulated and real"),
        ("winner,loser,count\nx,y,-1\n", "is no count"),
        (",a,b\na,0.5,0.7\nb,0.3,0.5\n", "not a share"),
        (",a,b\na,,7\nb,,\n", "line 3, column 'a' is empty"),
        (",a,b,c\na,,7,1\nb,2,,1\n", "'c' lacks a row or a column"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_the_way_out(saved_file, text, message):
    with pytest.raises(InputError, match=message):
        read_choices(saved_file(text))


NAME = st.sampled_from(["2700 K", "2,5", "A", "left", "3", "灯"])


@settings(max_examples=30)
@given(st.lists(st.tuples(st.lists(NAME, min_size=2, max_size=2, unique=True), st.booleans()), min_size=1, max_size=8))
def test_a_data_frame_of_named_winners_reads_back(trials):
    rows = [("P", *pair, pair[0] if chose_first else pair[1]) for pair, chose_first in trials]
    frame = pd.DataFrame(rows, columns=["observer", "first", "second", "chosen_name"])
    assert read_choices(frame).chose_first.tolist() == [chose_first for _, chose_first in trials]
