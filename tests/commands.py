"""Commands that need no daemon, run in this process."""

import json

from typer.testing import CliRunner

from labctl.cli import app


def json_of(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)
