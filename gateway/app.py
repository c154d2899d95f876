"""What every use case works with, put together from a home folder."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from gateway import accounts, settings
from gateway.compose.messages import Sender
from gateway.errors import UserError
from gateway.home import Home
from gateway.model import Account
from gateway.settings import Deliver, Settings
from gateway.state.database import Database
from mailstore.maildir.store import Maildir
from mailstore.remote.account import Address

SHARED_STORE_FOLDER = "Feeds"
"""In a store that also holds the user's other mail, we keep to this folder."""


@dataclass(frozen=True, slots=True)
class App:
    home: Home
    settings: Settings
    database: Database
    account: Account
    maildir: Maildir
    remote: Address | None
    """If it is set, mail goes there and not to the Maildir."""
    occasion: str = field(default_factory=secrets.token_hex)
    """Names the command or the mail that is being carried out, for `undo`."""

    @classmethod
    def open(cls, home_path: Path | None) -> Self:
        home = Home.prepare(home_path)
        chosen = settings.load(home.config)
        remote = _remote(chosen.deliver)
        maildir = _maildir(home, "" if remote else chosen.deliver.url)
        database = Database(home, chosen.database.url.get_secret_value())
        return cls(home, chosen, database, accounts.first(database, home), maildir, remote)

    @property
    def has_own_store(self) -> bool:
        """No stranger's mail can get into it."""
        return not (self.remote or self.maildir.top)

    @property
    def takes_mail(self) -> bool:
        """Whether a plain reply reaches us. In any other store, the client sends through its own server."""
        return self.has_own_store and self.settings.smtp.enabled

    @property
    def how_to_reply(self) -> str:
        return "Reply" if self.takes_mail else f"Save a reply, as a draft in {self.folder_name('Control')},"

    def sender(self, title: str, handle: str, language: str = "", is_one_feed: bool = True) -> Sender:
        unsubscribe_folder = self.folder_name("Unsubscribe") if is_one_feed else ""
        control = self.settings.control.address
        return Sender(
            title, handle, language, self.account.address, control, self.takes_mail and is_one_feed, unsubscribe_folder
        )

    def folder_name(self, name: str) -> str:
        return "/".join([*(self.remote.top if self.remote else self.maildir.top), name])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def _remote(deliver: Deliver) -> Address | None:
    if not deliver.url.lower().startswith(("imap:", "imaps:")):
        return None
    try:
        address = Address.parse(deliver.url, SHARED_STORE_FOLDER)
    except ValueError:
        raise UserError("deliver.url: write it like imaps://user@host/Feeds, with a folder other than INBOX.") from None
    if not (
        deliver.password.get_secret_value() or address.password or deliver.password_command or deliver.token_command
    ):
        raise UserError("deliver.url needs deliver.password, deliver.password_command or deliver.token_command.")
    return address


def _maildir(home: Home, url: str) -> Maildir:
    scheme, _, path = url.partition(":")
    if url and (scheme.lower() != "maildir" or not path):
        raise UserError("deliver.url: write maildir:PATH, imaps://user@host/Feeds or imap://user@host/Feeds.")
    root = home.locate(path.removeprefix("//")) if url else home.maildir
    return Maildir(root, top=() if root.resolve() == home.maildir.resolve() else (SHARED_STORE_FOLDER,))
