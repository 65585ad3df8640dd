"""What the observer is told. Each cue's name is also that of its clip."""

CUES = {
    "close": "Close your eyes.",
    "open": "Open your eyes.",
    "rate": "Please rate now.",
    "break": "Time for a break.",
    "ready": "The break is nearly over.",
    "card": "Please look at the grey card.",
    "preview": "Watch the lights change. There is nothing to rate.",
    "surround": "Open your eyes, and look at the grey background.",
    "compare": "Now compare.",
    "pause": "The session is paused. You may open your eyes.",
    "stop": "The session has stopped. You may open your eyes.",
    "end": "The session is over. Thank you.",
    "check": "This is the sound check.",
}
ESSENTIAL = ("close", "open", "rate", "break")

_BY_PHASE = {"rest": "close", "adapt": "surround", "view": "open", "adaptation": "card", "exhibit": "break"}


def cue_for(phase: str, previous_phase: str) -> str:
    """Name the cue that opens a phase. It is empty where nothing is said."""
    if phase == "warm_up":
        return ""
    if phase == "preview" and previous_phase == "preview":
        return ""
    if phase == "view" and previous_phase != "rest":  # the eyes are open already
        return "compare"
    return _BY_PHASE.get(phase, phase)
