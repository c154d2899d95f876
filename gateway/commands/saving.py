"""Files one page's article, to be read later."""

import asyncio
from dataclasses import replace
from urllib.parse import unquote

from sqlalchemy import Connection

from gateway.commands import assignments
from gateway.commands.results import Saved
from gateway.commands.session import Session
from gateway.common import markup, redaction, urls
from gateway.common.errors import NotAFeed, UserError
from gateway.common.model import FetchAccess, Item, OutgoingMessage, Response, Validators
from gateway.compose import messages, mime
from gateway.config import preferences
from gateway.context.scopes import Scopes
from gateway.refresh.drafts import Draft
from gateway.refresh.enrich import MAX_RECORDING_MEGABYTES
from gateway.state import outbox, saved

FOLDER = "Saved"


async def save(session: Session, typed: str) -> Saved:
    """Files the page's article with its pictures, or attaches a PDF. No page is saved twice."""
    app = session.app
    access = replace(assignments.access_for(typed), trusted=app.account.is_operator)
    keys = [_key(session, access.url)]
    if title := await asyncio.to_thread(app.database.reading, lambda db: saved.title_of(db, app.account.id, keys)):
        return Saved(title, is_new=False)
    fetched = await session.poller.fetcher.get(access.url, access, Validators())
    if not (response := fetched.response) or not isinstance(fetched.error, NotAFeed):
        cause = fetched.error or "it is a feed, which 'subscribe' follows"
        raise UserError(f"{redaction.of_address(access.url)} was not saved: {cause}.")
    keys.append(_key(session, response.url))
    draft = await _draft(session, response, access := replace(access, private=response.private), keys[0])
    async with session.poller.enricher.complete([draft] * draft.needs_fetching, access, asyncio.Event().wait):
        content = await asyncio.to_thread(draft.message, _pdf(response))

    def file(db: Connection) -> Saved:
        if is_new := not saved.title_of(db, app.account.id, keys):
            saved.add(db, app.account.id, set(keys), draft.item.title)
            outbox.add(db, app.account.id, [OutgoingMessage(FOLDER, draft.message_id, draft.date, content)])
        return Saved(draft.item.title, is_new)

    return await asyncio.to_thread(app.database.writing, file)


def _key(session: Session, url: str) -> str:
    return messages.message_id(session.app.account.message_key, "saved", urls.link_key(url.partition("#")[0]))


async def _draft(session: Session, response: Response, access: FetchAccess, message_id: str) -> Draft:
    app, site = session.app, urls.host(response.url).removeprefix("www.")
    item = Item(link=response.url, base=response.url, is_link=True)
    if not response.body.startswith(b"%PDF"):
        item = (await (await session.poller.fetcher.scraper(access, app.account.id)).extract(item, response)).item
        if not (item.html or item.enclosures):
            raise UserError(f"{redaction.of_address(access.url)} was not saved, since no article was found on it.")
    layers = await asyncio.to_thread(lambda: Scopes(app).around(FOLDER))
    chosen = replace(preferences.effective([], [each.values for each in layers]), full_text=False, digest=None)
    handle = messages.handle(f"saved:{site}", site, app.account.message_key)
    item = replace(item, title=item.title or _file_name(response) or site, is_link=False)
    return Draft(
        item, session.destination.sender(site, handle, is_one_feed=False), chosen, message_id, app.database.now()
    )


def _file_name(response: Response) -> str:
    return markup.one_line(unquote(response.url.partition("?")[0].rstrip("/").rpartition("/")[2]))


def _pdf(response: Response) -> list[bytes]:
    if not response.body.startswith(b"%PDF"):
        return []
    if len(response.body) > MAX_RECORDING_MEGABYTES * 2**20:
        raise UserError(f"The PDF was not saved, since it is larger than {MAX_RECORDING_MEGABYTES} MB.")
    name = "".join(
        each if each.isascii() and each.isalnum() else "-" for each in _file_name(response).removesuffix(".pdf")
    )
    return [mime.attachment(f"{name[:80].strip('-') or 'document'}.pdf", "application/pdf", response.body)]
