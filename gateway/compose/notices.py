"""The product's own mail: the welcome, and answers to commands."""

import email.policy
from collections.abc import Sequence
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from email.utils import formatdate
from html import escape

from gateway.compose import mime, page
from gateway.markup import one_line


@dataclass(frozen=True, slots=True)
class Section:
    """A paragraph, with a list or with lines to type below it."""

    text: str
    points: Sequence[str] = ()
    literal: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    file_name: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Notice:
    subject: str
    sections: Sequence[Section]
    attachments: Sequence[Attachment] = ()
    in_reply_to: str = ""
    """A valid Message-ID."""
    ancestors: Sequence[str] = ()
    """Those before it in its thread, oldest first."""


def write(notice: Notice, identifier: str, sent: float, reader_address: str, control_address: str) -> bytes:
    headers = {
        "From": mime.named("feedpost", control_address),
        "To": reader_address,
        "Subject": mime.text(notice.subject),
        "Date": formatdate(sent).replace("-0000", "+0000"),
        "Message-ID": identifier,
        "In-Reply-To": notice.in_reply_to,
        "References": "\n ".join(dict.fromkeys(filter(None, (*notice.ancestors, notice.in_reply_to)))),
        "Auto-Submitted": "auto-replied" if notice.in_reply_to else "auto-generated",
    }
    text = "\n\n".join(map(_text, notice.sections))
    html = page.document("\n".join(map(_html, notice.sections)), "en")
    body = mime.multipart("alternative", [mime.text_part("plain", text), mime.text_part("html", html)])
    files = [mime.attachment(each.file_name, each.media_type, each.content) for each in notice.attachments]
    return mime.message(headers, mime.multipart("mixed", [body, *files]) if files else body)


def subject_of(message: bytes) -> str:
    return str(BytesHeaderParser(policy=email.policy.default).parsebytes(message)["Subject"])


def _text(section: Section) -> str:
    lines = [one_line(section.text), *(f"  * {one_line(point)}" for point in section.points)]
    if section.literal:
        lines += ["", *(f"    {line}".rstrip() for line in section.literal.splitlines())]
    return "\n".join(lines)


def _html(section: Section) -> str:
    points = "".join(f"<li>{escape(one_line(point))}</li>\n" for point in section.points)
    literal = f"<pre>{escape(section.literal)}</pre>" if section.literal else ""
    return f"<p>{escape(one_line(section.text))}</p>{points and f'<ul>{points}</ul>'}{literal}"
