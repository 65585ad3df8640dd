"""A fit of choices in the terminal."""

from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.paired.inputs import read_choices
from labctl.cli.choices_text import choice_lines
from tests.support.docs_pages import PAGES, blocks


def test_the_manual_shows_what_is_printed(saved_file):
    table, _, printed, *_ = blocks(PAGES["choices.md"])
    lines = choice_lines(fit_choices(read_choices(saved_file(table))))
    assert printed.removeprefix("[SIMULATED] ").splitlines() == list(lines)
