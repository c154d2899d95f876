"""Turns an edit in the outbox into the message that takes the old one's place."""

from gateway.compose import messages, revisions
from gateway.context.app import App
from gateway.state import conversations, items, outbox
from gateway.state.items import Location
from gateway.state.outbox import Entry


def replacement(app: App, edit: Entry, place: Location, old_message: bytes) -> bytes | None:
    """Merges the edit with the old message. May block.

    None if that one must stay as it is. The edit is then a new message in the outbox, under the same id.
    """
    database, account = app.database, app.account
    if (content := database.reading(lambda db: outbox.contents(db, [edit])).get(edit.id)) is None:
        return None
    next_id = messages.message_id(account.message_key, "edit", place.message_id, edit.id)
    revised = revisions.revise(old_message, content, place.message_id, next_id, database.now())
    if not revised.is_separate:
        return revised.content
    with database.routine(durable=True) as db:
        conversations.note_topic(
            db, account.id, place.message_id, conversations.Topic(place.subscription_id, place.folder)
        )
        items.start_anew(db, edit.item_id or 0, next_id)
        outbox.make_new(db, edit.id, place.folder, next_id, revised.content)
    return None
