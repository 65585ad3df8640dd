"""The manual's commands parse, its links lead somewhere, and its examples run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
import typer
from typer.testing import CliRunner

import labctl
from labctl.cli import app
from tests.support import docs_sandbox
from tests.support.docs_pages import PAGES, anchors, examples, links, text_of

# By page, how each example begins that is parsed and not run, and what it would need.
NOT_RUN = {
    "README.md": {
        "make ": "a clone, the network and minutes",
        ". .venv": "a shell, and what make installs",
        "py -m venv": "Windows",
        ".venv\\Scripts": "Windows",
        "python -m pip": "the network",
        "python -m pytest": "minutes, for these very tests",
        "labctl try": "a person at a terminal",
        "labctl demo": "a minute",
    },
    "tutorial-rehearsal.md": {"labctl try": "a person at a terminal", "python -m pip": "the network"},
    "attribution.md": {
        "python -m pip": "the network",
        "labctl attribute": "the vision extra",
        "model = labctl.train_attribution": "the vision extra",
    },
    "bad-days.md": {
        "labctl unvoid --doubtful": "a session with ratings in doubt, as test_doubts.py has it",
        "labctl withdraw": "a person to confirm it",
    },
    "drivers.md": {"import asyncio\n\nfrom our_lamp": "the driver installed, as test_instruments.py has it"},
    "mqtt.md": {"mosquitto_": "a broker on the network"},
    "observer.md": {"labctl pad": "a person's session, and a network"},
    "semantic-models.md": {"labctl semantic suggest --model model.json --ui": "a person at a terminal"},
    "semantic.md": {
        "labctl demo": "minutes",
        "labctl -C glazes run": "a person",
        "labctl -C glazes report": "that person's ratings",
        "labctl -C glazes semantic suggest": "that person's ratings",
    },
    "sessions.md": {
        "labctl run": "a person",
        **dict.fromkeys(["labctl pause", "labctl repeat", "labctl resume"], "that person's session"),
    },
    "sweeps.md": {"labctl resume": "a crash"},
}


def to_run(page):
    return [each for each in examples(PAGES[page]) if not each.text.startswith(tuple(NOT_RUN.get(page, ())))]


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        yield f"{prefix}{name}", command
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{prefix}{name} ")


@pytest.fixture(scope="module")
def parse():
    """The real command line, with nothing behind its commands."""
    group = typer.main.get_command(app)
    for _, command in commands_of(group):
        command.callback = None
    return lambda arguments: group.main(arguments, "labctl", standalone_mode=False)


@pytest.mark.parametrize("page", PAGES)
def test_each_example_parses(page, parse):
    for example in examples(PAGES[page]):
        if example.kind == "python" or example.file.endswith(".py"):
            compile(example.text, page, "exec")
        elif example.kind == "sh" and example.words[0] == "labctl":
            parse(example.words[1:])


@pytest.mark.parametrize("line", ["calibrat", "run", "run --observer A --fast", "samples lists", "repeat first"])
def test_a_wrong_command_would_not_parse(line, parse):
    with pytest.raises(Exception, match=r"No such|Missing|valid"):
        parse(line.split())


def test_each_command_is_in_the_reference():
    rows = [re.findall(r"`([^`]+)`", line) for line in text_of(PAGES["commands.md"]).splitlines()]

    def is_named(name):
        """A row may name a group once: `samples list`, `nearest`."""
        group, _, last = name.rpartition(" ")
        return any(
            f"{span} ".startswith(f"{name} ") or (group and span == last and row[0].startswith(f"{group} "))
            for row in rows
            for span in row
        )

    assert [name for name, _ in commands_of(typer.main.get_command(app)) if not is_named(name)] == []


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    for link in links(PAGES[page]):
        path, _, anchor = link.partition("#")
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_each_page():
    assert {Path(link).name for link in links(PAGES["README.md"])} >= PAGES.keys() - {"README.md"}


@pytest.mark.parametrize("page", sorted(NOT_RUN.keys() & PAGES.keys()))
def test_no_excuse_outlives_its_example(page):
    texts = [each.text for each in examples(PAGES[page])]
    assert [start for start in NOT_RUN[page] if not any(text.startswith(start) for text in texts)] == []


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    study = docs_sandbox.make_study(tmp_path_factory.mktemp("docs") / "study")
    return study, docs_sandbox.write_files(study.with_name("files"), study)


def run_line(example):
    program, *arguments = example.words
    if program == "cd":
        os.chdir(*arguments)
    elif program == "labctl":
        run_labctl(arguments)
    else:
        command = {"python": lambda: [sys.executable, *arguments], "curl": lambda: curl(arguments)}[program]()
        done = subprocess.run(command, capture_output=True, errors="replace", stdin=subprocess.DEVNULL, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr


def run_labctl(arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    print(done.output)
    assert done.exit_code == 0
    if arguments[0] == "run" and "--detach" in arguments:  # no reader types the next line before the session opens
        with labctl.connect(".") as lab:
            next(event for event in lab.events(lab.status()["run"]) if event["type"] == "scheduled")


def curl(arguments):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    with labctl.connect(".") as lab:
        address = lab.address()
    filled = (Template(each).substitute(URL=address.url, TOKEN=address.token) for each in arguments)
    return ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *filled]


@pytest.mark.thorough
@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    """In order, as a reader would. The README and the tutorials get an empty folder."""
    folder, names = tmp_path / "手册 1", {}
    if page.startswith(("README", "tutorial")):
        folder.mkdir()
    else:
        names = docs_sandbox.prepare(folder, page, *request.getfixturevalue("originals"))
    monkeypatch.chdir(folder)
    try:
        for example in to_run(page):
            print(example.text)
            if example.kind == "sh":
                run_line(example)
            elif example.kind == "python":
                exec(compile(example.text, page, "exec"), names)
            else:
                with Path(example.file).open("a" if example.is_appended else "w", encoding="utf-8") as file:
                    file.write(example.text)
    finally:
        for log in tmp_path.rglob("daemon.log"):
            with labctl.connect(log.parents[1]) as lab:
                lab.shutdown()
