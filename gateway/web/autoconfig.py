"""Finds a mail address's servers: from known providers, its domain's autoconfig over HTTPS, or its DNS records."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import dns.asyncresolver
import dns.exception
from lxml import etree
from w3lib.encoding import html_to_unicode

from gateway.common.errors import FetchError
from gateway.common.model import FetchAccess
from gateway.config import providers
from gateway.config.providers import Provider
from gateway.feeds import xml
from gateway.web.client import Web

_SECONDS = 8
_HOST = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,250}[a-z0-9])?")
_SERVICES = {
    "imap": (("_imaps", "imaps"), ("_imap", "imap")),
    "smtp": (("_submissions", "smtps"), ("_submission", "smtp")),
}
_ADVICE = "If your account has two-factor login, make an app password in its security settings."


class Found(NamedTuple):
    url: str
    """Empty if the provider is known to have no such server."""
    source: str
    advice: str = _ADVICE
    is_sure: bool = True
    """Not if it rests on DNS alone, which can be forged, and leads to another domain."""
    login_question: str = ""
    """Asks for the user in `url`, if the address will not do."""


async def find(web: Web, address: str, protocol: str) -> Found | None:
    """Finds the server for `imap` or `smtp`."""
    domain = address.rpartition("@")[2]
    if provider := providers.of(address):
        return _of_provider(provider, address, protocol)
    for start in (f"https://autoconfig.{domain}", f"https://{domain}/.well-known/autoconfig"):
        url = f"{start}/mail/config-v1.1.xml?emailaddress={quote(address)}"
        with suppress(FetchError):
            response = await web.get_securely(url, FetchAccess(url, trusted=True), _SECONDS)
            server = read(response.body, address, protocol) if response.status == 200 else ""
            if server:
                return Found(server, f"the settings that {domain} publishes")
    for service, scheme in _SERVICES[protocol]:
        for record in sorted(
            await _records(f"{service}._tcp.{domain}", "SRV"), key=lambda each: (each.priority, -each.weight)
        ):
            host = str(record.target).lower().rstrip(".")
            if record.port and _HOST.fullmatch(host):
                is_within = f".{host}".endswith(f".{domain}")
                return Found(
                    _url(f"{scheme}://{host}:{record.port}", address), f"the DNS records of {domain}", is_sure=is_within
                )
    for record in await _records(domain, "MX"):
        if provider := providers.behind(str(record.exchange)):
            found = _of_provider(provider, address, protocol)
            return found._replace(is_sure=False, login_question=provider.login_question)
    return None


def with_user(url: str, user: str) -> str:
    """Returns a server's address with another login name."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{quote(user, safe='@+')}@{rest.rpartition('@')[2]}"


def read(body: bytes, address: str, protocol: str) -> str:
    """Returns the first server with TLS in Mozilla's autoconfig format, or an empty string."""
    local, _, domain = address.rpartition("@")
    placeholders = {"%EMAILADDRESS%": address, "%EMAILLOCALPART%": local, "%EMAILDOMAIN%": domain}
    with suppress(etree.XMLSyntaxError, ValueError):
        for server in xml.of_text(html_to_unicode(None, body)[1]).iter("incomingServer", "outgoingServer"):
            host, port, security, user = (
                re.sub("%EMAIL[A-Z]+%", lambda found: placeholders.get(found[0], ""), server.findtext(tag, "").strip())
                for tag in ("hostname", "port", "socketType", "username")
            )
            scheme = {"SSL": f"{protocol}s", "STARTTLS": protocol}.get(security.upper())
            is_valid = _HOST.fullmatch(host.lower()) and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16
            if server.get("type", "").lower() == protocol and scheme and is_valid and user.isprintable():
                return _url(f"{scheme}://{host.lower()}:{port}", user or address)
    return ""


def _of_provider(provider: Provider, address: str, protocol: str) -> Found:
    server = provider.imap if protocol == "imap" else provider.smtp
    return Found(server and _url(server, address, provider.top), provider.name, provider.advice)


def _url(server: str, user: str, top: str = "Feeds") -> str:
    url = with_user(server, user)
    return f"{url}/{top}" if server.startswith("imap") else url


async def _records(name: str, kind: str) -> list[Any]:
    try:
        return list(await dns.asyncresolver.resolve(f"{name}.", kind, lifetime=_SECONDS / 2))
    except (dns.exception.DNSException, OSError):
        return []
