"""Delivery to Dovecot across 30 ms of round trip, beside rss2email. Run: python -m tests.benchmarks.remote"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.generated import feed
from tests.support.authority import Authority
from tests.support.environment import isolate
from tests.support.program import Feedpost, message_files
from tests.support.remote import Account, Proxy
from tests.support.site import Site, opml

FEEDS, ITEMS = 10, 200


def with_feedpost(directory, urls, port):
    program = Feedpost(directory / "home")
    program.configure(deliver__url=f"imap://reader@127.0.0.1:{port}/Feeds", deliver__password="secret")
    program.import_list(opml(dict.fromkeys(urls, "")))
    return lambda: program.spawn("fetch").wait()


def with_rss2email(directory, urls, port):
    login = (
        f"imap-server = 127.0.0.1\nimap-port = {port}\nimap-auth = True\nimap-username = reader\nimap-password = secret"
    )
    feeds = "".join(f"[feed.f{number}]\nurl = {url}\n" for number, url in enumerate(urls))
    options = "to = me@example.org\nemail-protocol = imap\nhtml-mail = True\nsame-server-fetch-interval = 0"
    (directory / "r2e.cfg").write_text(f"[DEFAULT]\n{options}\n{login}\n{feeds}")
    command = [Path(sys.executable).with_name("r2e"), "-c", directory / "r2e.cfg", "-d", directory / "r2e.json", "run"]
    return lambda: subprocess.run(command, stderr=subprocess.DEVNULL).returncode


def measure(prepare, urls):
    with tempfile.TemporaryDirectory() as directory:
        account = Account(Path(directory), authority := Authority(Path(directory)))
        os.environ["SSL_CERT_FILE"] = str(authority.root)
        account.start()
        with Proxy(account.port, round_trip=0.03) as proxy:
            run = prepare(Path(directory), urls, proxy.port)
            start = time.perf_counter()
            assert run() == 0
            seconds = time.perf_counter() - start
        account.stop()
        assert account.count() + len(message_files(account.maildir, "")) == ITEMS
    return seconds


if __name__ == "__main__":
    isolate()
    with Site() as site:
        urls = [site.put(f"/{number}", feed(number), content_type="application/rss+xml") for number in range(FEEDS)]
        ours, theirs = measure(with_feedpost, urls), measure(with_rss2email, urls)
    print(f"{ITEMS} items: feedpost {ours:.1f} s, rss2email {theirs:.1f} s, {theirs / ours:.1f} times as fast")
