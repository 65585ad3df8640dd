"""Tables of a threshold experiment's answers, as people save them."""

import numpy as np
import pytest

from labctl.errors import InputError
from labctl.formats.responses_table import read_response_table
from labctl.formats.sheets import Dialect

HEAD = "observer,condition,level,correct"


def read(tmp_path, text, **columns):
    (tmp_path / "T.csv").write_text(text, encoding="utf-8")
    return read_response_table(tmp_path / "T.csv", Dialect(columns=columns))


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}\nP1,A,0.5,0\nP1,A,1.5,1\n",
        "My thresholds\n\nParticipant;Condition;Level (lx);Correct\nP1;A;0,5;FALSE\n;;;\np1;A;1,5;TRUE\n",
        "n\tsubject\tlight\tintensity\tresponse\n7\tP1\tA\t5e-1\tno\n8\tP1\tA\t1.5\tYes\n9\tP1\tA\t\tNA\n",
        f"{HEAD},total\nP1,A,0.5,0.0,1\nP1,A,1.5,1.0,1\nP1,A,2,0,0\n",
    ],
)
def test_each_way_of_saving_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text).rows == [("P1", "A", "", 0.5, 0, 1), ("P1", "A", "", 1.5, 1, 1)]


def test_n_is_the_total_of_counts(tmp_path):
    assert read(tmp_path, "level,hits,n\n1,7,10\n").rows == [("", "", "", 1, 7, 10)]


def test_a_column_that_may_be_the_conditions_is_named(tmp_path):
    text = "observer,Hue,level,correct\n" + "P1,red,1,1\nP1,blue,2,0\n" * 2
    assert '--column "condition=Hue"' in read(tmp_path, text).notes[0]
    assert read(tmp_path, text, condition="Hue").rows[1].condition == "blue"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}\nP1,A,1,7\n", "line 2, column 'correct': 7 is neither right nor wrong"),
        (f"{HEAD},total\nP1,A,1,0.75,20\n", "Give counts, and not shares"),
        (f"{HEAD},total\nP1,A,1,21,20\n", "no count from 0 to the total"),
        (f"{HEAD},total\nP1,A,1,0,-2\n", "no count of trials"),
        (f"{HEAD}\nP1,A,high,1\n", "'high' is not a number"),
        (f"{HEAD}\nP1,A,1,1\n,A,2,1\n", "line 3, column 'observer' is empty"),
        (f"{HEAD}\nP1,A,1,\n", "holds no answers"),
        ("observer,condition,dE,correct\nP1,A,1,1\n", "Say which is the level: --column level="),
        ("Subj,level,correct\nP1,1,1\nP1,2,1\nP2,1,1\nP2,2,0\n", "--column observer=Subj"),
        (f"{HEAD},simulated\nP1,A,1,1,TRUE\nP2,A,1,1,FALSE\n", "mixes simulated and real"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_any_cells_give_possible_counts_or_a_message(tmp_path):
    rng = np.random.default_rng(1)
    cells = ["", "1", "0", "1", "2", "2", "-1", "0.5", "1e400", "nan", "yes", "=1"]
    for _ in range(200):
        rows = [",".join(["P1", "A", *rng.choice(cells, 3)]) for _ in range(rng.integers(1, 3))]
        try:
            table = read(tmp_path, "\n".join([f"{HEAD},total", *rows]))
        except InputError:
            continue
        assert table.rows
        assert all(np.isfinite(row.level) and 0 <= row.correct <= row.total for row in table.rows)
