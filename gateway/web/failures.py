"""Puts the failures of a request into words."""

import errno
import ssl
from collections.abc import Iterator
from http import HTTPStatus

import httpx

from gateway.common.errors import FetchError, Unreachable
from gateway.config import trust

_OFFLINE = {errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL}
_REMEDIES = {
    401: "Give it a login with: feedpost set FEED user=NAME password=SECRET",
    403: "The site may want a login or a header, or may refuse feed readers",
    404: "Check the address, or look on the site for a new one",
    407: "Put the proxy's login in fetch.proxy",
    410: "It is no longer polled; remove it, or try again with: feedpost resume FEED",
}


def of_status(status: int) -> str:
    try:
        answer = f"the server answered {status} {HTTPStatus(status).phrase}"
    except ValueError:
        answer = f"the server answered {status}"
    return f"{answer}. {_REMEDIES[status]}" if status in _REMEDIES else answer


def of_transport(error: Exception, host: str, *, proxied: bool) -> FetchError:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FetchError(f"the TLS certificate of {host} is not trusted ({cause.verify_message}). {trust.ADVICE}")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        if any(isinstance(cause, ssl.SSLError) for cause in causes):
            return FetchError(f"TLS with {host} failed. The site may be plain http")
        if proxied:
            return Unreachable("the proxy cannot be reached. Check fetch.proxy or the proxy variables")
        if isinstance(error, httpx.ConnectTimeout) or any(getattr(each, "errno", 0) in _OFFLINE for each in causes):
            return Unreachable(f"{host} cannot be reached. Check the network")
        return FetchError(f"{host} refused the connection")
    if isinstance(error, httpx.ProxyError):
        return FetchError(f"the proxy refused the request: {error}")
    return FetchError(f"the connection to {host} broke: {str(error)[:200] or type(error).__name__}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            yield from error.exceptions
        error = error.__cause__ or error.__context__
