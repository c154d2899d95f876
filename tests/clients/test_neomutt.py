import os
import pty
import select
import subprocess

from tests.support.environment import eventually, require
from tests.support.program import text_of

_KEYS = [
    "<change-folder>=News<enter><sort-mailbox>d",
    "1<enter><display-message><exit>",
    "2<enter><toggle-new><sync-mailbox>2<enter><toggle-new>",
    "3<enter><flag-message>",
    "4<enter><copy-message><kill-line>=Saved<enter>",
    "5<enter><save-message><kill-line>=Saved<enter>",
    "6<enter><delete-message><sync-mailbox><quit>",
]


def neomutt(feedpost, tmp_path, *arguments, **options):
    require("neomutt")
    (tmp_path / "rc").write_text(feedpost("account", "--client", "neomutt").out)
    environment = os.environ | {
        "HOME": str(tmp_path),
        "TERM": "xterm",
        "LANG": "C.UTF-8",
        "LINES": "50",
        "COLUMNS": "140",
    }
    return subprocess.Popen(["neomutt", "-n", "-F", tmp_path / "rc", *arguments], env=environment, **options)


def test_neomutt_with_the_printed_configuration(feedpost, chores, tmp_path):
    ours, theirs = pty.openpty()
    quiet = "set delete=yes confirm_append=no confirm_create=no mark_old=no sleep_time=0"
    keys = f"push '{''.join(_KEYS)}'"
    process = neomutt(feedpost, tmp_path, "-e", quiet, "-e", keys, stdin=theirs, stdout=theirs, stderr=theirs)
    screen = bytearray()

    def has_ended():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return process.poll() is not None

    try:
        eventually(has_ended, 60)
    finally:
        process.kill()
        print(screen.decode(errors="replace"))
    chores.check()
    assert chores.flags(".Trash").keys() == {"Post 6"}


def test_neomutt_sends_a_command(feedpost, chores, tmp_path):
    process = neomutt(feedpost, tmp_path, "-s", "list", "feeds", stdin=subprocess.PIPE)
    process.communicate(b"\n", timeout=60)
    [answer] = eventually(lambda: [each for each in feedpost.messages("") if each["Subject"] == "Re: list"])
    assert "You follow 1 feed" in text_of(answer)
