"""Shares a large pass among processes, since one Python process uses one core.

Each takes whole hosts, so that its manners toward a host and the order of posts and comments hold.
They work under leases like any other run, and the process that started them delivers the mail.
"""

import asyncio
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Self

from gateway.common.errors import FeedpostError, StorageError
from gateway.common.model import Outcome
from gateway.context.app import App
from gateway.refresh.poller import Poll, Poller
from gateway.state.leases import Wanted

SMALLEST_PASS = 150
CAN_FORK = sys.platform == "linux"
_SIZE = 2  # SQLite takes one writer at a time, so more would only wait
_SECONDS_BETWEEN_REPORTS = 0.2
_START = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {0}; {0}.work_as_told()"

_Report = list[tuple[str, list[Outcome]]] | FeedpostError | None
"""The polls that have ended, each with its host. None is the last report."""


def is_large(feeds: int, hosts: int) -> bool:
    return feeds >= SMALLEST_PASS and hosts >= _SIZE and (os.cpu_count() or 1) >= _SIZE


class Processes:
    """The child processes of a pass; a small pass has none. With `fork`, enter it before any thread is started."""

    def __init__(self, app: App, due: list[Wanted], *, fork: bool) -> None:
        self._app, self._due, self._fork = app, due, fork and CAN_FORK
        self._children: list[Callable[[], IO[bytes]]] = []
        self._closing = ExitStack()
        self.left = Counter(each.host for each in due)
        """How many polls of each host have yet to end."""
        self.is_at_work = is_large(len(due), len(self.left))

    def __enter__(self) -> Self:
        hosts = [host for host, _ in self.left.most_common()]
        with ExitStack() as self._closing:
            for own in (set(hosts[share::_SIZE]) for share in range(_SIZE) if self.is_at_work):
                start = self._forked if self._fork else self._started
                self._children.append(start([each for each in self._due if each.host in own]))
            self._closing = self._closing.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    async def run(self, on_each: Callable[[list[Outcome]], None]) -> None:
        """Waits for the children, and passes on each poll's outcomes."""
        loop, reports, working = asyncio.get_running_loop(), asyncio.Queue[_Report](), len(self._children)

        def put(report: _Report) -> None:
            loop.call_soon_threadsafe(reports.put_nowait, report)

        for child in self._children:
            threading.Thread(target=_receive, args=(child, put), daemon=True).start()
        while working:
            if isinstance(report := await reports.get(), FeedpostError):
                raise report
            working -= report is None
            for host, outcomes in report or ():
                self.left[host] -= 1
                on_each(outcomes)

    def _forked(self, share: list[Wanted]) -> Callable[[], IO[bytes]]:
        import multiprocessing

        def work() -> None:
            parent = multiprocessing.parent_process()
            assert parent is not None
            os.close(reading)
            _work(self._app.home.path, share, os.fdopen(writing, "wb"), parent.join)

        self._app.database.close()  # a connection must not cross a fork; new ones are made as needed
        gc.freeze()  # so that the collector leaves shared memory shared
        self._closing.callback(gc.unfreeze)
        reading, writing = os.pipe()
        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        os.close(writing)
        self._closing.callback(child.join)
        self._closing.callback(child.kill)
        return lambda: os.fdopen(reading, "rb")

    def _started(self, share: list[Wanted]) -> Callable[[], IO[bytes]]:
        """Starts a new Python. multiprocessing would leave a helper process behind, for as long as `serve` runs."""

        def instruct() -> IO[bytes]:
            assert child.stdin and child.stdout
            child.stdin.write(pickle.dumps(sys.path) + pickle.dumps((self._app.home.path, share)))
            child.stdin.flush()
            return child.stdout

        def end() -> None:
            child.kill()
            child.wait()
            with suppress(OSError):
                assert child.stdin
                child.stdin.close()

        command = (sys.executable, "-P", "-c", _START.format(__name__))
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._closing.callback(end)
        return instruct


def _receive(child: Callable[[], IO[bytes]], put: Callable[[_Report], object]) -> None:
    with suppress(RuntimeError):  # the loop has closed
        try:
            with child() as reports:
                while (report := pickle.load(reports)) is not None:
                    put(report)
            put(None)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            put(StorageError("A process that was fetching has died. Nothing is lost, and its feeds are still due."))


def work_as_told() -> None:
    home, share = pickle.load(sys.stdin.buffer)
    _work(home, share, sys.stdout.buffer, partial(os.read, sys.stdin.fileno(), 1))


def _work(home: Path, share: list[Wanted], reports: IO[bytes], wait_for_parent: Callable[[], object]) -> None:
    def send(report: _Report) -> None:
        reports.write(pickle.dumps(report))
        reports.flush()

    def die_with_parent() -> None:
        wait_for_parent()
        os._exit(1)

    async def poll(app: App) -> None:
        done: list[tuple[str, list[Outcome]]] = []

        def note(host: str, ended: Poll) -> None:
            if not (ended.cancelled() or ended.exception()):
                done.append((host, ended.result()))

        async with Poller(app, processes=_SIZE) as poller:
            for wanted, each in zip(share, polls := poller.start(share), strict=True):
                each.add_done_callback(partial(note, wanted.host))
            all_polls = asyncio.gather(*polls)
            while not all_polls.done():
                await asyncio.wait([all_polls], timeout=_SECONDS_BETWEEN_REPORTS)
                send(done)
                done.clear()
            all_polls.result()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends us
    threading.Thread(target=die_with_parent, daemon=True).start()
    gc.set_threshold(20_000)
    with suppress(BrokenPipeError):
        try:
            with App.open(home) as app:
                asyncio.run(poll(app))
        except FeedpostError as error:
            send(error)
        send(None)
