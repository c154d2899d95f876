"""How long a host must be left alone, by what it has answered. Nothing here waits or stores."""

from dataclasses import replace

from gateway.common import cadence
from gateway.common.durations import DAY, HOUR, MINUTE
from gateway.common.model import Pace, Response

RATIONED_FOR = DAY
"""For how long after a wait the host still counts as one that rations."""
_FIRST_GAP, _LONGEST_GAP = 30, HOUR
_GAPS_KEPT = 20  # a gap is kept for that many requests' time, and then full speed is tried again
_AFTER_ONE_REFUSAL = 5 * MINUTE


def after(pace: Pace, response: Response, now: float, *, is_refused_alone: bool = False) -> Pace:
    """Returns the host's pace after this answer. A feed that `is_refused_alone` does not slow the others."""
    quota = response.quota
    if quota and quota.remaining < 1:
        # The reset is rounded down to whole seconds.
        return _rationed(pace, now, max(quota.reset + 1, response.retry_after or 0))
    if response.status == 429:
        return pace if is_refused_alone else _after_refusal(pace, response.retry_after, now)
    if now < pace.gap_until:
        pace = replace(pace, wait_until=max(pace.wait_until, now + pace.gap))
    if quota and quota.remaining < 2:
        pace = _rationed(pace, now, 0)
    return replace(pace, refusals=0) if pace.refusals and response.status < 400 else pace


def _after_refusal(pace: Pace, retry_after: int | None, now: float) -> Pace:
    if retry_after:
        # One refusal may be meant for that feed alone.
        wait = cadence.embargo(retry_after) if pace.refusals else min(retry_after, _AFTER_ONE_REFUSAL)
        return replace(_rationed(pace, now, wait), refusals=pace.refusals + 1)
    if now < pace.wait_until:  # it was under way when another was refused
        return pace
    if now < pace.gap_until:
        gap = 2 * pace.gap
    elif now < pace.rationed_until:  # full speed was too much, but the last gap may have been longer than needed
        gap = pace.gap / 2
    else:
        gap = 0
    gap = min(max(gap, _FIRST_GAP), _LONGEST_GAP)
    return replace(_rationed(pace, now, gap), gap=gap, gap_until=now + _GAPS_KEPT * gap)


def _rationed(pace: Pace, now: float, wait: float) -> Pace:
    until = max(pace.wait_until, now + min(wait, DAY))
    return replace(pace, wait_until=until, rationed_until=until + RATIONED_FOR)
