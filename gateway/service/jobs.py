"""Background work that runs when it is woken, one round at a time."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from gateway.common.errors import StorageError, UserError
from gateway.context.backoff import Backoff
from mailstore.remote.account import RemoteError

_PAUSE_FOR_THE_DATABASE = 2
_LONGEST_REST = 30

log = logging.getLogger(__name__)


class RetryLater(UserError):
    """The other side has asked us to wait so many seconds."""

    def __init__(self, text: str, wait: float) -> None:
        super().__init__(text)
        self.wait = wait


def log_failure(error: BaseException, account: str = "") -> None:
    if isinstance(error, StorageError):
        log.error("%s", error, extra={"is_common": True})
    else:
        is_ours = not isinstance(error, UserError | OSError | RemoteError)
        log.error("%s", error, exc_info=error if is_ours else None, extra={"account": account} if account else {})


class BackgroundJob:
    """Runs its work whenever it is woken. A failure is logged once, until it changes or ends, and never stops it."""

    def __init__(self, work: Callable[[], Awaitable[object]], account: str = "", rest: float = 0) -> None:
        """Sets up the job. After a round it rests `rest` times as long as that took, to bound its share of the time."""
        self._work = work
        self._account = account
        self._rest = rest
        self._woken = asyncio.Event()
        self._last_failure = ""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        pause = Backoff(2, 300)
        while True:
            await self._woken.wait()
            self._woken.clear()
            began = time.monotonic()
            try:
                await self._work()
                self._last_failure = ""
                pause.reset()
                await asyncio.sleep(min(self._rest * (time.monotonic() - began), _LONGEST_REST))
            except Exception as error:
                if str(error) != self._last_failure:
                    log_failure(error, self._account)
                self._last_failure = str(error)
                if isinstance(error, StorageError):  # it is our own server, and all work waits for it
                    await asyncio.sleep(_PAUSE_FOR_THE_DATABASE)
                else:
                    await pause.wait(error.wait if isinstance(error, RetryLater | RemoteError) else 0)
