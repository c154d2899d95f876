"""Commands that only look at what is stored."""

from gateway.commands.results import Status
from gateway.common.errors import UserError
from gateway.common.model import Subscription
from gateway.context.app import App
from gateway.deliver import destination
from gateway.state import outbox, sources


def status(app: App) -> Status:
    place, account = destination.of(app), app.account
    label = place.label if place.server or account.is_operator else "your folders"
    with app.database.read() as db:
        mail = outbox.count(db, account.id), outbox.destination(db, account.id).error, outbox.refusals(db, account.id)
    return Status(app.feeds(), label, *mail)


def raw(app: App, subscription: Subscription) -> bytes:
    """Returns the feed's last response."""
    if (kept := app.database.reading(lambda db: sources.last_response(db, subscription.source.id))) is None:
        raise UserError(f"{subscription.label} has not sent a response yet.")
    return kept.body
