"""LIST, NEWGROUPS and NEWNEWS."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from mailstore.nntp.group import SERVER_NAME, Group
from mailstore.nntp.session import BAD_SYNTAX, Refusal, Session
from mailstore.nntp.spool import Spool

# Bytes: and Lines:, not :bytes and :lines, or slrn asks for each article's head.
_OVERVIEW_FORMAT = ("Subject:", "From:", "Date:", "Message-ID:", "References:", "Bytes:", "Lines:", "Xref:full")


def _active(group: Group) -> str:
    return f"{group.name} {group.highest} {group.lowest} n"


_LISTS: dict[str, Callable[[Spool, str], Iterable[str]]] = {
    "ACTIVE": lambda spool, wildmat: (_active(group) for _, group in spool.groups(wildmat)),
    "ACTIVE.TIMES": lambda spool, wildmat: (
        f"{it.name} {it.created:.0f} {SERVER_NAME}" for it in spool.listed(wildmat)
    ),
    "NEWSGROUPS": lambda spool, wildmat: (f"{it.name}\t{it.description}" for it in spool.listed(wildmat)),
    "SUBSCRIPTIONS": lambda spool, wildmat: (it.name for it in spool.listed(wildmat)),
    "OVERVIEW.FMT": lambda spool, _: _OVERVIEW_FORMAT,
    "HEADERS": lambda spool, _: (":", ":bytes", ":lines"),
}
KEYWORDS = tuple(_LISTS)


async def list_(session: Session, arguments: list[str]) -> None:
    keyword = arguments[0].upper() if arguments else "ACTIVE"
    wildmat = arguments[1] if arguments[1:] else "*"
    has_bad_argument = arguments[1:] and (
        keyword == "OVERVIEW.FMT" or (keyword == "HEADERS" and wildmat.upper() not in ("MSGID", "RANGE"))
    )
    if keyword not in _LISTS or has_bad_argument:
        raise Refusal("501 There is no such list")
    lines = await session.run(lambda: [line.encode() for line in _LISTS[keyword](session.readable, wildmat)])
    await session.say_block("215 The list follows", lines)


async def new_groups(session: Session, arguments: list[str]) -> None:
    since = _moment(arguments)
    groups = await session.run(
        lambda: [group for listed, group in session.readable.groups() if listed.created >= since]
    )
    await session.say_block("231 New groups follow", (_active(group).encode() for group in groups))


async def new_news(session: Session, arguments: list[str]) -> None:
    since = _moment(arguments[1:])
    groups = await session.run(lambda: [group for _, group in session.readable.groups(arguments[0])])
    found = (each.message_id if each.arrived >= since else b"" for group in groups for each in group.articles)
    await session.say_block("230 New articles follow", found)


def _moment(arguments: list[str]) -> float:
    written = re.fullmatch(
        r"(\d{2}|\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)( GMT| UTC)?", " ".join(arguments).upper(), re.ASCII
    )
    if not written:
        raise Refusal(BAD_SYNTAX)
    year, month, day, hour, minute, second = map(int, written.groups()[:6])
    if len(written[1]) == 2:  # the latest such year that is not in the future
        this_year = datetime.now(UTC).year
        year = this_year - (this_year - year) % 100
    try:
        moment = datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC if written[7] else None)
    except ValueError:
        raise Refusal(BAD_SYNTAX) from None
    return moment.timestamp() if 1971 <= year < 3000 else 0 if year < 1971 else float("inf")
