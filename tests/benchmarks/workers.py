"""What more workers gain, and what a poll and a delivery cost. Run: python -m tests.benchmarks.workers [gain] [cost]

It needs Debian's nginx-light, dovecot-imapd and postgresql.
"""

import os
import sys
import tempfile
import time
import timeit
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from gateway.config import settings
from gateway.config.home import Home
from gateway.service.metrics import Metrics
from gateway.state import leases
from gateway.state.database import Database
from tests.benchmarks.measuring import cpu_seconds, megabytes
from tests.benchmarks.publishers import HOSTS, Publishers
from tests.support.authority import Authority
from tests.support.cluster import Cluster
from tests.support.environment import eventually, isolate
from tests.support.postgresql import Postgresql

FEEDS, ACCOUNTS = 2000, 20


@contextmanager
def stage(items, slow_seconds=0, tls=True):
    with tempfile.TemporaryDirectory() as place, ExitStack() as running:
        directory = Path(place)
        (authority := Authority(directory)).issue(*HOSTS)
        os.environ["SSL_CERT_FILE"] = str(authority.root)
        postgresql = running.enter_context(Postgresql(durable=True))
        publishers = running.enter_context(
            Publishers(directory, FEEDS, items, slow_seconds, authority if tls else None)
        )
        cluster = running.enter_context(Cluster(directory, postgresql, ACCOUNTS))
        for n in range(ACCOUNTS):
            cluster.subscribe(n, publishers.urls[n * FEEDS // ACCOUNTS : (n + 1) * FEEDS // ACCOUNTS])
        yield postgresql, publishers, cluster


def poll_all(cluster):
    began = time.monotonic()
    cluster.operator.sql(f"UPDATE sources SET due_at = 0 WHERE id <= {FEEDS}")
    cluster.operator.sql("NOTIFY feedpost, 'change'")
    eventually(lambda: time.sleep(0.25) or not cluster.count("sources WHERE due_at < extract(epoch FROM now())"), 600)
    return time.monotonic() - began


def gain():
    for tls, seconds in ((False, 1), (True, 1), (True, 2)):
        with stage(1, seconds, tls) as (_, publishers, cluster):
            cluster.start_worker("fetch")
            poll_all(cluster)
            with publishers.slow():
                one = poll_all(cluster)
                cluster.start_worker("fetch")
                eventually(cluster.are_ready)
                two = poll_all(cluster)
        print(f"{seconds} s, TLS {tls}: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times", flush=True)


def _invent_feeds(cluster, count):
    cluster.operator.sql(
        "INSERT INTO sources (url, address, host, due_at, attempted_at) "
        f"SELECT md5(n::text), md5(n::text), 'host' || n % 300000, 4e9 + n, n FROM generate_series(1, {count}) n;"
        f"INSERT INTO subscriptions (account_id, source_id) SELECT 1, id FROM sources WHERE id > {FEEDS}"
    )
    cluster.operator.sql("VACUUM ANALYZE")


def cost():
    with stage(items=20) as (postgresql, publishers, cluster):

        @contextmanager
        def measured(what, count, worker):
            def figures():
                [(written,)] = cluster.operator.sql("SELECT pg_current_wal_lsn() - '0/0'")
                return (
                    cpu_seconds(worker.pid),
                    cpu_seconds(postgresql.pid),
                    cpu_seconds(cluster.dovecot_pid),
                    int(written),
                )

            before = figures()
            yield
            own, database, mail, log = ((new - old) / count for old, new in zip(before, figures(), strict=True))
            print(
                f"{what}: worker {own * 1000:.1f} ms, PostgreSQL {database * 1000:.1f} ms, "
                f"Dovecot {mail * 1000:.1f} ms, {log / 1000:.1f} KB of WAL; the worker holds {megabytes(worker.pid):.0f} MB"
            )

        def size(*tables):
            return sum(cluster.operator.sql(f"SELECT pg_total_relation_size('{each}')")[0][0] for each in tables) / 1000

        def release(condition):
            cluster.operator.sql(f"UPDATE outbox SET refusal = '' WHERE {condition}; NOTIFY feedpost, 'mail'")
            eventually(lambda: time.sleep(0.25) or not cluster.count("outbox WHERE refusal = ''"), 600)

        fetcher = cluster.start_worker("fetch")
        poll_all(cluster)
        print(f"A known item: {size('items', 'sightings') / FEEDS / 20:.2f} KB", end="; ")
        print(f"a feed: {size('sources', 'subscriptions', 'addresses', 'responses') / FEEDS:.1f} KB")
        cluster.operator.sql("DELETE FROM outbox; ANALYZE")
        with measured("A poll that gets a 304", FEEDS, fetcher):
            poll_all(cluster)
        _invent_feeds(cluster, 1_000_000)
        with measured("The same beside a million other feeds", FEEDS, fetcher):
            poll_all(cluster)
        publishers.publish(first=1)
        with measured("A poll with one new item in 20", FEEDS, fetcher):
            poll_all(cluster)
        publishers.publish(first=5)
        poll_all(cluster)
        fetcher.terminate()
        cluster.operator.sql("UPDATE outbox SET refusal = 'later'")
        courier = cluster.start_worker("deliver")
        eventually(cluster.are_ready)
        firsts = "SELECT min(id) FROM outbox WHERE item_id IS NOT NULL GROUP BY account_id"
        release(f"id IN ({firsts})")
        with measured("A delivery with a login of its own", 20 * ACCOUNTS, courier):
            for _ in range(20):
                release(f"id IN ({firsts})")
        with measured("A delivery among many", cluster.count("outbox"), courier):
            release("true")
        cluster.stop_workers()
        _time_scans(cluster)


def _time_scans(cluster):
    """The two queries whose time grows with the number of feeds."""
    chosen = settings.Database(url=cluster.operator.env["FEEDPOST_DATABASE__URL"])
    cluster.operator.sql("UPDATE sources SET due_at = id")
    cluster.operator.sql("VACUUM ANALYZE")
    with closing(Database.open(Home(cluster.operator.home), chosen)) as database:
        for what, scan in {
            "A scrape of the metrics": lambda: list(Metrics(database, (), Counter).collect()),
            "A look for work": lambda: database.reading(lambda db: leases.due_hosts(db, database.now(), 5000)),
        }.items():
            print(f"{what}, with a million feeds overdue: {timeit.timeit(scan, number=1):.1f} s")


if __name__ == "__main__":
    isolate()
    for part in (gain, cost):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
