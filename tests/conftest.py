import ssl

import pytest
import trustme
from hypothesis import HealthCheck, settings

from tests.support import environment
from tests.support.program import Feedpost
from tests.support.remote import LAYOUTS, Account
from tests.support.site import Site

environment.isolate()
settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def other_site():
    with Site("127.0.0.2") as served:
        yield served


@pytest.fixture
def feedpost(tmp_path):
    """Audits the store when the test ends, unless the test has set `damaged`."""
    program = Feedpost(tmp_path / "home")
    yield program
    if (program.home / "feedpost.db").exists() and not getattr(program, "damaged", False):
        program("check")


class Authority:
    def __init__(self, directory):
        self._issuer = trustme.CA()
        self.root, self.certificate, self.key = (directory / name for name in ("ca.pem", "cert.pem", "key.pem"))
        self._issuer.cert_pem.write_to_path(self.root)
        self.issue()

    def issue(self, *names):
        issued = self._issuer.issue_cert(*names or ("localhost", "127.0.0.1"))
        issued.cert_chain_pems[0].write_to_path(self.certificate)
        issued.private_key_pem.write_to_path(self.key)

    def server_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def client_context(self):
        return ssl.create_default_context(cafile=self.root)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture(params=LAYOUTS)
def remote(request, feedpost, authority, tmp_path):
    """feedpost delivers to it: over implicit TLS in one layout, and over STARTTLS in the other."""
    account = Account(tmp_path, authority, request.param)
    account.start()
    place = (
        f"imaps://reader@localhost:{account.tls_port}"
        if request.param == "dots"
        else f"imap://reader@localhost:{account.port}"
    )
    feedpost.configure(deliver__url=place + "/Feeds", deliver__password="secret")
    feedpost.env["SSL_CERT_FILE"] = str(authority.root)
    yield account
    account.stop()
