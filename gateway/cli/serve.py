"""Commands that fetch and serve."""

import logging
import sys
from typing import Annotated

import typer

from gateway.cli import terminal
from gateway.cli.program import (
    FEED_HELP,
    AccountName,
    Exit,
    chosen_account,
    chosen_home,
    exit_if_mail_waits,
    open_app,
    program,
)
from gateway.cli.terminal import complain, say
from gateway.common.errors import UserError

log = logging.getLogger(__name__)


@program.command()
def serve(
    context: typer.Context,
    roles: Annotated[
        str, typer.Option(metavar="fetch,deliver,imap,smtp,nntp", help="Do only these, beside other workers.")
    ] = "fetch,deliver,imap,smtp,nntp",
) -> None:
    """Poll the feeds and run the mail servers, until stopped."""
    import asyncio

    from gateway.cli import client_config
    from gateway.commands import accounts
    from gateway.config import settings
    from gateway.config.home import Home
    from gateway.service import logs, serve

    chosen = serve.roles_in(roles)
    log_settings = settings.load(Home.prepare(chosen_home(context)).config).log
    logs.start(log_settings)
    is_json = log_settings.format == "json"

    def on_ready() -> None:
        if is_json or chosen != set(serve.ROLES):
            log.info(
                "feedpost is running, with the roles %s.", ",".join(each for each in serve.ROLES if each in chosen)
            )
        else:
            say(f"feedpost is running. Ctrl-C stops it.\n\n{instructions}\n")

    try:
        app = open_app(context, whole_home=True)
        watched = sys.stdout.isatty()  # anywhere else, the output is a log
        instructions = client_config.instructions(app, accounts.known_password(app) if watched else None, watched)
        asyncio.run(serve.Service(app, chosen).run(on_ready))
    except KeyboardInterrupt:
        (log.info if is_json else say)("Stopped.")
    except (UserError, OSError) as error:
        if not is_json:
            raise
        log.error("%s", error)
        raise typer.Exit(Exit.ERROR) from None


@program.command()
def fetch(
    context: typer.Context,
    feed: Annotated[
        str | None, typer.Argument(metavar="[FEED]", help=f"Only this feed, due or not. {FEED_HELP}")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also feeds that are not due yet.")] = False,
    retry_refused: Annotated[bool, typer.Option("--retry-refused", help="Also mail that was set aside.")] = False,
    _account: AccountName = None,
) -> None:
    """Poll the feeds that are due, once, for all accounts. Under cron, success is silent."""
    from gateway.commands import lookup, phrases
    from gateway.service import once
    from gateway.state import outbox

    app = open_app(context)
    all_accounts = feed is None and not chosen_account(context)
    if retry_refused:
        app.database.writing(lambda db: outbox.retry_refused(db, None if all_accounts else app.account.id))
    chosen = None if feed is None else lookup.find(app, feed)
    result = once.fetch_one(app, chosen) if chosen else once.fetch_due(app, all_accounts, everything, terminal.progress)
    watched = sys.stdout.isatty()
    polled = {each.subscription.source.id: each for each in reversed(result.outcomes)}
    failed = [outcome for outcome in reversed(polled.values()) if outcome.error]
    for outcome in failed:
        if watched or everything or chosen or not outcome.maybe_offline:
            complain(phrases.failed(outcome))
    held_back = chosen is not None and not polled
    if chosen and held_back:
        complain(phrases.held_back(chosen))
    elif watched:
        news = phrases.count(sum(outcome.new for outcome in result.outcomes), "new item")
        checked = phrases.count(len(polled), "feed")
        say(f"Checked {checked}: {news}." if polled else "No feed is due. Use --all to check them anyway.")
    exit_if_mail_waits(result.deliveries)
    if failed or held_back:
        raise typer.Exit(Exit.FEED_FAILED)


@program.command("test-account")
def test_account(context: typer.Context, _account: AccountName = None) -> None:
    """Try the remote account in deliver.url, and say what is wrong."""
    import asyncio

    from gateway.cli import test_account

    asyncio.run(test_account.run(open_app(context)))
