import pytest


@pytest.fixture
def login(feedpost):
    """To a running `serve`."""
    with feedpost.serving():
        yield feedpost.login()
