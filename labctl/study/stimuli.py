"""[stimuli] in study.toml: the samples that observers judge, in place of lights."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..settings import Name, Settings

MOST_STIMULI = 5000
JOINER = " + "
"""Between the two samples of a pair, in its name as a condition."""
Two = Annotated[list[Name], Field(min_length=2, max_length=2)]


class Stimuli(Settings):
    """[stimuli] in study.toml: which samples or pairs are rated, and how they are shown."""

    kind: Literal["singles", "pairs"] = "pairs"
    count: int | None = Field(None, ge=0, le=MOST_STIMULI, description="That are drawn; all if absent")
    draw: Literal["balanced", "random"] = "balanced"
    seed: int = Field(1, ge=0)
    samples: list[Name] = Field([], max_length=10_000, description="To draw from; the whole library if empty")
    listed: list[Two] = Field([], max_length=1000, description="Pairs that are rated besides those drawn")
    roles: Two | None = Field(None, description="Of a pair's larger and smaller part, like body and trim")
    shown_as: Literal["swatch", "photograph", "sample"] = "swatch"
    photographs: str = Field("photographs", description="A folder, with a file named after each sample")
    display: str = Field("", max_length=300, description="The pad's screen and its settings, for the record")
    lux: float = Field(200, gt=0, le=100_000, description="Of the D65 that samples are seen under")
    booth: str = Field("", max_length=300, description="The light, where it is not one that labctl drives")

    @property
    def on_pad(self) -> bool:
        return self.shown_as != "sample"

    @property
    def is_lit(self) -> bool:
        """Whether the samples are seen under one of the rig's lamps."""
        return not (self.on_pad or self.booth)

    @property
    def frozen(self) -> dict[str, object]:
        """What cannot change once observers have rated."""
        free = {"display", "photographs"}
        if not self.is_lit:
            free.add("lux")
        return self.model_dump(exclude=free)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.kind == "singles" and (self.roles or self.listed):
            raise ValueError('roles and listed are for pairs. Remove them, or say kind = "pairs".')
        if self.count == 0 and not self.listed:
            raise ValueError("count is 0 and no pair is listed, which leaves nothing to rate. Raise it.")
        return self
