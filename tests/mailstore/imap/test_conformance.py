"""Dovecot's transcripts. Dovecot runs them too, which tests the replayer."""

import pytest

from tests.support.dovecot import dovecot
from tests.support.environment import SHARED, shared
from tests.support.program import Feedpost
from tests.support.transcripts import Replay

TRANSCRIPTS = sorted(path for path in (SHARED / "imaptest").glob("*") if not path.suffix)


@pytest.fixture(scope="module", params=["feedpost", "dovecot"])
def server(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    if request.param == "dovecot":
        with dovecot(directory / "Maildir") as login:
            yield login
    else:
        program = Feedpost(directory / "home")
        with program.serving():
            yield program.login()


@shared("imaptest")
@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.name)
def test_transcript(server, path):
    Replay(path, server).run()


@pytest.mark.parametrize(
    "script",
    [
        "ok fetch 1 flags\n* 1 fetch (flags (\\seen))",
        "ok store 1 flags (\\seen \\draft)\n* 1 fetch (flags (\\seen))",
        "ok search all\n* search",
        "ok search all\n! search 1",
        "no noop",
        "ok fetch 1 body.peek[text]\n* 1 fetch (body[text] {{{\nother\n}}})",
    ],
    ids=range(6),
)
def test_the_replayer_notices_a_wrong_reply(server, tmp_path, script):
    (tmp_path / "default.mbox").write_text("From a@b  Fri Feb 22 17:06:23 2008\nSubject: s\n\nbody\n")
    (tmp_path / tmp_path.name).write_text(f"messages: 1\n\n{script}\n")
    with pytest.raises(AssertionError, match=" gave "):
        Replay(tmp_path / tmp_path.name, server).run()
