"""What a command can use: the connection, its state, and threads for work that blocks."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import ParamSpec, TypeVar

from mailstore.access.wire import Hangup, Wire
from mailstore.imap.errors import No
from mailstore.imap.view import View
from mailstore.index.tree import Tree

_P = ParamSpec("_P")
_T = TypeVar("_T")

_EXTENSIONS = "LITERAL+ SASL-IR ID IDLE NAMESPACE UIDPLUS MOVE UNSELECT CHILDREN SPECIAL-USE LIST-EXTENDED"
_TURN_SECONDS = 0.02
_TURN_BYTES = 2**19


class Session:
    tree: Tree
    """Once logged in."""

    def __init__(self, wire: Wire, trees: Callable[[str], Tree], threads: Executor) -> None:
        self.wire = wire
        self.trees = trees
        self.selected: View | None = None
        self.tag = b""
        self.by_uid = False
        """Whether the current command came after UID."""
        self.logged_out = False
        self._threads = threads

    @property
    def logged_in(self) -> bool:
        return hasattr(self, "tree")

    @property
    def view(self) -> View:
        assert self.selected is not None
        return self.selected

    @property
    def writable_view(self) -> View:
        if self.view.read_only:
            raise No("[READ-ONLY] The folder was opened with EXAMINE.")
        return self.view

    @property
    def capabilities(self) -> str:
        offers = ["IMAP4rev1", _EXTENSIONS]
        if not self.logged_in:
            offers += ["STARTTLS"] * self.wire.can_start_tls
            offers.append("AUTH=PLAIN" if self.wire.takes_passwords else "LOGINDISABLED")
        return " ".join(offers)

    def unselect(self) -> None:
        if self.selected:
            self.selected.close()
        self.selected = None

    async def say(self, line: str) -> None:
        await self.wire.send(f"* {line}\r\n".encode())

    async def send_updates(self, may_expunge: bool) -> None:
        if self.selected and (updates := self.selected.updates(may_expunge)):
            await self.wire.send(updates)

    async def catch_up(self, urgent: bool) -> None:
        """Looks for what other programs have done to the selected folder."""
        if self.selected and (self.selected.folder.removed or self.selected.folder.is_stale(urgent)):
            await self.run(self.selected.folder.refresh)

    async def run(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))

    async def in_turns(self, work: Iterable[bytes]) -> AsyncIterator[bytes]:
        """Draws on `work` in a thread, a little at a time, so that long jobs take turns and hold little."""
        steps = iter(work)
        finished = False
        while not finished:
            if self.wire.is_lost:
                raise Hangup
            output, finished = await self.run(_take_turn, steps)
            yield output

    async def stream(self, work: Iterable[bytes]) -> None:
        async for output in self.in_turns(work):
            if output:
                await self.wire.send(output)


def _take_turn(steps: Iterator[bytes]) -> tuple[bytes, bool]:
    output, size = [], 0
    clock = time.monotonic
    deadline = clock() + _TURN_SECONDS
    for piece in steps:
        output.append(piece)
        size += len(piece)
        if size > _TURN_BYTES or clock() > deadline:
            return b"".join(output), False
    return b"".join(output), True
