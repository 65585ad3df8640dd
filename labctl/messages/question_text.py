"""A study's questions and their answers in words. Each question is as a run stores it."""

from .replies import Json

_CHOICE = "choice"
_ADJUST = "adjust"
_SIDES = {"left": 1, "first": 1, "right": 2, "second": 2}
_DECIMALS = 9
_STEERING_KEYS = "adsw"
"""Left, right, down and up, where there are no arrow keys."""


def questions_of(study: Json) -> dict[str, Json]:
    """Give a study's questions, by the name that their phases and answers have."""
    if study.get("adjustment"):
        return {_ADJUST: study["adjustment"]}
    questions = {scale["name"]: scale for scale in study["scales"]}
    if study.get("choice"):
        questions[_CHOICE] = study["choice"]
    return questions or {"": study["scale"]}


def is_choice(question: Json) -> bool:
    return "low" not in question and not is_adjustment(question)


def is_adjustment(question: Json) -> bool:
    return "directions" in question


def labels_of(question: Json) -> dict[float, str]:
    """Give the word for each answer. A scale without labelled categories has none."""
    low = question.get("low", 1)
    step = question.get("step", 1)
    return {round(low + step * place, _DECIMALS): label for place, label in enumerate(question.get("labels", ()))}


def answer_text(question: Json, rating: float) -> str:
    """Write an answer as its label or, if it has none, as its number. A setting is not told."""
    if is_adjustment(question):
        return "a setting"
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
    if is_adjustment(question):
        return [question["question"], _steering_text(question, has_arrows)]
    keys = answers_text(question)
    if has_arrows and is_choice(question):
        keys += ", or press ← or →"
    lines = [question["question"], f"Type {keys}, and Enter."]
    return [line for line in lines if line]


def _steering_text(question: Json, has_arrows: bool) -> str:
    words = [word for pair in question["directions"].values() for word in pair]
    keys = ", ".join(
        f"{key} {word}" for key, word in zip("←→↓↑" if has_arrows else _STEERING_KEYS, words, strict=False)
    )
    if has_arrows:
        return f"Press {keys}. Enter accepts the light."
    return f"Type a letter for each step, and Enter: {keys}. Type ok to accept the light."


def typed_steps(question: Json, text: str) -> list[int] | None:
    """Read a line of steering letters as the steps on each axis. "ok" is all zeros, and other text is None."""
    text = text.casefold().replace(" ", "")
    axes = len(question["directions"])
    if text == "ok":
        return [0] * axes
    counts = [text.count(key) for key in _STEERING_KEYS[: 2 * axes]]
    steps = [up - down for down, up in zip(counts[::2], counts[1::2], strict=True)]
    return steps if any(steps) and sum(counts) == len(text) else None
