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
from mailstore.maildir.names import Folder
from mailstore.maildir.store import Maildir

SHARED_STORE_FOLDER = "Feeds"


@dataclass(frozen=True, slots=True)
class Mailbox:
    """Where an account's mail goes."""

    maildir: Maildir
    is_own: bool
    """False for a Maildir that also holds the user's other mail: there we keep to one folder."""

    def folder(self, name: str) -> Folder:
        levels = tuple(name.split("/")) if name else ()
        return levels if self.is_own else (SHARED_STORE_FOLDER, *levels)


@dataclass(frozen=True, slots=True)
class App:
    home: Home
    settings: Settings
    database: Database
    account: Account
    mailbox: Mailbox

    @classmethod
    def open(cls, home_path: Path | None) -> Self:
        home = Home.prepare(home_path)
        chosen = settings.load(home.config)
        mailbox = _mailbox(home, chosen.deliver.url)
        database = Database(home, chosen.database.url.get_secret_value())
        return cls(home, chosen, database, accounts.first(database, home), mailbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def _mailbox(home: Home, url: str) -> Mailbox:
    scheme, _, path = url.partition(":")
    if url and (scheme.lower() != "maildir" or not path):
        raise UserError("deliver.url: this version delivers to a Maildir. Write maildir:PATH, or leave it out.")
    root = home.locate(path.removeprefix("//")) if url else home.maildir
    return Mailbox(Maildir(root), is_own=root.resolve() == home.maildir.resolve())
