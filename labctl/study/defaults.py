"""The keys that study.toml leaves out, where their defaults depend on the kind of study.

Each function takes the file as TOML gave it. A value of the wrong type is left for its own key to refuse.
"""

from typing import Any

from ..light.axes import no_offset
from ..trials.questions import DIRECTIONS, Scale
from ..trials.trial import EACH_OTHER, PLANCKIAN, STANDARD

Table = dict[str, Any]
NULL_TRIALS = 2
ADAPT_TO_A_WHITE_S = 60
_SESSION_OF_SAMPLES: Table = {
    "adaptation_s": 60,
    "repeats": 10,
    "block_size": 50,
    "block_break_s": 60,
    "self_paced": True,
    "rest_s": 0.5,
    "view_s": 1,
    "rate_s": 3,
}
_NOT_FOR_SAMPLES: Table = {
    "exhibits_each": None,
    "preview_s": 0,
    "switch_after_s": 0,
    "top_up_s": 0,
    "exhibit_break_s": 0,
    "recovery_check": "",
    "exhibit_order": "listed",
    "swap_copies": False,
    "swap_sides": False,
}
"""The keys that only a study of lights has, as they are without one."""
_SESSION_OF_CONDITIONS: Table = {
    "adaptation_s": 120,
    "preview_s": 0,
    "practice_trials": 2,
    "block_size": 40,
    "block_break_s": 60,
    "exhibit_break_s": 60,
    "recovery_check": "",
    "self_paced": True,
    "rest_s": 2,
    "view_s": 5,
    "rate_s": 3,
}
_SESSION_OF_LADDERS: Table = {"rest_s": 1, "view_s": 2, "practice_trials": 4}
_SCALE_OF_CONDITIONS: Table = {"question": "", "low_label": "lowest", "high_label": "highest"}
_REPEATS = 2
_ANY_CHANGE = "the changed one"


def with_defaults(file: Table) -> Table:
    """Fill in [trial], [choice], [scale] and [session]. [conditions] has been read into a list already."""
    tables = ("trial", "session", "choice", "scale", "stimuli", "procedure")
    if not all(isinstance(file.get(name, {}), dict) for name in tables):
        return file
    file = file | {"trial": _trial(file)}
    if "choice" in file and file["trial"]["show"] == "sequential":
        file["choice"] = {"labels": ["first", "second"]} | file["choice"]
    if "scale" in file and "conditions" in file:
        file["scale"] = _scale_of_conditions(file["scale"])
    session = _session_of_samples(file) if "stimuli" in file else _session_of_lights(file)
    if file.get("procedure", {}).keys() & {"trials", "vary"}:
        session["repeats"] = 0
    return file | {"session": session | file.get("session", {})}


def with_threshold_question(file: Table) -> Table:
    """Give a study of ladders its [choice], which asks for the changed light. Any other study is returned as it is."""
    procedure = file.get("procedure")
    vary = procedure.get("vary") if isinstance(procedure, dict) else None
    has_other_question = file.keys() & {"scale", "scales", "adjustment"} and "choice" not in file
    if not (vary and isinstance(vary, dict) and isinstance(file.get("choice", {}), dict)) or has_other_question:
        return file
    words = {_word_for_change(axis, ends) for axis, ends in vary.items()}
    word = words.pop() if len(words) == 1 else _ANY_CHANGE
    return file | {"choice": {"question": f"Which light was {word}?"} | file.get("choice", {})}


def _word_for_change(axis: str, ends: Any) -> str:
    if axis not in DIRECTIONS or not (ends and isinstance(ends, list) and isinstance(ends[0], int | float)):
        return _ANY_CHANGE
    down, up = DIRECTIONS[axis]
    return up if ends[0] > no_offset(axis) else down


def _trial(file: Table) -> Table:
    """Decide how many conditions a trial shows, against what, and what the observer adapts to."""
    given: Table = file.get("trial", {})
    are_pairs_of_samples = "stimuli" in file and file["stimuli"].get("kind") != "singles"
    if are_pairs_of_samples:  # such a condition is two samples side by side already
        if given.get("show", "side_by_side") != "side_by_side" or given.get("against", EACH_OTHER) != EACH_OTHER:
            raise ValueError('stimuli.kind is "pairs", which are seen side by side. Remove [trial].')
        return given | {"show": "single", "against": ""}
    if _has_ladders(file):
        given = {"show": "sequential"} | given
        if len(file.get("conditions", ())) == 1:
            given.setdefault("adapt_to", file["conditions"][0].target)
        if given["show"] != "single":
            given.setdefault("against", STANDARD)
    is_compared = "choice" in file or "lights" in file or "against" in given
    trial = {"show": "side_by_side" if is_compared else "single"} | given
    if trial["show"] != "single":
        is_against_planckian = "lights" in file and "choice" not in file
        trial.setdefault("against", PLANCKIAN if is_against_planckian else EACH_OTHER)
    elif trial.get("against") == EACH_OTHER:  # lights that are seen alone are compared by the analysis
        del trial["against"]
    return trial


def _has_ladders(file: Table) -> bool:
    return "choice" in file and bool(file.get("procedure", {}).get("vary"))


def _scale_of_conditions(given: Table) -> Table:
    """Take out the museum study's words."""
    if "labels" in given:
        return {"question": ""} | given
    return _SCALE_OF_CONDITIONS | given


def _session_of_samples(file: Table) -> Table:
    given = file.get("session", {})
    shown_as = file["stimuli"].get("shown_as")
    can_show_one_twice = "choice" in file and shown_as != "sample"
    fixed = _NOT_FOR_SAMPLES if can_show_one_twice else _NOT_FOR_SAMPLES | {"catch_trials": 0}
    misplaced = [f"[{name}]" for name in ("lights", "conditions", "scale") if name in file]
    misplaced += [f"session.{key}" for key, unset in fixed.items() if given.get(key, unset) != unset]
    if misplaced:
        raise ValueError(f"{misplaced[0]} is for a study of lights, and [stimuli] for one of samples. Remove one.")
    session = _SESSION_OF_SAMPLES | {"catch_trials": NULL_TRIALS, "voice": shown_as == "sample"} | fixed
    if "choice" in file:
        session["repeats"] = 0
    return session


def _may_rate_one_of_two(file: Table) -> bool:
    """Say whether the ratings may be of the condition alone. It must then keep its place, for observers to find it."""
    scales = file.get("scales") or [file.get("scale")]
    if file["trial"].get("against") == EACH_OTHER or "adjustment" in file:
        return False
    try:
        return not all(Scale.model_validate(scale).names_sides for scale in scales)
    except (ValueError, TypeError):
        return False


def _session_of_lights(file: Table) -> Table:
    """Give the defaults that differ from the museum study's."""
    trial = file["trial"]
    session: Table = {}
    if "conditions" in file:
        session |= _SESSION_OF_CONDITIONS
        if _has_ladders(file):
            session |= _SESSION_OF_LADDERS
        session["repeats"] = _REPEATS if len(file["conditions"]) > _REPEATS else 0
        session["swap_sides"] = trial["show"] != "single" and not _may_rate_one_of_two(file)
        rest_s = file.get("session", {}).get("rest_s", session["rest_s"])
        if isinstance(rest_s, int | float):
            session["switch_after_s"] = min(1, rest_s / 2)
    if "choice" in file:
        session |= {"swap_sides": True, "catch_trials": NULL_TRIALS}
    is_alone = trial["show"] == "single" and ("conditions" in file or "lights" in file)
    if is_alone or trial.get("adapt_to") == "condition":
        session |= {"phases": ["rest", "adapt", "view", "rate"], "adapt_s": ADAPT_TO_A_WHITE_S}
    return session
