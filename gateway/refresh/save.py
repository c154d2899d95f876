"""Commits the plans for one batch.

The items, their messages and the origin's own record go into one commit. Were a poll's validators saved any earlier,
a crash would turn into a 304 and lost items.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.common.model import Subscription
from gateway.context import layout
from gateway.context.app import App
from gateway.refresh import filing, learning
from gateway.refresh.filing import Composed
from gateway.refresh.plan import Plan
from gateway.state import accounts, subscriptions

_BYTES_IN_MEMORY = 16 * 2**20
_SMALL_BYTES = 2**19

_Waiting = dict[int, list[Composed]]
"""Mail that has been composed and not filed yet, by the place of its plan."""


@dataclass(slots=True)
class Filed:
    plans: Sequence[Plan]
    served: dict[int, Subscription] = field(default_factory=dict)
    """The subscriptions that still wanted the batch, as they are now, by id."""
    new: Counter[int | None] = field(default_factory=Counter)
    """How many new items were filed, by subscription."""


class Origin:
    """Where a batch comes from. This one is a command, which holds no lease and has no record to keep."""

    is_routine = False
    """Whether the batch would come again if a power cut undid its commit, which then need not be synced."""
    size = 0
    """How many bytes the batch was read from."""

    async def keep(self) -> None:
        """Keeps the right to file the batch while its pictures are fetched. It returns only if that is lost."""
        await asyncio.Event().wait()

    def waiting(self) -> AbstractContextManager[None]:
        """Wraps the wait for the pictures."""
        return nullcontext()

    def served(self, db: Connection, plans: Sequence[Plan]) -> list[Subscription] | None:
        """Returns the subscriptions that still want the batch, or None if it may no longer be filed."""
        ids = filter(None, (each.recipient.subscription_id for each in plans))
        return list(subscriptions.get_all(db, ids).values())

    def note(self, db: Connection, item_ids: Mapping[str, int | None]) -> None:
        """Is told of new items, by Message-ID, in the commit that files them."""

    def finish(self, db: Connection, filed: Filed) -> None:
        """Stores the origin's own record, in the commit that files the last of the batch."""


class Prepared(NamedTuple):
    change: Callable[[Connection], Filed | None]
    is_small: bool = True
    """Whether it may share a commit with others."""


def prepare(app: App, plans: Sequence[Plan], origin: Origin) -> Prepared:
    """Composes the plans' mail, and returns the change that saves it.

    When pictures or many subscribers make it too much to hold, the oldest items go ahead in commits of their own.
    """
    filed, size = Filed(plans), 0
    waiting: _Waiting = {}
    for place, plan in enumerate(plans):
        for draft in sorted(plan.all_drafts, key=lambda draft: draft.date):
            if size > _BYTES_IN_MEMORY:
                with app.database.routine() if origin.is_routine else app.database.write() as db:
                    may_go_on = _file(db, app, origin, waiting, filed)
                if not may_go_on:
                    return Prepared(lambda _: None)
                waiting, size = {}, 0
            made = Composed.of(draft)
            waiting.setdefault(place, []).append(made)
            size += made.size

    def change(db: Connection) -> Filed | None:
        if not _file(db, app, origin, waiting, filed):
            return None
        for plan in plans:
            if plan.recipient.subscription_id in filed.served:
                learning.remember(db, app, plan)
        origin.finish(db, filed)
        return filed

    return Prepared(change, size + origin.size < _SMALL_BYTES)


def _file(db: Connection, app: App, origin: Origin, waiting: _Waiting, filed: Filed) -> bool:
    """Files the waiting mail for those who still want it. Returns False if the origin may no longer file any."""
    served = origin.served(db, filed.plans)
    if served is None:
        return False
    filed.served = {each.id: each for each in served}
    if waiting and app.database.backend.spans_machines:  # SQLite has one writer anyway
        # Or two feeds that tell one story at one moment would each find that the other has not.
        accounts.lock(db, (filed.plans[place].recipient.account_id for place in waiting))
    for place, composed in waiting.items():
        recipient = filed.plans[place].recipient
        if recipient.subscription:
            current = filed.served.get(recipient.subscription.id)  # its category may have changed meanwhile
            if current is None:
                continue
            is_wanted = recipient.preferences.has_own_folder
            current = layout.settle(db, current, is_wanted=is_wanted, title=recipient.sender.title)
            filed.served[current.id] = current
            recipient = replace(recipient, subscription=current, folder=current.folder)
        added = filing.add(db, recipient, composed, app.database.now())
        filed.new[recipient.subscription_id] += len(added)
        origin.note(db, added)
    return True
