"""What the observer is told. Each cue's name is also that of its clip."""

CUES = {
    "close": "Close your eyes.",
    "open": "Open your eyes.",
    "rate": "Please rate now.",
    "choose": "Please choose now.",
    "adjust": "Please adjust the light now.",
    "first": "The first light.",
    "second": "The second light.",
    "look": "Now look at the scene.",
    "break": "Time for a break.",
    "ready": "The break is nearly over.",
    "card": "Please look at the grey card.",
    "wait": "Please wait while your eyes adapt.",
    "preview": "Watch the lights change. There is nothing to rate.",
    "surround": "Open your eyes, and look at the grey background.",
    "compare": "Now compare.",
    "pause": "The session is paused. You may open your eyes.",
    "stop": "The session has stopped. You may open your eyes.",
    "end": "The session is over. Thank you.",
    "check": "This is the sound check.",
}
ESSENTIAL = ("close", "open", "rate", "break")
INTERVALS = ("first", "second")

_BY_PHASE = {"rest": "close", "adapt": "surround", "view": "open", "adaptation": "card", "exhibit": "break"}
_BY_QUESTION = {"choice": "choose", "adjust": "adjust"}


def cue_for(phase: str, previous_phase: str, interval: int = 0, question: str = "") -> str:
    """Name the cue that opens a phase. It is empty where nothing is said. `interval` is 1 or 2 in a sequence."""
    if interval:  # the eyes stay open, and a light is named as it comes on, so that no one takes the blank for it
        return "" if phase == "rest" else INTERVALS[interval - 1]
    if question in _BY_QUESTION:
        return _BY_QUESTION[question]
    if phase == "warm_up":
        return ""
    if phase == "preview" and previous_phase == "preview":
        return ""
    if phase == "view" and previous_phase != "rest":  # the eyes are open already
        return "compare"
    return _BY_PHASE.get(phase, phase)
