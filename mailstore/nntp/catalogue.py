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
    """Its methods may block."""

    def groups(self) -> list[Listed]: ...

    def reserve(self, name: str, highest: int) -> None:
        """Lasts even when the group's own index is lost."""

    def is_article(self, fields: dict[bytes, bytes]) -> bool:
        """False for private mail that was moved into the folder. The names of the fields are in lower case."""
