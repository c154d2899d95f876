"""Commands on the stored data as a whole, for all accounts."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.program import AccountName, Exit, chosen_account, chosen_home, open_app, program
from gateway.cli.terminal import complain, say


@program.command()
def check(context: typer.Context, _account: AccountName = None) -> None:
    """Audit the database and the Maildirs."""
    from gateway.maintenance import audit

    app = open_app(context)
    problems = audit.problems(app, [app] if chosen_account(context) else app.of_every_account())
    for problem in problems:
        complain(problem)
    if problems:
        raise typer.Exit(Exit.ERROR)
    say("No problems found.")


@program.command()
def backup(context: typer.Context, folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Copy the home, with its mail, even while feedpost runs."""
    from gateway.maintenance.backup import make

    app = open_app(context, whole_home=True)
    has_all_mail = make(app, folder)
    steps = "stop feedpost and put that folder in the home's place"
    steps += ", and run 'copy-database' with an empty database" if app.database.backend.spans_machines else ""
    elsewhere = "" if has_all_mail else " Mail that is not in the home was not copied."
    say(f"Backed up to {folder}. To restore it, {steps}.{elsewhere}")


@program.command("copy-database")
def copy_database(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="[URL]", help="postgresql://…, if it is not in database.url.")] = "",
) -> None:
    """Copy this home's SQLite database into PostgreSQL."""
    from gateway.config.home import Home
    from gateway.maintenance.database_copy import copy_to_postgresql

    rows, label = copy_to_postgresql(Home.prepare(chosen_home(context)), url)
    step = " To switch to it, put its address in database.url." if url else ""
    say(f"Copied {rows:,} rows to the database {label}. The SQLite file is kept.{step}")
