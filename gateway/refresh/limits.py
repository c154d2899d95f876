"""Runs the script that the first argument names under limits of memory and time. It imports nothing of the rest."""

import runpy
import sys
from contextlib import suppress

MAX_MEMORY = 768 * 2**20
SECONDS = 10
"""For one job."""
SECONDS_OF_USE = 5
"""A process that has worked for longer gets no further job, so that each has its whole time."""


def main() -> None:
    if sys.platform != "win32":
        import resource

        for limit, most in (
            (resource.RLIMIT_AS, MAX_MEMORY),
            (resource.RLIMIT_CPU, SECONDS_OF_USE + SECONDS + 1),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):  # macOS refuses the first
                resource.setrlimit(limit, (most, most))
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
