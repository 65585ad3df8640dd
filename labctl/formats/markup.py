"""XML without entities or namespaces, whose elements know their lines."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, TreeBuilder, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from ..errors import InputError
from ..files import replacing
from .sheets import Sheet

LIMIT_MB = 50
MOST_TAGS = 3_000_000
LINE = "labctl:line"
"""The attribute in which each parsed element has its line's number."""
SIMULATED = "SIMULATED by labctl"
"""In the comment of a file that we write."""
_NOT_IN_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_xml(sheet: Sheet) -> bool:
    return bool(re.match(r"\s*<([?!]|(\w+:)?(CxF|IES))", sheet.text))


def parse(sheet: Sheet) -> Element:
    """Parse a sheet as XML within the limits, and return its root."""
    if len(sheet.text) > LIMIT_MB * 1_000_000:
        raise InputError(f"{sheet.name} is over the limit of {LIMIT_MB} MB for XML. Split it.")
    if sheet.text.count("<") > MOST_TAGS:
        raise InputError(f"{sheet.name} is over the limit of {MOST_TAGS:,} tags for XML. Split it.")
    text = sheet.text.lstrip()
    leading_blank_lines = sheet.text.count("\n", 0, len(sheet.text) - len(text))

    def make_element(tag: str, attributes: dict[str, str]) -> Element:
        without_namespace = tag.rpartition("}")[2]
        line = parser.parser.CurrentLineNumber + leading_blank_lines
        return Element(without_namespace, attributes | {LINE: str(line)})

    parser = XMLParser(target=TreeBuilder(element_factory=make_element))
    try:
        parser.feed(text)
        root: Element = parser.close()
    except DefusedXmlException:
        raise InputError(f"{sheet.name} declares XML entities, and labctl reads only plain XML. Remove them.") from None
    except (ParseError, ValueError) as error:
        raise InputError(f"{sheet.name} is not whole, plain XML ({error}). Export it again.") from None
    return root


def add_child(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    child = SubElement(parent, tag, attributes)
    child.text = text
    return child


def write(path: Path, root: Element) -> None:
    """Write indented UTF-8, with a space for each character that XML cannot hold."""
    indent(root)
    text = _NOT_IN_XML.sub(" ", tostring(root, encoding="unicode"))
    with replacing(path) as draft:
        draft.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', encoding="utf-8")
