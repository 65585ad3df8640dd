"""The client for asyncio: the blocking one's calls, each in a thread."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from contextvars import copy_context
from functools import partial, wraps
from os import PathLike
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from ..messages.replies import Json
from .blocking import Client, connect
from .hold import HOLD_AT_CALL
from .rehearsal import RehearsalOptions, RehearsalTrial

P = ParamSpec("P")
T = TypeVar("T")
_MOST_CALLS = 64  # at once; the loop's own few threads could all be waiting when `off` needs one


def connect_async(study: str | PathLike[str] = ".") -> "AsyncClient":
    """Make the client of a study, as `connect` does, with calls to await."""
    return AsyncClient(connect(study))


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    """Turn a method of Client into one of AsyncClient, which runs it in a thread."""

    @wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._in_thread(partial(method, self._client, *args, **kwargs))

    return call


class AsyncClient:
    """A Client whose calls are awaited.

    Cancelling a call ends the wait for it. What the daemon has begun goes on, until `stop` or `close`.
    """

    def __init__(self, client: Client) -> None:
        self.study = client.study
        self._client = client
        self._threads = ThreadPoolExecutor(_MOST_CALLS, "labctl")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _in_thread(self, call: Callable[[], T]) -> T:
        context = copy_context()
        context.run(HOLD_AT_CALL.set, self._client._hold)
        return await asyncio.wrap_future(self._threads.submit(context.run, call))

    async def events(self, run: str, after: int | None = None) -> AsyncGenerator[Json, None]:
        """Yield a run's events, as `Client.events` does.

        The reading thread comes back at each heartbeat, so that a cancelled loop leaves none behind.
        """
        stream = self._client._events_and_heartbeats(run, after)
        thread = ThreadPoolExecutor(1, "labctl-events")
        end_of_stream: Json = {}
        try:
            while True:
                event = await asyncio.wrap_future(thread.submit(next, stream, end_of_stream))
                if event is end_of_stream:
                    return
                if event:
                    yield event
        finally:
            thread.submit(stream.close)
            thread.shutdown(wait=False)

    async def wait(self, run: str, on_prompt: Callable[[str], object] | None = None) -> Json:
        """Wait for a run's result, as `Client.wait` does.

        `on_prompt` may be a coroutine function; any other runs in a thread.
        """
        client = self._client
        event: Json = {}
        async with aclosing(self.events(run)) as events:
            async for event in events:
                is_open_prompt = await self._in_thread(partial(client._warn_if_waiting, run, event, bool(on_prompt)))
                if is_open_prompt and on_prompt:
                    await self._call_back(on_prompt, event["text"])
                    await self._in_thread(partial(client._confirm_if_open, run, event))
        return await self._in_thread(partial(client.result_of, event))

    async def rehearse(
        self, observer: str, respond: Callable[[RehearsalTrial], object], **options: Unpack[RehearsalOptions]
    ) -> Json:
        """Have a function answer a whole session, as `Client.rehearse` does. Cancelling stops the session.

        `respond` may be a coroutine function; any other runs in a thread.
        """
        client = self._client
        rehearsal = await self._in_thread(partial(client._new_rehearsal, observer, respond, options))
        try:
            trial = await self._in_thread(rehearsal.start)
            while trial:
                answer = await self._call_back(respond, trial)
                trial = await self._in_thread(partial(rehearsal.answer, trial, answer))
        except BaseException as error:
            await asyncio.shield(self._in_thread(partial(rehearsal.abandon, error)))
            raise
        last_event = await self._in_thread(rehearsal.finish)
        return await self._in_thread(partial(client.result_of, last_event))

    async def _call_back(self, function: Callable[[T], object], argument: T) -> object:
        """Call a user's function, which may be a coroutine function."""
        returned = await self._in_thread(partial(function, argument))
        if inspect.isawaitable(returned):
            return await returned
        return returned

    close = _awaitable(Client.close)
    status = _awaitable(Client.status)
    address = _awaitable(Client.address)
    check = _awaitable(Client.check)
    set_drives = _awaitable(Client.set_drives)
    set_light = _awaitable(Client.set_light)
    tune_light = _awaitable(Client.tune_light)
    measure = _awaitable(Client.measure)
    confirm_empty = _awaitable(Client.confirm_empty)
    fill = _awaitable(Client.fill)
    start = _awaitable(Client.start)
    confirm = _awaitable(Client.confirm)
    answer = _awaitable(Client.answer)
    adjust = _awaitable(Client.adjust)
    reject = _awaitable(Client.reject)
    pad = _awaitable(Client.pad)
    sound_check = _awaitable(Client.sound_check)
    pause = _awaitable(Client.pause)
    go_on = _awaitable(Client.go_on)
    repeat = _awaitable(Client.repeat)
    void = _awaitable(Client.void)
    unvoid = _awaitable(Client.unvoid)
    note = _awaitable(Client.note)
    stop = _awaitable(Client.stop)
    off = _awaitable(Client.off)
    shutdown = _awaitable(Client.shutdown)
