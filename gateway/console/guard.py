"""Refuses the requests that another site could have caused, and gives each response its protective headers."""

from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.common import urls

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "frame-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser would hide our own forms' Origin
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, is_our_name: Callable[[str], bool]) -> None:
        self._app = app
        self._is_our_name = is_our_name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, protected)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        origin = f"{scope['scheme']}://{headers.get('host', '')}"
        # A site could point its own name at this machine, and would then count as our origin.
        if urls.origin(origin) != origin or not self._is_our_name(urls.host(origin)):
            return PlainTextResponse("The console does not answer to that name. 'feedpost console' opens it.", 421)
        if scope["method"] not in ("GET", "HEAD") and headers.get("origin") != origin:
            return PlainTextResponse("Only the console's own pages may send it a form.", 403)
        return None
