"""Items as complete messages."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import formatdate

from gateway import markup, urls
from gateway.compose import article, mime
from gateway.model import DOMAIN, Item

_MAX_SUBJECT = 1000
_MAX_KEYWORDS = 50
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8}){0,3}")


@dataclass(frozen=True, slots=True)
class Sender:
    """What all of a feed's messages have in common."""

    title: str
    handle: str
    language: str
    reader_address: str
    control_address: str
    takes_mail: bool = True
    """Whether a reply reaches the control address."""
    unsubscribe_folder: str = "Unsubscribe"

    @property
    def unsubscribe_link(self) -> str:
        return f"mailto:{self.control_address}?subject=unsubscribe%20{self.handle}" if self.takes_mail else ""

    @property
    def unsubscribe_advice(self) -> str:
        reply = "reply with “unsubscribe”, or " if self.takes_mail else ""
        return f"To end this feed, {reply}move this message to the folder {self.unsubscribe_folder}."


def handle(url: str, title: str, key: bytes) -> str:
    name = title.lower() if title and title.isascii() else urls.host(url).removeprefix("www.")
    slug = re.sub("[^a-z0-9]+", "-", name)[:30].strip("-") or "feed"
    return f"{slug}-{hmac.digest(key, url.encode(), 'sha256').hex()[:8]}"


def message_id(key: bytes, *identifiers: object) -> str:
    return f"<{hmac.digest(key, repr(identifiers).encode(), 'sha256').hex()[:32]}@{DOMAIN}>"


def date(item: Item, position: int, now: float) -> float:
    """With no date that can be true, the first in the feed is the newest."""
    return item.date.timestamp() if item.date and item.date.timestamp() <= now else int(now) - position


def subject(item: Item) -> str:
    if item.title:
        return markup.shortened(item.title, _MAX_SUBJECT)
    opening = markup.shortened(markup.one_line(markup.visible_text(item.html)), 80)
    return opening or item.link or next((each.url for each in item.enclosures), "(no title)")


def for_item(item: Item, sender: Sender, identifier: str, sent: float, references: Sequence[str] = ()) -> bytes:
    language = (item.language or sender.language).strip().replace("_", "-")
    language = language if _LANGUAGE.fullmatch(language) else ""
    body = article.write(item, sender.title, language, sender.unsubscribe_advice)
    link, name = mime.link(item.link), mime.phrase(sender.title)
    headers = {
        "From": f"{name} <{sender.handle}@{DOMAIN}>",
        "To": sender.reader_address,
        "Reply-To": f"feedpost <{sender.control_address}>",
        "Subject": mime.text(subject(item)),
        "Date": formatdate(sent).replace("-0000", "+0000"),
        "Message-ID": identifier,
        "In-Reply-To": references[-1] if references else "",
        "References": "\n ".join(references),
        "List-Id": f"{name} <{sender.handle}.{DOMAIN}>",
        "List-Unsubscribe": sender.unsubscribe_link and f"<{sender.unsubscribe_link}>",
        "Content-Base": link,
        "Archived-At": link and f"<{link}>",
        "Keywords": mime.phrases(item.tags[:_MAX_KEYWORDS]),
        "Content-Language": language,
        "Auto-Submitted": "auto-generated",
    }
    parts = [mime.text_part("plain", body.text), mime.text_part("html", body.html)]
    return mime.message(headers, mime.multipart("alternative", parts))
