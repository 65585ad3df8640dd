"""Which cells of a table are numbers, and which decimal mark they have."""

import re
from collections import Counter
from collections.abc import Iterator

from ..errors import InputError
from .sheets import Record, Sheet

NUMBER = re.compile(r"\W?((?=[.,]?\d)\d*+[.,]?\d*+(e\W?\d+)?\s?%?|nan|inf)", re.IGNORECASE)
_UNANSWERED = {"", "na", "nan", "n/a", "#n/a"}
"""As R, MATLAB, pandas and Excel write it."""
_MAY_BE_THOUSANDS = re.compile(r"\W?[1-9]\d{0,2}\D\d{3}")
_MARKS_COUNTED = 200
_CELLS_COUNTED = 1000


def is_unanswered(cell: str) -> bool:
    return cell.casefold() in _UNANSWERED


def has_number(record: str) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in record.split("\t"))


def is_numeric_column(cells: list[str]) -> bool:
    """Judge a column by most of its cells, so that a slip in one is refused and does not hide the column."""
    given = [cell for cell in cells[:_CELLS_COUNTED] if not is_unanswered(cell)]
    numbers = [cell for cell in given if NUMBER.fullmatch(cell)]
    return 2 * len(numbers) > len(given)


def mark_of(cell: str) -> str:
    """Give a number's own decimal mark, or nothing if it has none or the mark may separate thousands."""
    if _MAY_BE_THOUSANDS.fullmatch(cell):
        return ""
    return next((mark for mark in ".," if mark in cell), "")


def decimal_mark_of(sheet: Sheet, separator: str, records: list[Record], is_transposed: bool) -> str:
    """Find the decimal mark that most numbers have. 1,000 does not show which it is, nor 1.000 among semicolons."""
    counts: Counter[str] = Counter()
    first_ambiguous = None
    for line, cell in _numbers_with_a_mark(records):
        mark = "," if "," in cell else "."
        if _MAY_BE_THOUSANDS.fullmatch(cell) and (mark == "," or separator == ";"):
            first_ambiguous = first_ambiguous or (line, cell)
            continue
        counts[mark] += 1
        if counts.total() == _MARKS_COUNTED:
            break
    if first_ambiguous and not counts:
        raise _ambiguous_number_error(sheet, *first_ambiguous, is_transposed)
    if counts["."] and (separator == "," or sheet.dialect.sheet):  # where a cell like 1,5 is then a name
        return "."
    return "," if counts[","] > counts["."] else "."


def _numbers_with_a_mark(records: list[Record]) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each number that has a point or a comma."""
    for line, record in records:
        if "," not in record and "." not in record:
            continue
        for cell in record.split("\t"):
            if ("," in cell or "." in cell) and NUMBER.fullmatch(cell.strip()):
                yield line, cell.strip()


def _ambiguous_number_error(sheet: Sheet, line: int, cell: str, is_transposed: bool) -> InputError:
    where = "column" if is_transposed else "line"
    whole_number = re.sub("[.,]", "", cell)
    mark = cell[-4]
    return InputError(
        f"{sheet.name}, {where} {line}: {cell!r} could be {whole_number} "
        f"or a fraction. Write it without a thousands separator, or make the file's first line decimal={mark}"
    )
