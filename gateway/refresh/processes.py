"""Shares a large pass among processes, since one Python process uses one core.

Each takes whole hosts, so that its manners toward a host and the order of posts and comments hold.
They work under leases like any other run, and the process that started them delivers the mail.
"""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Self

from gateway.common.errors import FeedpostError, StorageError
from gateway.common.model import Outcome
from gateway.context.app import App
from gateway.refresh.poller import Poller
from gateway.state.leases import Wanted

SMALLEST_PASS = 150
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_SIZE = 2  # SQLite takes one writer at a time, so more would only wait


class Processes:
    """The child processes of a pass; a small pass has none. Enter it before any thread is started."""

    def __init__(self, app: App, due: list[Wanted]) -> None:
        self._app, self._due = app, due
        self._children: dict[Connection, multiprocessing.process.BaseProcess] = {}
        self.is_at_work = False

    def __enter__(self) -> Self:
        if len(self._due) < SMALLEST_PASS or (os.cpu_count() or 1) < _SIZE:
            return self
        hosts = [host for host, _ in Counter(each.host for each in self._due).most_common()]
        self.is_at_work = True
        self._app.database.close()  # a connection must not cross a fork; new ones are made as needed
        context = multiprocessing.get_context(START_METHOD)
        gc.freeze()  # so that the collector leaves shared memory shared
        for share in range(_SIZE):
            reports, sender = context.Pipe(duplex=False)
            own = set(hosts[share::_SIZE])
            arguments = (self._app.home.path, [each for each in self._due if each.host in own], sender)
            self._children[reports] = context.Process(target=_work, args=arguments)  # type: ignore[attr-defined]
            self._children[reports].start()
            sender.close()
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children.values():
            child.kill()
            child.join()
        gc.unfreeze()

    async def outcomes(self, on_each: Callable[[], None]) -> list[Outcome]:
        found: list[Outcome] = []
        working = list(self._children)
        while working:
            for report in await asyncio.to_thread(_receive, working):
                if isinstance(report, FeedpostError):
                    raise report
                found += report
                on_each()
        return found


def _receive(working: list[Connection]) -> list[list[Outcome] | FeedpostError]:
    """Returns the reports that have come by now. Takes a child off the list when it says that it is done."""
    reports = []
    ready = wait(working, timeout=0.2)
    for pipe in [each for each in working if each in ready]:
        try:
            batch, is_last = pipe.recv()
        except (EOFError, OSError):
            raise StorageError("A process that was fetching has died. Nothing is lost; run 'fetch' again.") from None
        reports += batch
        if is_last:
            working.remove(pipe)
    return reports


def _work(home: Path, share: list[Wanted], reports: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends us
    threading.Thread(target=_die_with_parent, daemon=True).start()
    gc.set_threshold(20_000)
    done: list[list[Outcome] | FeedpostError] = []

    async def poll(app: App) -> None:
        async with Poller(app, done.append, processes=_SIZE) as poller:
            polls = asyncio.gather(*poller.start(share))
            while not (await asyncio.wait([polls], timeout=0.2))[0]:
                reports.send((done, False))
                done.clear()
            polls.result()

    with suppress(BrokenPipeError):
        try:
            with App.open(home) as app:
                asyncio.run(poll(app))
        except FeedpostError as error:
            done.append(error)
        reports.send((done, True))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
