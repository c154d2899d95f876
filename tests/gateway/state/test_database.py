import pytest

from tests.support.site import post, rss


@pytest.mark.databases
def test_a_newer_database_is_refused(feedpost):
    feedpost("list")
    feedpost.damaged = True
    feedpost.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer feedpost" in feedpost("list", code=1).err


def test_a_damaged_database_is_reported_and_left_alone(feedpost):
    feedpost("list")
    feedpost.damaged = True
    (feedpost.home / "feedpost.db").write_bytes(b"junk" * 2000)
    assert "damaged" in feedpost("fetch", code=1).err
    assert (feedpost.home / "feedpost.db").read_bytes() == b"junk" * 2000


def test_delivered_mail_leaves_the_database(feedpost, site):
    feedpost("add", site.put("/feed", rss(*(post(n, text="words " * 20000) for n in range(20)))))
    assert (feedpost.home / "feedpost.db").stat().st_size < 600_000
    assert feedpost.sql("PRAGMA freelist_count") == [(0,)]
    assert feedpost.sql("PRAGMA auto_vacuum") == [(2,)]  # incremental, so that an ordinary commit moves no pages
