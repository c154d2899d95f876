"""feedpost, with a real SIGKILL just before its KILL_AT-th write to the disk or the database.

With FAIL_WITH set to an errno's name, that write and all later ones fail instead.
"""

import errno
import itertools
import os
import signal
import sqlite3

from sqlalchemy import Engine, event

from gateway.cli import main
from mailstore import durable

_steps = itertools.count(1)


def _step(error):
    if next(_steps) >= int(os.environ["KILL_AT"]):
        if name := os.environ.get("FAIL_WITH"):
            raise error(getattr(errno, name))
        os.kill(os.getpid(), signal.SIGKILL)


def _counted(function):
    def counted(*arguments, **options):
        _step(lambda code: OSError(code, os.strerror(code)))
        return function(*arguments, **options)

    return counted


for name in ("fsync", "rename", "replace", "unlink", "utime"):
    setattr(os, name, _counted(getattr(os, name)))
durable.sync_file_system = _counted(durable.sync_file_system)
event.listen(Engine, "commit", lambda _: _step(lambda code: sqlite3.OperationalError(os.strerror(code))))
main()
