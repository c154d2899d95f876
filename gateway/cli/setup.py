"""`setup`: asks a few questions, and leaves a working reader."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.program import Exit, open_app, program


class Layout(StrEnum):
    CATEGORY = "category"
    FEED = "feed"


class Client(StrEnum):
    THUNDERBIRD = "thunderbird"
    NEOMUTT = "neomutt"
    OTHER = "other"


@program.command()
def setup(
    context: typer.Context,
    file: Annotated[Path | None, typer.Option("--import", metavar="FILE", help="Import this list.")] = None,
    starter: Annotated[str, typer.Option(metavar="NAME", help="Import a list that ships with feedpost.")] = "",
    folders: Annotated[Layout | None, typer.Option(case_sensitive=False, help="What gets a folder.")] = None,
    client: Annotated[Client | None, typer.Option(case_sensitive=False, help="The mail client to connect.")] = None,
    profile: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Thunderbird's profile, if not the usual one.")
    ] = None,
    *,
    service: Annotated[bool | None, typer.Option("--service/--no-service", help="Run in the background.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the suggested answer to all other questions.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove-thunderbird", help="Only take the account out of it again.")
    ] = False,
) -> None:
    """Import your feeds, keep feedpost running, and connect a mail client. It can be run again."""
    from gateway.cli.setup_steps import Setup

    steps = Setup(open_app(context, whole_home=True), asks=not yes, is_watched=sys.stdin.isatty())
    if remove:
        steps.remove_from_thunderbird(profile)
        return
    steps.import_list(file or starter)
    steps.choose_layout(folders)
    steps.install_service(is_wanted=service)
    steps.connect(client or (Client.THUNDERBIRD if profile else None), profile)
    steps.sum_up()
    if steps.has_failed:
        raise typer.Exit(Exit.ERROR)
