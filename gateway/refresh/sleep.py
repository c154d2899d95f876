"""Notices that the machine has slept, after which a connection that fails says nothing about the feed."""

import asyncio
import math
import time

_LOOK_SECONDS = 5
_SHORTEST_SLEEP = 30
_SECONDS_TO_RECONNECT = 120


class SleepDetector:
    """Goes by gaps in the wall clock, since the monotonic clock stops during sleep on some systems only."""

    def __init__(self) -> None:
        self._looked_at = time.time()
        self._woke_at = -math.inf

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self.has_just_woken()

    def continue_from(self, other: "SleepDetector") -> None:
        """Takes over what another process has noticed."""
        self._looked_at, self._woke_at = other._looked_at, other._woke_at

    def has_just_woken(self) -> bool:
        now = time.time()
        if now - self._looked_at > _SHORTEST_SLEEP:
            self._woke_at = now
        self._looked_at = now
        return 0 <= now - self._woke_at < _SECONDS_TO_RECONNECT
