"""What a mail or news client needs to reach the built-in servers."""

import socket

from gateway.common.model import Server
from gateway.config.settings import ServerSettings
from gateway.context.app import App
from mailstore.access.limits import is_loopback


def server(listener: ServerSettings) -> Server:
    host = socket.gethostname() if listener.host in ("0.0.0.0", "::") else listener.host
    if listener.tls_port:
        return Server(host, listener.tls_port, "SSL/TLS")
    return Server(host, listener.port, "none" if is_loopback(listener.host) else "STARTTLS")


def client_settings(app: App, password: str) -> list[tuple[str, str]]:
    """Returns the fields of a client's account form, each with what goes into it."""
    return [
        ("Email address", app.account.address),
        ("User name", app.account.name),
        ("Password", password),
        ("Incoming (IMAP)", _describe(app.settings.imap)),
        ("Outgoing (SMTP)", _describe(app.settings.smtp)),
        ("News (NNTP)", _describe(app.settings.nntp)),
        ("Authentication", "normal password"),
    ]


def _describe(listener: ServerSettings) -> str:
    host, port, security = server(listener)
    return f"{host}, port {port}, security: {security}" if listener.enabled else "turned off"
