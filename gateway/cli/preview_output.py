"""How `preview` presents what it found."""

from gateway.cli.terminal import say, show_json, show_table
from gateway.commands import phrases
from gateway.commands.preview import Entry, Preview
from gateway.common import redaction
from gateway.common.markup import shortened
from gateway.compose import messages, preview
from gateway.pages import documents
from gateway.refresh.drafts import Draft


def show_as_json(shown: Preview) -> None:
    assert shown.fetched.feed
    hide, index = shown.fetched.feed.secrets.hide, shown.fetched.index
    entries = [
        {"link": hide(item.link), "title": item.title, "outcome": outcome, "reason": reason, "filters": filters}
        for item, outcome, reason, filters in shown.entries
    ]
    show_json({"title": shown.title, "method": index and index.method, "entries": entries})


def show(shown: Preview) -> None:
    feed, response, index = shown.fetched.feed, shown.fetched.response, shown.fetched.index
    assert feed and response
    if shown.is_fallback:
        say("It names no feed, so this is what 'add --page' would do.\n")
    found = f"{phrases.count(len(shown.entries), 'link' if index else 'item')}{f', by {index.method}' if index else ''}"
    say(f"{shown.title} ({redaction.of_address(response.url)}): {found}{', and then it is cut off' * feed.cut_off}\n")
    if shown.entries:
        headings = (
            "Link" if index else "Date",
            "Subject",
            "Would be",
            *["Filters"] * any(each.filters for each in shown.entries),
        )
        show_table(headings, (list(map(feed.secrets.hide_in, _row(each)))[: len(headings)] for each in shown.entries))
    for url in feed.further:
        say(f"Further reading: {redaction.without_tokens(url)}")
    if shown.first:
        _show_message(shown.first)


def page(shown: Preview) -> str:
    """Returns the page with its matched links marked, beside the first message."""
    if index := shown.fetched.index:
        document, method = index.page, index.method
        matched = [link.element for link in index.links if link.element is not None]
    else:
        document, method, matched = documents.as_html("<p>This is a feed, so no links are picked.", ""), "the feed", []
    return preview.page(document.root, matched, method, shown.first_message, is_xml=document.is_xml)


def _row(entry: Entry) -> tuple[str, ...]:
    item = entry.item
    first = item.link if item.is_link else f"{item.date:%Y-%m-%d %H:%M}" if item.date else ""
    subject = "(the title of its page)" if item.is_link and not item.title else messages.subject(item)
    is_plain = entry.outcome == "delivered" and "," not in entry.reason
    return first, subject, entry.outcome if is_plain else f"{entry.outcome}: {entry.reason}", "; ".join(entry.filters)


def _show_message(draft: Draft) -> None:
    if (extract := draft.extract) and extract.script and extract.page:
        say(f"\nThe script {extract.script.file} on {draft.secrets.hide(draft.item.link)}:\n")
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
