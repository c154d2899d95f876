"""Runs the script that the first argument names under limits of memory and time. It imports nothing of the rest."""

import runpy
import sys
from contextlib import suppress

MAX_MEMORY = 768 * 2**20
SECONDS = 10


def main() -> None:
    if sys.platform != "win32":
        import resource

        for limit, most in (
            (resource.RLIMIT_AS, MAX_MEMORY),
            (resource.RLIMIT_CPU, SECONDS + 1),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):  # macOS refuses the first
                resource.setrlimit(limit, (most, most))
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
