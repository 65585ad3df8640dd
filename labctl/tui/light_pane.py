"""A cabinet's spectrum, channels and metrics, and manual control of its lamp."""

import asyncio
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual_plotext import PlotextPlot

from ..instruments import OTHER_CABINET, CabinetName
from ..messages.replies import Json
from ..records.study_status import StudyStatus
from ..spectrum import GRID_NM
from .cabinet_light import CabinetLight, CabinetLights, meter_cabinet
from .connected_app import ConnectedPane
from .dialogs import Field, Form, parse_number, parse_whole_number
from .widgets import Options, Plain, bar

_COLOUR_BELOW_NM = {440: "#6f5f9f", 490: "#4f6f9f", 520: "#4f8787", 570: "#5f875f", 605: "#87874f", 1000: "#9f5f5f"}
_UNKNOWN_COLOUR = "#767676"
_BAR_WIDTH = 12
_READING_SHOWN_S = 0.2
_TARGET_FIELDS = {
    "cct_k": Field("CCT (K)", "4000"),
    "duv": Field("Duv", "0"),
    "lux": Field("Illuminance (lx)", "50"),
    "rf": Field("Rf (optional)"),
    "rg": Field("Rg (optional)"),
}
_HIDDEN = "The light is hidden during a session. On the Session page, c shows it."
_EMPTY = "nothing: both are empty"


class LightPane(ConnectedPane, can_focus=True):
    """The Light page."""

    TITLE = "Light"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "manual", "Manual control"),
        Binding("plus", "step(1, False)", "Level", key_display="←→ +-"),
        Binding("minus", "step(-1, False)", show=False),
        Binding("right", "step(1, True)", show=False),
        Binding("left", "step(-1, True)", show=False),
        Binding("w", "white", "White"),
        Binding("r", "read", "Read"),
        Binding("e", "fill", "Exhibit"),
        Binding("l", "other_cabinet", "Lamp"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._cabinet: CabinetName = "test"
        self._meter_in: CabinetName | None = None
        self._lights: CabinetLights | None = None
        self._wanted_drives: list[int] | None = None
        """Drives that the keys have asked for, ahead of the lamp."""
        self._drawn_key: object = None
        self._is_drawing = False

    def compose(self) -> ComposeResult:
        """Lay out the spectrum beside the channels, with the metrics below them."""
        yield Plain("Loading the colour tables...", id="basis")
        with Horizontal(id="lamp"):
            plot = PlotextPlot(id="spectrum")
            plot.theme = "clear"
            yield plot
            yield Options(id="channels", classes="first")
        yield Plain(id="metrics")

    # Drawing

    def redraw(self) -> None:
        """Draw the light if it has changed, or say why it is not shown."""
        overview = self.app.overview
        if overview is None:
            self._hide("The study's files cannot be read. The Study page says why.")
        elif not overview.setup.rig.cabinets.names:
            self._hide("This rig has no lamps.")
        elif self.app.live.is_blind:
            self._hide(_HIDDEN)
        else:
            self._set_lamp_visible(True)
            self._draw_if_changed(overview)

    def _hide(self, reason: str) -> None:
        self._set_lamp_visible(False)
        self._drawn_key = None
        self.plain("basis").show(reason)
        self.plain("metrics").show("")

    def _set_lamp_visible(self, is_visible: bool) -> None:
        lamp = self.query_one("#lamp")
        if lamp.visible != is_visible:
            lamp.visible = is_visible
            self.screen.set_focus(self.query_one(Options) if is_visible else self)

    def _draw_if_changed(self, overview: StudyStatus) -> None:
        """Choose the cabinet, which in a measuring job is the meter's, and start to draw it if it has news."""
        live = self.app.live
        follows_meter = live.job not in ("", "manual", "run")
        if follows_meter and live.is_current:
            self._cabinet = meter_cabinet(live.run) or "test"
        elif follows_meter or self._cabinet not in overview.setup.rig.cabinets.names:
            self._cabinet = "test"
        latest = dict(live.run.latest) if live.is_current else {}
        numbers = [latest.get(kind, {}).get("number") for kind in ("switched", "reading", "sweep_reading")]
        key = (id(overview), live.job, self._cabinet, numbers, live.status.get("ceiling_lux"))
        if key != self._drawn_key and not self._is_drawing:
            self._drawn_key = key
            self._is_drawing = True
            self.run_worker(self._find_and_draw(latest, follows_meter))

    async def _find_and_draw(self, latest: dict[str, Json], follows_meter: bool) -> None:
        """Work the light out in a thread, and draw it unless a session has hidden it meanwhile."""
        overview = self.app.overview
        cabinet = self._cabinet
        try:
            if overview and (self._lights is None or self._lights.overview is not overview):
                self._lights = await asyncio.to_thread(CabinetLights, overview)
            if self._lights:
                light = await asyncio.to_thread(self._lights.light_in, cabinet, latest, follows_meter)
                if not self.app.live.is_blind:
                    self._draw(light, cabinet, self._lights)
                # A job may read far faster than anyone can look.
                await asyncio.sleep(_READING_SHOWN_S if follows_meter else 0)
        finally:
            self._is_drawing = False

    def _draw(self, light: CabinetLight, cabinet: CabinetName, lights: CabinetLights) -> None:
        """Show the light's basis, metrics, spectrum and channels."""
        full_bar = _full_bar_drive(light.drives, lights.overview.setup.rig.cabinets[cabinet].max_drive)
        about = [f"{cabinet.capitalize()} cabinet: {light.basis}"]
        if self.app.live.job == "manual":
            ceiling_lux = self.app.live.status.get("ceiling_lux")
            about.append("no ceiling: EMPTY" if ceiling_lux is None else f"ceiling {ceiling_lux:g} lx")
        about.append(f"bars to {full_bar}")
        self.plain("basis").show(" · ".join(about))
        self.plain("metrics").show(light.metrics_text or " ")
        self._plot_spectrum(light)

        peaks_nm = lights.peaks_nm.get(cabinet)
        lines = []
        for index, drive in enumerate(light.drives):
            lines.append(_channel_line(index, drive, full_bar, peaks_nm[index] if peaks_nm else None))
        self.query_one(Options).replace_lines(lines)

    def _plot_spectrum(self, light: CabinetLight) -> None:
        irradiance_mw = 0 * GRID_NM if light.irradiance is None else 1000 * light.irradiance
        plot = self.query_one(PlotextPlot)
        plot.plt.clear_data()
        plot.plt.plot(GRID_NM.tolist(), irradiance_mw.tolist(), marker="hd", color=(110, 110, 110))
        plot.plt.ylim(0, 1.05 * irradiance_mw.max() or 1)
        plot.plt.xticks([400, 500, 600, 700])
        plot.plt.xlabel("mW/(m² nm) over nm")
        plot.refresh()

    # Manual control

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        """Offer the keys that change the light only under manual control."""
        job = self.app.live.job
        if action == "manual":
            return not job
        if action == "other_cabinet":
            has_two_cabinets = bool(self.app.overview and self.app.overview.setup.rig.cabinets.reference)
            return has_two_cabinets and job in ("", "manual", "run")
        return job == "manual"

    def action_manual(self) -> None:
        self._meter_in = None
        self.app.attempt(self.app.ask(self.app.client.start, "manual", outlives=True))

    def action_other_cabinet(self) -> None:
        self._cabinet = OTHER_CABINET[self._cabinet]

    def _drives(self) -> list[int]:
        """Return the drives that the next key starts from, or none if the lamp has not been set yet."""
        if self._wanted_drives:
            return self._wanted_drives
        switched = self.app.live.run.latest.get("switched")
        if switched and self.app.live.is_current:
            return list(switched["drives"][self._cabinet])
        return []

    def _channel_index(self) -> int:
        return self.query_one(Options).highlighted or 0

    def action_step(self, direction: int, by_percent: bool) -> None:
        """Raise or lower the highlighted channel, by one level or by 1% of its range."""
        drives = self._drives()
        if not (self.app.overview and drives):
            return
        max_drive = self.app.overview.setup.rig.cabinets[self._cabinet].max_drive
        step = max(round(max_drive / 100), 1) if by_percent else 1
        index = self._channel_index()
        drives[index] = min(max(drives[index] + direction * step, 0), max_drive)
        is_sending = self._wanted_drives is not None
        self._wanted_drives = drives
        if not is_sending:
            self.app.attempt(self._send_wanted_drives(self._cabinet))

    async def _send_wanted_drives(self, cabinet: CabinetName) -> None:
        """Send the latest drives until the lamp has caught up, since a held arrow outruns it."""
        sent = None
        try:
            while self._wanted_drives and self._wanted_drives != sent:
                sent = list(self._wanted_drives)
                await self.app.ask(self.app.client.set_drives, sent, cabinet)
                self.app.say("")
                self.app.take_news()
        finally:
            self._wanted_drives = None

    def on_option_list_option_selected(self) -> None:
        """Ask for the highlighted channel's drive."""
        if self.app.live.job != "manual":
            return
        drives = self._drives()
        if not drives:
            return
        index = self._channel_index()

        async def set_drive(text: str) -> None:
            drives[index] = parse_whole_number(text, "The drive")
            await self.app.ask(self.app.client.set_drives, drives, self._cabinet)

        self.app.push_screen(Form(f"Channel {index + 1}", [Field("Drive", str(drives[index]))], set_drive))

    def action_white(self) -> None:
        fields = list(_TARGET_FIELDS.values())
        self.app.push_screen(Form("Design a white from the calibration, and show it.", fields, self._show_white))

    async def _show_white(self, *texts: str) -> None:
        target: dict[str, Any] = {}
        for (key, field), text in zip(_TARGET_FIELDS.items(), texts, strict=True):
            value = parse_number(text, field.label)
            if value is not None:
                target[key] = value
        await self.app.ask(self.app.client.set_light, self._cabinet, **target)

    def action_read(self) -> None:
        """Measure the light, after asking where the meter is unless it last read this cabinet."""
        if self._meter_in == self._cabinet:
            self.app.attempt(self._read_meter())
        else:
            self.app.confirm(f"Is the meter set up in the {self._cabinet} cabinet?", self._read_meter)

    async def _read_meter(self) -> None:
        self._meter_in = self._cabinet
        self.app.say("Reading...")
        await self.app.ask(self.app.client.measure, self._cabinet)
        self.app.say("")

    def action_fill(self) -> None:
        names = [exhibit.name for exhibit in self.app.overview.setup.study.exhibits] if self.app.overview else []
        title = "What do the cabinets hold? Naming an exhibit darkens the lamps and sets its ceiling: do it first."
        self.app.push_screen(Form(title, [Field("They hold", choices=[*names, _EMPTY])], self._fill))

    async def _fill(self, choice: str) -> None:
        if choice == _EMPTY:
            await self.app.ask(self.app.client.confirm_empty)
        else:
            await self.app.ask(self.app.client.fill, choice)


def _full_bar_drive(drives: list[int], max_drive: int) -> int:
    """Choose the drive that fills a bar, so that a dim light's bars are not all short."""
    for full_bar in (max_drive // 8, max_drive // 2):
        if full_bar >= max(drives):
            return full_bar
    return max_drive


def _channel_line(index: int, drive: int, full_bar: int, peak_nm: float | None) -> Text:
    peak = ""
    colour = _UNKNOWN_COLOUR
    if peak_nm:
        peak = f"{peak_nm:.0f} nm"
        colour = next(each for below_nm, each in _COLOUR_BELOW_NM.items() if peak_nm < below_nm)
    return Text.assemble(f"{index + 1:>2} {peak:<6} ", (bar(drive / full_bar, _BAR_WIDTH), colour), f" {drive:>5}")
