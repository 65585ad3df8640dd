"""Simulated observers answer the question that is asked, from the light that they see."""

import asyncio

import numpy as np
import pytest
from scipy.stats import norm

from labctl.job.simulation import SeenLight, Viewing
from labctl.light import white
from labctl.records.events import ShownSample
from labctl.spectrum import GRID_NM
from labctl.trials.questions import Choice, Differential, Scale
from labctl_simulators.observers import SimulatedRater
from labctl_simulators.settings import BenchSettings
from labctl_simulators.truths import SIDE_BIAS, true_rating, true_strength
from labctl_simulators.words import sense_of


def planckian(cct_k, lux=200):
    power = GRID_NM**-5.0 / np.expm1(1.4388e7 / GRID_NM / cct_k)
    return SeenLight(f"{cct_k}K-{lux}lx", power * lux / white.lux(power[None])[0])


def words(low, high, **keys):
    return Differential(low_label=low, high_label=high, low=0, high=10, **keys)


def answers(question, *lights, condition=None, samples=(), observers=40):
    viewing = Viewing("", condition or (samples or lights)[0].name, question, 3, lights, samples)

    async def ask():
        raters = [SimulatedRater(str(number), BenchSettings(), None) for number in range(observers)]
        return np.array([[(await rater.respond(viewing))[0] for _ in range(3)] for rater in raters])

    return asyncio.run(ask())


WARM = planckian(2850)
COOL = planckian(6500)


@pytest.mark.parametrize(
    ("question", "sense"),
    [
        (words("cold", "warm"), ("warmth", 1)),
        (words("Warm", "Cool"), ("warmth", -1)),
        (words("dark", "light"), ("brightness", 1)),
        (words("pleasant", "unpleasant"), ("pleasantness", -1)),
        (words("dislike very much", "like very much"), ("preference", 1)),
        (words("not at all", "very", question="How natural do the colours look?"), ("naturalness", 1)),
        (words("white", "tinted"), ("whiteness", -1)),
        (words("舒适", "不舒适"), ("pleasantness", -1)),
        (words("large difference", "no difference"), ("similarity", 1)),
        (Scale(), ("similarity", 1)),
        (Scale(labels=["bad", "fair", "good"]), ("preference", 1)),
        (Choice(question="Under which light do you prefer the colours?"), ("preference", 1)),
        (Choice(question="Which white is less bright?"), ("brightness", -1)),
    ],
)
def test_a_question_is_read_by_its_words(question, sense):
    assert sense_of(question) == sense


def test_a_light_alone_is_rated_about_its_truth_in_either_direction():
    assert true_rating(words("cold", "warm"), WARM.irradiance) > 7
    assert true_rating(words("dim", "bright"), planckian(4000, 50).irradiance) < 3
    for low, high in [("cold", "warm"), ("antique", "modern")]:
        truth = true_rating(words(low, high), WARM.irradiance)
        assert answers(words(low, high), WARM).mean() == pytest.approx(truth, abs=0.5)
        assert answers(words(high, low), WARM).mean() == pytest.approx(10 - truth, abs=0.5)
    assert set(answers(Scale(labels=["cold", "neutral", "warm"]), WARM).flat) == {2, 3}


def test_warm_light_is_pleasant_when_dim_and_cool_light_when_bright():
    def pleasantness(cct_k, lux):
        return true_rating(words("unpleasant", "pleasant"), planckian(cct_k, lux).irradiance)

    assert pleasantness(2850, 50) > pleasantness(6500, 50)
    assert pleasantness(2850, 800) < pleasantness(6500, 800)


def test_a_sided_scale_follows_the_side_and_another_the_condition():
    sided = words("left is warmer", "right is warmer")
    assert answers(sided, WARM, COOL).mean() < 2
    assert answers(sided, COOL, WARM).mean() > 8
    assert answers(words("second", "first", question="Which is cooler?"), COOL, WARM).mean() > 8
    for lights in [(WARM, COOL), (COOL, WARM)]:
        assert answers(words("cooler", "warmer"), *lights, condition=WARM.name).mean() > 8


def test_lights_of_different_whites_look_different():
    assert answers(words("same", "different"), WARM, WARM).mean() < 2.5
    assert answers(words("same", "different"), WARM, COOL).mean() > 7.5


@pytest.mark.parametrize("second_lux", [200, 400])
def test_choices_follow_thurstones_model_with_a_bias(second_lux):
    question = Choice(question="Which is brighter?")
    lights = [planckian(4000), planckian(4000, second_lux)]
    first, second = (true_strength(question, light.irradiance) for light in lights)
    share = (answers(question, *lights, observers=400) == 2).mean()
    assert share == pytest.approx(norm.cdf(second - first + SIDE_BIAS), abs=0.035)


def test_samples_are_chosen_by_the_questions_words():
    labs = {"orange": (60, 35, 50), "blue": (60, -10, -40)}
    samples = tuple(ShownSample(name=n, lab=lab, set_name="", srgb="", out_of_gamut=False) for n, lab in labs.items())
    assert (answers(Choice(question="Which is warmer?"), samples=samples) == 1).mean() > 0.9
    assert (answers(Choice(question="Which is colder?"), samples=samples) == 2).mean() > 0.9


@pytest.mark.parametrize("peak_nm", [None, 400, 450, 530, 660, 760])
def test_dark_and_coloured_lights_get_valid_answers(peak_nm):
    band = np.exp(-(((GRID_NM - peak_nm) / 10) ** 2)) if peak_nm else np.zeros(GRID_NM.size)
    odd = SeenLight("odd", 0.01 * band)
    for question in [Scale(), words("tinted", "white"), words("antique", "modern")]:
        for lights in [(odd,), (odd, WARM), (odd, odd)]:
            assert not any(map(question.refusal, answers(question, *lights, observers=1).flat))
    assert set(answers(Choice(), odd, WARM, observers=1).flat) <= {1, 2}
