"""A fit of choices in the terminal."""

from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.paired.inputs import read_choices
from labctl.cli.choices_text import choice_lines
from tests.support.docs_pages import PAGES, blocks


def test_the_manual_shows_what_is_printed(saved_file):
    table, _, printed, *_ = blocks(PAGES["choices.md"])
    lines = choice_lines(fit_choices(read_choices(saved_file(table))))
    assert printed.removeprefix("[SIMULATED] ").splitlines() == list(lines)


def test_a_median_says_how_few_observers_it_rests_on(saved_file):
    table, *_ = blocks(PAGES["choices.md"])
    fit = fit_choices(read_choices(saved_file(table)))
    fit.by_observer[0] = fit.by_observer[0].model_copy(update={"repeat_agreement": 0})
    assert f"0% the same on repeats (from 1 of {len(fit.by_observer)} observers)" in "".join(choice_lines(fit))
