import pytest

from tests.support.site import rss


class Chores:
    """What each client is asked to do to six posts, and the check of that on disk."""

    def __init__(self, feedpost, site):
        self._feedpost = feedpost
        feedpost("add", site.put("/feed", rss(*range(1, 7))), "--category", "News")
        self._bytes = {f"Post {n}": path.read_bytes() for n, path in enumerate(feedpost.files(".News"), 1)}

    def flags(self, directory):
        """By subject. A message whose bytes have changed has none."""
        subjects = {data: subject for subject, data in self._bytes.items()}
        return {
            subjects.get(self._read(path)): path.name.partition(":2,")[2] for path in self._feedpost.files(directory)
        }

    def _read(self, path):
        return b"".join(line for line in path.read_bytes().splitlines(True) if not line.startswith(b"X-TUID: "))

    def check(self):
        """1 was read, 2 marked read and then unread, 3 starred, 4 copied, 5 moved and 6 deleted."""
        assert self.flags(".News") == {"Post 1": "S", "Post 2": "", "Post 3": "F", "Post 4": ""}
        assert self.flags(".Saved").keys() == {"Post 4", "Post 5"}


@pytest.fixture
def chores(feedpost, site):
    prepared = Chores(feedpost, site)
    with feedpost.serving():
        yield prepared
