"""The report's part on two-way choices: their scale, the matrix of preferences, the bias and the observers."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from ..analysis.factorial.results import SIGNIFICANCE
from ..analysis.paired.choices import Choices
from ..analysis.paired.links import MODELS
from ..analysis.paired.results import ChoiceFit
from ..analysis.paired.wording import is_clear
from ..analysis.results import Fit
from ..spectrum import Floats
from ..trials.questions import CHOICE
from . import canvas, score_figures
from . import wording as say
from .builder import Page
from .score_figures import ScoreAxis

PARTS = {f"choice-{name}" for name in ("scale", "factors", "matrix", "comparisons", "observers", "exhibits")}
_MOST_NAMED_IN_MATRIX = 60
_MOST_WITH_NUMBERS = 16
_MOST_LISTED = 120
_MOST_PAIRS_LISTED = 45
_MODEL_NAMES = {"thurstone": "Thurstone's Case V", "bradley-terry": "the Bradley-Terry model"}


def add(page: Page, fit: Fit) -> None:
    """Add the findings, results and statistics of a fit's choices, if it has any."""
    found = fit.choices
    choices = fit.answers.choices
    if not (found and choices):
        return
    question = fit.answers.questions.get(CHOICE, "")
    page.findings += _findings(found, question)
    page.statistics.append(" ".join(_statistics(found)))
    page.headline.append((f"{found.choices:,}", "choices"))
    names = [each.name for each in found.scores]
    wins = _wins(choices, names)
    unit = MODELS[found.model].unit
    axis = ScoreAxis(f"Score ({unit})")
    page.draw([("choice-scale", score_figures.ranking(found.scores, axis)), ("choice-matrix", _matrix(wins, names))])
    grid = score_figures.grid_of(found.scores, fit.levels)
    if grid and found.scores[-1].group == 1:
        page.draw([("choice-factors", score_figures.by_factors(found.scores, fit.levels, grid, axis))])
    _add_tables(page, found, wins)
    page.add_section(
        "choices.html",
        found=found,
        question=question,
        unit=unit,
        differ=sum(map(is_clear, found.comparisons)),
        pairs=sorted(found.comparisons, key=lambda each: each.p)[:_MOST_PAIRS_LISTED],
        most_listed=_MOST_LISTED,
    )


def _findings(found: ChoiceFit, question: str) -> Iterator[str]:
    """Give the fit's findings, with the observers' agreement and any bias that was looked for."""
    asked = f"Observers were asked “{question}”" if question else "From the choices:"
    best, lead, *others = [*found.findings, ""]
    yield f"{asked} {best} {lead}"
    if rest := " ".join(others).strip():
        yield rest
    if found.agreement_u is not None:
        test = "" if found.agreement_p is None else f" ({say.p_clause(found.agreement_p)})"
        yield (
            f"The observers' agreement is Kendall's u = {found.agreement_u:z.2f}{test}, where 0 is chance and 1 is "
            "unanimity."
        )
    if found.bias and found.bias.p >= SIGNIFICANCE:
        bias = say.estimate(found.bias.bias, found.bias.low, found.bias.high)
        yield f"There was no clear bias to a side or an order: {bias}."


def _statistics(found: ChoiceFit) -> Iterator[str]:
    """Say how the choices were analysed, as a paper's methods would."""
    bias = ", with a term for the bias to the left or first" if found.bias else ""
    method = "by maximum likelihood" if found.plain_scores is None else "under a Gaussian prior over colorimetry"
    nulls = ", null trials included," if found.null_bias else ""
    yield f"The {found.choices:,} choices{nulls} were scaled by {_MODEL_NAMES[found.model]}, {method}{bias}."
    yield "The scores have a mean of 0."
    if found.intervals_from == "observers":
        yield "Their 95% intervals treat the observer as the unit, by a cluster-robust (CR2) covariance."
    else:
        yield "Their 95% intervals are binomial, and so treat each choice as independent."
    yield "Pairs of scores were compared with Holm's correction."
    if found.null_bias:
        yield f"The bias was also estimated from the {say.counted(found.null_bias.trials, 'null trial')} alone."
    if found.agreement_u is not None:
        yield "Agreement between observers is Kendall's u, and an observer's consistency is judged by circular triads."


def _wins(choices: Choices, names: list[str]) -> Floats:
    """Count how often each of these conditions was chosen over each other."""
    wins = np.zeros((len(choices.conditions),) * 2)
    np.add.at(wins, (choices.winner, choices.loser), choices.count * ~choices.is_null)
    places = {name: place for place, name in enumerate(choices.conditions)}
    order = [places[name] for name in names]
    return wins[np.ix_(order, order)]


def _matrix(wins: Floats, names: list[str]) -> Figure:
    """Draw the share of choices that each row won against each column. The columns have the rows' numbers."""
    count = len(names)
    totals = wins + wins.T
    shares = 100 * wins / np.where(totals, totals, np.nan)
    figure, (axes,) = canvas.panels(min(1.4 + 0.36 * count, 8.5))
    image = axes.imshow(shares, cmap="RdBu", vmin=0, vmax=100, aspect="auto", interpolation="none")
    figure.colorbar(image, label="Row chosen over column (%)", fraction=0.04)
    axes.set(facecolor="0.75", xlabel="Against, by number")
    if count <= _MOST_NAMED_IN_MATRIX:
        size = 9 if count <= 30 else 7
        axes.set_yticks(range(count), [f"{name} ({n})" for n, name in enumerate(canvas.labels_of(names), 1)], size=size)
        step = 1 if count <= 30 else 2
        axes.set_xticks(range(0, count, step), range(1, count + 1, step), size=size)
    if count <= _MOST_WITH_NUMBERS:
        for row, column in np.argwhere(totals):
            colour = "white" if abs(shares[row, column] - 50) > 30 else "black"
            axes.text(
                column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=colour, in_layout=False
            )
    return figure


def _add_tables(page: Page, found: ChoiceFit, wins: Floats) -> None:
    names = [each.name for each in found.scores]
    page.add_rows("conditions", (each.model_dump() | {"scale": CHOICE} for each in found.scores))
    page.add_rows("choice-comparisons", (each.model_dump() for each in found.comparisons))
    page.add_rows("choice-observers", (each.model_dump() for each in found.by_observer))
    for exhibit, scores in found.by_exhibit.items():
        page.add_rows("choice-exhibits", ({"exhibit": exhibit} | each.model_dump() for each in scores))
    for row, column in np.argwhere(np.triu(wins + wins.T)):
        counts = {"first_chosen": wins[row, column], "second_chosen": wins[column, row]}
        page.add_rows("choice-matrix", [{"first": names[row], "second": names[column]} | counts])
