"""Tells when a feed has changed beyond recognition and offers its past again."""

from collections.abc import Sequence

from gateway.common.durations import DAY, HOUR

_FLOOD = 10
_AGE = 2 * DAY  # papers and listings are often dated a day or two before they appear
_DRIFT = HOUR  # a new system may read the old dates with or without summer time
_RARE = 90 * DAY


def end_of_past(
    dates: Sequence[int | None], newest_known: float, last_fetch: float, last_time: float | None
) -> float | None:
    """Returns the date up to which a response's entries, all of them unknown, are old news, or None if all are news.

    `last_time` is when the feed last offered its past. One that seems to do so often simply publishes late.
    """
    is_a_batch = len(set(dates)) < _FLOOD // 2  # an issue of a journal has one date, and a past has many
    if len(dates) < _FLOOD or is_a_batch or (last_time is not None and abs(last_fetch - last_time) < _RARE):
        return None
    end = newest_known + _DRIFT
    old = sum(date is not None and date <= min(end, last_fetch - _AGE) for date in dates)
    return end if 2 * old > len(dates) else None
