"""study.toml as a whole, with its lights and exhibits."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from .. import plugins
from ..errors import InputError
from ..instruments import CABINETS, CabinetName
from ..light.tables import ObserverDeg
from ..light.targets import Aim, Tolerance
from ..settings import Name, Settings, SettingsT, name_unknown
from .scale import Scale
from .session_settings import NOT_SEMANTIC, SEMANTIC_DEFAULTS, SessionSettings
from .stimuli import Differential, Stimuli

CEILING_MARGIN = 1.1
"""Leaves room for a light's tolerance, and for its drift after tuning."""
_RESERVED_NAMES = r"D65|\d+K-(reference|Rf.*)"


def _has_repeats(names: Iterable[str]) -> bool:
    """Say whether two names are the same but for letter case."""
    folded = [name.casefold() for name in names]
    return len(set(folded)) < len(folded)


def _rising(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("should be [lowest, highest].")
    return ends


Range = Annotated[list[float], AfterValidator(_rising)]


class ListedLight(Settings):
    """A condition that is given by its spectrum, as `labctl design --model --follow-up` writes it."""

    name: Name
    cct_k: int
    spectrum: list[float] = Field(min_length=401, max_length=401, repr=False)


class Lights(Settings):
    """[lights] in study.toml: the test lights that are designed, and any that are listed."""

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
        if len(ccts_k) < len(self.cct_k):
            raise ValueError("cct_k lists a value twice. Give each once.")
        if _has_repeats(light.name for light in self.listed):
            raise ValueError("two listed lights have one name. Give each its own.")
        for light in self.listed:
            if re.fullmatch(_RESERVED_NAMES, light.name):
                raise ValueError(f"{light.name!r} is a name that labctl gives. Choose another for that listed light.")
        if unknown_k := listed_ccts_k - ccts_k:
            raise ValueError(f"a listed light is at {min(unknown_k)} K, which cct_k lacks. Add it.")
        unlisted_k = ccts_k - listed_ccts_k
        if unlisted_k and not self.per_cct:
            raise ValueError(f"per_cct is 0, which leaves no test light at {min(unlisted_k)} K. Raise it.")
        return self


class Analysis(Settings):
    """[analysis] in study.toml."""

    exclude: list[str] = Field([], description="Observers whose ratings are kept, and not analysed")
    best: Literal["low", "high"] | None = Field(None, description="The scale's good end; high if absent")
    sided: bool | None = Field(
        None, description="Whether the scales' ends stand for the two sides; as their labels say"
    )
    level_edges: Range | None = Field(None, description="Between low, medium and high; thirds of the scale if absent")


class ExhibitSettings(Settings):
    """One of [[exhibits]] in study.toml: something to look at, in two copies."""

    name: Name
    max_lux: float = Field(gt=0)
    copies: list[Name] = Field(["A", "B"], min_length=2, max_length=2)
    """As the prints are marked. The first starts in the test cabinet."""


class Study(Settings):
    """The whole of study.toml, but for the protocols' own tables, which `study_model` adds."""

    format_version: Literal[1]
    name: Name
    observers: int = Field(34, ge=1, le=10_000, description="As planned. `labctl plan` starts from it.")
    lights: Lights | None = None
    stimuli: Stimuli | None = None
    """Observers rate either lights or these. A study with no observers has neither."""
    scales: list[Differential] = Field([], max_length=20)
    tolerance: Tolerance = Tolerance()
    session: SessionSettings = SessionSettings()
    scale: Scale = Scale()
    analysis: Analysis = Analysis()
    exhibits: list[ExhibitSettings] = Field([], max_length=50)
    screening: dict[Name, list[Name]] = Field({}, max_length=20)
    """What may be noted of an observer: each field's choices, or none for any text."""

    @property
    def has_observers(self) -> bool:
        return bool(self.lights or self.stimuli)

    @property
    def lighting(self) -> Lights | None:
        """What is designed and tuned. Samples are seen under the adaptation light alone, for which CIELAB is given."""
        if self.stimuli and self.stimuli.is_lit:
            return Lights(cct_k=[], per_cct=0, lux=self.stimuli.lux)
        return self.lights

    @property
    def cabinets(self) -> tuple[CabinetName, ...]:
        """The cabinets that observers look into."""
        if self.lights:
            return CABINETS
        if self.lighting:
            return ("test",)
        return ()

    @property
    def lowest_max_lux(self) -> float:
        """The ceiling while it is not known what the cabinets hold."""
        return min((exhibit.max_lux for exhibit in self.exhibits), default=0)

    def scale_named(self, name: str) -> Scale:
        return next((scale for scale in self.scales if scale.name == name), self.scale)

    def require_lighting(self) -> Lights:
        """Give the lights to design and tune. Refuse if the study has none."""
        if self.stimuli and not self.lighting:
            where = "on the pad" if self.stimuli.on_pad else "in your own booth"
            raise InputError(f"This study's stimuli are seen {where}, so it has no light to make. Run `labctl check`.")
        return self.lighting or self.require_lights()

    def require_lights(self) -> Lights:
        """Give [lights]. Refuse if observers do not rate lights in this study."""
        if self.stimuli:
            raise InputError("That is for a study of lights, and this one rates samples. See `labctl semantic --help`.")
        if self.lights is None:
            raise InputError(
                "study.toml has no [lights], so it has no observer study. For your own targets, use "
                "`labctl design --targets FILE`, or `labctl sweep targets` to tune them by measurement."
            )
        return self.lights

    def screened(self, answers: dict[str, str]) -> dict[str, str]:
        """Check screening answers, and spell their fields and choices as the study does. Empty ones are dropped."""
        fields = {field.casefold(): field for field in self.screening}
        screened = {}
        for name, typed in answers.items():
            field = fields.get(name.strip().casefold())
            if field is None:
                raise InputError(f"[screening] in study.toml: {name_unknown('field', name, self.screening)}")
            choices = {choice.casefold(): choice for choice in self.screening[field]}
            answer = typed.strip()
            if answer and choices and answer.casefold() not in choices:
                raise InputError(f"{field} is {answer!r}. Use one of: {', '.join(choices.values())}.")
            screened[field] = choices.get(answer.casefold(), answer)
        return {field: answer for field, answer in screened.items() if answer}

    def table(self, protocol: str, model: type[SettingsT]) -> SettingsT:
        """Give a protocol's own table of the file, as its settings model validated it."""
        table = getattr(self, protocol)
        assert isinstance(table, model)
        return table

    @model_validator(mode="before")
    @classmethod
    def _adapt_to_samples(cls, file: Any) -> Any:
        """Refuse the settings of lights in a study of samples, and give its [session] the other defaults."""
        if not isinstance(file, dict) or "stimuli" not in file:
            return file
        session = file.get("session", {})
        if not isinstance(session, dict):
            return file
        misplaced = [f"[{name}]" for name in ("lights", "scale") if name in file]
        misplaced += [f"session.{key}" for key, unset in NOT_SEMANTIC.items() if session.get(key, unset) != unset]
        if misplaced:
            raise ValueError(f"{misplaced[0]} is for a study of lights, and [stimuli] for one of samples. Remove one.")
        shuts_eyes = isinstance(file["stimuli"], dict) and file["stimuli"].get("shown_as") == "sample"
        defaults = SEMANTIC_DEFAULTS | NOT_SEMANTIC | {"voice": shuts_eyes}
        return file | {"session": defaults | session}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        """Check the tables against each other, and the lights against each exhibit's ceiling."""
        if _has_repeats(exhibit.name for exhibit in self.exhibits):
            raise ValueError("two exhibits have the same name. Give each its own.")
        if bool(self.stimuli) != bool(self.scales):
            raise ValueError("[stimuli] and [[scales]] need each other. Add the one that is missing.")
        if _has_repeats(scale.name for scale in self.scales):
            raise ValueError("two scales have the same words. Give each its own.")
        if self.lights is None:
            return self
        if not self.lights.cct_k:
            raise ValueError("lights.cct_k is empty. List at least one CCT.")
        if not self.exhibits:
            raise ValueError("[lights] needs something to show. Add an [[exhibits]] table.")
        self.session.check_fits(self.lights.count, len(self.exhibits))
        needed_lux = round(CEILING_MARGIN * self.lights.lux, 6)
        for exhibit in self.exhibits:
            if exhibit.max_lux < needed_lux:
                raise ValueError(
                    f"lights.lux = {self.lights.lux:g} needs a max_lux of at least {needed_lux:g}, and exhibit "
                    f"{exhibit.name!r} allows {exhibit.max_lux:g}. Lower lights.lux, or raise max_lux."
                )
        return self


@cache
def study_model() -> type[Study]:
    """Build the model of study.toml: Study, with a table for each installed protocol that has settings."""
    tables: dict[str, Any] = {}
    for name in plugins.installed("protocols"):
        if model := plugins.find("protocols", name).settings:
            tables[name] = (model, Field({}, validate_default=True))
    return create_model("Study", __base__=Study, **tables)
