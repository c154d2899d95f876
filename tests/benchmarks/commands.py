"""Every command at each entrance, on a home of 300 feeds and on one of 3,000.

Run: python -m tests.benchmarks.commands [FEEDS...]. It prints the manual's table, and needs nginx and PostgreSQL.
"""

import json
import os
import random
import shlex
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.generated import article
from tests.benchmarks.publishers import Publishers
from tests.benchmarks.rivals import WithFeedpost
from tests.support.console_client import client_of
from tests.support.environment import eventually, isolate
from tests.support.postgresql import Postgresql
from tests.support.program import parse, text_of
from tests.support.site import Site, old_post, post, rss

ITEMS = 67
PAGE = "<html><title>Tides</title><article><h1>Tides</h1>" + "<p>The tide comes in twice a day, and goes out.</p>" * 20


class Step(NamedTuple):
    """A command at each entrance that has it. {feed} is a feed's title, and {id} its id; each entrance has its own."""

    label: str
    line: str
    mail: str = ""
    path: str = ""
    form: dict[str, str] | None = None
    is_undone: bool = False


def on_all(label, line, mail, **form):
    return Step(label, line, mail, "/feeds", {"everything": "1", **form}, is_undone=True)


def on_one(label, line, mail, **form):
    return Step(label, line, mail, "/feeds", {"feed": "{id}", **form}, is_undone=True)


def on_its_page(label, line, mail, **form):
    return Step(label, line, mail, "/feeds/{id}", form, is_undone=True)


STEPS = [
    Step("`list`", "list", "list", "/"),
    Step("`status`", "status", "status", "/connect"),
    Step("`show FEED`", "show '{feed}'", "show {feed}", "/feeds/{id}"),
    Step("`held`", "held", "held", "/held"),
    Step("`raw FEED`", "raw '{feed}'", "raw {feed}", "/feeds/{id}/response"),
    Step("`preview URL`", "preview {site}/new", "preview {site}/new", "/add", {"url": "{site}/new"}),
    Step("`report`", "report", "report", "/?sort=read"),
    Step("`export`", "export", "export", "/export"),
    Step("`export --archive`", "export --archive {folder}/out.zip", "export archive", "/export/archive"),
    Step("`rules`", "rules", "", "/rules"),
    Step("`account`", "account"),
    Step("`service status`", "service status"),
    Step("`setup`, with no service", "setup --yes --route local --client other --no-service"),
    Step("`help`", "help", "help"),
    Step("`add URL`", "add {site}/new", "subscribe {site}/new", "/subscribe", {"url": "{site}/new"}),
    Step("`add URL --watch`", "add {site}/page --watch", "watch {site}/page"),
    Step("`save URL`", "save {site}/tides", "save {site}/tides", "/save", {"url": "{site}/tides"}),
    Step("`backfill FEED`", "backfill {site}/new", "backfill {site}/new", "/feeds/{new}/backfill", {"items": "20"}),
    Step("`full-text`", "full-text '{message}'", "full text", "/feeds/{new}", {"action": "full_text", "message": "{message}"}),
    Step("`use-it`", "use-it {site}/new {site}/moved", "use {site}/moved for {site}/new", "/feeds/{new}", {"action": "use", "url": "{site}/moved"}),
    Step("`refresh FEED`", "refresh '{feed}'", "refresh {feed}", "/feeds", {"action": "refresh", "feed": "{id}"}),
    Step("`release FEED`", "release '{feed}'", "release {feed}", "/held", {"action": "all", "feed": "{id}"}),
    Step("`import`, 20 starred items", "import {folder}/starred.json", "attached", "/import", {"attached": ""}, is_undone=True),
    Step("`import --starter`", "import --starter tech", "starter tech", "/import", {"starter": "tech"}, is_undone=True),
    on_one("`remove FEED`", "remove '{feed}'", "unsubscribe {feed}", action="unsubscribe"),
    on_one("`pause FEED`", "pause '{feed}'", "pause {feed}", action="pause"),
    on_one("`move FEED --with-mail`", "move '{feed}' Other --with-mail", "move {feed} to Other with mail", action="move", category="Other", with_mail="on"),
    on_one("`mark-read FEED`", "mark-read '{feed}'", "mark {feed} read", action="mark_read"),
    on_its_page("`rename FEED`", "rename '{feed}' Mine", "rename {feed} to Mine", **{"action": "set", "set.title": "Mine"}),
    on_its_page("`set FEED`", "set '{feed}' every=6h", "set {feed} every=6h", **{"action": "set", "set.every": "6h"}),
    on_its_page("`mute`, and the other filters", "mute turnips", 'mute "turnips"', action="add_filter", filter="mute", rule="turnips", scope="all"),
    Step("`unmute`", "unmute advertisement", "unmute advertisement", is_undone=True),
    Step("`rename category`", "rename 'category:Category 5' Code", "rename category:Category 5 to Code", "/categories", {"old_name": "Category 5", "new_name": "Code"}, is_undone=True),
    on_all("`pause all`", "pause all", "pause all", action="pause"),
    Step("`redo` of that", "redo", "redo", "/redo", {}),
    Step("`resume all`", "resume all", "resume all", "/feeds", {"everything": "1", "action": "resume"}),
    Step("`mark-read all`", "mark-read all", "mark all read", "/feeds", {"everything": "1", "action": "mark_read"}),
    Step("`undo` of that", "undo", "undo", "/undo", {}),
    on_all("`move all --with-mail`", "move all Other --with-mail", "move all to Other with mail", action="move", category="Other", with_mail="on"),
    Step("`check`", "check"),
    Step("`backup`", "backup {folder}/backup"),
]  # fmt: skip
LEAVING = ["`copy-mail` to another Maildir", "`copy-database`"]


def document(number, texts):
    def item(n):
        title = "An advertisement" if n == 1 else f"Story {n} of blog {number}"
        return post(n, title=title, text=texts[(number + n) % len(texts)], link=f"https://b{number}.example/{n}")

    return rss(*map(item, range(ITEMS + 1)), title=f"Blog {number}").encode()


class Entrances:
    def __init__(self, tool, client, site, folder):
        self._tool, self._client, self._site, self._folder = tool, client, site, folder

    def command_line(self, step, names):
        self._tool.command(*shlex.split(step.line.format(**names)))

    def mail(self, step, names):
        files = [("starred.json", (self._folder / "starred.json").read_bytes())] if step.mail == "attached" else []
        body, item = "" if files else step.mail.format(**names), names["item"] if step.mail == "full text" else None
        answer = self._tool.program.ask(body=body, attachments=files, reply_to=item, seconds=600)
        assert "was not done" not in text_of(answer), text_of(answer)

    def console(self, step, names):
        path, form = step.path.format(**names), {key: each.format(**names) for key, each in (step.form or {}).items()}
        files = {"file": ("starred.json", (self._folder / "starred.json").read_bytes())} if "attached" in form else None
        answer = self._client.get(path) if step.form is None else self._client.post(path, data=form, files=files)
        assert answer.status_code == 200 and b'role="alert"' not in answer.content, (step, answer.text)

    def time(self, entrance, number):
        """Returns the seconds of each step that the entrance has."""
        site, times = f"{self._site.origin}/{number}", {}
        older = f'<link xmlns="http://www.w3.org/2005/Atom" rel="next" href="{site}/older"/>'
        for path in ("tides", "page", "story"):
            self._site.put(f"/{number}/{path}", PAGE, content_type="text/html")
        for path in ("new", "moved"):
            self._site.put(f"/{number}/{path}", rss(post(1, link=f"{site}/story"), title=f"New {number}", extra=older))
        self._site.put(f"/{number}/older", rss(*map(old_post, range(2, 22))))
        starred = [{"id": f"{number}-{n}", "title": f"Star {n}", "published": 1_600_000_000 + n, "categories": ["user/1/state/com.google/starred"], "alternate": [{"href": f"https://s.example/{number}/{n}"}], "summary": {"content": PAGE}} for n in range(20)]  # fmt: skip
        (self._folder / "starred.json").write_text(
            json.dumps({"id": "user/1/state/com.google/starred", "items": starred})
        )
        names = {"site": site, "folder": self._folder, "feed": f"Blog {number}", "id": self._id(f"Blog {number}")}
        for step in STEPS:
            if {self.command_line: step.line, self.mail: step.mail, self.console: step.path}[entrance]:
                if step.label in ("`check`", "`backup`"):
                    _read_into_cache(self._tool.program.home)
                start = time.perf_counter()
                entrance(step, names)
                times[step.label] = time.perf_counter() - start
                if step.is_undone:
                    self._tool.command("undo")
            if step.label == "`add URL`":
                [item] = (each for each in self._unsorted() if f"New {number}" in each["From"])
                names |= {"new": self._id(f"New {number}"), "item": item, "message": item["Message-ID"]}
        return times

    def _id(self, title):
        query = f"SELECT s.id FROM subscriptions s JOIN sources o ON o.id = source_id WHERE title = '{title}'"
        return self._tool.program.sql(query)[0][0]

    def _unsorted(self):
        program = self._tool.program
        eventually(lambda: not program.sql("SELECT id FROM outbox WHERE NOT is_held"))
        return [parse(each.read_bytes()) for each in program.files(".Unsorted")]


def measure(feeds):
    """Returns the times of each entrance."""
    chance = random.Random(1)
    texts = [article(chance, 2) for _ in range(500)]
    documents = [document(number, texts) for number in range(feeds)]
    with tempfile.TemporaryDirectory() as name, Publishers(Path(name), feeds, documents=documents) as publishers:
        tool = WithFeedpost(Path(name), publishers.urls)
        tool.command("mute", "advertisement")
        tool.fetch()
        assert tool.count() == feeds * ITEMS
        tool.program.let_time_pass(120)  # or `refresh` would be too soon
        with tool.program.serving(), client_of(tool.program) as client, Site() as site:
            client.timeout = 600
            ways = Entrances(tool, client, site, Path(name))
            times = [ways.time(each, 100 + n) for n, each in enumerate((ways.command_line, ways.mail, ways.console))]
        times[0] |= dict(zip(LEAVING, _time_leaving(tool.program, Path(name)), strict=True))
        return times


def _time_leaving(program, folder):
    def seconds(*arguments):
        _read_into_cache(program.home)
        start = time.perf_counter()
        assert program.spawn(*arguments, log=folder / "log").wait() == 0, (folder / "log").read_text()
        return time.perf_counter() - start

    program.configure(deliver__url=f"maildir:{folder}/elsewhere")
    yield seconds("copy-mail")
    with Postgresql() as server:
        yield seconds("copy-database", server.new_database())


def _read_into_cache(home):
    """Gives both homes the same start: the system may have dropped the files that were written longest ago."""
    os.sync()  # so that no command pays for the writes of the one before
    for path in home.rglob("*"):
        with suppress(OSError):
            path.read_bytes()


if __name__ == "__main__":
    isolate()
    homes = [measure(int(each)) for each in sys.argv[1:] or (300, 3000)]
    for label in [step.label for step in STEPS] + LEAVING:
        cells = (
            " / ".join(f"{each[label]:.2f}" for each in column if label in each) for column in zip(*homes, strict=True)
        )
        print(f"| {label} | {' | '.join(cells)} |")
