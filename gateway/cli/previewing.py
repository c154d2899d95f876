"""`preview`: what a feed would deliver."""

import asyncio

from gateway import filing, options, wording
from gateway.app import App
from gateway.cli.terminal import say, show_table
from gateway.compose import article, messages
from gateway.errors import UserError
from gateway.model import Grant
from gateway.retrieval import Retrieved, Retriever
from gateway.state import subscriptions
from gateway.web.client import Web


def show(app: App, url: str) -> None:
    grant = options.grant_for(url)
    with app.database.read() as db:
        subscription = subscriptions.at_address(db, app.account.id, grant.url)
    if subscription and subscription.source.grant.url == grant.url and not grant.user:
        grant = subscription.source.grant
    result = asyncio.run(_retrieve(app, grant))
    if not (feed := result.feed) or not result.response:
        raise UserError(f"{grant.url}: {result.error}.")
    judged = filing.judge(app, subscription.id if subscription else None, feed)
    sender = filing.sender_for(app, feed, grant.url, subscription)
    remark = ", and then it is cut off" if feed.cut_off else ""
    say(f"{sender.title} ({result.response.url}): {wording.count(len(judged), 'item')}{remark}\n")
    if judged:
        show_table(("Date", "Subject", "Would be"), map(_row, judged))
        say(f"\nThe first message reads:\n\n{article.write(judged[0].item, sender.title).text}")


def _row(entry: filing.Judged) -> tuple[str, ...]:
    date, decision = entry.item.date, entry.decision
    fate = {"NEW": "delivered", "EDITED": "replaced"}.get(decision.verdict.name, "skipped")
    explained = f"{fate}: {decision.reason}" if decision.known else fate
    return f"{date:%Y-%m-%d %H:%M}" if date else "", messages.subject(entry.item), explained


async def _retrieve(app: App, grant: Grant) -> Retrieved:
    web = Web(app.settings.fetch)
    try:
        return await Retriever(web).look_at(grant)
    finally:
        web.close()
