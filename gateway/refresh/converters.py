"""The sandboxed processes that convert pictures. Starting one costs more than most pictures, so it does several."""

import asyncio
import time
from asyncio.subprocess import DEVNULL, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.compose import rasters
from gateway.refresh import limits, sandbox

_AT_ONCE = 2
_IDLE_SECONDS = 3


class Converter:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._seconds = 0.0

    async def convert(self, job: str, data: bytes) -> bytes:
        """Returns the converted picture, or nothing if that fails or takes too long."""
        began, is_ready_for_more = time.monotonic(), False
        process = self._process = self._process or await sandbox.start(rasters.__file__, stderr=DEVNULL)
        assert process.stdin and process.stdout
        try:
            async with asyncio.timeout(limits.SECONDS):
                process.stdin.write(b"%b %d\n%b" % (job.encode(), len(data), data))
                converted = await process.stdout.readexactly(int(await process.stdout.readline()))
            self._seconds += time.monotonic() - began
            is_ready_for_more = self._seconds < limits.SECONDS_OF_USE
            return converted
        except (TimeoutError, ValueError, asyncio.IncompleteReadError):  # the last two if it has died
            return b""
        finally:
            if not is_ready_for_more:
                await self.rest()

    async def rest(self) -> None:
        if process := self._process:
            self._process, self._seconds = None, 0
            await sandbox.end(process)


class Converters:
    """Lends them out. Their processes end when no picture has come for a while."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._free: list[Converter] = []
        self._last_used = 0.0
        self._watching: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Converter]:
        async with self._places:
            converter = self._free.pop() if self._free else Converter()
            try:
                yield converter
            finally:
                self._free.append(converter)
                self._last_used = time.monotonic()
                self._watching = self._watching or asyncio.create_task(self._end_when_idle())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        await asyncio.gather(*(each.rest() for each in self._free))

    async def _end_when_idle(self) -> None:
        while self._free:
            await asyncio.sleep(_IDLE_SECONDS)
            while self._free and time.monotonic() - self._last_used >= _IDLE_SECONDS:
                await self._free.pop().rest()
        self._watching = None
