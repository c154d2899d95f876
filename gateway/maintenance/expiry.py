"""Removes old items that are read, and neither starred nor tagged, from the folder that we put them in."""

import asyncio

from gateway.common import categories
from gateway.context.app import App
from gateway.context.scopes import Scopes
from gateway.deliver import shelves
from gateway.deliver.destination import Destination
from gateway.state import items, subscriptions
from gateway.state.items import Filed

# Clients set these by themselves. Any other flag is the user's wish to keep the message.
_HARMLESS = {"\\seen", "\\recent", "\\answered", "p", "$forwarded", "nonjunk", "notjunk", "$notjunk"}


async def tidy(app: App, destination: Destination) -> int:
    removed = []
    for folder, old in categories.by_folder(await asyncio.to_thread(_past_keeping, app)).items():
        async with shelves.shelf(app, destination, folder) as shelf:
            for item_id, found in (await shelf.find(old) or {}).items():
                if "\\seen" in found.flags and found.flags <= _HARMLESS and await shelf.remove(found):
                    removed.append(item_id)
    if removed:
        await asyncio.to_thread(app.database.writing, lambda db: items.set_file(db, removed, items.TIDIED))
    return len(removed)


def _past_keeping(app: App) -> list[Filed]:
    scopes, now = Scopes(app), app.database.now()
    with app.database.read() as db:
        feeds = subscriptions.with_preferences(db, app.account.id, everything=scopes.mention("keep"))
        return [
            item
            for feed in feeds
            for folder in items.folders_used(db, feed.id)
            if (keep := scopes.of(feed, in_folder=folder).keep)
            for item in items.filed(db, feed.id, before=now - keep)
            if item.folder == folder
        ]
