"""The UI's picture of a session, built from its events alone."""

from labctl.trials.questions import Scale
from labctl.tui.live import Live
from tests.support.scripted_sessions import RATING, ScriptedSession


def test_the_ui_sees_the_steps_and_ratings_that_the_player_has(tmp_path):
    session = ScriptedSession(tmp_path, "warm a b c")
    session.unanswered = {2}
    session.at("view 3", session.pause)
    session.reply("PAUSED", "lamp")
    session.at("view 5", session.crash)
    session.run()
    session.run(away_s=5)

    live = Live()
    for event in session.disk.events:
        live.take(event | {"study": {"scales": [], "scale": Scale().model_dump()}})
        assert len(live.run.steps) == len(live.run.order)
    run = live.run
    assert [run.steps[index]["trial"] for index in run.order] == [0, 0, 1, 2, 5, 3, 4]
    assert run.steps == [step.model_dump() for step in session.playlist.steps]
    assert (run.ratings, run.voided) == (dict.fromkeys([1, 5, 3, 4], RATING), {1})
    assert (run.missed, run.last_trial, run.is_session) == (1, 4, True)
