"""Many items as one message, with a table of contents."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from gateway.compose import page
from gateway.compose.article import Article


@dataclass(frozen=True, slots=True)
class Piece:
    feed_title: str
    subject: str
    article: Article


def write(title: str, pieces: Sequence[Piece]) -> Article:
    """Writes a digest. A piece with no HTML is a headline, whose text is the address that it links to."""
    numbered = list(enumerate(pieces, 1))
    whole = [(n, piece) for n, piece in numbered if piece.article.html]
    contents = "".join(
        f'<li dir="auto">{_entry(n, piece)}<span style="{page.MUTED}"> ({escape(piece.feed_title)})</span></li>\n'
        for n, piece in numbered
    )
    sections = (
        f'<div dir="auto" style="margin-top:2em;padding-top:1em;border-top:4px solid {page.LINE}">'
        f'<a name="item{n}" id="item{n}"></a>{piece.article.html}</div>'
        for n, piece in whole
    )
    lines = (
        f"{n:>3}. {piece.subject} ({piece.feed_title})" + ("" if piece.article.html else f"\n     {piece.article.text}")
        for n, piece in numbered
    )
    text = ["\n".join([title, "", *lines]), *(f"{f' {n} ':=^60}\n\n{piece.article.text}" for n, piece in whole)]
    return Article("\n\n".join(text), "\n".join([page.heading(escape(title)), f"<ol>{contents}</ol>", *sections]))


def _entry(number: int, piece: Piece) -> str:
    return page.anchor(f"#item{number}" if piece.article.html else piece.article.text, escape(piece.subject))
