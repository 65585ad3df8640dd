import pytest

from labctl.trials.questions import Choice, Differential, Scale


def test_labelled_categories_give_a_scale_its_steps_ends_and_name():
    scale = Differential(labels=["bad", "poor", "fair", "good"])
    assert (scale.low, scale.high, scale.step, scale.name) == (1, 4, 1, "bad-good")
    assert Differential(labels=["less", "same", "more"], low=-1).high == 1
    with pytest.raises(ValueError, match="3 categories"):
        Differential(labels=["bad", "fair", "good"], high=5)


@pytest.mark.parametrize(
    ("low", "high", "is_sided"),
    [("Left better", "right better", True), ("the first", "the second", True), ("bright", "dim", False)],
)
def test_a_scale_whose_ends_name_two_sides_or_two_intervals_says_so(low, high, is_sided):
    assert Scale(low_label=low, high_label=high).names_sides is is_sided
    assert Scale(low_label=low, high_label=high, sided=not is_sided).names_sides is not is_sided


def test_a_choice_takes_only_its_two_answers():
    assert [bool(Choice().refusal(answer)) for answer in (0, 1, 1.5, 2, 3)] == [True, False, True, False, True]
