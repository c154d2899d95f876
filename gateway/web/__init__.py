"""HTTP: conditional GET within limits, under the address policy."""

import sys

# httpx imports its own command line if it can, which takes twice as long as the rest of it.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
