"""The Maildir holds the truth, and UIDs last."""

import os
import shutil
import time

import pytest

from mailstore.index.tree import Tree
from mailstore.maildir.store import Maildir
from tests.support.dovecot import dovecot
from tests.support.imap import literal, mail, tokens
from tests.support.program import set_flags
from tests.support.site import post, rss


def drop(feedpost, name, date=None, directory=".Box/new"):
    """As another program delivers."""
    draft = feedpost.maildir / "tmp" / name
    draft.write_bytes(mail(name.partition(":")[0]).replace(b"\r", b""))
    if date:
        os.utime(draft, (date, date))
    return draft.rename(feedpost.maildir / directory / name)


@pytest.fixture
def client(login):
    with login.bare() as connection:
        connection("CREATE Box")
        connection("SELECT Box")
        yield connection


@pytest.mark.posix
def test_flags_are_the_letters_of_file_names_and_dovecot_reads_them(feedpost, client):
    drop(feedpost, "a:2,P", directory=".Box/cur")
    client("NOOP")
    client(r"STORE 1 FLAGS (\Seen \Flagged $label1)")
    client(r"STORE 1 -FLAGS.SILENT \Seen")
    assert [path.name for path in feedpost.files(".Box")] == ["a:2,FPa"]
    with dovecot(feedpost.maildir) as other, other.bare("Box") as theirs:
        assert theirs.flags() == {1: {r"\Flagged", "$label1"}}
        theirs("STORE 1 +FLAGS (Later)")
    assert "Later" in client("NOOP").text and client.flags() == {1: {r"\Flagged", "$label1", "Later"}}


def test_keywords_keep_their_names_across_folders_and_run_out_cleanly(client):
    client.append("INBOX", mail("x"), "(First)")
    client.append("Box", mail("y"), "(Second)")
    client("MOVE 1 INBOX")
    client("SELECT INBOX")
    assert client.flags()[3] == {"Second"}
    assert "\\*" not in client(f"STORE 1 +FLAGS ({' '.join(f'k{n}' for n in range(24))})").text
    assert "[LIMIT]" in client("STORE 1 +FLAGS (more)", "NO").text
    client.append("Box", mail("z"), "(Third)")
    client("SELECT Box")
    assert "COPYUID" in client("MOVE 1 INBOX").text


def test_changes_by_other_programs_are_seen_even_if_the_mtime_is_put_back(feedpost, client):
    first, second = drop(feedpost, "b", date=2000), drop(feedpost, "c", date=1000)
    assert "* 2 EXISTS" in client("NOOP").text and client.search("SUBJECT c") == [1]
    times = {path: path.stat() for path in (feedpost.maildir / ".Box").iterdir()}
    set_flags(first.rename(first.with_name("b,U=9")), "S")
    second.unlink()
    drop(feedpost, "a", date=500)
    for path, before in times.items():
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    client("NOOP")
    assert client.flags() == {2: {r"\Seen"}, 3: set()}


def test_an_idling_client_hears_of_a_new_item_and_of_an_edit(feedpost, site, login):
    feedpost("add", site.put("/feed", rss(1)))
    with login.bare("Unsorted") as client:
        client(r"STORE 1 +FLAGS (\Seen Keep)")
        client.send(b"t IDLE\r\n")
        assert client.response().startswith(b"+")
        site.put("/feed", rss(post(1, title="Mended"), 2))
        feedpost("fetch", "--all")
        heard = b""
        while b"EXISTS" not in heard or b"* 1 EXPUNGE" not in heard:
            heard += client.response()
        client.send(b"DONE\r\n")
        client.reply()
        assert client.flags()[client.search("SUBJECT Mended")[0]] == {r"\Seen", "Keep"}
        assert client.search("UID 1") == [] and len(client.flags()) == 2


def test_news_that_waits_at_the_start_of_idle_comes_apart_from_the_continuation(feedpost, site, login):
    """Thunderbird overlooks whatever it reads together with the "+" line."""
    feedpost("add", site.put("/feed", rss(1)))
    with login.bare("Unsorted") as client:
        site.put("/feed", rss(1, 2))
        feedpost("fetch", "--all")
        asked_at = time.monotonic()
        client.send(b"t IDLE\r\n")
        assert client.response().startswith(b"+") and b"2 EXISTS" in client.response()
        assert time.monotonic() - asked_at > 0.2


def test_uids_survive_a_kill_and_are_never_reused(feedpost):
    with feedpost.serving() as server, feedpost.login().bare() as client:
        client("CREATE Box")
        for subject in "abc":
            client.append("Box", mail(subject), r"(\Deleted)" if subject == "c" else "")
        client("SELECT Box")
        client("EXPUNGE")
        validity = client.status("Box", "UIDVALIDITY")
        server.kill()
    with (feedpost.maildir / ".Box" / "feedpost-uids").open("ab") as index:
        index.write(b"+4 torn")
    drop(feedpost, "d", date=1)
    for _ in range(2):
        with feedpost.serving(), feedpost.login().bare("Box") as client:
            assert [client.search(f"SUBJECT {subject}") for subject in "abd"] == [[1], [2], [4]]
            assert client.status("Box", "UIDVALIDITY") == validity


@pytest.mark.parametrize(
    "damage",
    [
        os.unlink,
        lambda path: os.truncate(path, path.stat().st_size - 20),
        lambda path: path.write_bytes(b"junk\n"),
        lambda path: path.write_text(""),
    ],
)
def test_a_lost_index_is_rebuilt_under_a_greater_uidvalidity(feedpost, damage):
    with feedpost.serving(), feedpost.login().bare("INBOX") as client:
        client(r"STORE 1 FLAGS (\Flagged)")
        validity = client.status("INBOX", "UIDVALIDITY")
    damage(feedpost.maildir / "feedpost-uids")
    with feedpost.serving(), feedpost.login().bare("INBOX") as client:
        assert client.status("INBOX", "UIDVALIDITY") > validity and client.flags() == {1: {r"\Flagged"}}


def test_the_index_stays_small_and_true_under_churn(feedpost):
    with feedpost.serving(), feedpost.login().bare("INBOX") as client:
        for _ in range(9):
            client("COPY 1:* INBOX")
        for _ in range(5):
            client("MOVE 1:* INBOX")
        before = client.flags()
    assert len((feedpost.maildir / "feedpost-uids").read_text().splitlines()) < 2600
    with feedpost.serving(), feedpost.login().bare("INBOX") as client:
        assert client.flags() == before and len(before) == 512
    feedpost.damaged = True


def test_appended_bytes_and_dates_come_back_exactly(client):
    for number, data in enumerate([mail("é"), b"Subject: x\r\n\r\na\r\r\nb\rc"], 1):
        client.append("Box", data, '() " 3-feb-2001 04:05:06 -0100"')
        text = b"".join(client(f"FETCH {number} (RFC822.SIZE INTERNALDATE BODY.PEEK[])").untagged)
        assert b"SIZE %d " % len(data) in text and b"03-Feb-2001 05:05:06 +0000" in text and data + b")" in text
    assert client.search("ON 3-Feb-2001") == [1, 2] and client.search('BEFORE "3-Feb-2001"') == []


def test_a_message_removed_by_another_keeps_its_number_until_it_is_safe(feedpost, client):
    paths = [drop(feedpost, name, date) for date, name in enumerate("abc", 1)]
    client("NOOP")
    paths[0].unlink()
    assert "Text of b" in client("FETCH 1:2 BODY.PEEK[]", "NO [EXPUNGEISSUED]").text
    assert client("SEARCH ALL").untagged == [b"* SEARCH 2 3\r\n"]
    assert "* 1 EXPUNGE" in client("COPY 1:2 Trash", "NO").text
    assert feedpost.files(".Trash") == []


def test_outlooks_peek_leaves_a_message_unread(client):
    client(b"APPEND Box " + literal(mail("one")))
    [whole] = client("UID fetch 1 (UID RFC822.SIZE RFC822.peek)").untagged
    [text] = client("FETCH 1 RFC822.TEXT.PEEK").untagged
    assert tokens(whole)[3][-2:] == [b"RFC822", mail("one")] and tokens(text)[3] == [
        b"RFC822.TEXT",
        b"Text of one.\r\n",
    ]
    assert client.search("UNSEEN") == [1]


def test_an_expunge_is_followed_by_the_new_count_of_recent_messages(client):
    for name in ("one", "two", "three"):
        client(b"APPEND Box " + literal(mail(name)))
    client(r"STORE 1:2 +FLAGS.SILENT \Deleted")
    assert client("EXPUNGE").untagged == [b"* 2 EXPUNGE\r\n", b"* 1 EXPUNGE\r\n", b"* 1 RECENT\r\n"]


def test_examine_changes_nothing(feedpost, client):
    client.append("Box", mail("a"), r"(\Deleted)")
    before = feedpost.files(".Box")
    client("EXAMINE Box")
    client("FETCH 1 BODY[]")
    for command in (r"STORE 1 FLAGS \Seen", "EXPUNGE", "MOVE 1 Trash"):
        client(command, "NO")
    client("CLOSE")
    client("SELECT Box")
    client("UNSELECT")
    assert feedpost.files(".Box") == before


def test_uid_expunge_takes_only_what_it_names(client):
    for subject in "ab":
        client.append("Box", mail(subject), r"(\Deleted)")
    client("UID EXPUNGE 2")
    assert client.search("ALL") == [1]


def test_a_client_whose_folder_is_removed_is_told(feedpost, client):
    shutil.rmtree(feedpost.maildir / ".Box")
    client.send(b"t NOOP\r\n")
    assert client.response().startswith(b"* BYE")


def test_a_folder_that_lost_its_empty_directories_is_whole(feedpost, client):
    drop(feedpost, "a")
    for name in ("cur", "tmp"):
        (feedpost.maildir / ".Box" / name).rmdir()
    client("SELECT Box")
    client(r"STORE 1 FLAGS \Seen")
    assert "Box" in client.folders() and client.flags() == {1: {r"\Seen"}}


@pytest.mark.posix
def test_a_flag_is_set_even_when_the_listing_is_stale(tmp_path):
    maildir = Maildir(tmp_path)
    maildir.create(())
    (tmp_path / "cur" / "a:2,S").write_text("x")
    folder = Tree(maildir).open(())
    set_flags(tmp_path / "cur" / "a:2,S", "")
    folder.set_flags(folder.messages[1], "S", "", None)
    assert maildir.files(()) == ["cur/a:2,S"]
