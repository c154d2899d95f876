"""`preview`: what a feed or a page would deliver. It stores nothing."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gateway import filters, preferences, wording
from gateway.app import App
from gateway.cli.terminal import say, show_table
from gateway.compose import messages, preview
from gateway.errors import NotAFeed, UserError
from gateway.markup import shortened
from gateway.model import Grant, Subscription
from gateway.pages import documents
from gateway.refresh import filing
from gateway.refresh.drafts import Draft
from gateway.refresh.enrichment import Enricher
from gateway.refresh.judging import Judged, judge
from gateway.refresh.retrieval import Retrieved, Retriever
from gateway.refresh.threads import Threads
from gateway.state import subscriptions
from gateway.subscribing import options
from gateway.subscribing.finding import find
from gateway.subscribing.scopes import Scopes
from gateway.web.client import Web
from gateway.web.hosts import Hosts


async def show(app: App, reference: str, assignments: Sequence[str], page: str | None, html: Path | None) -> None:
    subscription, grant = _source(app, reference)
    wishes = Scopes(app).of(subscription) if subscription else Scopes(app).of_new_feed(grant.url)
    tried = preferences.effective([reduce(options.apply_to_scope, assignments, dict[str, Any]())], [])
    page = subscription.source.page if page is None and subscription else page
    web = Web(app.settings.fetch, Hosts(app.database.backend))
    with TemporaryDirectory() as directory:
        retriever = Retriever(web, Threads(2), app.home.rules)
        result = await retriever.look_at(grant, page)
        if page is None and isinstance(result.error, NotAFeed):
            say("It names no feed, so this is what 'add --page' would do.\n")
            result = await retriever.look_at(grant, page="")
        if not (feed := result.feed) or not result.response:
            raise UserError(f"{grant.url}: {result.error}.")
        judged, _ = judge(app, subscription, feed)
        sender = filing.sender_for(app, feed, grant.url, subscription)
        _show_entries(sender.title, result, judged, tried.rules + wishes.rules)
        if not judged:
            return
        wishes = replace(wishes, full_text=wishes.full_text or tried.full_text, pictures=bool(html), attach=False)
        draft = Draft(judged[0].item.titled(), sender, wishes, "<preview@feedpost>", time.time(), secrets=feed.secrets)
        await Enricher(web, retriever).enrich([draft], replace(grant, private=result.response.private), Path(directory))
        _show_message(draft)
        if html:
            _write_page(html, result, draft)
    web.close()


def _source(app: App, reference: str) -> tuple[Subscription | None, Grant]:
    if "://" not in reference:
        with suppress(UserError):
            found = find(app, reference)
            return found, found.source.grant
    grant = replace(options.grant_for(reference), trusted=app.account.is_operator)
    known = app.database.reading(lambda db: subscriptions.at_address(db, app.account.id, grant.url))
    return known, known.source.grant if known and known.source.grant.url == grant.url and not grant.user else grant


def _show_entries(title: str, result: Retrieved, judged: list[Judged], rules: Sequence[tuple[str, str]]) -> None:
    assert result.response and result.feed
    remark = ", and then it is cut off" if result.feed.cut_off else ""
    found = (
        f"{wording.count(len(judged), 'link')}, by {result.index.method}"
        if result.index
        else wording.count(len(judged), "item")
    )
    say(f"{title} ({result.response.url}): {found}{remark}\n")
    if judged:
        headings = ("Link" if result.index else "Date", "Subject", "Would be", *(["Filters"] if rules else []))
        show_table(headings, (_row(each, rules)[: len(headings)] for each in judged))
    for url in result.feed.further:
        say(f"Further reading: {url}")


def _row(entry: Judged, rules: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    item, decision = entry.item.titled(), entry.decision
    fate = filters.fate(item, rules)
    outcome = "dropped" if fate.muted else "delivered"
    if decision.known:
        outcome = f"{'replaced' if entry.change.is_edit else 'skipped'}: {decision.known.withheld or decision.reason}"
    first = item.link if item.is_link else f"{item.date:%Y-%m-%d %H:%M}" if item.date else ""
    subject = "(the title of its page)" if item.is_link and not item.title else messages.subject(item)
    return first, subject, outcome, "; ".join(fate.reasons)


def _show_message(draft: Draft) -> None:
    if (extract := draft.extract) and extract.script and extract.page:
        say(f"\nThe script {extract.script.file} on {draft.item.link}:\n")
        steps = enumerate(extract.script.trace(extract.page), 1)
        rows = [
            (str(n), step.field, step.description, shortened(repr(fields[step.field]), 200))
            for n, (step, fields) in steps
        ]
        show_table(("Step", "Field", "Does", "Then holds"), rows)
    elif draft.item.is_link:
        say(
            "\nNo script covers the first link, so its text is extracted."
            if extract
            else "\nThe first link gives no page."
        )
    say(f"\nThe first message reads:\n\n{draft.shown_article().text}")


def _write_page(path: Path, result: Retrieved, draft: Draft) -> None:
    if index := result.index:
        document, method = index.page, index.method
        matched = [link.element for link in index.links if link.element is not None]
    else:
        document, method, matched = documents.as_html("<p>This is a feed, so no links are picked.", ""), "the feed", []
    path.write_text(preview.page(document.root, matched, document.is_xml, method, draft.message()), encoding="utf-8")
    say(f"\nWrote {path}.")
