"""`preview`: what a feed or a page would deliver. It stores nothing."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gateway.cli.terminal import say, show_table
from gateway.commands import assignments, phrases
from gateway.commands.lookup import find
from gateway.common import filters
from gateway.common.errors import NotAFeed, UserError
from gateway.common.markup import shortened
from gateway.common.model import FetchAccess, Subscription
from gateway.compose import messages, preview
from gateway.config.preferences import effective
from gateway.context.app import App
from gateway.context.scopes import Scopes
from gateway.pages import documents
from gateway.refresh import plan
from gateway.refresh.drafts import Draft
from gateway.refresh.enrich import Enricher
from gateway.refresh.fetch import Fetched, Fetcher
from gateway.refresh.matching import Matched, match
from gateway.refresh.threads import Threads
from gateway.state import subscriptions
from gateway.web.client import Web
from gateway.web.hosts import Hosts


async def show(app: App, reference: str, changes: Sequence[str], page: str | None, html: Path | None) -> None:
    subscription, access = _source(app, reference)
    preferences = Scopes(app).of(subscription) if subscription else Scopes(app).of_new_feed(access.url)
    tried = effective([reduce(assignments.apply_to_scope, changes, dict[str, Any]())], [])
    page = subscription.source.page if page is None and subscription else page
    web = Web(app.settings.fetch, Hosts(app.database.backend))
    with TemporaryDirectory() as directory:
        fetcher = Fetcher(web, Threads(2), app.home.rules)
        result = await fetcher.look_at(access, page)
        if page is None and isinstance(result.error, NotAFeed):
            say("It names no feed, so this is what 'add --page' would do.\n")
            result = await fetcher.look_at(access, page="")
        if not (feed := result.feed) or not result.response:
            raise UserError(f"{access.url}: {result.error}.")
        matched, _ = match(app, subscription, feed)
        sender = plan.sender_for(app, feed, access.url, subscription)
        _show_entries(sender.title, result, matched, tried.rules + preferences.rules)
        if not matched:
            return
        preferences = replace(
            preferences, full_text=preferences.full_text or tried.full_text, pictures=bool(html), attach=False
        )
        draft = Draft(
            matched[0].item.titled(), sender, preferences, "<preview@feedpost>", time.time(), secrets=feed.secrets
        )
        await Enricher(web, fetcher).enrich([draft], replace(access, private=result.response.private), Path(directory))
        _show_message(draft)
        if html:
            _write_page(html, result, draft)
    web.close()


def _source(app: App, reference: str) -> tuple[Subscription | None, FetchAccess]:
    if "://" not in reference:
        with suppress(UserError):
            found = find(app, reference)
            return found, found.source.access
    access = replace(assignments.access_for(reference), trusted=app.account.is_operator)
    known = app.database.reading(lambda db: subscriptions.at_address(db, app.account.id, access.url))
    return known, known.source.access if known and known.source.access.url == access.url and not access.user else access


def _show_entries(title: str, result: Fetched, matched: list[Matched], rules: Sequence[tuple[str, str]]) -> None:
    assert result.response and result.feed
    remark = ", and then it is cut off" if result.feed.cut_off else ""
    found = (
        f"{phrases.count(len(matched), 'link')}, by {result.index.method}"
        if result.index
        else phrases.count(len(matched), "item")
    )
    say(f"{title} ({result.response.url}): {found}{remark}\n")
    if matched:
        headings = ("Link" if result.index else "Date", "Subject", "Would be", *(["Filters"] if rules else []))
        show_table(headings, (_row(each, rules)[: len(headings)] for each in matched))
    for url in result.feed.further:
        say(f"Further reading: {url}")


def _row(entry: Matched, rules: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    item, decision = entry.item.titled(), entry.decision
    filtered = filters.apply(item, rules)
    outcome = "dropped" if filtered.muted else "delivered"
    if decision.known:
        outcome = f"{'replaced' if entry.change.is_edit else 'skipped'}: {decision.known.withheld or decision.reason}"
    first = item.link if item.is_link else f"{item.date:%Y-%m-%d %H:%M}" if item.date else ""
    subject = "(the title of its page)" if item.is_link and not item.title else messages.subject(item)
    return first, subject, outcome, "; ".join(filtered.reasons)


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


def _write_page(path: Path, result: Fetched, draft: Draft) -> None:
    if index := result.index:
        document, method = index.page, index.method
        matched = [link.element for link in index.links if link.element is not None]
    else:
        document, method, matched = documents.as_html("<p>This is a feed, so no links are picked.", ""), "the feed", []
    path.write_text(preview.page(document.root, matched, document.is_xml, method, draft.message()), encoding="utf-8")
    say(f"\nWrote {path}.")
