"""Looks up an account's feeds."""

import re
from contextlib import suppress

from gateway.common import urls
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import Subscription
from gateway.context.app import App
from gateway.state import subscriptions

_MAX_SUGGESTIONS = 8
_UNSPACED_FROM = "\u0e00"  # from Thai on, most scripts put no spaces between words


def find(app: App, reference: str) -> Subscription:
    """Finds a feed by address, by title, or by a part of either that fits one feed alone."""
    with suppress(UserError), app.database.read() as db:
        found = subscriptions.at_address(db, app.account.id, urls.typed(reference))
        if found and not found.ended:
            return found
    shown = urls.without_logins(one_line(reference))
    wanted, everything = shown.casefold(), app.feeds()
    if _names_several(wanted):
        raise UserError(f"'{shown}' does not name one feed. If a feed has that title, give its address.")
    part = re.compile((r"(?<!\w)" if _starts_a_word(wanted) else "") + re.escape(wanted))
    fitting = (
        [each for each in everything if wanted in (each.whole_title.casefold(), each.handle)]
        or [each for each in everything if urls.link_key(shown) == urls.link_key(each.url)]
        # A whole address is no part of another: /feed must not find /feed2.
        or [each for each in everything if "://" not in wanted and part.search(each.whole_title.casefold())]
        or [each for each in everything if "://" not in wanted and part.search(each.url.casefold())]
    )
    if not fitting or not wanted:
        raise UserError(f"No feed fits '{shown}'. The command 'list' shows them all.")
    if len(fitting) > 1:
        names = "; ".join(f"{each.handle} for {each.label}" for each in fitting[:_MAX_SUGGESTIONS])
        raise UserError(f"'{shown}' fits {len(fitting)} feeds, so name one by its address, or as: {names}")
    return fitting[0]


def is_title(app: App, text: str) -> bool:
    wanted = text.casefold()
    return not _names_several(wanted) and any(
        wanted in (each.whole_title.casefold(), each.handle) for each in app.feeds()
    )


def _names_several(wanted: str) -> bool:
    return wanted in ("all", "all feeds", "*", "failing") or wanted.startswith("category:")


def _starts_a_word(wanted: str) -> bool:
    return wanted[:1].isalnum() and wanted[:1] < _UNSPACED_FROM
