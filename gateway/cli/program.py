"""The program's own options, and what all commands share."""

from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway import __version__

if TYPE_CHECKING:
    from gateway.app import App

program = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

FEED_HELP = "Its address, its title, or a part of the title that fits one feed alone."
FeedName = Annotated[str, typer.Argument(metavar="FEED", help=FEED_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


class Exit(IntEnum):
    ERROR = 1
    FEED_FAILED = 3  # 2 is a mistake in the command line
    MAIL_WAITING = 4


def _show_version(asked: bool) -> None:
    if asked:
        print(f"feedpost {__version__}")
        raise typer.Exit


@program.callback()
def _options(
    context: typer.Context,
    home: Annotated[
        Path | None,
        typer.Option(envvar="FEEDPOST_HOME", metavar="DIR", help="The folder that holds everything."),
    ] = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Read your feeds in any mail client. Start with: feedpost serve"""
    context.obj = home


def open_app(context: typer.Context) -> "App":
    from gateway.app import App

    return context.with_resource(App.open(context.obj))
