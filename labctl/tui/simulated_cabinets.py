"""A picture of a simulated rig's cabinets, for someone who rehearses on it, since it lights nothing."""

import asyncio

from rich.text import Text
from textual import work
from textual.widgets import Static

from ..instruments import CABINETS, CabinetName
from ..messages.replies import Json
from ..records.showing import from_the_left
from .live import Live, LiveRun

_SAMPLES_IN_VIEW = ("view", "rate")
_TITLE_COLOUR = "#626262"
_DARK = "#0c0c0c"
_PATCHES_A_ROW = 6
_PATCH = " " * 6
_GAP = " " * 4
_CABINET_WIDTH = _PATCHES_A_ROW * len(_PATCH)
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
        self._adjusted_colours: tuple[int, dict[str, list[str]]] = (0, {})
        """The same while a light is adjusted, with the number of the step's event."""

    def show(self, live: Live, phase: Json | None) -> None:
        """Paint what the observer would see in this phase. On a real rig, take no room."""
        is_rehearsal = live.has_observer and live.run.started["stamp"]["simulated"]
        if "stimuli" in live.run.latest:
            self._show_samples(live.run, phase, is_rehearsal)
        else:
            self._show_lights(live.run, _lights_in_view(live, phase), is_rehearsal)

    def _show_lights(self, run: LiveRun, in_view: dict[str, str] | None, is_rehearsal: bool) -> None:
        """Paint each cabinet that the study uses, as the observer would see them from left to right."""
        lights = run.latest.get("lights")
        self.display = bool(is_rehearsal and lights and in_view is not None)
        if is_rehearsal and lights and lights is not self._coloured_lights:
            self._coloured_lights = lights
            self._find_colours(lights["lights"])
        if not self.display or in_view is None:
            return
        colours = self._patch_colours
        if colours and run.last_number("adjusted") > run.last_number("shown"):
            colours = self._colours_as_adjusted(run)
        cabinets = {name: colours.get(in_view.get(name, "")) for name in _cabinets_from_the_left(run)}
        if cabinets != self._painted:
            self._painted = cabinets
            self.update(_cabinets_picture(cabinets))

    def _colours_as_adjusted(self, run: LiveRun) -> dict[str, list[str]]:
        """Give the patches' colours, with the adjusted light in place of the tuned one that it is predicted from."""
        from ..light.surfaces import swatches, tilted

        number = run.last_number("adjusted")
        if self._adjusted_colours[0] != number:
            setting = run.latest["adjusted"]["setting"]
            spectra = {light["measurement_id"]: light["irradiance"] for light in run.latest["lights"]["lights"]}
            adjusted = run.latest["shown"]["measurements"][setting["cabinet"]]
            spectra[adjusted] = tilted(spectra[adjusted], *map(setting["values"].get, ("lux", "u_prime", "v_prime")))
            self._adjusted_colours = (number, dict(zip(spectra, swatches(list(spectra.values())), strict=True)))
        return self._adjusted_colours[1]

    def _show_samples(self, run: LiveRun, phase: Json | None, is_rehearsal: bool) -> None:
        """Paint the samples that would be in the cabinet. Stimuli that are shown on a screen need no picture."""
        self.display = bool(is_rehearsal and phase and run.started["study"]["stimuli"]["shown_as"] == "sample")
        colours = []
        if self.display and phase and phase["phase"] in _SAMPLES_IN_VIEW:
            srgb_of = {sample["name"]: sample["srgb"] for sample in run.latest["stimuli"]["samples"]}
            colours = [srgb_of[name] for name in run.samples_of(phase["step"])]
        if colours != self._painted:
            self._painted = colours
            self.update(_samples_picture(colours))

    @work(exclusive=True, group="colours")
    async def _find_colours(self, lights: list[Json]) -> None:
        from ..light.surfaces import swatches

        pictures = await asyncio.to_thread(swatches, [light["irradiance"] for light in lights])
        self._patch_colours = dict(zip((light["measurement_id"] for light in lights), pictures, strict=True))


def _cabinets_from_the_left(run: LiveRun) -> list[CabinetName]:
    if run.study["trial"]["show"] != "side_by_side":
        return ["test"]
    return from_the_left(CABINETS, run.started["rig"]["left_cabinet"])


def _lights_in_view(live: Live, phase: Json | None) -> dict[str, str] | None:
    """Give the measurement's ID of each cabinet that is seen lit, or None if no one is asked to look."""
    latest = live.run.latest
    prompt = live.status.get("prompt")
    if prompt and "right" in prompt["choices"] and "switched" in latest:  # which cabinet is the left one?
        drives = latest["switched"]["drives"]
        lit = [light for light in latest["lights"]["lights"] if light["drives"] == drives[light["cabinet"]]]
        return {light["cabinet"]: light["measurement_id"] for light in lit}
    if not phase:
        return None
    are_eyes_shut = phase["phase"] == "rest" and not phase.get("interval")  # a resumed run may have phases without one
    if are_eyes_shut or "shown" not in latest:
        return {}
    return dict(latest["shown"]["measurements"])


def _samples_picture(colours: list[str]) -> Text:
    picture = Text.assemble(("Simulated test cabinet", _TITLE_COLOUR))
    for _ in range(_SAMPLE_LINES):
        picture.append("\n")
        for colour in colours:
            picture.append(_SAMPLE, f"on {colour}")
    return picture


def _cabinets_picture(cabinets: dict[CabinetName, list[str] | None]) -> Text:
    """Draw two rows of patches under each cabinet's title, with each row two lines high. None is darkness."""
    titles = [f"Simulated {name} cabinet".ljust(_CABINET_WIDTH) for name in cabinets]
    picture = Text(_GAP.join(titles), _TITLE_COLOUR, no_wrap=True)
    for row in (0, 0, 1, 1):
        picture.append("\n")
        for colours in cabinets.values():
            _append_patches(picture, colours, row)
            picture.append(_GAP)
    return picture


def _append_patches(picture: Text, colours: list[str] | None, row: int) -> None:
    start = row * _PATCHES_A_ROW
    patches = colours[start : start + _PATCHES_A_ROW] if colours else [_DARK] * _PATCHES_A_ROW
    for colour in patches:
        picture.append(_PATCH, f"on {colour}")
