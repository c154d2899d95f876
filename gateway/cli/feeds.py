"""Commands that change the list of feeds."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.program import AccountName, Exit, FeedName, command, exit_if_mail_waits, open_app, program
from gateway.cli.terminal import complain, say, say_lines, show_bytes
from gateway.common.errors import UserError

Rules = Annotated[list[str], typer.Argument(metavar="RULE...", help="Words, or a /pattern/.")]
Within = Annotated[str, typer.Option("--in", metavar="FEED", help="A feed or category:NAME, if not all.")]


@command("subscribe")
def add(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="A feed, or a page that names one.")],
    category: Annotated[str, typer.Option(metavar="A/B", help="Its folder.")] = "",
    title: Annotated[str, typer.Option(help="Your own name for it.")] = "",
    every: Annotated[str, typer.Option(metavar="30m", help="How often to poll it.")] = "",
    *,
    catch_up: Annotated[bool, typer.Option("--catch-up", help="Deliver what is there now as read.")] = False,
    page: Annotated[bool, typer.Option("--page", help="It has no feed: make each new link an item.")] = False,
    selector: Annotated[str, typer.Option(help="CSS or XPath for the page's links. Implies --page.")] = "",
    header: Annotated[list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Send this header.")] = None,
    _account: AccountName = None,
) -> None:
    from gateway.commands import fetching, phrases
    from gateway.common import durations
    from gateway.common.model import FeedSpec
    from gateway.service import once

    app = open_app(context)
    if not all(":" in each for each in header or ()):
        raise UserError("Write --header as 'NAME: VALUE'.")
    headers = [(name, value) for name, _, value in (each.partition(":") for each in header or ())]
    feed = FeedSpec(
        url,
        title,
        category,
        every=durations.interval(every) if every else None,
        page=selector if page or selector else None,
    )
    done = once.run(app, lambda session: fetching.subscribe(session, feed, catch_up=catch_up, headers=headers))
    said, outcome = phrases.subscribed(done.result), done.result.outcome
    if outcome and outcome.error:
        complain(said.text)
        raise typer.Exit(Exit.ERROR if outcome.no_such_feed else Exit.FEED_FAILED)
    say_lines(said.text + " To change it, use 'move' or 'set'." * (not done.result.is_new), said.points)
    exit_if_mail_waits(done.deliveries)


@program.command("import")
def import_(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="OPML or another reader's list; - for standard input.")
    ] = None,
    starter: Annotated[str, typer.Option(metavar="NAME", help="Instead, a list that ships with feedpost.")] = "",
    _account: AccountName = None,
) -> None:
    """Merge a subscription list into yours."""
    from gateway.commands import feed_lists, phrases
    from gateway.common import redaction
    from gateway.lists import formats, starters

    if (file is None) == (not starter):
        raise typer.BadParameter(f"give a FILE, or --starter with one of: {', '.join(starters.DESCRIPTIONS)}")
    app = open_app(context)
    if file is None:
        name, data = starter, starters.read(starter)
    else:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            name, data = file.name, stream.read(formats.MAX_BYTES + 1)
    report = feed_lists.import_list(app, str(file or name), data, feed_lists.companions_of(file, data) if file else ())
    remarks = [*(f"skipped {each}" for each in report.skipped), *report.notes]
    say_lines(f"{name}: {phrases.imported(report)}", map(redaction.of_text, remarks))


@command("export")
def export(
    context: typer.Context,
    list_format: Annotated[str, typer.Option("--format", metavar="opml|bandit", help="The kind of list.")] = "opml",
    _account: AccountName = None,
) -> None:
    from gateway.commands import feed_lists

    show_bytes(feed_lists.export_list(open_app(context), list_format))


@command("unsubscribe")
def remove(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    from gateway.commands import lookup, phrases, subscriptions

    subscriptions.unsubscribe(app := open_app(context), found := lookup.find(app, feed))
    say(phrases.unsubscribed(found))


@command("move")
def move(context: typer.Context, feed: FeedName, category: str, _account: AccountName = None) -> None:
    from gateway.commands import lookup, phrases, subscriptions

    say(phrases.moved(subscriptions.move(app := open_app(context), lookup.find(app, feed), category)))


@command("rename")
def rename(context: typer.Context, feed: FeedName, name: str, _account: AccountName = None) -> None:
    """For a category, give category:NAME as FEED."""
    from gateway.commands import lookup, phrases, renaming, subscriptions

    app, (kind, _, category) = open_app(context), feed.partition(":")
    if kind.lower() == "category":
        say(phrases.renamed_category(renaming.rename_category(app, category, name)))
    else:
        say(phrases.renamed(found := lookup.find(app, feed), subscriptions.rename(app, found, name)))


@command("pause")
def pause(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    from gateway.commands import lookup, subscriptions

    subscriptions.pause(app := open_app(context), found := lookup.find(app, feed))
    say(f"Paused {found.label}.")


@command("resume")
def resume(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    from gateway.commands import lookup, subscriptions

    subscriptions.resume(app := open_app(context), found := lookup.find(app, feed))
    say(f"Resumed {found.label}.")


@command("set")
def set_(
    context: typer.Context,
    feed: FeedName,
    changes: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")],
    _account: AccountName = None,
) -> None:
    """For a feed, category:NAME or all: pictures, private, full_text, attach, further_reading, digest,
    keep, report, mute, mark_read, star and refile.
    For a feed also: title, category, every, selector, url, user, password and header.NAME.
    An empty value brings back the default.
    """
    from gateway.commands import preferences

    changed = preferences.assign(app := open_app(context), preferences.target_named(app, feed), changes)
    say(f"Changed {', '.join(each.partition('=')[0] for each in changes)} of {changed.label}.")


@command("refile")
@command("star")
@command("mute")
def add_filters(context: typer.Context, rules: Rules, within: Within = "all", _account: AccountName = None) -> None:
    from gateway.commands import phrases, preferences

    app, action = open_app(context), context.info_name or ""
    target = preferences.add_filters(app, preferences.target_named(app, within), action, rules)
    say("\n".join(phrases.filters_added(target, action, rules)))


@command("unmute")
def unmute(context: typer.Context, rules: Rules, within: Within = "all", _account: AccountName = None) -> None:
    from gateway.commands import phrases, preferences

    target = preferences.remove_filters(app := open_app(context), preferences.target_named(app, within), rules)
    say("\n".join(phrases.filters_removed(target, rules)))


@command("undo")
def undo_(context: typer.Context, _account: AccountName = None) -> None:
    from gateway.commands import phrases, undo

    say_lines("Undone.", map(phrases.restored, undo.undo(open_app(context))))
