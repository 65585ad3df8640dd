"""The lights that observers judge: [conditions] in study.toml, or [lights], which spreads them over Rf and Rg."""

import itertools
import math
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ..light.tables import ObserverDeg
from ..light.targets import Aim, StoredTarget
from ..settings import Name, Settings, has_repeats, label_key, validated
from ..trials.procedure import Factors
from ..trials.trial import EACH_OTHER, PLANCKIAN

MOST_CONDITIONS = 500
ADAPTATION_LIGHT = "adaptation"
BESIDE = " beside "
"""In the name of a light that is corrected for its neighbour's leakage."""
_RESERVED_IN_LIGHTS = r"D65|\d+K-(reference|Rf.*)"
_RESERVED = rf"{ADAPTATION_LIGHT}|{PLANCKIAN}|{EACH_OTHER}|.*-{PLANCKIAN}|.*{BESIDE}.*"
_COLOUR_KEYS = {"cct_k", "x", "y", "u_prime", "v_prime", "match"}
_NOT_FACTORS = {"name", "note"}
_NAME_FORMS = {"cct_k": "{}K", "lux": "{}lx", "duv": "Duv{}", "rf": "Rf{}", "rg": "Rg{}"}
_Row = dict[str, Any]
"""One condition's keys, as a table of targets has them."""


def _rising(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("should be [lowest, highest].")
    return ends


Range = Annotated[list[float], AfterValidator(_rising)]


class Condition(Settings):
    """A light that is given by its target."""

    name: Name
    factors: Factors
    """Its value of each key that differs between the conditions, unless it leaves that one free."""
    target: StoredTarget


def read_conditions(table: Any, folder: Path) -> list[Condition]:
    """Make the conditions of [conditions]: its grid, its file's rows and its listed ones. Raise ValueError."""
    if isinstance(table, list):
        table = {"listed": table}
    if not isinstance(table, dict):
        raise ValueError("conditions should be a [table] of keys.")
    shared = {key: value for key, value in table.items() if key not in ("file", "listed")}
    rows = _own_rows(table, folder)
    if shared.keys() & _COLOUR_KEYS or not rows:
        rows.insert(0, {})
    grids = [_grid_of(row, shared) for row in rows]
    count = sum(math.prod(map(len, grid.values())) for grid in grids)
    if count > MOST_CONDITIONS:
        raise ValueError(f"[conditions] makes {count:,} conditions, over the limit of {MOST_CONDITIONS}. List fewer.")
    conditions = _as_conditions([row for grid in grids for row in _combinations(grid)], folder)
    _check_names([condition.name for condition in conditions])
    return conditions


def _own_rows(table: dict[str, Any], folder: Path) -> list[_Row]:
    """List the rows of the file, and then those of [[conditions.listed]]."""
    from ..formats.target_table import read_target_rows

    listed = table.get("listed", [])
    if not (isinstance(listed, list) and all(isinstance(row, dict) for row in listed)):
        raise ValueError("conditions.listed should be written as [[conditions.listed]], once for each condition.")
    if "file" not in table:
        return list(listed)
    if not isinstance(table["file"], str):
        raise ValueError('conditions.file should be the name of one table, like "targets.csv".')
    return read_target_rows(folder / Path(table["file"]).expanduser()) + listed


def _grid_of(row: _Row, shared: _Row) -> dict[str, list[Any]]:
    """Give the levels of each of a row's keys. It takes from [conditions] those that it neither gives nor rules out."""
    if "match" in row:
        shared = {key: value for key, value in shared.items() if key == "lux"}
    elif row.keys() & _COLOUR_KEYS:
        shared = {key: value for key, value in shared.items() if key not in _COLOUR_KEYS}
    grid = {}
    for key, value in (shared | row).items():
        grid[key] = value if isinstance(value, list) else [value]
        if not grid[key] or not all(type(level) in (int, float, str) for level in grid[key]):
            raise ValueError(f"conditions.{key} should be a number, a text, or a list of those.")
        if len(set(grid[key])) < len(grid[key]):
            raise ValueError(f"conditions.{key} lists a value twice. Give each once.")
    return grid


def _combinations(grid: dict[str, list[Any]]) -> list[_Row]:
    """List every combination of the levels. If there are several, a given name is followed by each one's levels."""
    varied = [key for key, levels in grid.items() if len(levels) > 1]
    rows = [dict(zip(grid, levels, strict=True)) for levels in itertools.product(*grid.values())]
    for row in rows:
        if "name" in row and varied:
            row["name"] = f"{row['name']}-{_name_by_levels(row, varied)}"
    return rows


def _name_by_levels(row: _Row, keys: list[str]) -> str:
    """Name a condition by its levels of these keys, as in 2850K-50lx."""
    parts = []
    for key in keys:
        if key in row:
            if isinstance(row[key], str):
                parts.append(Path(row[key]).stem)
            else:
                level = f"{row[key]:g}"
                parts.append(_NAME_FORMS[key].format(level) if key in _NAME_FORMS else f"{key}={level}")
    return "-".join(parts)


def _levels(rows: list[_Row], key: str) -> set[object]:
    """Collect the rows' values of a key, with None for a row that leaves it free."""
    return {row.get(key) for row in rows}


def _as_conditions(rows: list[_Row], folder: Path) -> list[Condition]:
    """Check each row's target, find the factors, and name the rows that have no name."""
    from ..formats.target_table import named_target

    if any("duv" in row for row in rows):  # a CCT with no Duv is made at 0, so that is its level
        rows = [row | {"duv": row.get("duv", 0)} if "cct_k" in row else row for row in rows]
    keys = list(dict.fromkeys(key for row in rows for key in row if key not in _NOT_FACTORS))
    factor_keys = [key for key in keys if len(_levels(rows, key) - {None}) > 1]
    unnamed = [row for row in rows if "name" not in row]
    naming_keys = [key for key in keys if len(_levels(unnamed, key)) > 1]
    conditions = []
    for row in rows:
        name = str(row.get("name") or _name_by_levels(row, naming_keys) or _name_by_levels(row, keys))
        place = f"study.toml: [conditions] {name}".rstrip()
        _, target = named_target(row, place, folder)
        factors = {key: row[key] for key in factor_keys if key in row}
        conditions.append(validated(Condition, {"name": name, "factors": factors, "target": target}, place))
    return conditions


def _check_names(names: list[str]) -> None:
    keys = [label_key(name) for name in names]
    for name, key in zip(names, keys, strict=True):
        if keys.count(key) > 1:
            raise ValueError(f"[conditions] has two conditions named {name!r}. Remove one, or give each its own name.")
        if re.fullmatch(_RESERVED, key):
            raise ValueError(f"[conditions]: {name!r} is a name that labctl gives. Choose another.")


class ListedLight(Settings):
    """A condition that is given by its spectrum, as `labctl design --model --follow-up` writes it."""

    name: Name
    cct_k: int
    spectrum: list[float] = Field(min_length=401, max_length=401, repr=False)


class Lights(Settings):
    """[lights] in study.toml: conditions that `labctl design` spreads over Rf and Rg, and any that are listed."""

    cct_k: list[Annotated[int, Field(ge=2000, le=10000)]] = Field(max_length=20)
    per_cct: int = Field(ge=0, le=100)
    lux: float = Field(gt=0, le=100_000)
    duv: float = Field(0, ge=-0.02, le=0.02)
    rf: Range = Field([65, 100])
    rg: Range = Field([80, 120])
    observer_deg: ObserverDeg = 2
    aim: Aim = "smoothness"
    seed: int = Field(1, ge=0)
    listed: list[ListedLight] = Field([], max_length=100)

    @property
    def count(self) -> int:
        return len(self.cct_k) * self.per_cct + len(self.listed)

    @model_validator(mode="after")
    def _names_and_ccts_agree(self) -> Self:
        """Refuse a CCT or a name that comes twice, and a listed light or a CCT that lacks the other."""
        ccts_k = set(self.cct_k)
        listed_ccts_k = {light.cct_k for light in self.listed}
        if not ccts_k:
            raise ValueError("cct_k is empty. List at least one CCT.")
        if len(ccts_k) < len(self.cct_k):
            raise ValueError("cct_k lists a value twice. Give each once.")
        if has_repeats(light.name for light in self.listed):
            raise ValueError("two listed lights have one name. Give each its own.")
        for light in self.listed:
            if re.fullmatch(_RESERVED_IN_LIGHTS, light.name):
                raise ValueError(f"{light.name!r} is a name that labctl gives. Choose another for that listed light.")
        if unknown_k := listed_ccts_k - ccts_k:
            raise ValueError(f"a listed light is at {min(unknown_k)} K, which cct_k lacks. Add it.")
        unlisted_k = ccts_k - listed_ccts_k
        if unlisted_k and not self.per_cct:
            raise ValueError(f"per_cct is 0, which leaves no test light at {min(unlisted_k)} K. Raise it.")
        return self


def reference_name(cct_k: int) -> str:
    """Name the Planckian reference of [lights] at one CCT."""
    return f"{cct_k}K-reference"
