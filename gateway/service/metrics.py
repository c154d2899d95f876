"""The figures behind /metrics. Counters are this process's; those from the database are the same on every worker."""

from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import CollectorRegistry, Counter, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.common.durations import MINUTE
from gateway.common.errors import StorageError
from gateway.common.model import Outcome
from gateway.deliver.interface import Delivery
from gateway.state import leases, outbox, sources
from gateway.state.database import Database

_OVERDUE_AFTER = 5 * MINUTE


class Metrics(Collector):
    def __init__(self, database: Database, servers: Iterable[str], connections: Callable[[], Tally[str]]) -> None:
        self.registry = registry = CollectorRegistry()
        self._database = database
        self._servers = sorted(servers)
        self._connections = connections
        self._polls = Counter("feedpost_polls", "Polls, by result.", ["result"], registry=registry)
        self._items = Counter("feedpost_items", "New items, counted for each account.", registry=registry)
        self._deliveries = Counter("feedpost_deliveries", "Messages put into folders.", registry=registry)
        self._failures = Counter("feedpost_delivery_failures", "Rounds of delivery that failed.", registry=registry)
        for result in ("new", "unchanged", "failed"):
            self._polls.labels(result)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count_poll(self, outcomes: list[Outcome]) -> None:
        new = sum(each.new for each in outcomes)
        self._polls.labels("failed" if outcomes[0].error else "new" if new else "unchanged").inc()
        self._items.inc(new)

    def count_delivery(self, delivery: Delivery) -> None:
        self._deliveries.inc(delivery.delivered)
        self._failures.inc(bool(delivery.error))

    def collect(self) -> Iterator[Metric]:
        connections = GaugeMetricFamily("feedpost_connections", "Open connections of clients.", labels=["protocol"])
        open_now = self._connections()
        for name in self._servers:
            connections.add_metric([name], open_now[name])
        yield connections
        try:
            stored = self._stored() if self._database.backend.is_in_touch() else []
        except StorageError:
            stored = []
        for name, meaning, value in [("database_up", "Whether the database answers.", bool(stored)), *stored]:
            yield GaugeMetricFamily(f"feedpost_{name}", meaning, value=value)

    def _stored(self) -> list[tuple[str, str, float]]:
        with self._database.read() as db:
            now = self._database.now()
            (feeds, failing), overdue = sources.tally(db), leases.overdue(db, now - _OVERDUE_AFTER)
            waiting, set_aside, oldest = outbox.tally(db)
        return [
            ("feeds", "Feeds that are followed. A shared one counts once.", feeds),
            ("feeds_failing", "Feeds whose last poll failed.", failing),
            ("feeds_overdue", "Feeds that have been due for over five minutes.", overdue),
            ("outbox_messages", "Messages that wait to be delivered.", waiting),
            ("outbox_set_aside", "Messages that a server has refused for good.", set_aside),
            ("outbox_age_seconds", "How long the oldest message has waited.", max(now - (oldest or now), 0)),
        ]
