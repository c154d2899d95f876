"""When a feed is polled next. `chance` is a random number from 0 to 1."""

from gateway.common.durations import DAY, HOUR, SHORTEST_INTERVAL, WEEK

LONGEST_HINT = 12 * HOUR
LONGEST_BACKOFF = DAY
LONGEST_RETRY_AFTER = 30 * DAY
OFFLINE_RETRY = SHORTEST_INTERVAL


def after_success(every: int, hints: tuple[int | None, ...], chance: float) -> float:
    """Returns the seconds until the next poll after a success. `hints` are the publisher's `max-age` and `ttl`."""
    return max(_jittered(every, chance), min(max((hint or 0 for hint in hints), default=0), LONGEST_HINT))


def after_failure(every: int, failures: int, chance: float) -> float:
    backoff = min(every << min(failures - 1, 20), LONGEST_BACKOFF)
    return _jittered(max(every, backoff), chance)


def embargo(retry_after: int | None) -> int:
    return min(retry_after or 0, LONGEST_RETRY_AFTER)


def distrusts_validators(downloaded_at: float | None, now: float, chance: float) -> bool:
    """Returns whether a full download is due. One is made about weekly, because some servers answer 304 for ever."""
    return downloaded_at is None or abs(now - downloaded_at) > WEEK - DAY * chance


def _jittered(interval: int, chance: float) -> float:
    # Always a little short: were it ever longer, an hourly cron job would find the feed due every other run.
    return max(interval * (0.9 + 0.08 * chance), SHORTEST_INTERVAL)
