from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from gateway.identity import decision, keys
from gateway.identity.decision import Known, Verdict
from gateway.model import Item


def sight(item):
    return keys.sight(item, keys.fingerprint(item))


def story(n):
    date = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=n)
    return Item(f"g{n}", f"https://a.example/{n}", f"Story {n}", f"w{n} x{n} y{n} z{n} end", published=date)


FAULTS = st.sampled_from(
    [
        lambda item, poll: item,
        lambda item, poll: replace(item, guid=f"{item.guid}-{poll}"),
        lambda item, poll: replace(item, guid="same"),
        lambda item, poll: replace(item, guid=""),
        lambda item, poll: replace(item, link=f"{item.link}/{poll}"),
        lambda item, poll: replace(item, link="https://a.example/"),
        lambda item, poll: replace(item, published=datetime(2021, 1, 1 + poll, tzinfo=UTC)),
        lambda item, poll: replace(item, html=f"<p id={poll}>{item.html}</p> {poll} comments"),
    ]
)


@given(st.lists(st.tuples(st.lists(st.integers(0, 9), unique=True), FAULTS), max_size=6))
def test_with_one_fault_in_each_response_every_story_is_new_exactly_once(polls):
    known, told = [], []
    for poll, (numbers, fault) in enumerate(polls):
        entries = [sight(fault(story(n), poll)) for n in numbers]
        for n, entry, decided in zip(numbers, entries, decision.compare(entries, known), strict=True):
            assert decided.reason
            if decided.verdict is Verdict.NEW:
                told.append(n)
                known.append(Known(len(known), [entry]))
            else:
                assert told[decided.known.id] == n
                decided.known.sightings.append(entry)
    assert sorted(told) == sorted({n for numbers, _ in polls for n in numbers})


def test_a_text_hash_of_another_version_is_no_edit():
    old = sight(story(1))._replace(fingerprint=0, text=1, text_version=0)
    [decided] = decision.compare([sight(story(1))], [Known(1, [old])])
    assert decided.verdict is Verdict.REKEYED
