"""Changes how the operator's mail reaches its reader. Only `setup` calls this, as it changes the machine's settings."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr, ValidationError

from gateway.common.errors import UserError
from gateway.config import certificate, settings, writing
from gateway.config.certificate import Issued
from gateway.config.settings import Deliver
from gateway.context.app import App
from gateway.deliver import credentials
from gateway.maintenance import renewal
from mailstore import durable

TLS_PORTS = {"imap": 2993, "smtp": 2465}
_SECRETS = ("password", "password_command", "token_command", "password_file", "password_keyring")
_OF_A_ROUTE = ("url", "to", "from", "commands_since", *_SECRETS)


def trial(app: App, values: Mapping[str, object], password: str = "") -> App:
    """Returns the `App` with another destination, which is not stored. With no password, the settings' own is used."""
    old = app.settings.deliver.model_dump(by_alias=True, exclude_unset=True)
    kept = {key: value for key, value in old.items() if key not in _OF_A_ROUTE or (key in _SECRETS and not password)}
    try:
        chosen = Deliver.model_validate(kept | dict(values) | ({"password": SecretStr(password)} if password else {}))
    except ValidationError as error:
        raise UserError(
            f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from None
    return replace(app, settings=app.settings.model_copy(update={"deliver": chosen})).of(app.account)


def login_in(url: str) -> tuple[str, str]:
    """Returns the user and the host in a server's address. Raises UserError for one that holds a password."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UserError("Write the server like imaps://user@host, smtps://user@host or sendmail:PATH.") from None
    if parts.password:
        raise UserError("Leave the password out of the server's address. setup asks for it.")
    return unquote(parts.username or ""), parts.hostname or ""


def has_password_for(app: App, url: str) -> bool:
    """Returns whether the settings have a secret that is meant for this server."""
    deliver = app.settings.deliver
    is_set = any(getattr(deliver, each) for each in _SECRETS)
    return is_set and (
        not deliver.url or (not urlsplit(deliver.url).password and login_in(deliver.url) == login_in(url))
    )


def keep_password(app: App, url: str, password: str, *, in_keyring: bool) -> dict[str, object] | None:
    """Stores the password, and returns the settings that name its place. Returns None if there is no keyring."""
    values: dict[str, object] = dict.fromkeys(_SECRETS)
    if not in_keyring:
        durable.replace_file(app.home.mail_password, password.encode() + b"\n")
        return values | {"password_file": app.home.mail_password.name}
    if not credentials.put_in_keyring(*login_in(url), password):
        return None
    app.home.mail_password.unlink(missing_ok=True)
    return values | {"password_keyring": True}


def consent(app: App) -> datetime:
    return app.settings.deliver.commands_since or datetime.fromtimestamp(int(app.database.now()), UTC)


def store(app: App, values: Mapping[str, object]) -> App:
    """Makes this the route. Without a `url`, the mail goes to the home's Maildir again."""
    unset = _OF_A_ROUTE if not values.get("url") else [each for each in _OF_A_ROUTE if each not in _SECRETS]
    if not values.get("url"):
        app.home.mail_password.unlink(missing_ok=True)
    return _changed(
        app, {f"deliver.{key}": value or None for key, value in (dict.fromkeys(unset) | dict(values)).items()}
    )


def provide_certificate(app: App, names: Sequence[str]) -> Issued | None:
    """Makes a certificate, unless one with these names will do. Returns None if the operator has one of their own."""
    if app.settings.tls.certificate and not renewal.uses_own_certificate(app):
        return None
    issued = certificate.of(app.home)
    if not issued or issued.is_near_expiry or not {each.lower() for each in names} <= set(issued.names):
        issued = certificate.issue(
            app.home, [*names, *(issued.names if issued and not names else ()), *certificate.machine_names()]
        )
    renewal.announce(app, issued)
    return issued


def open_ports(app: App, *, is_wanted: bool) -> App:
    """Opens or closes the TLS ports. The others stay on loopback, for the clients on this machine."""
    values: dict[str, object] = {}
    if is_wanted and not app.settings.tls.certificate:
        files = {"certificate": app.home.certificate, "key": app.home.certificate_key}
        values |= {f"tls.{key}": path.relative_to(app.home.path).as_posix() for key, path in files.items()}
    for name, port in TLS_PORTS.items():
        server = getattr(app.settings, name)
        if is_wanted:
            values |= {f"{name}.tls_port": server.tls_port or port, f"{name}.tls_host": server.tls_host or "0.0.0.0"}
        elif server.tls_host:
            values |= {f"{name}.tls_port": None, f"{name}.tls_host": None}
    return _changed(app, values)


def _changed(app: App, values: Mapping[str, object]) -> App:
    variables = {name.upper(): value for name, value in os.environ.items()}
    for key in ("deliver.url", "deliver.to", "deliver.from"):
        name = f"FEEDPOST_{key.upper().replace('.', '__')}"
        if key in values and variables.get(name, values[key] or "") != (values[key] or ""):
            raise UserError(f"The variable {name} would override that. Unset it, and run setup again.")
    writing.change(app.home, values)
    return replace(app, settings=settings.load(app.home.config)).of(app.account)
