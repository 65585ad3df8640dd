"""The `labctl` command itself, and how every subcommand prints."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from ..messages.status_text import printable
from ..version import __version__

if TYPE_CHECKING:
    from ..client import Client

# Each heading of --help stands above this command, and those that are registered after it.
_HEADINGS = {
    "demo": "Starting",
    "ports": "Instruments",
    "calibrate": "Lamps and light",
    "run": "Sessions",
    "reliability": "Results",
    "status": "The daemon",
    "palette": "Images, wire profiles and samples",
}


class _Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, each in self.commands.items():
            heading = _HEADINGS.get(name) or next(reversed(sections))
            sections.setdefault(heading, []).append((name.ljust(11), each.get_short_help_str(limit=200)))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Sectioned,
    help="Run a colour-science lab: init, check, calibrate, design, tune, sweep, run, fit, report. Try `labctl demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
SIMULATED = "[SIMULATED]"
_TITLES = {
    "luminance_cd_m2": "cd/m2",
    "efficacy_lm_w": "lm/W",
    "melanopic_edi_lux": "mel.EDI",
    "damage_mw_lm": "damage mW/lm",
    "spectral_error": "mismatch",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"labctl {__version__}")
        raise typer.Exit


@app.callback()
def choose_study(
    context: typer.Context,
    study: Annotated[Path, typer.Option("-C", metavar="STUDY", help="The study's folder.")] = Path(),
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.obj = study.expanduser()  # Windows shells leave ~ as it is


def client_of(context: typer.Context) -> "Client":
    from ..client import connect

    return context.with_resource(connect(context.obj))


def tell(text: str) -> None:
    """Progress, prompts and warnings."""
    print(text, file=sys.stderr, flush=True)


def show(result: Mapping[str, Any], as_json: bool, lines: Iterable[str]) -> None:
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        print(f"{SIMULATED} " * bool(result.get("simulated")) + "\n".join(map(printable, lines)), flush=True)


def show_rows(rows: Sequence[Mapping[str, Any]], as_json: bool, columns: Mapping[str, str], note: str) -> None:
    """A table of named rows, each with its note below it. `columns` gives the formats; empty ones are left out."""
    from rich.cells import cell_len  # a Chinese character is two cells wide

    if as_json:
        return print(json.dumps(rows))
    specs = {key: spec for key, spec in columns.items() if any(row[key] is not None for row in rows)}
    table = [["name", *(_TITLES.get(key, key) for key in specs)]]
    table += [
        [printable(row["name"]), *("-" if row[key] is None else format(row[key], spec) for key, spec in specs.items())]
        for row in rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    aligns = ["<", *(">" if spec else "<" for spec in specs.values())]
    lines = [SIMULATED] * any(row["simulated"] for row in rows)
    for cells, row in zip(table, [{note: ""}, *rows], strict=True):
        lines.append(
            "  ".join(
                f"{cell:{align}{width + len(cell) - cell_len(cell)}}"
                for cell, align, width in zip(cells, aligns, widths, strict=True)
            ).rstrip()
        )
        lines += [f"    {row[note]}"] * bool(row[note])
    return print("\n".join(lines))


def command(folder: Path, arguments: str) -> str:
    """A command for this study that can be pasted where the user is."""
    if folder.resolve() == Path.cwd():
        return f"labctl {arguments}"
    quoted = subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
    return f"labctl -C {quoted} {arguments}"
