"""A folder into which a vendor's program exports its readings."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, TypeVar

from labctl.errors import InputError, LostInstrumentError
from labctl.instruments import Site

from ..settings import FolderSettings
from . import ATTEMPTS

T = TypeVar("T")
REQUEST_FILE = ".labctl-request"
"""Rewritten at each request, for a macro that presses the program's buttons."""
_FILE_CLOCK_SLACK_S = 2


class _FileState(NamedTuple):
    modified_ns: int
    size: int


Listing = dict[Path, _FileState]


class WatchedFolder:
    """The folder of an instrument's exports, which are read, and never changed or deleted."""

    def __init__(self, name: str, settings: FolderSettings, site: Site) -> None:
        self._settings = settings
        self._path = site.folder / Path(settings.endpoint).expanduser()
        self._tap = site.tap
        self.where = f"{name} in {self._path}"
        # The listing at, and the time of, a request that the macro has not answered yet.
        self._unanswered: tuple[Listing, float] | None = None

    async def connect(self) -> str:
        listing = await self._list()
        return f"a watched folder, with {len(listing)} files like {self._settings.pattern}"

    async def read(self, parse: Callable[[Path], T]) -> T:
        """Request an export and parse it. Request another if it cannot be read."""
        problem = ""
        for _ in range(ATTEMPTS):
            file = await self._request_export(problem)
            try:
                if self._tap:
                    self._tap("received", await asyncio.to_thread(file.read_bytes))
                return await asyncio.to_thread(parse, file)
            except (InputError, OSError) as error:
                problem = str(error)
        raise LostInstrumentError(f"{self.where}: {problem}")

    async def _request_export(self, last_problem: str) -> Path:
        """Ask for an export of the present light, and wait for it. If none comes, report any `last_problem`."""
        settings = self._settings
        await self._wait_out_unanswered_request()
        exports_needed = 1
        if settings.exports == "continuous":  # it may have begun its next export in the last light
            exports_needed = 2
            await asyncio.sleep(settings.stable_s)

        known = await self._list()
        asked_at_s = time.time()
        if settings.exports == "macro":
            self._unanswered = (known, asked_at_s)
        with suppress(OSError):  # the folder may be read-only
            await asyncio.to_thread((self._path / REQUEST_FILE).write_text, f"{time.time_ns()}\n", "ascii")

        try:
            for _ in range(exports_needed):
                async with asyncio.timeout(settings.timeout_s):
                    file, known = await self._next_export(known, asked_at_s)
        except TimeoutError:
            problem = last_problem or (
                f"no new {settings.pattern} within {settings.timeout_s:g} s. "
                "Check that the program exports there, and that its computer's clock is right."
            )
            raise LostInstrumentError(f"{self.where}: {problem}") from None
        self._unanswered = None
        return file

    async def _wait_out_unanswered_request(self) -> None:
        """Wait for a macro's late export. It would answer the next request, and leave each later one a light behind."""
        if self._unanswered:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._next_export(*self._unanswered), self._settings.timeout_s)

    async def _next_export(self, known: Listing, asked_at_s: float) -> tuple[Path, Listing]:
        """Wait for a file that has changed since `known` and holds still. Return the newest, and the listing."""
        previous: Listing = {}
        while True:
            listing = await self._list()
            fresh = []
            for file, state in listing.items():
                is_new = state != known.get(file) and state.modified_ns / 1e9 > asked_at_s - _FILE_CLOCK_SLACK_S
                is_finished = state.size > 0 and state == previous.get(file)
                if is_new and is_finished:
                    fresh.append(file)
            if fresh:
                return max(fresh, key=listing.__getitem__), listing
            previous = listing
            await asyncio.sleep(self._settings.stable_s)

    async def _list(self) -> Listing:
        try:
            return await asyncio.to_thread(self._scan)
        except OSError as error:
            raise LostInstrumentError(f"{self.where}: {error.strerror}. Check the port in rig.toml.") from None

    def _scan(self) -> Listing:
        """List the files that match the pattern, in any case, leaving out hidden and temporary ones."""
        listing = {}
        pattern = self._settings.pattern.casefold()
        with os.scandir(self._path) as entries:
            for entry in entries:
                is_hidden = entry.name.startswith((".", "~"))
                if is_hidden or not fnmatchcase(entry.name.casefold(), pattern) or not entry.is_file():
                    continue
                with suppress(FileNotFoundError):
                    stat = Path(entry).stat()  # on Windows the entry's own lags behind a file that is open
                    listing[Path(entry)] = _FileState(stat.st_mtime_ns, stat.st_size)
        return listing
