"""Whole runs beside rss2email and sfeed. Run: python -m tests.benchmarks.fetching [race] [serve] [history] [scale]

It needs Debian's nginx-light, sfeed and curl. All four parts take about a quarter of an hour.
"""

import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.benchmarks import chart, measuring
from tests.benchmarks.publishers import Publishers
from tests.benchmarks.rivals import WithFeedpost, WithRss2email, WithSfeed
from tests.support.environment import ROOT, isolate
from tests.support.imap import Connection

FEEDS, ITEMS = 1000, 20


@contextmanager
def stage(feeds=FEEDS):
    with tempfile.TemporaryDirectory() as directory, Publishers(Path(directory), feeds) as publishers:
        yield publishers, lambda tool: tool(Path(tempfile.mkdtemp(dir=directory)), publishers.urls)


def race():
    with stage() as (publishers, set_up):
        rounds = []
        for _ in range(3):
            tools = [set_up(each) for each in (WithFeedpost, WithRss2email, WithSfeed)]
            rounds.append({tool.name: tool.fetch().seconds for tool in tools})
        results = {"First fetch": {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}}
        results["Nothing changed"] = {tool.name: min(tool.fetch().seconds for _ in range(2)) for tool in tools}
        with publishers.slow():
            results["Nothing changed, 100 ms a response"] = {tool.name: tool.fetch().seconds for tool in tools}
        assert [tool.count() for tool in tools] == [FEEDS * ITEMS] * len(tools)
        for name, times in results.items():
            print(f"{name}: " + ", ".join(f"{tool} {seconds:.1f} s" for tool, seconds in times.items()))
        (ROOT / "docs" / "fetching.svg").write_text(chart.bars(results))
        tools[0].command("fetch")
        for command in ("--help", "list", "fetch"):
            print(f"feedpost {command}: {min(tools[0].command(command).seconds for _ in range(3)):.2f} s")


def serve():
    with stage() as (_, set_up):
        tool = set_up(WithFeedpost)
        account, waits = tool.program.json("account"), []
        with tool.program.serving() as process:
            start = time.perf_counter()
            client = Connection(account["imap_port"])
            client(f"LOGIN {account['user']} {account['password']}")
            client("SELECT INBOX")
            while len(waits) % 50 or tool.program.sql("SELECT count(file) FROM items") < [(FEEDS * ITEMS,)]:
                asked = time.perf_counter()
                client(("NOOP", "FETCH 1 (FLAGS BODY.PEEK[])", 'LIST "" *')[len(waits) % 3])
                waits.append(time.perf_counter() - asked)
                time.sleep(0.02)
            print(f"serve, first fetch: {time.perf_counter() - start:.0f} s", end="; ")
            print(
                f"99th percentile of {len(waits)} IMAP replies: {statistics.quantiles(waits, n=100)[98] * 1000:.0f} ms"
            )
            httpx.get(tool.program.json("console")["url"], follow_redirects=True).raise_for_status()
            time.sleep(5)
            before = measuring.cpu_seconds(process.pid)
            time.sleep(30)
            share = (measuring.cpu_seconds(process.pid) - before) / 30
            print(
                f"serve, idle after that and a visit to the console: {measuring.megabytes(process.pid):.0f} MB, {share:.1%} of a core"
            )


def history():
    with stage() as (publishers, set_up):
        tool = set_up(WithFeedpost)
        tool.fetch()
        publishers.publish(first=1)
        print(f"One new item in each feed: {tool.fetch().seconds:.1f} s")
        _invent_history(tool.program, 1_000_000)
        publishers.publish(first=2)
        print(f"The same, with a million more known items: {tool.fetch().seconds:.1f} s")
        assert tool.count() == FEEDS * (ITEMS + 2)


def _invent_history(program, count):
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count})"
    program.sql(
        f"{numbers} INSERT INTO items (account_id, subscription_id, message_id, date, story, folder, file) "
        f"SELECT 1, i * {FEEDS} / {count} + 1, hex(randomblob(20)), i, random(), 'Old', 'gone' FROM n"
    )
    program.sql(
        "INSERT INTO sightings (subscription_id, item_id, fingerprint, guid, link, title, text, date, published, sketch) "
        "SELECT subscription_id, id, random(), random(), random(), random(), random(), date, 1, "
        "randomblob(128) FROM items WHERE folder = 'Old'"
    )


def scale():
    for feeds in (FEEDS, 10 * FEEDS):
        with stage(feeds) as (_, set_up):
            tool = set_up(WithFeedpost)
            seconds, megabytes = tool.fetch(watch_memory=True)
            assert tool.count() == feeds * ITEMS and tool.program.sql("SELECT * FROM outbox_contents") == []
            size = (tool.program.home / "feedpost.db").stat().st_size / 2**20
            print(f"{feeds:,} feeds: {seconds:.1f} s, {megabytes:.0f} MB of memory, a database of {size:.0f} MB")


if __name__ == "__main__":
    isolate()
    for part in (race, serve, history, scale):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
