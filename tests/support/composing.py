"""An item's message, made as a poll makes it when nothing is fetched for it."""

from gateway.compose.messages import Sender
from gateway.config import preferences
from gateway.refresh.drafts import Draft

SENDER = Sender("Blog", "blog", "en", "reader@feedpost.localhost", "feeds@feedpost.localhost")
_DEFAULTS = preferences.effective([], [])


def message_for(item, sender=SENDER, message_id="<1@x.example>", date=1_600_000_000):
    return Draft(item, sender, _DEFAULTS, message_id, date).message()
