"""Who gets in: limits on connections, and logins that slow down as they fail."""

import asyncio
import ipaddress
import logging
import ssl
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

MAX_CONNECTIONS = 500
MAX_STRANGERS = 200
MAX_STRANGERS_PER_PEER = 50
MAX_FAILED_LOGINS = 3
"""On one connection."""
SECONDS_TO_LOG_IN = 60
_FIRST_DELAY, _LONGEST_DELAY = 0.5, 15
_FORGIVEN_AFTER = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Door:
    """How one listening socket treats its clients."""

    gate: "Gate"
    tls: ssl.SSLContext | None = None
    needs_tls: bool = False
    """No password is taken in the clear."""


class Gate:
    """Shared by all servers. `verify` takes a user and a password, may block, and returns the account's name."""

    def __init__(self, verify: Callable[[str, str], str | None]) -> None:
        self._verify = verify
        self._hashing = ThreadPoolExecutor(1, "login")  # each thread would keep a hash's 16 MB
        self._connections = 0
        self._strangers: Counter[str] = Counter()
        self._failures: dict[str, tuple[int, float]] = {}

    def admit(self, address: str) -> "Visit | None":
        peer = _peer(address)
        crowded = self._strangers.total() >= MAX_STRANGERS or self._strangers[peer] >= MAX_STRANGERS_PER_PEER
        if crowded or self._connections >= MAX_CONNECTIONS:
            return None
        self._connections += 1
        self._strangers[peer] += 1
        return Visit(self, peer)

    async def _check(self, peer: str, user: str, password: str) -> str | None:
        account = await asyncio.wrap_future(self._hashing.submit(self._verify, user, password))
        if account is None:
            log.warning("A login from %s failed", peer)
            await asyncio.sleep(self._penalty(peer))
        return account

    def _penalty(self, peer: str) -> float:
        now = time.monotonic()
        self._failures = {key: past for key, past in self._failures.items() if now - past[1] < _FORGIVEN_AFTER}
        count = self._failures.get(peer, (0, now))[0]
        self._failures[peer] = (count + 1, now)
        return min(_FIRST_DELAY * (1 << min(count, 10)), _LONGEST_DELAY)

    def _forget_stranger(self, peer: str) -> None:
        self._strangers -= Counter([peer])


class Visit:
    """One connection's place within the limits."""

    def __init__(self, gate: Gate, peer: str) -> None:
        self.account: str | None = None
        self.failures = 0
        self._gate = gate
        self._peer = peer
        self._attempt: asyncio.Task[str | None] | None = None

    async def log_in(self, user: bytes, password: bytes) -> bool:
        texts = (each.decode(errors="replace") for each in (user, password))
        self._attempt = asyncio.create_task(self._gate._check(self._peer, *texts))
        self.account = await asyncio.shield(self._attempt)
        if self.account is None:
            self.failures += 1
        else:
            self._gate._forget_stranger(self._peer)
        return self.account is not None

    def end(self) -> None:
        if self._attempt and not self._attempt.done():  # hanging up does not cut the penalty short
            self._attempt.add_done_callback(lambda _: self.end())
            return
        self._gate._connections -= 1
        if self.account is None:
            self._gate._forget_stranger(self._peer)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _peer(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    return str(ipaddress.ip_network(f"{address.partition('%')[0]}/64", strict=False)) if ":" in address else address
