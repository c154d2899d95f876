"""What to type into a mail client."""

import socket

from gateway import accounts
from gateway.app import App
from gateway.settings import Listener
from mailstore.access.gate import is_loopback


def facts(app: App) -> dict[str, object]:
    settings = app.settings
    found: dict[str, object] = {
        "user": app.account.name,
        "password": accounts.password(app.home),
        "address": app.account.address,
        "control_address": settings.control.address,
        "maildir": str(app.maildir.root),
    }
    for name, listener in (("imap", settings.imap), ("smtp", settings.smtp), ("nntp", settings.nntp)):
        found |= {
            f"{name}_host": host(listener),
            f"{name}_port": listener.port,
            f"{name}_tls_port": listener.tls_port,
        }
    return found


def instructions(app: App, show_password: bool) -> str:
    password = accounts.password(app.home) or "unknown; 'feedpost account --new-password' makes a new one"
    rows = [
        ("Email address", app.account.address),
        ("User name", app.account.name),
        ("Password", password if show_password else "shown by 'feedpost account'"),
        ("Outgoing (SMTP)", _server(app.settings.smtp)),
        ("Maildir", str(app.maildir.root)),
    ]
    lines = "\n".join(f"  {label:<17}{value}" for label, value in rows)
    return (
        f"Add this account to your mail client:\n\n{lines}\n\n"
        f"Then mail an OPML file, or 'subscribe ADDRESS', to {app.settings.control.address}."
    )


def host(listener: Listener) -> str:
    return socket.gethostname() if listener.host in ("0.0.0.0", "::") else listener.host


def _server(listener: Listener) -> str:
    if not listener.enabled:
        return "turned off"
    if listener.tls_port:
        return f"{host(listener)}, port {listener.tls_port}, security: SSL/TLS"
    return f"{host(listener)}, port {listener.port}, security: {'none' if is_loopback(listener.host) else 'STARTTLS'}"
