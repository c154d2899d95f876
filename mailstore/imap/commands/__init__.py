"""The commands. Each takes the session and its arguments, and returns the text of its OK, or None for the usual one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto

from mailstore.imap.commands import (
    access,
    fetch,
    folders,
    general,
    listing,
    search,
    selecting,
    store,
    transfer,
)
from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session


class State(Enum):
    ANY = auto()
    ANONYMOUS = auto()
    LOGGED_IN = auto()
    SELECTED = auto()


@dataclass(frozen=True, slots=True)
class Command:
    run: Callable[[Session, Scanner], Awaitable[str | None]]
    """Returns the empty string if it has sent its own OK."""
    state: State
    uses_numbers: bool = False
    """No EXPUNGE may be sent in reply to it."""
    checks: bool = False
    """The folder is looked at first, however large it is."""
    leaves_folder: bool = False
    announces: bool = False
    """New folders are named in reply to it."""


COMMANDS = {
    "CAPABILITY": Command(general.capability, State.ANY),
    "NOOP": Command(general.noop, State.ANY, checks=True, announces=True),
    "ID": Command(general.identify, State.ANY),
    "LOGOUT": Command(general.logout, State.ANY, leaves_folder=True),
    "STARTTLS": Command(access.start_tls, State.ANONYMOUS),
    "LOGIN": Command(access.login, State.ANONYMOUS),
    "AUTHENTICATE": Command(access.authenticate, State.ANONYMOUS),
    "COMPRESS": Command(access.compress, State.LOGGED_IN),
    "NAMESPACE": Command(general.namespace, State.LOGGED_IN),
    "IDLE": Command(general.idle, State.LOGGED_IN, checks=True),
    "SELECT": Command(selecting.select, State.LOGGED_IN, leaves_folder=True),
    "EXAMINE": Command(selecting.examine, State.LOGGED_IN, leaves_folder=True),
    "CREATE": Command(folders.create, State.LOGGED_IN),
    "DELETE": Command(folders.delete, State.LOGGED_IN),
    "RENAME": Command(folders.rename, State.LOGGED_IN),
    "SUBSCRIBE": Command(folders.subscribe, State.LOGGED_IN),
    "UNSUBSCRIBE": Command(folders.unsubscribe, State.LOGGED_IN),
    "STATUS": Command(folders.status, State.LOGGED_IN),
    "LIST": Command(listing.list_folders, State.LOGGED_IN),
    "LSUB": Command(listing.list_subscribed, State.LOGGED_IN),
    "APPEND": Command(transfer.append, State.LOGGED_IN),
    "CHECK": Command(general.noop, State.SELECTED, checks=True),
    "CLOSE": Command(selecting.close, State.SELECTED, leaves_folder=True),
    "UNSELECT": Command(selecting.unselect, State.SELECTED, leaves_folder=True),
    "EXPUNGE": Command(selecting.expunge, State.SELECTED, checks=True),
    "SEARCH": Command(search.search, State.SELECTED, uses_numbers=True),
    "FETCH": Command(fetch.fetch, State.SELECTED, uses_numbers=True, announces=True),
    "STORE": Command(store.store, State.SELECTED, uses_numbers=True),
    "COPY": Command(transfer.copy, State.SELECTED),
    "MOVE": Command(transfer.move, State.SELECTED),
}
UID_COMMANDS = {"EXPUNGE", "SEARCH", "FETCH", "STORE", "COPY", "MOVE"}
