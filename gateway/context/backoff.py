"""A pause that doubles while something keeps failing."""

import asyncio


class Backoff:
    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._pause = first, longest, first

    async def wait(self, at_least: float = 0) -> None:
        await asyncio.sleep(max(self._pause, at_least))
        self._pause = min(2 * self._pause, self._longest)

    def reset(self) -> None:
        self._pause = self._first
