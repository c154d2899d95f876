"""CREATE, DELETE, RENAME, SUBSCRIBE, UNSUBSCRIBE and STATUS."""

from mailstore.imap import spelling
from mailstore.imap.errors import Bad
from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session
from mailstore.index.flags import SEEN
from mailstore.index.folder import NoSuchFolder, OpenFolder
from mailstore.maildir.names import Folder


def _only_folder(scanner: Scanner) -> Folder:
    name = scanner.space().folder()
    scanner.end()
    return name


async def create(session: Session, scanner: Scanner) -> None:
    await session.run(session.tree.create, _only_folder(scanner))


async def delete(session: Session, scanner: Scanner) -> None:
    await session.run(session.tree.delete, _only_folder(scanner))
    if session.selected and session.selected.folder.removed:
        session.unselect()


async def rename(session: Session, scanner: Scanner) -> None:
    await session.run(session.tree.rename, scanner.space().folder(), _only_folder(scanner))


async def subscribe(session: Session, scanner: Scanner) -> None:
    name, maildir = _only_folder(scanner), session.tree.maildir
    if not any(folder[: len(name)] == name for folder in await session.run(maildir.folders)):
        raise NoSuchFolder
    await session.run(maildir.subscribe, add=[name])


async def unsubscribe(session: Session, scanner: Scanner) -> None:
    await session.run(session.tree.maildir.subscribe, remove=[_only_folder(scanner)])


async def status(session: Session, scanner: Scanner) -> None:
    name = scanner.space().folder()
    wanted = scanner.space().parenthesised(scanner.word)
    scanner.end()
    counts = await session.run(lambda: _counts(session.tree.open(name)))
    if not wanted or not counts.keys() >= set(wanted):
        raise Bad(f"STATUS can tell {', '.join(counts)}.")
    values = " ".join(f"{key} {counts[key]}" for key in wanted)
    await session.say(f"STATUS {spelling.quoted(spelling.folder_name(name)).decode()} ({values})")


def _counts(folder: OpenFolder) -> dict[str, int]:
    with folder.lock:
        return {
            "MESSAGES": len(folder.messages),
            "RECENT": sum(uid >= folder.numbering.first_recent for uid in folder.messages),
            "UIDNEXT": folder.numbering.next_uid,
            "UIDVALIDITY": folder.numbering.validity,
            "UNSEEN": sum(SEEN not in message.letters for message in folder.messages.values()),
        }
