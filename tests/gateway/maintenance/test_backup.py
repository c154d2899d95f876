import shutil

import pytest

from gateway.maintenance import backup
from tests.support.program import Feedpost, set_flags
from tests.support.site import rss


def test_a_backup_taken_under_serve_is_a_whole_home(feedpost, site, tmp_path):
    feedpost("add", site.put("/feed", rss(1, 2)), "--category", "Tech")
    set_flags(feedpost.files()[0], "S")
    (feedpost.home / "rules" / "notes.txt").write_text("mine")
    with feedpost.serving(), feedpost.login().bare("Tech") as client:
        validity = client.status("Tech", "UIDVALIDITY")
        feedpost("backup", tmp_path / "copy")
    assert "already" in feedpost("backup", tmp_path / "copy", code=1).err
    copy = Feedpost(tmp_path / "copy")
    assert [path.name for path in copy.files()] == [path.name for path in feedpost.files()]
    assert (copy.home / "rules" / "notes.txt").exists() and not copy.home.stat().st_mode & 0o077
    site.put("/feed", rss(1, 2, 3))
    copy("fetch", "--all")
    copy("check")
    assert copy.subjects() == ["Post 1", "Post 2", "Post 3"] and copy.login().password == feedpost.login().password
    with copy.serving(), copy.login().bare("Tech") as client:
        assert client.status("Tech", "UIDVALIDITY") > validity


def test_a_message_whose_flags_change_during_the_copy_is_there_once(feedpost, site, tmp_path, monkeypatch):
    feedpost("add", site.put("/feed", rss(1, 2, 3)))
    changes, copy_file = ["S", "FS"], shutil.copy2

    def copy_and_meddle(source, target):
        copy_file(source, target)
        if ".Unsorted" in str(source) and "feedpost,S=" in str(source) and changes:
            letters = changes.pop(0)
            for path in feedpost.files():
                set_flags(path, letters)

    monkeypatch.setattr(backup.shutil, "copy2", copy_and_meddle)
    feedpost("backup", tmp_path / "copy")
    assert [path.name for path in Feedpost(tmp_path / "copy").files()] == [path.name for path in feedpost.files()]
    assert not changes


@pytest.mark.parametrize("mishap", ["restored", "lost"])
def test_a_remote_account_gets_nothing_again(feedpost, site, remote, tmp_path, mishap):
    url = site.put("/feed", rss(1))
    feedpost("add", url, "--category", "Caf\u00e9 news")
    assert "not copied" in feedpost("backup", tmp_path / "copy").out
    site.put("/feed", rss(1, 2))
    feedpost("fetch", "--all")
    for file in feedpost.home.glob("feedpost.db*"):
        file.unlink()
    site.put("/feed", rss(1, 2, 3))
    if mishap == "restored":
        shutil.copy(tmp_path / "copy" / "feedpost.db", feedpost.home)
        feedpost("fetch", "--all")
    else:
        feedpost("add", url)
    assert remote.count() == 3
