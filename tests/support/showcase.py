"""A few feeds written for this project, to look at in real clients."""

from gateway.common.model import FeedSpec
from gateway.lists import opml
from tests.support.environment import DATA

_FEEDS = [
    ("blog.xml", "Tide Tables", "R&D"),
    ("podcast.xml", "Slow Coffee", "Café"),
    ("video.xml", "Event Loop Workshop", "Tech/Node.js"),
    ("chinese.xml", "港口周报", "新闻"),
]
ITEMS = 8


def publish(site):
    """Returns their subscription list."""
    for path in (DATA / "showcase").iterdir():
        site.put("/" + path.name, path.read_bytes())
    return opml.write(FeedSpec(f"{site.origin}/{name}", title, category) for name, title, category in _FEEDS)
