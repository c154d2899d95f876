"""Checks the stored data, and changes nothing."""

from collections import Counter
from contextlib import suppress
from itertools import combinations

from gateway.common.errors import UserError
from gateway.common.model import DOMAIN
from gateway.context.app import App
from gateway.deliver import destination
from gateway.refresh.scraper import load_rules
from gateway.state import consistency
from mailstore.maildir import names
from mailstore.maildir.store import Maildir


def problems(app: App, accounts: list[App]) -> list[str]:
    with app.database.read() as db:
        found = [f"Database: {problem}" for problem in app.database.backend.damage(db) + consistency.problems(db)]
    try:
        load_rules(app.home.rules)
    except UserError as error:
        found.append(f"Rules: {error}")
    places = list(map(destination.of, accounts))
    found += [f"Account {each.app.account.name}: {each.problem}" for each in places if each.problem]
    for one, other in combinations(places, 2):
        if one.overlaps(other):
            found.append(f"Accounts {one.app.account.name} and {other.app.account.name} share {one.label}")
    return found + [problem for each in places if each.maildir.root.is_dir() for problem in _in_maildir(each.maildir)]


def _in_maildir(maildir: Maildir) -> list[str]:
    found = []
    copies: Counter[tuple[str, str]] = Counter()
    for message_id, folder, path in maildir.message_ids():
        _, marked, size = path.name.partition(names.OUR_MARK)
        with suppress(FileNotFoundError):  # a client has just renamed it
            if marked and size.partition(",")[0] != str(path.stat().st_size):
                found.append(f"Maildir: {path} no longer has the size that it was delivered with")
        if marked and message_id.endswith(f"@{DOMAIN}>"):
            copies["/".join(folder) or "INBOX", message_id] += 1
    return found + [
        f"Maildir: {folder} in {maildir.root} holds {n} copies of {message}"
        for (folder, message), n in copies.items()
        if n > 1
    ]
