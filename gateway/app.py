"""What every use case works with, put together from a home folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gateway import accounts, settings
from gateway.errors import UserError
from gateway.home import Home
from gateway.model import Account
from gateway.settings import Settings
from gateway.state.database import Database
from mailstore.maildir.store import Maildir

SHARED_STORE_FOLDER = "Feeds"
"""In a store that also holds the user's other mail, we keep to this folder."""


@dataclass(frozen=True, slots=True)
class App:
    home: Home
    settings: Settings
    database: Database
    account: Account
    maildir: Maildir

    @classmethod
    def open(cls, home_path: Path | None) -> Self:
        home = Home.prepare(home_path)
        chosen = settings.load(home.config)
        maildir = _maildir(home, chosen.deliver.url)
        database = Database(home, chosen.database.url.get_secret_value())
        return cls(home, chosen, database, accounts.first(database, home), maildir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def _maildir(home: Home, url: str) -> Maildir:
    scheme, _, path = url.partition(":")
    if url and (scheme.lower() != "maildir" or not path):
        raise UserError("deliver.url: this version delivers to a Maildir. Write maildir:PATH, or leave it out.")
    root = home.locate(path.removeprefix("//")) if url else home.maildir
    return Maildir(root, top=() if root.resolve() == home.maildir.resolve() else (SHARED_STORE_FOLDER,))
