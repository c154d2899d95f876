"""Runs work on foreign input that may never end as a process of its own, which can be capped and killed."""

import asyncio
import sys
from typing import Any

from gateway.common.errors import FetchError
from gateway.refresh import limits


async def run(script: str, job: str, data: bytes) -> bytes:
    """Gives a script its standard input, and returns its output. Raises FetchError with the reason if it fails."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    # -P keeps the current folder, and the script's own, off the path.
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", limits.__file__, script, job, **pipes)
    try:
        async with asyncio.timeout(limits.SECONDS):
            output, complaint = await process.communicate(data)
    except TimeoutError:
        output, complaint = b"", f"it ran for more than {limits.SECONDS} seconds".encode()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise FetchError(complaint.decode(errors="replace").strip()[-200:] or "it needs too much time or memory")
    return output
