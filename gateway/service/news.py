"""Tells the NNTP server which folders are groups: those that feeds deliver to, or once did."""

import re

from sqlalchemy import Connection

from gateway.common import categories
from gateway.common.errors import StorageError
from gateway.common.model import DOMAIN
from gateway.context.app import App
from gateway.state import newsgroups, subscriptions
from mailstore.maildir.store import Maildir
from mailstore.nntp import names
from mailstore.nntp.catalogue import Listed

HIERARCHY = "feeds"
_OUR_ID = re.compile(rb"<[0-9a-f]+@%b>" % re.escape(DOMAIN.encode()))


class Categories:
    def __init__(self, app: App, maildir: Maildir) -> None:
        self._maildir = maildir
        self._app = app
        self._account = app.account.id

    def groups(self) -> list[Listed]:
        try:
            with self._app.database.read() as db:
                wanted, named = self._folders(db), newsgroups.named(db, self._account)
            if wanted - {row.folder for row in named}:
                self._app.database.writing(lambda db: self._name(db, wanted))
                return self.groups()
        except StorageError as error:
            raise OSError(str(error)) from None
        return [
            Listed(name, categories.levels(folder), folder, created, highest)
            for name, folder, created, highest in named
            if folder in wanted
        ]

    def reserve(self, name: str, highest: int) -> None:
        try:
            self._app.database.writing(lambda db: newsgroups.reserve(db, self._account, name, highest))
        except StorageError as error:
            raise OSError(str(error)) from None

    def is_article(self, fields: dict[bytes, bytes]) -> bool:
        """Returns whether the message is one of our items. Answers and notices are not, as they have no List-Id."""
        return b"list-id" in fields and _OUR_ID.fullmatch(fields.get(b"message-id", b"").strip()) is not None

    def _folders(self, db: Connection) -> set[str]:
        current = set(map(categories.folder, subscriptions.categories(db, self._account)))
        on_disk = ("/".join(folder) for folder in self._maildir.folders() if folder)
        return {each for each in on_disk if each in current or newsgroups.has_items(db, self._account, each)}

    def _name(self, db: Connection, folders: set[str]) -> None:
        taken = {row.name: row.folder for row in newsgroups.named(db, self._account)}
        # Of two that would share a name, the plainer gets it.
        for folder in sorted(folders - set(taken.values()), key=lambda each: (not each.isascii(), len(each), each)):
            name = names.for_folder(HIERARCHY, categories.levels(folder), taken)
            newsgroups.add(db, self._account, folder, name)
            taken[name] = folder
