"""TOML files as validated models, with mistakes reported in the user's terms."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from .errors import InputError
from .files import read_bytes

LIMIT_MB = 1
MOST_VALUES = 100_000
"""The limit for one file. Each wrong one costs a kilobyte or two, before the first is reported."""
_MOST_UNKNOWN_NAMED = 5
_MOST_MISTAKES_NAMED = 20

# A user name's or a password's key, wherever it stands, with a TOML string of any kind or else the line's rest.
_CREDENTIAL = re.compile(
    r"""((?:user_?name|password)["']?[ \t]*[=:][ \t]*)"""
    r"""("{3}(?s:\\.|[^\\])*?"{3,5}|'{3}(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|.*)""",
    re.IGNORECASE,
)
# The user:password@ of a URL.
_LOGIN = re.compile(r"://[^\s/:@]*:\S{0,1000}@")
# The [mqtt] table up to the next one, or a commented-out [mqtt] with the comments that follow it.
_BROKER_TABLE = re.compile(
    r"""(?mi)^[ \t]*\[[ \t"']*mqtt\b.*\n?(^(?![ \t]*\[).*\n?)*|^[ \t#]*\[mqtt\].*\n?(^[ \t]*#.*\n?)*"""
)
# A key with 100 dots or more. tomllib's cost grows with the square of their number.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")


def _check_printable(name: str) -> str:
    if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("should be one line of text.")
    return name


Name = Annotated[str, Field(max_length=100), AfterValidator(_check_printable)]


class Stored(BaseModel):
    """A value that is written to a journal, the ledger or a saved model."""

    # NaN is written as "NaN", which reads back; null would leave a journal that no longer opens.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Settings(BaseModel):
    """One table of a TOML file."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = cls.model_fields
        unknown = [key for key in table if key not in known]
        if unknown:
            raise ValueError(" ".join(name_unknown("key", key, known) for key in unknown[:_MOST_UNKNOWN_NAMED]))
        return table


SettingsT = TypeVar("SettingsT", bound=Settings)


def label_key(label: str) -> str:
    """Give the key by which labels are compared. It ignores letter case, width and the spaces around a label."""
    return normalize("NFKC", label).strip().casefold()


def has_repeats(labels: Iterable[str]) -> bool:
    """Say whether two labels are the same but for letter case."""
    folded = [label.casefold() for label in labels]
    return len(set(folded)) < len(folded)


def name_unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Word the mistake of an unknown name, with the nearest known one or else all of them."""
    choices = list(known)
    nearest = get_close_matches(str(name).casefold(), choices, n=1)
    if nearest:
        advice = f"Did you mean {nearest[0]!r}?"
    elif choices:
        advice = f"Use one of: {', '.join(choices)}."
    else:
        advice = "Remove it."
    return f"unknown {kind} {name!r}. {advice}"


def without_credentials(toml: str) -> str:
    """Take user names, passwords and the [mqtt] table out of a TOML text, even where they are commented out."""
    toml = _CREDENTIAL.sub(r'\1"withheld"', toml)
    toml = _LOGIN.sub("://", toml)
    return _BROKER_TABLE.sub("# [mqtt] is withheld.\n", toml)


def read_toml(path: Path, model: type[SettingsT]) -> tuple[SettingsT, str]:
    """Return the validated file and its text. Validators find the file's folder in their context."""
    try:
        text = read_bytes(path, LIMIT_MB).decode("utf-8-sig")
        if _DEEP_KEY.search(text):
            raise RecursionError
        tables = tomllib.loads(text)
        if _count_values(tables) > MOST_VALUES:
            raise InputError(f"{path.name} is over the limit of {MOST_VALUES:,} values. Shorten its longest list.")
        return model.model_validate(tables, context=path.parent), text
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"{path.name} nests brackets or keys too deeply. No setting needs more than a few.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain_syntax(path.name, text, error)) from error
    except ValidationError as error:
        raise InputError(_explain_all(path.name, error)) from error
    except ValueError as error:  # Python's own limit on digits, which tomllib lets through
        if "digits" not in str(error):
            raise
        raise InputError(f"{path.name} holds a number with thousands of digits. Correct it.") from error


def _count_values(value: Any) -> int:
    """Count a value and all that it holds."""
    if isinstance(value, dict):
        return 1 + sum(map(_count_values, value.values()))
    if isinstance(value, list):
        return 1 + sum(map(_count_values, value))
    return 1


def validated(model: type[SettingsT], values: Mapping[Any, Any], place: str) -> SettingsT:
    """Validate a table's row, a command's options or a Python call's arguments, where numbers may be numpy's."""
    try:
        return model.model_validate(dict(values), strict=False)
    except ValidationError as error:
        raise InputError(_explain_all(place, error)) from error


def _explain_syntax(file_name: str, text: str, error: tomllib.TOMLDecodeError) -> str:
    """Word a syntax error, and quote its line."""
    line = _line_to_quote(text, error)
    return (
        f"{file_name} is not valid TOML: {error}\n    {line}\n"
        'Give each key once, numbers with a decimal point and no unit, text in straight "quotes", '
        "and Windows paths in 'single quotes'."
    )


def _line_to_quote(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Find the line of a syntax error. It is empty if the error names none, or the line may hold a credential."""
    place = re.search(r"at line (\d+)", str(error))
    if not place:
        return ""
    lines_so_far = text.split("\n")[: int(place[1])]
    headings = [line for line in lines_so_far if line.lstrip().startswith("[")]
    table = headings[-1] if headings else ""
    line = lines_so_far[-1]
    if re.search("(?i)mqtt|passw", table + line):
        return ""
    return line.strip()[:100]


def place_of(error: ErrorDetails) -> str:
    """Write where a mistake is, with a dot before each key and with items counted from 1: ".exhibits #2.name"."""
    return "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in error["loc"])


def _explain_all(file_name: str, error: ValidationError) -> str:
    mistakes = error.errors()[:_MOST_MISTAKES_NAMED]
    return "\n".join(_explain(file_name, mistake) for mistake in mistakes)


def _explain(file_name: str, error: ErrorDetails) -> str:
    """Word one of pydantic's errors as the file, the place in it, and the problem."""
    match error["type"]:
        case "missing":
            problem = "is missing. Add it."
        case "value_error":
            problem = error["msg"].removeprefix("Value error, ")
        case "model_type":
            problem = "should be a [table] of keys."
        case "too_long":
            problem = f"is over the limit of {error['ctx']['max_length']:,} items. Shorten it."
        case _ if "mqtt" in error["loc"]:  # any value there may be a credential
            problem = f"{error['msg'].replace('Input should', 'should')}."
        case _:
            problem = f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r:.60}."
    parts = [file_name, place_of(error).lstrip("."), problem]
    return ": ".join(part for part in parts if part)
