"""Running labctl's commands, in this process or as users do."""

import json
import subprocess
import sys

from typer.testing import CliRunner

from labctl.cli import app


def json_of(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def labctl(folder, *arguments):
    command = [sys.executable, "-X", "utf8", "-m", "labctl", "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=300)


def labctl_json(folder, *arguments):
    done = labctl(folder, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
