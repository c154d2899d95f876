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
    several_feeds = len({piece.feed_title for piece in pieces}) > 1
    sources = [f" ({piece.feed_title})" if several_feeds else "" for piece in pieces]
    numbered = list(enumerate(zip(pieces, sources, strict=True), 1))
    contents = "".join(
        f'<li dir="auto"><a href="#item{n}">{escape(piece.subject)}</a>'
        f'<span style="{page.MUTED}">{escape(source)}</span></li>\n'
        for n, (piece, source) in numbered
    )
    sections = (
        f'<div dir="auto" style="margin-top:2em;padding-top:1em;border-top:4px solid {page.LINE}">'
        f'<a name="item{n}" id="item{n}"></a>{piece.article.html}</div>'
        for n, (piece, _) in numbered
    )
    text = [
        "\n".join([title, "", *(f"{n:>3}. {piece.subject}{source}" for n, (piece, source) in numbered)]),
        *(f"{f' {n} ':=^60}\n\n{piece.article.text}" for n, (piece, _) in numbered),
    ]
    return Article("\n\n".join(text), "\n".join([page.heading(escape(title)), f"<ol>{contents}</ol>", *sections]))
