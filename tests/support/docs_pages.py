"""The manual's pages, as examples and links."""

import re
import shlex
from dataclasses import dataclass

from tests.support.paths import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
_FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
_NAMED_WITHIN = re.compile(r"# (at the end of )?([\w-]+\.(?:toml|py))\n")
_NAMED_ABOVE = re.compile(r"`([\w-]+\.csv)`:\s+$")


@dataclass(frozen=True)
class Example:
    """A line of `sh`, a block of `python`, or a `file` that the reader is to save."""

    kind: str
    text: str
    file: str = ""
    is_appended: bool = False

    @property
    def words(self):
        return shlex.split(self.text, comments=True)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return [block[2] for block in _FENCED.finditer(text_of(page))]


def examples(page):
    for block in _FENCED.finditer(text := text_of(page)):
        language, body = block.groups()
        if named := _NAMED_WITHIN.match(body):
            yield Example("file", body, named[2], bool(named[1]))
        elif language == "csv" and (named := _NAMED_ABOVE.search(text[: block.start()])):
            yield Example("file", body, named[1])
        elif language == "python":
            yield Example("python", body)
        elif language in ("sh", "bat"):
            yield from (line for each in body.splitlines() if (line := Example("sh", each)).words)


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", _FENCED.sub("", text_of(page)))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if not re.match(r"\w+:", link)]


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"(?m)^#+ (.*)$", _FENCED.sub("", text_of(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
