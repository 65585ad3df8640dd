"""The running track of a threshold session, which a blind operator must not see."""

from labctl.records.playlist import Playlist
from labctl.study.steps import Step
from labctl.tui.live import Live, LiveRun
from labctl.tui.track_text import track_lines

STUDY = {
    "scales": [],
    "choice": {"question": "Which?", "labels": ["first", "second"]},
    "adjustment": None,
    "procedure": {"vary": {"lux": [1.01, 1.5]}},
}


def live_after(answers):
    """Each answer is a standard, the number of a step, and whether the step was chosen."""
    playlist = Playlist(steps=[], order=[])
    for trial, (standard, number, is_right) in enumerate(answers, 1):
        light = f"{standard} lux {number:02}"
        playlist.steps.append(
            Step(kind="trial", duration_s=1, condition=light, against=standard, trial=trial, scale="choice")
        )
        playlist.ratings[trial] = 1 if is_right else 2
        playlist.chosen[trial] = light if is_right else standard
    run = LiveRun({"run": "r", "study": STUDY}, {"scheduled": {}}, playlist, last_trial=len(answers))
    return Live({"state": "running", "job": "run", "run": "r"}, run=run)


def test_only_an_unblinded_operator_sees_the_last_ladders_answers_that_stand():
    live = live_after([("A", 24, True), ("B", 3, True), ("A", 12, True), ("A", 1, True), ("A", 4, False)])
    live.run.playlist.voided.add(4)
    assert track_lines(live, 21) == []
    live.unblinded = True
    title, *chart = track_lines(live, 21)
    assert title.startswith("A lux: 2 of 3 right, last at step 4.")
    assert chart == ["█  ", "█▄ ", "██x"]
