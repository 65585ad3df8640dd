"""A study's questions and their answers in words. A question is a scale or a choice, as a run stores it."""

from .replies import Json

_CHOICE = "choice"
_SIDES = {"left": 1, "first": 1, "right": 2, "second": 2}
_DECIMALS = 9


def questions_of(study: Json) -> dict[str, Json]:
    """Give a study's questions, by the name that their phases and answers have."""
    questions = {scale["name"]: scale for scale in study["scales"]}
    if study.get("choice"):
        questions[_CHOICE] = study["choice"]
    return questions or {"": study["scale"]}


def is_choice(question: Json) -> bool:
    return "low" not in question


def labels_of(question: Json) -> dict[float, str]:
    """Give the word for each answer. A scale without labelled categories has none."""
    low = question.get("low", 1)
    step = question.get("step", 1)
    return {round(low + step * place, _DECIMALS): label for place, label in enumerate(question.get("labels", ()))}


def answer_text(question: Json, rating: float) -> str:
    """Write an answer as its label or, if it has none, as its number."""
    return labels_of(question).get(round(rating, _DECIMALS), f"{rating:g}")


def rating_named(question: Json, word: str) -> float | None:
    """Find the answer that a label or, in a choice, a side stands for. Return None unless there is just one."""
    word = word.strip().casefold()
    named = {rating for rating, label in labels_of(question).items() if label.strip().casefold() == word}
    if is_choice(question) and word in _SIDES:
        named.add(_SIDES[word])
    return named.pop() if len(named) == 1 else None


def answers_text(question: Json) -> str:
    """List a question's answers, each with its word, or give the two ends of its scale."""
    labelled = [f"{rating:g} ({label})" for rating, label in labels_of(question).items()]
    if not labelled:
        return "{low:g} ({low_label}) to {high:g} ({high_label})".format(**question)
    return f"{', '.join(labelled[:-1])} or {labelled[-1]}"


def asking_lines(question: Json, has_arrows: bool = False) -> list[str]:
    """Ask a question, and say which keys answer it."""
    keys = answers_text(question)
    if has_arrows and is_choice(question):
        keys += ", or press ← or →"
    lines = [question["question"], f"Type {keys}, and Enter."]
    return [line for line in lines if line]
