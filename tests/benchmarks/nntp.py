"""OVER for a whole group. Run: python -m tests.benchmarks.nntp [COUNT...]"""

import socket
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.imap import fill
from tests.support.environment import isolate
from tests.support.program import Feedpost
from tests.support.site import Site, rss


def timed(connection, command, ending):
    start, received = time.perf_counter(), bytearray()
    connection.sendall(command + b"\r\n")
    while not received.endswith(ending):
        received += connection.recv(2**20)
    return time.perf_counter() - start, received


def run(count):
    with tempfile.TemporaryDirectory() as directory, Site() as site:
        program = Feedpost(Path(directory) / "home")
        program.configure(nntp__public=True)
        program("add", site.put("/feed", rss()), "--category", "Big")
        fill([program.maildir, Path(directory) / "other"], count)
        choosing = []
        for _ in range(2):
            with (
                program.serving(),
                socket.create_connection(("127.0.0.1", program.json("account")["nntp_port"])) as news,
            ):
                news.recv(999)
                choosing.append(timed(news, b"GROUP feeds.big", b"\r\n")[0])
                seconds, output = min(timed(news, b"OVER 1-", b"\r\n.\r\n") for _ in range(3))
        assert output.count(b"\r\n") == count + 2
    print(f"{count:>7,} articles: indexing {choosing[0]:.1f} s, after a restart {choosing[1]:.1f} s,", end=" ")
    print(f"OVER {seconds:.3f} s, {count / seconds:,.0f} lines a second")


if __name__ == "__main__":
    isolate()
    for argument in sys.argv[1:] or (10_000, 50_000, 100_000):
        run(int(argument))
