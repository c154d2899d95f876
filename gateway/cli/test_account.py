"""`test-account`: tries each thing that delivery needs of a remote account."""

import time

from gateway.cli.terminal import say
from gateway.common.errors import UserError
from gateway.compose import messages, notices
from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.deliver.destination import Destination
from mailstore.maildir.names import INBOX
from mailstore.remote.account import RemoteError
from mailstore.remote.client import Client

_WITHOUT = {
    "UIDPLUS": "the old copy of an edited item stays, marked deleted, until your client removes it",
    "IDLE": "the Control folder is checked every 10 seconds",
}


async def run(app: App) -> None:
    async with Destination(app) as destination:
        if destination.pool is None:
            raise UserError("deliver.url names no remote account. Write it like imaps://user@host/Feeds.")
        say(f"Testing {app.remote}")
        try:
            async with destination.pool.client() as client:
                say("  Logged in.")
                await _try_folder(app, client)
        except RemoteError as error:
            raise UserError(f"The account does not work: {error}.") from None
    say("The account works.")


async def _try_folder(app: App, client: Client) -> None:
    mark = await client.next_mark(INBOX)
    say(f"  The folder is {client.naming.name(INBOX)}, and levels are separated by '{client.naming.separator}'.")
    message_id = messages.message_id(app.account.message_key, "test", time.time())
    notice = Notice("feedpost test", [Section("This message only tests the account, and can be deleted.")])
    content = notices.write(notice, message_id, time.time(), app.account.address, app.settings.control.address)
    await client.append(INBOX, content, frozenset(["\\Seen"]), time.time())
    await client.select(INBOX)
    stored = [each for each in await client.messages(mark.uid) if each.message_id == message_id]
    if not stored:
        raise RemoteError("a test message was accepted, and then could not be found")
    await client.remove(stored[0].uid)
    say("  Stored a message, found it again, and removed it.")
    for capability, consequence in _WITHOUT.items():
        if capability not in client.offers:
            say(f"  The server has no {capability}, so {consequence}.")
