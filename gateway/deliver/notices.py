"""Files the product's own mail in the outbox. It sends none."""

import secrets

from sqlalchemy import Connection

from gateway.common.model import OutgoingMessage, Subscription
from gateway.compose import messages, notices
from gateway.compose.notices import Notice
from gateway.context.app import App
from gateway.state import accounts, conversations, outbox
from gateway.state.conversations import Topic


def post(db: Connection, app: App, notice: Notice, message_id: str = "") -> str:
    """Posts a notice to the inbox, and returns its Message-ID."""
    account, now = app.account, app.database.now()
    message_id = message_id or messages.message_id(account.message_key, secrets.token_hex())
    content = notices.write(notice, message_id, now, account.address, app.settings.control.address)
    outbox.add(db, account.id, [OutgoingMessage("", message_id, now, content)])
    return message_id


def post_about(db: Connection, app: App, subscription: Subscription, notice: Notice, offer: str = "") -> None:
    """Posts a notice to a subscription's account, to which a reply can give a command for that feed."""
    if account := accounts.get(db, subscription.account_id):
        conversations.note_topic(db, account.id, post(db, app.of(account), notice), Topic(subscription.id, offer=offer))


def post_once(db: Connection, app: App, subscription: Subscription, notice: Notice, cause: str) -> None:
    """Posts a notice about a feed, unless its account has had one with this cause."""
    if account := accounts.get(db, subscription.account_id):
        accounts.lock(db, [account.id])
        message_id = messages.message_id(account.message_key, "notice", cause)
        if not conversations.topic_of(db, account.id, [message_id]):
            conversations.note_topic(
                db, account.id, post(db, app.of(account), notice, message_id), Topic(subscription.id)
            )
