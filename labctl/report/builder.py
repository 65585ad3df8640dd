"""A report in the making. Each kind of answer adds its findings, its sections and its paragraph of the methods."""

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from ..files import replacing
from ..formats.tables import write_table
from . import canvas, wording
from .document import embedded, rendered

Rows = list[dict[str, Any]]
_HEADING = re.compile(r"<h2>(.*?)</h2>", re.DOTALL)


@dataclass
class Page:
    """The parts of a report. Its contents list the sections' <h2> headings, in the order in which they were added."""

    name: str
    simulated: bool
    has_pdfs: bool = False
    findings: list[str] = field(default_factory=list)
    headline: list[tuple[str, str]] = field(default_factory=list)
    """A few figures, each with what it is."""
    warnings: list[str] = field(default_factory=list)
    statistics: list[str] = field(default_factory=list)
    """The paragraphs of the methods that say how the answers were analysed."""
    tables: dict[str, Rows] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)
    """By name, ready to embed."""
    _files: dict[str, bytes] = field(default_factory=dict)
    _sections: list[str] = field(default_factory=list)

    def draw(self, drawn: Iterable[tuple[str, Figure]]) -> None:
        """Add each named figure, for a section to show."""
        for name, figure in drawn:
            self._files[f"{name}.svg"] = canvas.rendered(figure, "svg", self.simulated)
            self.figures[name] = embedded("svg+xml", self._files[f"{name}.svg"])
            if self.has_pdfs:
                self._files[f"{name}.pdf"] = canvas.rendered(figure, "pdf", self.simulated)

    def add_rows(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        """Add rows to a table, which is written as CSV."""
        self.tables.setdefault(table, []).extend(rows)

    def add_section(self, template: str, **facts: Any) -> None:
        """Fill a template with these facts, and with the figures and tables so far."""
        shared = {"figures": self.figures, "tables": self.tables, "simulated": self.simulated, "say": wording}
        self._sections.append(rendered(template, shared | facts))

    def write(self, path: Path, parts: Path, part_names: Collection[str]) -> None:
        """Write the page, and its figures and tables into the folder `parts`. `part_names` are all that it may have."""
        body = "".join(self._sections)
        numbers = itertools.count(1)
        facts = {
            "name": self.name,
            "simulated": self.simulated,
            "parts": parts.name,
            "page": self,
            "contents": [Markup(title) for title in _HEADING.findall(body)],
            "sections": Markup(_HEADING.sub(lambda found: f'<h2 id="s{next(numbers)}">{found[1]}</h2>', body)),
        }
        html = rendered("report.html", facts)
        self._write_parts(parts, part_names)
        with replacing(path) as draft:
            draft.write_text(html, encoding="utf-8")

    def _write_parts(self, parts: Path, part_names: Collection[str]) -> None:
        """Write each figure and table as a file. Delete those of an earlier report, and keep the user's own files."""
        parts.mkdir(parents=True, exist_ok=True)
        for name, image in self._files.items():
            (parts / name).write_bytes(image)
        csv_tables = {f"{name}.csv": rows for name, rows in self.tables.items() if rows}
        for name, rows in csv_tables.items():
            titles = list(dict.fromkeys(key for row in rows for key in row))
            cells = ([*map(row.get, titles), self.simulated] for row in rows)
            write_table(parts / name, [*titles, "simulated"], cells)
        for file in parts.iterdir():
            is_ours = file.suffix in (".svg", ".pdf", ".csv") and re.sub(r"-\d\d?$", "", file.stem) in part_names
            if is_ours and file.name not in self._files and file.name not in csv_tables:
                file.unlink()


def numbered(name: str, index: int) -> str:
    """Name the part of one of several scales: `means`, `means-2` and so on."""
    return f"{name}-{index + 1}" if index else name
