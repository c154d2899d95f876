"""`account`, and the commands below it."""

import sys
from typing import Annotated

import typer

from gateway.cli.program import AccountName, AsJson, chosen_account, open_app, program
from gateway.cli.terminal import say, show_json, show_table
from gateway.common.errors import UserError

group = typer.Typer(invoke_without_command=True, rich_markup_mode=None)
program.add_typer(group, name="account")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Assignments = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE...]",
        help="deliver_url, deliver_to, deliver_from, deliver_password, deliver_password_command, "
        "deliver_token_command, max_feeds, min_every or max_connections.",
    ),
]


@group.callback()
def show(
    context: typer.Context,
    *,
    as_json: AsJson = False,
    client: Annotated[
        str, typer.Option(metavar="neomutt|mbsync|apple|android", help="Print its configuration file.")
    ] = "",
    new_password: Annotated[bool, typer.Option("--new-password", help="Replace the password first.")] = False,
    new_secret: Annotated[bool, typer.Option("--new-secret", help="Replace the control secret first.")] = False,
    _account: AccountName = None,
) -> None:
    """Show what to type into a mail client, or manage accounts."""
    if context.invoked_subcommand:
        if as_json or client or new_password or new_secret:
            raise typer.BadParameter(f"put options after '{context.invoked_subcommand}'")
        return
    from gateway.cli import client_config
    from gateway.commands import accounts

    app = open_app(context)
    client_config.require_known(client)
    password = accounts.set_password(app) if new_password else accounts.known_password(app)
    if new_secret:
        accounts.renew_secret(app)
    if client:
        say(client_config.configuration(app, password, client))
    elif as_json:
        show_json(client_config.facts(app, password))
    else:
        say(client_config.instructions(app, password))


@group.command()
def add(context: typer.Context, name: Name, assignments: Assignments = None, *, as_json: AsJson = False) -> None:
    """Add an account, and show its password this once."""
    from gateway.cli import client_config
    from gateway.commands import accounts
    from gateway.config import passwords
    from gateway.deliver import destination

    password = passwords.generate()
    added, left = accounts.add(open_app(context), name, password, assignments or ())
    if left:
        print(f"An earlier account of that name had left mail, which is now in {left}.", file=sys.stderr)
    if as_json:
        show_json(client_config.facts(added, password))
    else:
        once = "" if destination.of(added).server else " Its password is shown this once."
        say(f"Added {added.account.name}.{once}\n\n{client_config.instructions(added, password)}")


@group.command()
def remove(context: typer.Context, name: Name) -> None:
    """Remove an account and its subscriptions. Its mail is kept."""
    from gateway.commands import accounts
    from gateway.deliver import destination

    app = accounts.named(open_app(context), name)
    own = destination.of(app)
    kept = accounts.remove(app)
    places = [*([] if own.is_built_in else [own.label]), *([str(kept)] if kept else [])]
    say(f"Removed {app.account.name}." + (f" Its mail is kept in {' and in '.join(places)}." if places else ""))


@group.command()
def password(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="[NAME]")] = "",
    *,
    generate: Annotated[bool, typer.Option("--generate", help="Make one up, and show it.")] = False,
    _account: AccountName = None,
) -> None:
    """Set a password, typed at a prompt or piped in."""
    from gateway.commands import accounts

    app = accounts.named(open_app(context), name) if name else open_app(context)
    if name and chosen_account(context) and open_app(context).account.id != app.account.id:
        raise UserError("NAME and --account name different accounts. Give one of them.")
    chosen = "" if generate else _ask_for_password()
    new = accounts.set_password(app, chosen)
    say(f"Changed the password of {app.account.name}" + ("." if chosen else f" to: {new}"))


@group.command("set")
def set_(
    context: typer.Context, name: Name, assignments: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")]
) -> None:
    """Change an account's destination or limits. The keys are those of add."""
    from gateway.commands import accounts
    from gateway.deliver import destination

    changed = accounts.change(accounts.named(open_app(context), name), assignments)
    say(f"Changed {changed.account.name}. Its mail goes to {destination.of(changed).label}.")


@group.command("list")
def list_(context: typer.Context, *, as_json: AsJson = False) -> None:
    """Show all accounts."""
    from gateway.deliver import destination
    from gateway.state import outbox, subscriptions

    app = open_app(context)
    apps = app.of_every_account()
    with app.database.read() as db:
        rows = [
            {
                "name": each.account.name,
                "operator": each.account.is_operator,
                "feeds": subscriptions.count(db, each.account.id),
                "waiting": outbox.count(db, each.account.id),
                "destination": destination.of(each).label,
                **{key: getattr(each.config, key) for key in ("max_feeds", "min_every", "max_connections")},
            }
            for each in apps
        ]
    if as_json:
        show_json(rows)
    else:
        shown = ("name", "feeds", "max_feeds", "waiting", "destination")
        cells = (["-" if row[key] is None else str(row[key]) for key in shown] for row in rows)
        show_table(("Account", "Feeds", "At most", "Mail waiting", "Mail goes to"), cells)


def _ask_for_password() -> str:
    """Reads a password from a prompt or a pipe. Returns an empty one if one is to be generated."""
    if sys.stdin.isatty():
        prompt = "New password (or none, to have one made up)"
        return str(typer.prompt(prompt, default="", show_default=False, hide_input=True, confirmation_prompt=True))
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(None, sys.stdin.buffer.read(10_000))[1].strip()
