"""Lets a connection do work that blocks, without holding up the others."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import ParamSpec, TypeVar

from mailstore.access.wire import Hangup, Wire

_P = ParamSpec("_P")
_T = TypeVar("_T")
_SLICE_SECONDS = 0.02
_SLICE_BYTES = 2**19


class Conversation:
    def __init__(self, wire: Wire, threads: Executor) -> None:
        self.wire = wire
        self._threads = threads

    async def run(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))

    async def in_slices(self, work: Iterable[bytes]) -> AsyncIterator[bytes]:
        """Runs `work` in a thread, a slice at a time, so that long jobs share the threads and hold little memory."""
        steps = iter(work)
        finished = False
        while not finished:
            if self.wire.is_lost:
                raise Hangup
            output, finished = await self.run(_run_slice, steps)
            yield output

    async def stream(self, work: Iterable[bytes]) -> None:
        async for output in self.in_slices(work):
            if output:
                await self.wire.send(output)


def _run_slice(steps: Iterator[bytes]) -> tuple[bytes, bool]:
    output, size = [], 0
    clock = time.monotonic
    deadline = clock() + _SLICE_SECONDS
    for piece in steps:
        output.append(piece)
        size += len(piece)
        if size > _SLICE_BYTES or clock() > deadline:
            return b"".join(output), False
    return b"".join(output), True
