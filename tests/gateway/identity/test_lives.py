"""Feeds over many polls: each true item is exactly one message."""

import pytest

from tests.support.lives import LIVES
from tests.support.site import rss

POLLS = 14


@pytest.mark.parametrize("name", LIVES)
def test_each_item_arrives_once_for_a_reader_who_deletes_it(feedpost, site, name):
    feedpost.configure(items__pictures="false")
    marks, arrived = set(), []
    for poll in range(POLLS):
        listed = LIVES[name](poll)
        marks |= {mark for mark, _ in listed}
        url = site.put("/feed", rss(*(xml for _, xml in listed)))
        feedpost(*(("fetch", "--all") if poll else ("add", url)))
        arrived += [str(each["Keywords"]).strip('"') for each in feedpost.messages()]
        for path in feedpost.files():
            assert ":2," not in path.name
            path.unlink()
    assert sorted(arrived) == sorted(marks)


@pytest.mark.parametrize(
    "name", ["rotating_ads", "ab_headline_and_picture", "incident_alone_grows", "weather_one_slot_daily"]
)
def test_each_item_is_one_message_for_a_reader_who_keeps_it(feedpost, site, name):
    marks = set()
    for poll in range(POLLS):
        marks |= {mark for mark, _ in LIVES[name](poll)}
        url = site.put("/feed", rss(*(xml for _, xml in LIVES[name](poll))))
        feedpost(*(("fetch", "--all") if poll else ("add", url)))
    assert sorted(str(each["Keywords"]).strip('"') for each in feedpost.messages()) == sorted(marks)
