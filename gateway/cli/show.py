"""Commands that only look."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.program import AccountName, AsJson, FeedName, exit_if_mail_waits, open_app, program
from gateway.cli.terminal import say, show_bytes, show_json, show_table


@program.command("list")
def list_(context: typer.Context, as_json: AsJson = False, _account: AccountName = None) -> None:
    """Show your subscriptions."""
    from gateway.cli import health

    app = open_app(context)
    feeds = app.feeds()
    if as_json:
        show_json([health.describe(app, each) for each in feeds])
    elif feeds:
        show_table(("Category", "Title", "Address", "Every"), (health.list_row(app, each) for each in feeds))
    else:
        say("No feeds yet. Use 'feedpost add URL' or 'feedpost import FILE'.")


@program.command()
def status(context: typer.Context, as_json: AsJson = False, _account: AccountName = None) -> None:
    """Show the health of the feeds and of delivery."""
    from gateway.cli import health

    (health.show_as_json if as_json else health.show)(open_app(context))


@program.command()
def raw(context: typer.Context, feed: FeedName, _account: AccountName = None) -> None:
    """Write a feed's last response, as it was sent."""
    from gateway.commands import lookup

    app = open_app(context)
    show_bytes(lookup.last_response(app, lookup.find(app, feed)))


@program.command()
def preview(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="An address, or a feed that you follow.")],
    assignments: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE...]", help="Filters to try.")] = None,
    page: Annotated[bool, typer.Option("--page", help="Read its links, even if it names a feed.")] = False,
    selector: Annotated[str, typer.Option(help="CSS or XPath for the page's links.")] = "",
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page for a browser.")] = None,
    _account: AccountName = None,
) -> None:
    """Show what a feed or a page would deliver, and store nothing."""
    import asyncio

    from gateway.cli import previewing

    asyncio.run(
        previewing.show(open_app(context), url, assignments or [], selector if page or selector else None, html)
    )


@program.command()
def report(context: typer.Context, _account: AccountName = None) -> None:
    """Show which feeds you read, and file that report in the inbox."""
    import asyncio

    from gateway.compose import notices
    from gateway.maintenance import reading_report

    app = open_app(context)
    sections, delivery = asyncio.run(reading_report.send_now(app))
    say(notices.as_text(sections))
    exit_if_mail_waits({app.account.name: delivery})
