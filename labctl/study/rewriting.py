"""Setting keys in study.toml, with its comments and line ends kept."""

import re
from collections.abc import Mapping
from typing import Any

import tomlkit

from ..errors import InputError
from ..files import replacing
from ..settings import read_toml
from .config import study_model
from .folder import STUDY_FILE, Setup


def rewrite(setup: Setup, changes: Mapping[str, Any]) -> None:
    """`changes` holds top-level keys, and tables of keys. The file stays as it is unless the result is valid."""
    path, text = setup.folder / STUDY_FILE, setup.study_text.replace("\r\n", "\n")
    if read_toml(path, study_model())[1] != setup.study_text:
        raise InputError(f"{STUDY_FILE} was edited meanwhile, and is left as it is. Run the command again.")
    tables = {name: keys for name, keys in changes.items() if isinstance(keys, Mapping)}
    for name, keys in tables.items():
        for key in keys.keys() - tomlkit.parse(text).get(name, {}).keys():
            # A line of that table which is commented out comes to life, and so keeps its explanation.
            text = re.sub(rf"(?m)(^\[{name}\].*\n(?:(?!\s*\[).*\n)*?)# (?={key} = \d+ *(#|$))", r"\1", text, count=1)
    document: Any = tomlkit.parse(text)
    for name, value in changes.items():
        if name in tables and name in document:
            document[name].update(value)
        else:
            document[name] = value
    with replacing(path) as draft:
        draft.write_text(
            tomlkit.dumps(document), encoding="utf-8", newline="\r\n" if "\r\n" in setup.study_text else "\n"
        )
        read_toml(draft, study_model())
