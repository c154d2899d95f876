"""Costs that must not grow. Run: python -m tests.benchmarks.growth [PART...]"""

import asyncio
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gateway.context.app import App
from gateway.refresh.poller import Poller
from mailstore.maildir import names
from tests.benchmarks import generated
from tests.benchmarks.rivals import PROGRAMS, WithFeedpost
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
        times = []
        for count in (20_001, 20_002, 20_003):
            site.put("/feed", episodes(count, "a"))
            times.append(tool.fetch().seconds)
        print(f"One new item: {statistics.median(times):.2f} s")
        for token in "bcd":
            size = (database := tool.program.home / "feedpost.db").stat().st_size
            site.put("/feed", episodes(20_003, token))
            print(f"New tokens: {tool.fetch().seconds:.1f} s, {(database.stat().st_size - size) / 2**20:+.1f} MB")
        assert tool.count() == 20_003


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


def _cpu(tool, *arguments):
    """Returns the seconds of CPU that a command takes, whatever its exit code."""
    before = sum(os.times()[2:4])
    subprocess.run([PROGRAMS / "feedpost", "--home", tool.program.home, *arguments], capture_output=True)
    return sum(os.times()[2:4]) - before


def deleted():
    for others in (200, 39_800):
        with Site() as site, following([site.put("/feed", rss(*range(200)))]) as tool:
            tool.fetch()
            for path in (files := tool.program.files()):
                path.unlink()
            for number in range(others + 200):
                files[0].with_name(names.new_file_name(names.MAKER, number, number)).touch()
            site.put("/feed", rss(*(post(n, title=f"Mended {n}") for n in range(200))))
            print(f"200 edits of deleted mail in a folder of {others + 200:,}: {_cpu(tool, 'fetch', '--all'):.1f} s")
            assert tool.count() == others + 200 and tool.program.sql("SELECT * FROM outbox") == []


def moving():
    for count in (80, 800):
        with (
            Site() as site,
            following([site.put(f"/{n}", rss(*range(5), title=f"F{n}")) for n in range(count)]) as tool,
        ):
            tool.program("set", "all", "folders=feed")
            tool.fetch()
            print(
                f"Moving {count} feeds with their own folders: {_cpu(tool, 'move', 'all', 'Other', '--with-mail'):.1f} s"
            )
            assert [path.parent.parent.name[:7] for path in tool.program.files()] == [".Other."] * 5 * count


def muting():
    for count in (1000, 1100, 10_000):
        with Site() as site, following([site.put("/feed", generated.feed(1))]) as tool:
            rules = ", ".join(f'"word{n}"' if n % 10 else f'"/sign{n}[sz]/"' for n in range(count))
            (tool.program.home / "config.toml").write_text(f"[items]\nmute = [{rules}]\n")
            print(f"A poll under {count:,} mute rules: {_cpu(tool, 'fetch'):.1f} s")
            assert tool.count() == 20


def refusal():
    entries = "".join(f"<item><title>{n}</title><guid>{n}</guid></item>" for n in range(500_000))
    with Site() as site, following([site.put("/feed", rss(extra=entries))]) as tool:
        print(f"Refusing a feed of 500,000 items: {_cpu(tool, 'fetch'):.1f} s")
        assert "more than 50,000 items" in tool.program.feed()["error"]


PARTS = (silent, podcast, shared_link, undo, deleted, moving, muting, refusal)

if __name__ == "__main__":
    isolate()
    for part in PARTS:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
