"""Background work that runs when it is woken, one round at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from gateway.errors import UserError

_FIRST_PAUSE, _LONGEST_PAUSE = 2, 300

log = logging.getLogger(__name__)


class Setback(UserError):
    """The other side has asked us to wait so many seconds."""

    def __init__(self, text: str, wait: float) -> None:
        super().__init__(text)
        self.wait = wait


class Chore:
    """A failure is logged once, until it changes or ends, and never stops the chore."""

    def __init__(self, work: Callable[[], Awaitable[object]]) -> None:
        self._work = work
        self._woken = asyncio.Event()
        self._last_failure = ""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            await self._woken.wait()
            self._woken.clear()
            try:
                await self._work()
                self._last_failure, pause = "", _FIRST_PAUSE
            except Exception as error:
                if str(error) != self._last_failure:
                    log.error("%s", error, exc_info=not isinstance(error, UserError | OSError))
                self._last_failure = str(error)
                await asyncio.sleep(max(pause, error.wait if isinstance(error, Setback) else 0))
                pause = min(2 * pause, _LONGEST_PAUSE)
