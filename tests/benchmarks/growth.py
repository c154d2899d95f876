"""Costs that must not grow. Run: python -m tests.benchmarks.growth [silent] [podcast] [shared_link] [undo]"""

import asyncio
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gateway.context.app import App
from gateway.refresh.poller import Poller
from tests.benchmarks.rivals import WithFeedpost
from tests.support.environment import eventually, isolate
from tests.support.site import Site, post, rss


@contextmanager
def following(urls):
    with tempfile.TemporaryDirectory() as directory:
        yield WithFeedpost(Path(directory), urls)


def silent():
    with ExitStack() as stack:
        site, hosts = stack.enter_context(Site()), [f"127.0.2.{n}" for n in range(1, 201)]
        ports = [stack.enter_context(socket.create_server((host, 0))).getsockname()[1] for host in hosts]
        urls = [f"http://{host}:{port}/" for host, port in zip(hosts, ports, strict=True)]
        tool = stack.enter_context(following(urls + [site.put(f"/{n}", rss(n)) for n in range(20)]))
        tool.program.sql("UPDATE sources SET due_at = 1 WHERE host NOT LIKE '127.0.2.%'")  # last in line
        start = time.perf_counter()
        with tool.program.serving():
            eventually(lambda: tool.count() >= 20, 300)
            print(f"20 feeds behind 200 silent hosts: {time.perf_counter() - start:.1f} s after the start of serve")


def podcast():
    def episodes(count, token):
        file = '<enclosure url="https://cdn.example/{}.mp3?token={}" type="audio/mpeg" length="1"/>'
        notes = "<p>Notes of episode {}, with <a href='https://x.example/'>a link</a> and more words.</p>" * 12
        return rss(*(post(n, text=notes.replace("{}", str(n)), extra=file.format(n, token)) for n in range(count)))

    with Site() as site, following([site.put("/feed", body := episodes(20_000, "a"))]) as tool:
        seconds, megabytes = tool.fetch(watch_memory=True)
        print(f"A podcast of 20,000 items and {len(body) / 2**20:.0f} MB: {seconds:.1f} s, {megabytes:.0f} MB")
        site.put("/feed", episodes(20_001, "a"))
        print(f"One new item: {tool.fetch().seconds:.1f} s")
        for token in "bcd":
            size = (database := tool.program.home / "feedpost.db").stat().st_size
            site.put("/feed", episodes(20_001, token))
            print(f"New tokens: {tool.fetch().seconds:.1f} s, {(database.stat().st_size - size) / 2**20:+.1f} MB")
        assert tool.count() == 20_001


def shared_link():
    async def poll(app):
        async with Poller(app) as poller:
            for first in range(4500):
                site.put("/feed", rss(*(post(n, link="https://x.example/") for n in range(first, first + 10))))
                start = time.perf_counter()
                assert (await poller.poll_now(app.feeds()[0]))[0].new
                times.append(time.perf_counter() - start)

    with Site() as site, following([site.put("/feed")]) as tool, App.open(tool.program.home) as app:
        times = []
        asyncio.run(poll(app))
        print(
            f"One link for all items: {sum(times[100:300]) * 5:.0f} ms a poll, and at last {sum(times[-200:]) * 5:.0f}"
        )


def undo():
    with following([f"http://127.0.0.1/{n}" for n in range(10_000)]) as tool:
        print(f"Undoing an import of 10,000 feeds: {tool.command('undo').seconds:.1f} s")
        assert tool.program.json("list") == []


if __name__ == "__main__":
    isolate()
    for part in (silent, podcast, shared_link, undo):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
