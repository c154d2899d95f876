"""An SMTP server on loopback that keeps what it takes, and answers as a test tells it to."""

import logging
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.environment import free_port
from tests.support.program import parse

logging.getLogger("mail.log").setLevel(logging.CRITICAL)
TO, FROM = "reader@example.org", "feeds@example.net"


def send_by(feedpost, url, **more):
    feedpost.configure(deliver__url=url, deliver__to=TO, deliver__from=FROM, **more)


class Received:
    def __init__(self):
        self.port, self.envelopes, self.passwords = free_port(), [], []
        self.answer, self.to_recipient, self.hidden = lambda message, server: None, None, ()

    def messages(self):
        return [parse(each.original_content) for each in self.envelopes]

    def subjects(self):
        return [str(each["Subject"]) for each in self.messages()]

    def check(self, _server, _session, _envelope, _mechanism, login):
        self.passwords.append(login.password)
        return AuthResult(success=login.password == b"secret", handled=False)

    async def handle_EHLO(self, _server, session, _envelope, name, lines):
        session.host_name = name
        return [each for each in lines if each[4:] not in self.hidden]

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        envelope.rcpt_tos.append(address)
        return self.to_recipient or "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        if refusal := self.answer(parse(envelope.original_content), server):
            return refusal
        self.envelopes.append(envelope)
        return "250 OK"


@contextmanager
def mail_server(**options):
    received = Received()
    settings = {"server_hostname": "localhost", "authenticator": received.check, "auth_require_tls": False}
    controller = Controller(received, "127.0.0.1", received.port, ready_timeout=30, **settings | options)
    controller.start()
    try:
        yield received
    finally:
        controller.stop()
