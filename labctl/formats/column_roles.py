"""`--column observer=Subj`: a user's own titles for the columns that a reader knows, and advice on giving them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from ..errors import InputError
from ..settings import name_unknown
from .headings import first_of, heading
from .number_cells import NUMBER
from .ratings_headings import EXHIBIT_KEYS, OCCASIONS, RATING_KEYS, SCALE_KEYS
from .sheets import Record, cells_of

Columns = Mapping[str, str]
"""By role, such as observer, the title of the user's column."""
NeededColumns = Mapping[str, Sequence[str]]
"""By role, the headings under which a reader finds that column unaided."""

_NEVER_GUESSED = ("", "simulated", *RATING_KEYS, *EXHIBIT_KEYS, *SCALE_KEYS, *OCCASIONS)
_MOST_TITLES_LISTED = 15
_LONGEST_TITLE = 40  # characters
_ALIKE = 0.75  # difflib's ratio
_SHORTEST_ABBREVIATION = 3


def check_roles(columns: Columns, known: Collection[str]) -> None:
    """Refuse a role that the reader does not know, and a column that is given two roles."""
    known_keys = [heading(role) for role in known]
    roles_by_title: dict[str, str] = {}
    for role, title in columns.items():
        if heading(role) not in known_keys:
            raise InputError(f"--column {role}={title}: {name_unknown('role', role, known)}")
        earlier = roles_by_title.setdefault(title, role)
        if earlier != role:
            raise InputError(f"--column makes {title!r} both the {earlier} and the {role}. Give each its own column.")


def place_of_title(title: str, titles: Sequence[str]) -> int | None:
    """Find a column by its title, as it stands or else in any spelling."""
    if title in titles:
        return titles.index(title)
    key = heading(title)
    return next((place for place, each in enumerate(titles) if key and heading(each) == key), None)


def has_titles(titles: Sequence[str], columns: Columns) -> bool:
    return all(place_of_title(title, titles) is not None for title in columns.values())


def with_roles(titles: Sequence[str], columns: Columns) -> list[str]:
    """Put each role in place of the title that was given for it. A column that had the role's name gives way."""
    if not columns:
        return list(titles)
    roles = {heading(role) for role in columns}
    renamed = [f"other {title}" if heading(title) in roles else title for title in titles]
    for role, title in columns.items():
        place = place_of_title(title, titles)
        if place is not None:
            renamed[place] = role
    return renamed


def option_text(option: str, value: str) -> str:
    """Write an option as it is typed in any shell."""
    if re.fullmatch(r"[\w=.-]+", value):
        return f"{option} {value}"
    return f'{option} "{value}"'


def likely_titles(head: Iterable[Record]) -> list[str]:
    """Guess which of a file's first records is its header: the first with the most cells that are not numbers."""
    rows = [cells_of(record) for _, record in head]
    return max(rows, key=_count_words, default=[])


def _count_words(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell and not NUMBER.fullmatch(cell))


def advice_on_columns(titles: Sequence[str], columns: Columns, needed: NeededColumns) -> str:
    """Say which column a table lacks, and give the option that names it. The text is empty if none is lacking."""
    if len(titles) < 2:
        return ""
    for role, title in columns.items():
        if place_of_title(title, titles) is None:
            return f"{listed_titles(titles)} None is {title!r}, so correct --column {role}={title}"
    return _advice_on_lacking(titles, columns, needed)


def _advice_on_lacking(titles: Sequence[str], columns: Columns, needed: NeededColumns) -> str:
    """Give the option for each needed column that is not found, with a guess at its title."""
    header = [heading(title) for title in with_roles(titles, columns)]
    found = {role: first_of(keys, header) for role, keys in needed.items()}
    lacking = [role for role, key in found.items() if not key]
    if not lacking:
        return ""
    taken = {*found.values(), *map(heading, columns), *_NEVER_GUESSED}
    free = [title for title, key in zip(titles, header, strict=True) if key not in taken]
    guesses = _guess_titles({role: needed[role] for role in lacking}, free)
    options = " ".join(option_text("--column", f"{role}={guesses.get(role, 'TITLE')}") for role in lacking)
    return f"{listed_titles(titles)} Say which is the {' and which the '.join(lacking)}: {options}"


def listed_titles(titles: Sequence[str]) -> str:
    """List a table's first titles in a sentence."""
    named = [title[:_LONGEST_TITLE] for title in titles if title]
    if len(named) > _MOST_TITLES_LISTED:
        return f"Its columns are {', '.join(named[:_MOST_TITLES_LISTED])} and {len(named) - _MOST_TITLES_LISTED} more."
    return f"Its columns are {', '.join(named)}."


def _guess_titles(lacking: NeededColumns, free: list[str]) -> dict[str, str]:
    """Match roles with the titles that look like their headings. One role and one title that are left match too."""
    free = [title for title in free[:_MOST_TITLES_LISTED] if len(title) <= _LONGEST_TITLE]
    guesses = {}
    for role, keys in lacking.items():
        likeness = {title: max(_likeness(heading(title), key) for key in keys) for title in free}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and likeness[best] >= _ALIKE:
            guesses[role] = best
            free.remove(best)
    unmatched = [role for role in lacking if role not in guesses]
    if len(unmatched) == len(free) == 1:
        guesses[unmatched[0]] = free[0]
    return guesses


def _likeness(key: str, known: str) -> float:
    """Rate two headings from 0 to 1. An abbreviation, such as subj, and a longer form, such as rater_no, get 1."""
    first_word = key.partition("_")[0]
    is_abbreviation = len(first_word) >= _SHORTEST_ABBREVIATION and known.startswith(first_word)
    if is_abbreviation or known in key:
        return 1
    return SequenceMatcher(None, key, known).ratio()
