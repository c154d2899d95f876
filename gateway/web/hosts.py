"""Keeps to two requests at a time to a host: in a process and its children, and on PostgreSQL across all workers."""

import asyncio
import random
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from gateway.state.backend import Backend
from gateway.web import host_locks

PER_HOST = 2
_PAUSE = 0.1


class Queues:
    """A semaphore for each host, kept only while it is in use."""

    def __init__(self, places: int = PER_HOST) -> None:
        self._places = places
        self._hosts: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def __getitem__(self, host: str) -> asyncio.Semaphore:
        return self._hosts.setdefault(host, asyncio.Semaphore(self._places))


class Hosts:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._queues = Queues()
        self._in_order = ThreadPoolExecutor(1, "hosts")  # so that a slot is freed after it was taken, even if we left

    def close(self) -> None:
        self._in_order.shutdown(wait=False)

    @asynccontextmanager
    async def slot(self, host: str) -> AsyncIterator[None]:
        async with self._queues[host]:
            owner = object()
            try:
                while not await self._take(host, owner):
                    await asyncio.sleep(_PAUSE * (0.5 + random.random()))
                yield
            finally:
                self._free(owner)

    async def _take(self, host: str, owner: object) -> bool:
        if self._backend.spans_machines:
            return await asyncio.wrap_future(self._in_order.submit(self._backend.take_slot, host, PER_HOST, owner))
        return host_locks.take(host, PER_HOST, owner)

    def _free(self, owner: object) -> None:
        if self._backend.spans_machines:
            self._in_order.submit(self._backend.free_slot, owner)
        else:
            host_locks.free(owner)
