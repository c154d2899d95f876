"""Returns freed memory to the system, so that `serve` does not stay as large as its busiest moment."""

import ctypes
import sys

_C_LIBRARY = ctypes.CDLL(None) if sys.platform == "linux" else None


def release() -> None:
    if trim := getattr(_C_LIBRARY, "malloc_trim", None):  # only glibc has it, and needs it
        trim(0)
