"""`preview`: what a feed would deliver."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from gateway import filing, filters, options, preferences, wording
from gateway.app import App
from gateway.cli.terminal import say, show_table
from gateway.compose import article, messages
from gateway.errors import UserError
from gateway.identity.decision import Verdict
from gateway.judging import Judged, judge
from gateway.model import Grant, Subscription
from gateway.retrieval import Retrieved, Retriever
from gateway.scopes import Scopes
from gateway.state import subscriptions
from gateway.subscriptions import find
from gateway.web.client import Web


def show(app: App, reference: str, assignments: Sequence[str]) -> None:
    subscription, grant = _source(app, reference)
    wishes = Scopes(app).of(subscription) if subscription else Scopes(app).of_new_feed(grant.url)
    tried = preferences.effective([reduce(options.apply_to_scope, assignments, dict[str, Any]())], [])
    result = asyncio.run(_retrieve(app, grant))
    if not (feed := result.feed) or not result.response:
        raise UserError(f"{grant.url}: {result.error}.")
    judged = judge(app, subscription.id if subscription else None, feed)
    sender = filing.sender_for(app, feed, grant.url, subscription)
    remark = ", and then it is cut off" if feed.cut_off else ""
    say(f"{sender.title} ({result.response.url}): {wording.count(len(judged), 'item')}{remark}\n")
    if judged:
        rules = tried.rules + wishes.rules
        headings = ("Date", "Subject", "Would be", *(["Filters"] if rules else []))
        show_table(headings, (_row(each, filters.fate(each.item, rules))[: len(headings)] for each in judged))
        say(f"\nThe first message reads:\n\n{article.write(judged[0].item, sender.title, wishes.private).text}")


def _source(app: App, reference: str) -> tuple[Subscription | None, Grant]:
    if "://" not in reference:
        with suppress(UserError):
            found = find(app, reference)
            return found, found.source.grant
    grant = options.grant_for(reference)
    known = app.database.reading(lambda db: subscriptions.at_address(db, app.account.id, grant.url))
    return known, known.source.grant if known and known.source.grant.url == grant.url and not grant.user else grant


def _row(entry: Judged, fate: filters.Fate) -> tuple[str, ...]:
    date, decision = entry.item.date, entry.decision
    outcome = "dropped" if fate.muted else "delivered"
    if decision.known:
        outcome = f"{'replaced' if decision.verdict is Verdict.EDITED else 'skipped'}: {decision.reason}"
    return f"{date:%Y-%m-%d %H:%M}" if date else "", messages.subject(entry.item), outcome, "; ".join(fate.reasons)


async def _retrieve(app: App, grant: Grant) -> Retrieved:
    web = Web(app.settings.fetch)
    try:
        return await Retriever(web).look_at(grant)
    finally:
        web.close()
