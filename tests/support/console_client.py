"""The console over plain HTTP, with no browser."""

from contextlib import contextmanager

import httpx


def origin_of(feedpost, start="http://127.0.0.1"):
    return f"{start}:{feedpost.env['FEEDPOST_CONSOLE__PORT']}"


@contextmanager
def client_of(feedpost, is_logged_in=True, origin=None, **options):
    origin = origin or origin_of(feedpost)
    with httpx.Client(
        base_url=origin, headers={"Origin": origin}, follow_redirects=True, timeout=60, **options
    ) as client:
        if is_logged_in:
            assert client.get(feedpost.json("console")["url"]).url.path == "/"
        yield client
