import os
import shutil
import subprocess

from tests.support.environment import require
from tests.support.program import message_files, set_flags


def test_mbsync_with_the_printed_configuration(feedpost, chores, tmp_path):
    require("mbsync")
    (tmp_path / ".mbsyncrc").write_text(feedpost("account", "--client", "mbsync").out)
    copy = tmp_path / "feedpost-mail"
    copy.mkdir()

    def sync():
        subprocess.run(["mbsync", "feedpost"], env=os.environ | {"HOME": str(tmp_path)}, check=True)
        return {n: path for path in message_files(copy, "News") for n in range(7) if f"Post {n}" in path.read_text()}

    posts = sync()
    assert sorted(posts) == [1, 2, 3, 4, 5, 6] and "Text of post number 1." in posts[1].read_text()
    for number, letters in ((1, "S"), (2, "S"), (3, "F"), (6, "T")):
        set_flags(posts[number], letters)
    for name in ("cur", "new", "tmp"):
        (copy / "Saved" / name).mkdir(parents=True)
    shutil.copy(posts[4], copy / "Saved" / "new" / "4.copy")
    posts[5].rename(copy / "Saved" / "new" / "5.moved")
    posts = sync()
    assert chores.flags(".News")["Post 2"] == "S"
    set_flags(posts[2], "")
    sync()
    chores.check()
