"""The expert panel's weights and verdict, and its table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import labctl
from labctl.errors import InputError
from labctl.imaging.palettes.panel import evaluate

GRADES = {"accuracy": [5, 5, 4], "fidelity": [5, 3, 4]}


def read(tmp_path, text):
    (file := tmp_path / "grades.csv").write_text(text, encoding="utf-8")
    return labctl.expert_panel(file)


def test_max_min_gives_the_papers_figures_and_the_weighted_sum_does_not():
    shares = np.array([[0.6, 0.4, 0, 0, 0], [0.5, 0.3, 0.2, 0, 0], [0.6, 0.2, 0.2, 0, 0]])
    max_min, weighted_sum = evaluate(np.array([0.42036, 0.31938, 0.26026]), shares)
    assert max_min.memberships == pytest.approx([0.412, 0.392, 0.196, 0, 0], abs=5e-4)
    assert max_min.verdict == "totally acceptable"
    assert weighted_sum.memberships[0] == pytest.approx(0.568, abs=5e-4)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(arrays(int, st.tuples(st.integers(1, 4), st.integers(2, 8)), elements=st.integers(1, 5)))
def test_weights_follow_scipys_entropy(scores):
    panel = labctl.expert_panel(dict(enumerate(scores)))
    spread = np.array([1 - stats.entropy(row - row.min(), base=len(row)) if np.ptp(row) else 0 for row in scores])
    assert panel.weights == pytest.approx(spread / spread.sum() if spread.any() else 1 / len(scores))
    assert panel.shares[:, 0] == pytest.approx((scores == 5).mean(axis=1))
    assert sum(panel.max_min.memberships) == pytest.approx(1)


def test_a_verdict_that_ignores_what_all_agree_on_is_withheld():
    panel = labctl.expert_panel({"accuracy": [1] * 5, "fidelity": [1] * 5, "novelty": [5, 5, 5, 5, 4]})
    assert [each.verdict[:9] for each in (panel.max_min, panel.weighted_sum)] == ["undecided"] * 2


def test_a_tie_names_both_grades():
    assert labctl.expert_panel({"accuracy": [5, 4]}).max_min.verdict == "totally acceptable or acceptable"


@pytest.mark.parametrize(
    "text",
    [
        "expert,accuracy,fidelity\nA,5,5\nB,5,3\nC,4,4\n",
        "Panel of May\n\nExpert;Age;accuracy;fidelity\nA;50;5,0;5\n\nB;41;5;3\nC;63;4;4\nMean;51;4,7;4\n",
        "criterion,A,B,C\naccuracy,5,5,4\nfidelity,5,3,4\n",
        "expert,criterion,rating\nA,accuracy,5\nA,fidelity,5\nB,Accuracy,5\nb,fidelity,3\nC,fidelity,4\nC,accuracy,4\n",
        "expert,accuracy,fidelity\nA,Totally acceptable,5\nB,totally acceptable,NEUTRAL\nC,acceptable,4\n",
    ],
)
def test_every_layout_gives_the_same(tmp_path, text):
    assert read(tmp_path, text).summary() == labctl.expert_panel(GRADES).summary()


def test_simulated_grades_stay_marked(tmp_path):
    assert read(tmp_path, "expert,accuracy,simulated\nA,5,TRUE\nB,4,TRUE\n").summary()["simulated"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("expert,accuracy\nA,5\nB,7\n", "line 3, column 'accuracy': '7' is no grade"),
        ("expert,accuracy\nA,5\nB,good\n", "'good' is no grade"),
        ("expert,accuracy,fidelity\nA,5,4\nB,,4\n", "line 3, column 'accuracy' is empty"),
        ("expert,accuracy\nA,5\nA,4\n", "'A' has graded 'accuracy' before"),
        ("expert,accuracy,simulated\nA,5,TRUE\nB,4,FALSE\n", "mixes simulated and real"),
        ("expert,accuracy\nA,5\n", "fewer than two experts"),
        ("expert,criterion,rating\nA,x,5\nA,y,5\nB,x,4\n", "'B' has not graded 'y'"),
        ("accuracy,fidelity\n5,4\n4,4\n", "no header with the column expert"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
