"""Typing ratings under `--plain`: with prompt_toolkit's pipe input, and in a real terminal."""

import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import labctl
from labctl.cli.line_editor import LineEditor
from tests.support.studies import make_brief
from tests.support.waiting import wait_for

LEFT, UP, ESCAPE, CTRL_C, CTRL_D = "\x1b[D", "\x1b[A", "\x1b", "\x03", "\x04"


class Typist:
    def __init__(self, pipe):
        self.pipe = pipe
        self.interrupted = threading.Event()
        self.editor = LineEditor(pipe, DummyOutput(), self.interrupted.set)
        self.editor.start()
        self.lines = self.editor.lines()

    def enters(self, keys):
        self.pipe.send_text(keys)
        return next(self.lines)

    def leaves_typed(self, keys, text):
        self.pipe.send_text(keys)
        wait_for(lambda: self.editor._line.text == text)


@pytest.fixture
def typist():
    with create_pipe_input() as pipe:
        typist = Typist(pipe)
        with closing(typist.editor):
            yield typist


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        (f"7{LEFT},6\b5\r", "7,5"),
        ("7.6\x7f5\n", "7.5"),
        (f"3{ESCAPE}1.5\r", "1.5"),  # and not Emacs's count of 1, before .5
        (f"{CTRL_D}4\r", "4"),
        (" r 青瓷 \r", "r 青瓷"),
        ("\x1b[200~6\r\n\x1b[201~", "6"),  # pasted
    ],
)
def test_a_line_is_what_was_typed_and_not_erased(typist, keys, line):
    assert typist.enters(keys) == line


def test_digits_that_were_left_from_an_earlier_trial_are_dropped(typist):
    typist.leaves_typed("1", "1")
    typist.editor.forget_typing()
    assert typist.enters("0\r") == "0"


def test_a_line_that_was_not_sent_in_time_is_dropped(typist):
    typist.leaves_typed("7\r8", "8")
    typist.editor.forget_typing()
    assert typist.enters("2\r") == "2"


def test_keys_that_were_not_read_in_time_are_dropped_except_ctrl_c(typist):
    def type_and_forget():  # in the editor's thread, so that it cannot read the keys first
        typist.pipe.send_text("9" * 2000 + f"\r{CTRL_C}1")
        typist.editor._forget()

    typist.editor._call_in_editor(type_and_forget)
    assert typist.interrupted.is_set()
    assert typist.enters("0\r") == "0"


def test_no_key_brings_back_an_earlier_trials_digits(typist):
    assert typist.enters("7\r") == "7"
    typist.leaves_typed("1\x152", "2")  # with Ctrl-U
    typist.editor.forget_typing()
    assert typist.enters(f"{UP}\x10\x19\x1f0\r") == "0"  # Emacs's keys for history, yank and undo


def test_ctrl_c_interrupts_while_no_one_takes_the_lines(typist):
    typist.pipe.send_text(f"7\r{CTRL_C}")
    assert typist.interrupted.wait(10)


def test_a_message_leaves_the_line_whole(typist, capsys):
    typist.leaves_typed("7", "7")
    typist.editor.tell("3/28 trials")
    assert typist.enters(".5\r") == "7.5"
    typist.editor.close()
    assert capsys.readouterr().err == "3/28 trials\n7.5\n"


def test_messages_go_on_after_the_keyboard_is_lost(typist, capsys):
    typist.pipe.close()
    assert list(typist.lines) == []
    typist.editor.forget_typing()
    typist.editor.tell("Stored")
    assert capsys.readouterr().err == "Stored\n"


def test_a_pipe_is_read_whole_and_without_prompt_toolkit():
    script = (
        "import sys; from labctl.cli.keyboard import open_keyboard; keyboard = open_keyboard(); "
        "keyboard.forget_typing(); print(*keyboard.lines(), 'prompt_toolkit' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input="y\n7,5\n", capture_output=True, text=True, check=True)
    assert done.stdout == "y 7,5 False\n"


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
@pytest.mark.thorough
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_a_session_in_a_real_terminal_leaves_it_as_it_was(tuned, tmp_path_factory, ending):
    make_brief(tuned, rest_s=0.5, view_s=0.5, rate_s=3, practice_trials=0)
    scratch = tmp_path_factory.mktemp("t")

    def tmux(*arguments):
        line = ["tmux", "-u", "-f", "/dev/null", "-S", scratch / "s", *arguments]
        return subprocess.run(line, capture_output=True, encoding="utf-8").stdout

    def screen():
        return tmux("capture-pane", "-p", "-J")

    def sees(text):
        wait_for(lambda: text in screen())

    run = shlex.join([sys.executable, "-m", "labctl", "-C", str(tuned), "run", "--observer", "A", "--plain"])
    script = f"trap : INT; stty -g > before; {run}; stty -g > after; echo ENDED; sleep 60"
    tmux("new", "-d", "-x100", "-y50", "-c", scratch, "sh", "-c", script)
    try:
        for prompt in ("grey card", "Bring the observer", "Put in"):
            sees(prompt)
            tmux("send-keys", "y", "Enter")
        sees("Trial 1: How alike")
        tmux("send-keys", "1")
        wait_for(lambda: screen().split()[-1] == "1")
        sees("Trial 2: How alike")
        tmux("send-keys", "0", "Enter")
        sees("stored")
        assert not [line for line in screen().splitlines() if line.startswith("1")]  # the digit left no trace
        if ending == "ctrl-c":
            tmux("send-keys", "C-c")
        else:
            [command] = psutil.Process(int(tmux("display", "-p", "#{pane_pid}"))).children()
            command.terminate()
        sees("ENDED")
    finally:
        tmux("kill-server")
    assert (scratch / "after").read_text() == (scratch / "before").read_text()
    with labctl.connect(tuned) as client:
        status = client.status()
        assert status["state"] == ("idle" if ending == "ctrl-c" else "running")
        assert not status["left_lit"]
        client.stop()
    tables = labctl.load(tuned)[-1].tables
    assert tables["trials"]["rating"][1] == 0
    assert not tables["switches"]["test_drives"][-1].any()
