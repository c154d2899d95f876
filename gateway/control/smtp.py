"""The SMTP entrance. It takes mail for the control address after AUTH or with the secret, and relays nothing."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

from gateway.common.model import DOMAIN
from gateway.context.app import App
from gateway.control import authority, request_parser
from mailstore.access.limits import MAX_FAILED_LOGINS, SECONDS_TO_LOG_IN, ClientSlot, Listener, LoginPutOff

_IDLE_SECONDS = 300

log = logging.getLogger(__name__)
# aiosmtpd logs every command, and warns about its own deprecated fields at each login.
logging.getLogger("mail.log").setLevel(logging.CRITICAL)

Accept = Callable[[int, bytes], Awaitable[None]]
"""Takes an account's id, and its message."""


class Connection(SMTP):
    line_length_limit = 2**20  # scripts attach a one-line OPML file without encoding it

    def __init__(self, app: App, accept: Accept, listener: Listener, *, encrypted: bool) -> None:
        self._listener = listener
        self._encrypted = encrypted
        self._slot: ClientSlot | None = None
        self._login_deadline: asyncio.TimerHandle | None = None
        super().__init__(
            _Handler(app, accept),
            hostname=DOMAIN,
            ident="feedpost",
            data_size_limit=request_parser.MAX_BYTES,
            enable_SMTPUTF8=True,
            timeout=_IDLE_SECONDS,
            tls_context=None if encrypted else listener.tls,
            auth_require_tls=listener.needs_tls and not encrypted,
            # aiosmtpd's authenticator cannot wait, so it only hands the login on to `_log_in`.
            authenticator=lambda *arguments: AuthResult(success=False, handled=False, auth_data=arguments[-1]),
            loop=asyncio.get_running_loop(),
        )

    @property
    def is_private(self) -> bool:
        return self._encrypted or not self._listener.needs_tls or bool(self.session and self.session.ssl)

    @property
    def account_id(self) -> int | None:
        """The id of the account that has logged in, if any. STARTTLS starts the session afresh."""
        account = self._slot.account if self._slot and self.session and self.session.authenticated else None
        return int(account) if account else None

    def allow_time(self) -> None:
        """Cancels the login deadline, for a client that has shown who it is."""
        if self._login_deadline:
            self._login_deadline.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self._slot is None:  # it is called again after STARTTLS
            assert isinstance(transport, asyncio.WriteTransport)
            self._slot = self._listener.admit(transport)
            if self._slot is None:
                transport.write(b"421 4.7.0 Too many connections. Try again later.\r\n")
                transport.close()
                return
            self._login_deadline = self.loop.call_later(SECONDS_TO_LOG_IN, transport.abort)
        super().connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        if self._slot and self._login_deadline:
            self._login_deadline.cancel()
            self._slot.end()
            self._slot = None
            super().connection_lost(error)

    async def auth_PLAIN(self, server: Any, args: list[str]) -> AuthResult:
        return await self._log_in(await super().auth_PLAIN(server, args))

    async def auth_LOGIN(self, server: Any, args: list[str]) -> AuthResult:
        return await self._log_in(await super().auth_LOGIN(server, args))

    async def _log_in(self, offered: AuthResult) -> AuthResult:
        slot, login = self._slot, offered.auth_data
        if slot is None or not isinstance(login, LoginPassword):
            return offered
        try:
            if await slot.log_in(login.login, login.password):
                self.allow_time()
                return AuthResult(success=True)
        except LoginPutOff as reason:
            await self.push(f"454 4.7.0 {reason}")
            return AuthResult(success=False, handled=True)
        await self.push("535 5.7.8 Wrong user name or password. If you run feedpost, 'feedpost account' shows them.")
        if slot.failures >= MAX_FAILED_LOGINS and self.transport:
            self.transport.close()
        return AuthResult(success=False, handled=True)


class _Handler:
    def __init__(self, app: App, accept: Accept) -> None:
        self._app = app
        self._address = app.settings.control.address
        self._accept = accept
        self._refusals = 0
        self._accounts: set[int] = set()

    async def handle_MAIL(
        self, server: Connection, session: Session, envelope: Envelope, sender: str, _: object
    ) -> str:
        if not session.authenticated:
            if not self._app.settings.control.from_outside:
                return "530 5.7.0 Log in first. If you run feedpost, 'feedpost account' shows how."
            if not server.is_private:
                return "530 5.7.0 Use STARTTLS first."
        envelope.mail_from, self._accounts = sender, set()
        return "250 2.1.0 OK"

    async def handle_RCPT(self, server: Connection, session: Session, envelope: Envelope, to: str, _: object) -> str:
        is_plain = server.account_id and to.lower() == self._address.lower()
        account = server.account_id if is_plain else await asyncio.to_thread(authority.owner_of_secret, self._app, to)
        if account and server.account_id in (None, account):
            server.allow_time()
            self._accounts.add(account)
            envelope.rcpt_tos = [to]
            return "250 2.1.5 OK"
        if session.authenticated:
            return (
                f"550 5.7.1 feedpost sends no mail on. It takes commands at {self._address} only; "
                "for other mail, choose your usual account as the sender."
            )
        self._refusals += 1
        if self._refusals >= MAX_FAILED_LOGINS and server.transport:
            server.loop.call_soon(server.transport.close)
        return "550 5.1.1 There is no such mailbox."

    async def handle_DATA(self, _: SMTP, session: Session, envelope: Envelope) -> str:
        if session.authenticated or envelope.mail_from != "<>":  # from outside, that is a bounce
            for account in self._accounts:
                await self._accept(account, envelope.original_content or b"")
        return "250 2.0.0 Accepted. The answer will arrive in your inbox."

    async def handle_exception(self, error: Exception) -> str:
        log.warning("A control message was not accepted: %s", error)
        return "451 4.3.0 feedpost cannot take this message now. Try again later."
