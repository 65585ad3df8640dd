"""A study's sessions as the answers that are analysed, and the lights that they were given under."""

from collections.abc import Sequence

from ..records.runs import Run
from ..trials.questions import Scale
from .answers import RATING, Answers, RatedScale, ShownLights
from .model import PLANCKIAN
from .pool import pool, ratings_by_scale, scales_of
from .selection import Selection


def answers_in(selection: Selection) -> Answers:
    """Pool the answers of the sessions that count, with the scales that they were run with."""
    sessions = selection.require_sessions()
    scales = {}
    questions = {}
    for name, ratings in ratings_by_scale(sessions).items():
        scale = scales_of(sessions[0])[name] if name else Scale(**sessions[0].study["scale"])
        scales[name or RATING] = RatedScale(ratings, (scale.low, scale.high), (scale.low_label, scale.high_label))
        questions[name or RATING] = scale.question
    return Answers(scales, None, questions, notes=selection.notes, left_out=selection.left_out)


def lights_in(sessions: Sequence[Run]) -> ShownLights:
    """Give each condition's measured spectrum."""
    pooled = pool(sessions)
    spectra = dict(zip(pooled.ratings.conditions, pooled.spectra, strict=True))
    return ShownLights(spectra, sessions[0].study["lights"]["lux"], PLANCKIAN)
