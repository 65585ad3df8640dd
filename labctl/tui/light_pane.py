"""A cabinet's spectrum, channels and metrics, and manual control of its lamp."""

import asyncio
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import OptionList
from textual_plotext import PlotextPlot

from ..instruments import OTHER_CABINET, CabinetName
from ..messages.replies import Json
from ..spectrum import GRID_NM
from .cabinet_light import CabinetLight, CabinetLights, meter_cabinet
from .dialogs import Field, Form, number, whole
from .widgets import Options, Pane, Plain, bar

_HUES = {440: "#6f5f9f", 490: "#4f6f9f", 520: "#4f8787", 570: "#5f875f", 605: "#87874f", 1000: "#9f5f5f"}
_TARGET = {"cct_k": Field("CCT (K)", "4000"), "duv": Field("Duv", "0"), "lux": Field("Illuminance (lx)", "50")}
_TARGET |= {"rf": Field("Rf (optional)"), "rg": Field("Rg (optional)")}
_HIDDEN = "The light is hidden during a session. On the Session page, c shows it."
_EMPTY = "nothing: both are empty"


class LightPane(Pane, can_focus=True):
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
        Binding("l", "other", "Lamp"),
    ]
    _cabinet: CabinetName = "test"
    _sights: CabinetLights | None = None
    _wanted: list[int] | None = None
    """Drives that the keys have asked for, ahead of the lamp."""
    _drawn: object = None
    _meter_in: object = None
    _is_looking = False

    def compose(self) -> ComposeResult:
        yield Plain("Loading the colour tables...", id="basis")
        with Horizontal(id="lamp"):
            plot = PlotextPlot(id="spectrum")
            plot.theme = "clear"
            yield plot
            yield Options(id="channels", classes="first")
        yield Plain(id="metrics")

    def redraw(self) -> None:
        live, overview = self.app.live, self.app.overview
        is_hidden = overview is None or live.is_blind or not overview.setup.rig.cabinets.names
        if (lamp := self.query_one("#lamp")).visible == is_hidden:
            lamp.visible = not is_hidden
            self.screen.set_focus(self if is_hidden else self.query_one(OptionList))
        if overview is None or is_hidden:
            self._drawn = None
            self.plain("basis").show(
                (_HIDDEN if overview.setup.rig.cabinets.names else "This rig has no lamps.")
                if overview
                else "The study's files cannot be read. The Study page says why."
            )
            return self.plain("metrics").show("")
        follows_meter = live.job not in ("", "manual", "run")
        if follows_meter or self._cabinet not in overview.setup.rig.cabinets.names:
            self._cabinet = (follows_meter and live.is_current and meter_cabinet(live.run)) or "test"
        latest = dict(live.run.latest) if live.is_current else {}
        numbers = [latest.get(kind, {}).get("number") for kind in ("switched", "reading", "sweep_reading")]
        key = (id(overview), live.job, self._cabinet, numbers, live.status.get("ceiling_lux"))
        if key != self._drawn and not self._is_looking:
            self._drawn, self._is_looking = key, True
            self.run_worker(self._look(latest, follows_meter))
        return None

    async def _look(self, latest: dict[str, Json], follows_meter: bool) -> None:
        overview, cabinet = self.app.overview, self._cabinet
        try:
            if overview and (self._sights is None or self._sights.overview is not overview):
                self._sights = await asyncio.to_thread(CabinetLights, overview)
            if self._sights:
                sight = await asyncio.to_thread(self._sights.of, latest, cabinet, follows_meter)
                if not self.app.live.is_blind:
                    self._draw(sight, cabinet, self._sights)
                await asyncio.sleep(0.2 * follows_meter)  # a job may read far faster than anyone can look
        finally:
            self._is_looking = False

    def _draw(self, sight: CabinetLight, cabinet: CabinetName, sights: CabinetLights) -> None:
        ceiling, about = self.app.live.status.get("ceiling_lux"), [f"{cabinet.capitalize()} cabinet: {sight.basis}"]
        if self.app.live.job == "manual":
            about.append("no ceiling: EMPTY" if ceiling is None else f"ceiling {ceiling:g} lx")
        full, peaks = sights.overview.setup.rig.cabinets[cabinet].max_drive, sights.peaks_nm.get(cabinet)
        span = next(each for each in (full // 8, full // 2, full) if each >= max(sight.drives) or each == full)
        self.plain("basis").show(" · ".join([*about, f"bars to {span}"]))
        self.plain("metrics").show(*sight.lines or [" "])
        plot = self.query_one(PlotextPlot)
        plot.plt.clear_data()
        values = 0 * GRID_NM if sight.irradiance is None else 1000 * sight.irradiance
        plot.plt.plot(GRID_NM.tolist(), values.tolist(), marker="hd", color=(110, 110, 110))
        plot.plt.ylim(0, 1.05 * values.max() or 1)
        plot.plt.xticks([400, 500, 600, 700])
        plot.plt.xlabel("mW/(m² nm) over nm")
        plot.refresh()
        channels = self.query_one(OptionList)
        highlighted, scrolled = channels.highlighted or 0, channels.scroll_y
        channels.set_options(
            _channel(index, drive, span, peaks[index] if peaks else None) for index, drive in enumerate(sight.drives)
        )
        channels.highlighted, channels.scroll_y = min(highlighted, len(sight.drives) - 1), scrolled

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        job, overview = self.app.live.job, self.app.overview
        has_two = bool(overview and overview.setup.rig.cabinets.reference)
        return {"manual": not job, "other": has_two and job in ("", "manual", "run")}.get(action, job == "manual")

    def action_manual(self) -> None:
        self._meter_in = None
        self.app.attempt(self.app.ask(self.app.client.start, "manual", outlives=True))

    def action_other(self) -> None:
        self._cabinet = OTHER_CABINET[self._cabinet]

    def _drives(self) -> list[int] | None:
        switched = self.app.live.run.latest.get("switched") if self.app.live.is_current else None
        return self._wanted or (switched and [*switched["drives"][self._cabinet]]) or None

    def action_step(self, way: int, by_percent: bool) -> None:
        if self.app.overview and (drives := self._drives()):
            full, index = self.app.overview.setup.rig.cabinets[self._cabinet].max_drive, self._channel()
            drives[index] = min(max(drives[index] + way * max(by_percent * round(full / 100), 1), 0), full)
            is_sending, self._wanted = self._wanted is not None, drives
            if not is_sending:
                self.app.attempt(self._catch_up(self._cabinet))

    def _channel(self) -> int:
        return self.query_one(OptionList).highlighted or 0

    async def _catch_up(self, cabinet: CabinetName) -> None:
        """A held arrow outruns the lamp, so only the latest drives are sent."""
        sent = None
        try:
            while self._wanted and self._wanted != sent:
                sent = [*self._wanted]
                await self.app.ask(self.app.client.set_drives, sent, cabinet)
                self.app.say("")
                self.app.on_news()
        finally:
            self._wanted = None

    def on_option_list_option_selected(self) -> None:
        if self.app.live.job == "manual" and (drives := self._drives()):
            index = self._channel()

            async def set_drive(text: str) -> None:
                drives[index] = whole(text, "The drive")
                await self.app.ask(self.app.client.set_drives, drives, self._cabinet)

            self.app.push_screen(Form(f"Channel {index + 1}", [Field("Drive", str(drives[index]))], set_drive))

    def action_white(self) -> None:
        async def design(*texts: str) -> None:
            values = {key: number(text, field.label) for (key, field), text in zip(_TARGET.items(), texts, strict=True)}
            target: dict[str, Any] = {key: value for key, value in values.items() if value is not None}
            await self.app.ask(self.app.client.set_light, self._cabinet, **target)

        self.app.push_screen(Form("Design a white from the calibration, and show it.", [*_TARGET.values()], design))

    def action_read(self) -> None:
        async def read() -> None:
            self._meter_in = self._cabinet
            self.app.say("Reading...")
            await self.app.ask(self.app.client.measure, self._cabinet)
            self.app.say("")

        if self._meter_in == self._cabinet:
            self.app.attempt(read())
        else:
            self.app.confirm(f"Is the meter set up in the {self._cabinet} cabinet?", read)

    def action_fill(self) -> None:
        async def fill(choice: str) -> None:
            client = self.app.client
            await self.app.ask(client.confirm_empty if choice == _EMPTY else partial(client.fill, choice))

        names = [exhibit.name for exhibit in self.app.overview.setup.study.exhibits] if self.app.overview else []
        title = "What do the cabinets hold? Naming an exhibit darkens the lamps and sets its ceiling: do it first."
        self.app.push_screen(Form(title, [Field("They hold", choices=[*names, _EMPTY])], fill))


def _channel(index: int, drive: int, span: int, peak_nm: float | None) -> Text:
    hue = next(colour for below_nm, colour in _HUES.items() if peak_nm < below_nm) if peak_nm else "#767676"
    label = f"{index + 1:>2} {f'{peak_nm:.0f} nm' if peak_nm else '':<6} "
    return Text.assemble(label, (bar(drive / span, 12), hue), f" {drive:>5}")
