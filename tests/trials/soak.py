"""Random kills while feeds change and a client works. Run: python -m tests.trials.soak [KILLS] [SEED]"""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.support.environment import isolate
from tests.support.program import Feedpost
from tests.support.site import Site, opml, post, rss

FEEDS, WINDOW = 6, 12


class Publisher:
    """Adds and corrects posts. One scrolls off only when feedpost knows it, as none can be expected otherwise."""

    def __init__(self, site, chance):
        self._site, self._chance = site, chance
        self._feeds = [{} for _ in range(FEEDS)]
        self.count = 0
        self.urls = [site.put(f"/{n}", rss()) for n in range(FEEDS)]

    def work(self, delivered):
        for n, posts in enumerate(self._feeds):
            if posts and self._chance.random() < 0.3:
                posts[self._chance.choice(list(posts))] = " Corrected."
            for _ in range(self._chance.randrange(3)):
                posts[self.count] = ""
                self.count += 1
            for old in (each for each in list(posts)[:-WINDOW] if f"Post {each}" in delivered):
                del posts[old]
            body = rss(
                *(
                    post(each, text=f"The text of post number {each}, at some length.{more}")
                    for each, more in posts.items()
                )
            )
            self._site.put(f"/{n}", body, etag=str(hash(body)))


def subjects(program):
    return {path: re.search(rb"Subject: (.*)", path.read_bytes())[1].decode() for path in program.files()}


def read_mail(login, chance, until):
    """Marks and stars over IMAP, for as long as the server lives."""
    with suppress(OSError, AssertionError), login.bare(f"C{chance.randrange(2)}") as client:
        while time.monotonic() < until:
            client(f"UID STORE {chance.randrange(1, 2000)}:* +FLAGS.SILENT (\\{chance.choice(['Seen', 'Flagged'])})")
            client("NOOP")


def run(directory, kills, seed):
    """Returns how many posts there were."""
    chance, program, deleted = random.Random(seed), Feedpost(directory / "home"), []
    with Site() as site:
        publisher = Publisher(site, chance)
        program.import_list(opml({url: f"C{n % 2}" for n, url in enumerate(publisher.urls)}))
        login, killed = program.login(), 0
        while killed < kills:
            publisher.work(delivered={*subjects(program).values(), *deleted})
            program.sql("UPDATE sources SET due_at = 0")
            program.env["KILL_AT"] = str(chance.randrange(1, 120))
            command = chance.choice(["fetch", "fetch", "serve"])
            process = program.spawn(
                command, module="tests.support.killable", stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            until = time.monotonic() + chance.uniform(0.6, 2.5)
            while process.poll() is None and time.monotonic() < until:
                read_mail(login, chance, until)
                time.sleep(0.01)
            process.kill()
            assert b"Traceback" not in (log := process.communicate()[1]), log.decode()
            killed += process.returncode < 0
            if present := subjects(program):
                deleted.append(chance.choice(sorted(present.values())))
                for path in (path for path, subject in present.items() if subject == deleted[-1]):
                    path.unlink()  # an interrupted correction shows twice
        program("fetch", "--all")
    program("check")
    assert Counter(program.subjects() + deleted) == Counter(f"Post {n}" for n in range(publisher.count))
    return publisher.count


if __name__ == "__main__":
    isolate()
    kills, seed = (int(each) for each in [*sys.argv[1:], *["300", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as directory:
        print(f"{kills} kills: each of {run(Path(directory), kills, seed)} posts arrived once")
