"""Where an account's mail goes, and its limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gateway.common import durations
from gateway.common.errors import UserError
from gateway.common.model import Account
from gateway.config.home import Home
from gateway.config.settings import Accounts, Deliver, Settings
from mailstore.maildir.store import Maildir
from mailstore.remote.account import Address

SHARED_STORE_FOLDER = "Feeds"
"""In a store that also holds the user's other mail, we keep to this folder."""
_NAME = "{name}"
_DELIVER = "deliver_"
_USUAL_PORTS = (143, 993)


@dataclass(frozen=True)
class AccountConfig:
    deliver: Deliver
    maildir: Maildir
    remote: Address | None
    max_feeds: int | None = None
    max_connections: int | None = None
    min_every: int = durations.SHORTEST_INTERVAL
    problem: str = ""
    """Why its destination cannot be used. Its mail waits, and the other accounts go on."""

    @classmethod
    def of_operator(cls, home: Home, settings: Settings) -> "AccountConfig":
        if (template := settings.accounts.deliver_url) and _NAME not in template:
            raise UserError(f"accounts.deliver_url must hold {_NAME}, or all accounts would share one mailbox.")
        return cls(settings.deliver, *_place(home, home.maildir, settings.deliver, "deliver."))

    @classmethod
    def of(cls, home: Home, settings: Settings, account: Account) -> "AccountConfig":
        operators = cls.of_operator(home, settings)
        if account.is_operator:
            return operators
        chosen, own = _chosen(settings, account.overrides), home.of_account(account.name) / "Maildir"
        deliver, limits = _deliver(chosen, account.name), (chosen.max_feeds, chosen.max_connections, chosen.min_every)
        try:
            config = cls(deliver, *_place(home, own, deliver, _DELIVER), *limits)
            if not config.overlaps(operators):
                return config
            problem = f"The mail of the operator goes to {operators.destination}. Choose another place."
        except UserError as error:
            problem = str(error)
        return cls(deliver, Maildir(own), None, *limits, problem)

    def overlaps(self, other: "AccountConfig") -> bool:
        """One inside the other counts too, as each account acts on all that is below its top folder."""
        return self._key.startswith(other._key) or other._key.startswith(self._key)

    @cached_property
    def _key(self) -> str:
        if (remote := self.remote) is None:
            return f"{self.maildir.root.resolve().as_posix()}/"
        port = "" if remote.port in _USUAL_PORTS else remote.port
        return f"{remote.user}@{remote.host}:{port}/{'/'.join(remote.top)}/".lower()

    @property
    def destination(self) -> str:
        return str(self.remote or self.maildir.root)

    def require_interval(self, every: int | None) -> None:
        if every and every < self.min_every:
            raise UserError(f"The shortest interval for this account is {durations.spell(self.min_every)}.")

    def has_room_for(self, feeds: int) -> bool:
        return self.max_feeds is None or feeds <= self.max_feeds

    def require_room_for(self, feeds: int) -> None:
        if not self.has_room_for(feeds):
            raise UserError(f"This account may follow {self.max_feeds:,} feeds at most. Remove one first.")


def min_every(settings: Settings, own: Mapping[str, Any]) -> int:
    return _chosen(settings, own).min_every


def _chosen(settings: Settings, own: Mapping[str, Any]) -> Accounts:
    # The login for the usual server must not be sent to a server of the account's own.
    blanks = {_DELIVER + key: value for key, value in Deliver() if "deliver_url" in own}
    parsed = Accounts.model_validate(own)
    return settings.accounts.model_copy(update=blanks | {key: getattr(parsed, key) for key in own})


def _deliver(config: Accounts, name: str) -> Deliver:
    values = {key: getattr(config, _DELIVER + key) for key in Deliver.model_fields}
    named = {key: each.replace(_NAME, name) for key, each in values.items() if isinstance(each, str)}
    return Deliver.model_validate(values | named)


def _place(home: Home, own: Path, deliver: Deliver, prefix: str) -> tuple[Maildir, Address | None]:
    scheme, _, path = deliver.url.partition(":")
    if not deliver.url:
        return Maildir(own), None
    if scheme.lower() in ("imap", "imaps"):
        return Maildir(own), _remote(deliver, prefix)
    if scheme.lower() != "maildir" or not path:
        raise UserError(f"{prefix}url: write maildir:PATH, imaps://user@host/Feeds or imap://user@host/Feeds.")
    root = home.locate(path.removeprefix("//"))
    return Maildir(own) if root.resolve() == own.resolve() else Maildir(root, top=(SHARED_STORE_FOLDER,)), None


def _remote(deliver: Deliver, prefix: str) -> Address:
    try:
        address = Address.parse(deliver.url, SHARED_STORE_FOLDER)
    except ValueError:
        raise UserError(
            f"{prefix}url: write it like imaps://user@host/Feeds, with a folder other than INBOX."
        ) from None
    if not (
        deliver.password.get_secret_value() or address.password or deliver.password_command or deliver.token_command
    ):
        raise UserError(f"{prefix}url needs {prefix}password, {prefix}password_command or {prefix}token_command.")
    return address
