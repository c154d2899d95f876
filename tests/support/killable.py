"""feedpost, with a real SIGKILL just before its KILL_AT-th write to the disk or the database."""

import itertools
import os
import signal

from sqlalchemy import Engine, event

from gateway.cli import main

_steps = itertools.count(1)


def _step(*_):
    if next(_steps) == int(os.environ["KILL_AT"]):
        os.kill(os.getpid(), signal.SIGKILL)


def _counted(function):
    def counted(*arguments, **options):
        _step()
        return function(*arguments, **options)

    return counted


for name in ("fsync", "rename", "replace", "unlink", "utime"):
    setattr(os, name, _counted(getattr(os, name)))
event.listen(Engine, "commit", _step)
main()
