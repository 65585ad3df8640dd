"""A session as lines of text, answered through a pipe."""

import subprocess
import sys

import pytest

import labctl
from tests.support.choice_studies import choices_of_lights


@pytest.mark.thorough
def test_choices_and_categories_are_typed_as_numbers_or_words_and_no_light_is_named(folder):
    choices_of_lights(folder)
    typed = iter(["3", "middle", "Right", "neutral", "1", "5"])
    said = ""
    command = [sys.executable, "-m", "labctl", "-C", folder, "run", "--plain", "--observer", "A"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, bufsize=1) as session:
        for line in session.stderr:
            said += line
            if "Type y" in line:
                print("y", file=session.stdin)
            elif "and Enter." in line or "Not counted" in line:
                print(next(typed), file=session.stdin)
    assert "Which is <b>better</b>? Type 1 (left) or 2 (right), and Enter." in said
    assert "Not counted: the answers are 1 (left) or 2 (right)." in said
    assert "Trial 1: stored right." in said
    assert "Trial 4: stored completely acceptable." in said
    assert "000K" not in said
    assert labctl.load(folder)[-1].tables["trials"]["rating"].tolist() == [2, 3, 1, 5]
