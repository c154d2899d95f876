"""What the server's owner tells it: which folders are groups, and which messages may be shown."""

from typing import NamedTuple, Protocol

from mailstore.maildir.names import Folder


class Listed(NamedTuple):
    name: str
    folder: Folder
    description: str
    created: float
    reserved: int
    """The highest number ever given out."""


class Catalogue(Protocol):
    """Tells the server about an account's groups and articles. Its methods may block."""

    def groups(self) -> list[Listed]: ...

    def reserve(self, name: str, highest: int) -> None:
        """Records the group's highest article number, which lasts even when the group's own index is lost."""

    def is_article(self, fields: dict[bytes, bytes]) -> bool:
        """Returns whether to show a message; private mail moved into the folder is not. Field names are lower case."""
