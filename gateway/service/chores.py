"""Background work that runs when it is woken, one round at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from gateway.errors import UserError

_PAUSE_AFTER_FAILURE = 15

log = logging.getLogger(__name__)


class Chore:
    """A failure is logged once, until it changes or ends, and never stops the chore."""

    def __init__(self, work: Callable[[], Awaitable[object]]) -> None:
        self._work = work
        self._woken = asyncio.Event()
        self._last_failure = ""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            try:
                await self._work()
                self._last_failure = ""
            except Exception as error:
                if str(error) != self._last_failure:
                    log.error("%s", error, exc_info=not isinstance(error, UserError | OSError))
                self._last_failure = str(error)
                await asyncio.sleep(_PAUSE_AFTER_FAILURE)
