"""Takes requests from any entrance, keeps them until they are answered, and answers each once."""

import asyncio
import logging
import secrets
import time

from sqlalchemy import Connection

from gateway.app import App
from gateway.compose import messages, notices
from gateway.compose.notices import Notice, Section
from gateway.control import actions, reading, texts
from gateway.errors import StorageError
from gateway.model import Letter
from gateway.polling import Poller
from gateway.state import accounts, outbox, subscriptions

log = logging.getLogger(__name__)


class Desk:
    def __init__(self, app: App, poller: Poller) -> None:
        self._app = app
        self._poller = poller

    def welcome(self) -> None:
        with self._app.database.write() as db:
            if accounts.mark_welcomed(db, self._app.account.id):
                has_feeds = bool(subscriptions.categories(db, self._app.account.id))
                self._file(db, texts.welcome(self._app.settings.control.address, has_feeds))

    def accept(self, content: bytes) -> None:
        """The sender's authority has been checked. Once this returns, the request survives a crash."""
        with self._app.database.write() as db:
            accounts.add_request(db, self._app.account.id, content)

    async def answer_next(self) -> bool:
        """False if none is waiting. A request cut short by a crash is run again, which every command can bear."""
        if not (waiting := await asyncio.to_thread(self._oldest)):
            return False
        request_id, content = waiting
        await asyncio.to_thread(self._close, request_id, await self._answer(content))
        return True

    async def _answer(self, content: bytes) -> Notice | None:
        try:
            request = await asyncio.to_thread(reading.read, content)
            return None if request.is_automatic else await actions.carry_out(self._app, self._poller, request)
        except StorageError:
            raise
        except Exception as error:  # or this one message would block every later one
            log.debug("While answering a control message", exc_info=True)
            problem = f"Your message could not be read ({type(error).__name__}). Send it again as plain text."
            return Notice("Your message to feedpost", [Section(problem)])

    def _oldest(self) -> tuple[int, bytes] | None:
        with self._app.database.read() as db:
            return accounts.oldest_request(db, self._app.account.id)

    def _close(self, request_id: int, answer: Notice | None) -> None:
        with self._app.database.write() as db:
            if accounts.remove_request(db, request_id) and answer:
                self._file(db, answer)

    def _file(self, db: Connection, notice: Notice) -> None:
        account, now = self._app.account, time.time()
        message_id = messages.message_id(account.message_key, secrets.token_hex())
        content = notices.write(notice, message_id, now, account.address, self._app.settings.control.address)
        outbox.add(db, account.id, [Letter("", message_id, now, content)])
