"""Commands that change the list of feeds."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.program import AccountName, Exit, FeedName, exit_if_mail_waits, open_app, program
from gateway.cli.terminal import complain, say, show_bytes
from gateway.common.errors import StorageError, UserError


@program.command()
def add(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="A feed, or a page that names one.")],
    category: Annotated[str, typer.Option(metavar="A/B", help="Its folder.")] = "",
    title: Annotated[str, typer.Option(help="Your own name for it.")] = "",
    every: Annotated[str, typer.Option(metavar="30m", help="How often to poll it.")] = "",
    catch_up: Annotated[bool, typer.Option("--catch-up", help="Deliver what is there now as read.")] = False,
    page: Annotated[bool, typer.Option("--page", help="It has no feed: make each new link an item.")] = False,
    selector: Annotated[str, typer.Option(help="CSS or XPath for the page's links. Implies --page.")] = "",
    header: Annotated[list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Send this header.")] = None,
    _account: AccountName = None,
) -> None:
    """Subscribe to a feed and fetch it."""
    from gateway.commands import phrases, subscriptions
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
    subscription, is_new = subscriptions.subscribe(app, feed, catch_up, headers)
    if not is_new:
        say(phrases.already_subscribed(subscription) + " To change it, use 'move' or 'set'.")
        return
    result = once.fetch_one(app, subscription, is_new=True)
    outcome = result.outcomes[0] if result.outcomes else None
    if outcome and outcome.error:
        complain(phrases.subscribed(subscription, outcome))
        raise typer.Exit(Exit.ERROR if outcome.no_such_feed else Exit.FEED_FAILED)
    say("\n  ".join([phrases.subscribed(subscription, outcome), *phrases.other_feeds(outcome)]))
    exit_if_mail_waits(result.deliveries)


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
    try:
        report = feed_lists.import_list(app, data, feed_lists.companions_of(file, data) if file else ())
    except StorageError:
        raise
    except UserError as error:
        raise UserError(f"{file} was not imported: {error}") from None
    remarks = map(redaction.of_text, [*(f"skipped {each}" for each in report.skipped), *report.notes])
    say("\n  ".join([f"{name}: {phrases.imported(report)}", *remarks]))


@program.command()
def export(
    context: typer.Context,
    list_format: Annotated[str, typer.Option("--format", metavar="opml|bandit", help="The kind of list.")] = "opml",
    _account: AccountName = None,
) -> None:
    """Write your subscriptions to standard output, without logins."""
    from gateway.commands import feed_lists

    show_bytes(feed_lists.export_list(open_app(context), list_format))


@program.command()
def remove(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    """Unsubscribe. The feed's mail stays."""
    from gateway.commands import lookup, phrases, subscriptions

    app = open_app(context)
    subscription = lookup.find(app, feed)
    subscriptions.unsubscribe(app, subscription)
    say(phrases.unsubscribed(subscription))


@program.command()
def move(
    context: typer.Context,
    feed: FeedName,
    category: Annotated[str, typer.Argument(metavar="CATEGORY")],
    _account: AccountName = None,
) -> None:
    """Send a feed's future items to another folder."""
    from gateway.commands import lookup, phrases, subscriptions

    app = open_app(context)
    moved = subscriptions.change(app, lookup.find(app, feed), [f"category={category}"])
    say(phrases.moved(moved))


@program.command()
def pause(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    """Stop polling a feed for now."""
    from gateway.commands import lookup, subscriptions

    app = open_app(context)
    subscription = lookup.find(app, feed)
    subscriptions.pause(app, subscription)
    say(f"Paused {subscription.label}.")


@program.command()
def resume(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    """Poll a paused, failing or gone feed again."""
    from gateway.commands import lookup, subscriptions

    app = open_app(context)
    subscription = lookup.find(app, feed)
    subscriptions.resume(app, subscription)
    say(f"Resumed {subscription.label}.")


@program.command("set")
def set_(
    context: typer.Context,
    feed: FeedName,
    assignments: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")],
    _account: AccountName = None,
) -> None:
    """Change the settings of a feed, of category:NAME, or of all.

    For any of these: pictures, private, full_text, attach, further_reading, digest,
    keep, report, mute, mark_read, star and refile.
    For a feed also: title, category, every, selector, url, user, password and header.NAME.
    An empty value brings back the default.
    """
    from gateway.commands import lookup, targets

    app = open_app(context)
    changed = targets.choose(app, targets.scope_named(app, feed) or lookup.find(app, feed), assignments)
    say(f"Changed {', '.join(each.partition('=')[0] for each in assignments)} of {changed.label}.")


@program.command("undo")
def undo_(context: typer.Context, _account: AccountName = None) -> None:
    """Take back the last change to your subscriptions."""
    from gateway.commands import phrases, undo

    say("\n  ".join(["Undone.", *map(phrases.restored, undo.undo(open_app(context)))]))
