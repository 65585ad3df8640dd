"""A picture of a simulated rig's cabinets, for someone who rehearses on it, since it lights nothing."""

import asyncio

from rich.text import Text
from textual import work
from textual.widgets import Static

from ..messages.replies import Json
from .live import Live, LiveRun

_EYES_OPEN = ("view", "rate", "preview")
_TITLE_COLOUR = "#626262"
_DARK = "#0c0c0c"
_PATCHES_A_ROW = 6
_PATCH = " " * 6
_GAP = " " * 4
_SAMPLE = " " * 18
_SAMPLE_LINES = 4


class SimulatedCabinets(Static):
    """Patches of colour under each cabinet's light or, in a study of samples, the samples themselves."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._patch_colours: dict[str, list[str]] = {}
        """The patches' sRGB under each light, by the ID of its measurement."""
        self._coloured_lights: Json | None = None
        self._painted: object = None

    def show(self, live: Live, phase: Json | None) -> None:
        """Paint what the observer would see in this phase. On a real rig, take no room."""
        is_rehearsal = live.has_observer and live.run.started["stamp"]["simulated"]
        if "stimuli" in live.run.latest:
            self._show_samples(live.run, phase, is_rehearsal)
        else:
            self._show_lights(live.run, phase, is_rehearsal)

    def _show_lights(self, run: LiveRun, phase: Json | None, is_rehearsal: bool) -> None:
        """Paint both cabinets, which are dark while the observer's eyes are shut."""
        lights = run.latest.get("lights")
        self.display = bool(is_rehearsal and phase and lights)
        if is_rehearsal and lights and lights is not self._coloured_lights:
            self._coloured_lights = lights
            self._find_colours(lights["lights"])
        test = reference = None
        shown = run.latest.get("shown")
        if shown and phase and phase["phase"] in _EYES_OPEN:
            test = self._patch_colours.get(shown["measurements"]["test"])
            reference = self._patch_colours.get(shown["measurements"]["reference"])
        if (test, reference) != self._painted:
            self._painted = (test, reference)
            self.update(_cabinets_picture(test, reference))

    def _show_samples(self, run: LiveRun, phase: Json | None, is_rehearsal: bool) -> None:
        """Paint the samples that would be in the cabinet. Stimuli that are shown on a screen need no picture."""
        self.display = bool(is_rehearsal and phase and run.started["study"]["stimuli"]["shown_as"] == "sample")
        colours = []
        if self.display and phase and phase["phase"] in _EYES_OPEN:
            colours = _sample_colours(run.latest["stimuli"], run.steps[phase["step"]])
        if colours != self._painted:
            self._painted = colours
            self.update(_samples_picture(colours))

    @work(exclusive=True, group="colours")
    async def _find_colours(self, lights: list[Json]) -> None:
        from ..light.surfaces import swatches

        def find() -> dict[str, list[str]]:
            return {light["measurement_id"]: swatches(light["irradiance"]) for light in lights}

        self._patch_colours = await asyncio.to_thread(find)


def _sample_colours(stimuli: Json, step: Json) -> list[str]:
    srgb_of = {sample["name"]: sample["srgb"] for sample in stimuli["samples"]}
    colours = [srgb_of[name] for name in stimuli["conditions"][step["condition"]]]
    if step["swapped"]:
        colours.reverse()
    return colours


def _samples_picture(colours: list[str]) -> Text:
    picture = Text.assemble(("Simulated test cabinet", _TITLE_COLOUR))
    for _ in range(_SAMPLE_LINES):
        picture.append("\n")
        for colour in colours:
            picture.append(_SAMPLE, f"on {colour}")
    return picture


def _cabinets_picture(test: list[str] | None, reference: list[str] | None) -> Text:
    """Draw two rows of patches for each cabinet, with each row two lines high."""
    picture = Text(f"{'Simulated test cabinet':<40}Simulated reference cabinet", _TITLE_COLOUR, no_wrap=True)
    for row in (0, 0, 1, 1):
        picture.append("\n")
        _append_patches(picture, test, row)
        picture.append(_GAP)
        _append_patches(picture, reference, row)
    return picture


def _append_patches(picture: Text, colours: list[str] | None, row: int) -> None:
    start = row * _PATCHES_A_ROW
    patches = colours[start : start + _PATCHES_A_ROW] if colours else [_DARK] * _PATCHES_A_ROW
    for colour in patches:
        picture.append(_PATCH, f"on {colour}")
