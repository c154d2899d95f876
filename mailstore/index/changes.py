"""Tells, without listing a folder, whether another program may have changed it."""

import os
import time

_LIST_ANYWAY_SECONDS = 60
_LARGE_FOLDER = 2_000  # files; a smaller one is slow to list only while the machine is busy

Stamp = list[tuple[int, int, int]]


class ChangeDetector:
    """Tells from a directory's times whether it may have changed.

    The times move in ticks, so a change within the tick of the last listing leaves no trace.
    Such a listing is therefore not trusted, and the next look lists again.
    """

    def __init__(self) -> None:
        self._trusted: Stamp | None = None
        self._listed_at = 0.0
        self._cost = 0.0

    def may_have_changed(self, directory: str) -> bool:
        overdue = time.monotonic() - self._listed_at > _LIST_ANYWAY_SECONDS
        return overdue or self._trusted is None or stamp(directory) != self._trusted

    def is_resting(self) -> bool:
        """Returns whether to put off listing, so that a burst of commands does not list a huge folder for each."""
        return self._cost > 0.01 and time.monotonic() - self._listed_at < min(20 * self._cost, 5)

    def listed(self, before: Stamp, started: float, files: int) -> None:
        """Records a listing. `before` and `started`, by the wall clock, must have been taken before it."""
        newest = max((changed for _, _, changed in before), default=0)
        tick = 0.1 if newest % 10**9 else 2.1  # some file systems count whole seconds, or pairs of them
        self._trusted = before if abs(started - newest / 1e9) > tick else None
        self._listed_at = time.monotonic()
        self._cost = time.time() - started if files >= _LARGE_FOLDER else 0

    def distrust(self) -> None:
        self._trusted, self._cost = None, 0


def stamp(directory: str) -> Stamp:
    found = []
    for name in ("new", "cur"):
        try:
            status = os.stat(os.path.join(directory, name))
        except (FileNotFoundError, NotADirectoryError):
            continue
        # The ctime, because rsync and backup tools put the mtime back.
        changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
        found.append((status.st_ino, status.st_mtime_ns, changed))
    return found
