import os
import subprocess

from tests.support.environment import eventually, require
from tests.support.program import text_of
from tests.support.terminal import Terminal

_KEYS = [
    "<change-folder>=News<enter><sort-mailbox>d",
    "1<enter><display-message><exit>",
    "2<enter><toggle-new><sync-mailbox>2<enter><toggle-new>",
    "3<enter><flag-message>",
    "4<enter><copy-message><kill-line>=Saved<enter>",
    "5<enter><save-message><kill-line>=Saved<enter>",
    "6<enter><delete-message><sync-mailbox><quit>",
]


def neomutt(feedpost, tmp_path, *arguments):
    require("neomutt")
    (tmp_path / "rc").write_text(feedpost("account", "--client", "neomutt").out)
    return ["neomutt", "-n", "-F", tmp_path / "rc", *arguments]


def test_neomutt_with_the_printed_configuration(feedpost, chores, tmp_path):
    quiet = "set delete=yes confirm_append=no confirm_create=no mark_old=no sleep_time=0"
    with Terminal(neomutt(feedpost, tmp_path, "-e", quiet, "-e", f"push '{''.join(_KEYS)}'"), tmp_path) as terminal:
        terminal.wait_for_exit()
    chores.check()
    assert chores.flags(".Trash").keys() == {"Post 6"}


def test_neomutt_sends_a_command(feedpost, chores, tmp_path):
    command = neomutt(feedpost, tmp_path, "-s", "list", "feeds")
    subprocess.run(command, input=b"\n", env=os.environ | {"HOME": str(tmp_path)}, timeout=60, check=True)
    [answer] = eventually(lambda: [each for each in feedpost.messages("") if each["Subject"] == "Re: list"])
    assert "You follow 1 feed" in text_of(answer)
