"""What the commands of one request share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from gateway.commands import lookup
from gateway.commands.session import Session
from gateway.common.errors import UserError
from gateway.common.model import Subscription
from gateway.compose.notices import Attachment, Section
from gateway.context.app import App
from gateway.control.grammar import Command
from gateway.control.request_parser import Request
from gateway.state import subscriptions as queries
from gateway.state.conversations import Topic


@dataclass(slots=True)
class Context:
    session: Session
    request: Request
    topic: Topic | None
    """What the message that was replied to is about."""
    attachments: list[Attachment] = field(default_factory=list)
    concerned: set[int] = field(default_factory=set)

    @property
    def app(self) -> App:
        return self.session.app

    def feed(self, reference: str) -> Subscription:
        """Returns the feed that `reference` names, or else that of the message that was replied to. May block."""
        if reference and not (self.topic and reference.lower() in ("it", "this", "this feed")):
            found = lookup.find(self.app, reference)
        elif self.topic and self.topic.category:
            raise UserError(f"That digest is for all of {self.topic.category}, so name the feed.")
        elif topic := self.topic:
            found = self.app.database.reading(lambda db: queries.get(db, topic.subscription_id))
            if found.ended:
                raise UserError(f"You no longer follow {found.label}.")
        else:
            raise UserError("Name the feed, or send this as a reply to one of its items.")
        self.concerned.add(found.id)
        return found


Handler = Callable[[Context, Command], list[Section] | Awaitable[list[Section]]]
"""A plain function is run in a thread, and may block."""
