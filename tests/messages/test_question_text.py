"""Questions and answers in words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.messages.question_text import answer_text, asking_lines, questions_of, rating_named
from labctl.trials.questions import Choice, Scale

CHOICE = Choice(question="Which?", labels=["gauche", "droite"]).model_dump()
CATEGORIES = Scale(question="", labels=["bad", "fair", "good"], low=-1).model_dump()


def test_each_kind_of_question_says_how_to_answer_it():
    assert asking_lines(CHOICE) == ["Which?", "Type 1 (gauche) or 2 (droite), and Enter."]
    assert "← or →" in asking_lines(CHOICE, has_arrows=True)[1]
    assert asking_lines(CATEGORIES, has_arrows=True) == ["Type -1 (bad), 0 (fair) or 1 (good), and Enter."]
    assert asking_lines(Scale().model_dump())[1] == "Type 0 (very different) to 10 (identical), and Enter."


@pytest.mark.parametrize(
    ("question", "word", "rating"),
    [
        (CHOICE, " Droite", 2),
        (CHOICE, "LEFT", 1),
        (CHOICE, "second", 2),
        (CHOICE, "both", None),
        (CATEGORIES, "fair", 0),
        (CATEGORIES, "left", None),
        (Choice(labels=["this", "this"]).model_dump(), "this", None),
    ],
)
def test_a_word_counts_only_if_it_has_one_meaning(question, word, rating):
    assert rating_named(question, word) == rating


@given(low=st.integers(-30, 30), step=st.sampled_from([0.1, 0.25, 1, 3]), count=st.integers(2, 11))
def test_each_label_leads_to_a_rating_on_the_scale_and_back(low, step, count):
    scale = Scale(labels=[f"word {place}" for place in range(count)], low=low / 10, step=step)
    for place, label in enumerate(scale.labels):
        rating = rating_named(scale.model_dump(), label)
        assert rating == pytest.approx(low / 10 + place * step)
        assert not scale.refusal(rating)
        assert answer_text(scale.model_dump(), rating) == label


def test_a_study_that_was_stored_before_choices_and_labels_has_its_one_scale():
    scale = {"question": "Alike?", "low": 0, "high": 10, "step": 0, "low_label": "no", "high_label": "yes"}
    assert questions_of({"scales": [], "scale": scale}) == {"": scale}
    assert answer_text(scale, 7.5) == "7.5"
