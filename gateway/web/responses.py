"""Reads what a server sent: the body, within a cap, and the headers that we act on."""

import re
import time
import zlib
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

from gateway.common.errors import FetchError
from gateway.common.model import Validators

_MAX_AGE = re.compile(r'(?:^|[\s,])max-age\s*=\s*"?(\d{1,12})', re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_MEGABYTE = 2**20


async def body(response: httpx.Response, max_megabytes: int) -> bytes:
    """Reads the body within the cap. It inflates the raw bytes itself, since httpx would do so without a limit."""
    limit = max_megabytes * _MEGABYTE
    too_large = FetchError(f"it is larger than {max_megabytes} MB. To allow that, raise fetch.max_megabytes")
    if _number(header(response, "content-length")) > limit:
        raise too_large
    received = bytearray()
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > limit:
            raise too_large
    encoding = header(response, "content-encoding").lower()
    # By its first bytes, since servers both forget the label and put it on plain text.
    if received.startswith(_GZIP_MAGIC) or (encoding == "deflate" and received):
        received = _inflate(bytes(received), limit)
    elif encoding in ("br", "zstd"):
        raise FetchError(f"the server compressed it with {encoding}, though only gzip was offered")
    if len(received) > limit:
        raise too_large
    return bytes(received)


def _inflate(data: bytes, limit: int) -> bytearray:
    inflated = bytearray()
    window = _GZIP_OR_ZLIB if data.startswith((_GZIP_MAGIC, b"\x78")) else -zlib.MAX_WBITS
    for _ in range(1000):  # a gzip file may have several members
        inflater = zlib.decompressobj(window)
        try:
            inflated += inflater.decompress(data, limit + 1 - len(inflated))
        except zlib.error:
            raise FetchError("its compressed data is damaged") from None
        if not inflater.eof and len(inflated) <= limit:
            raise FetchError("the response was cut off")
        data = inflater.unused_data
        if len(inflated) > limit or not data.startswith(_GZIP_MAGIC):
            return inflated
    raise FetchError("its compressed data has too many parts")


def header(response: httpx.Response, name: str) -> str:
    """Returns a header's value with one character for each byte, so that it can be echoed exactly."""
    wanted = name.encode()
    return next((value.decode("latin-1") for key, value in response.headers.raw if key.lower() == wanted), "")


def validators(response: httpx.Response) -> Validators:
    return Validators(header(response, "etag"), header(response, "last-modified"))


def max_age(response: httpx.Response) -> int | None:
    match = _MAX_AGE.search(response.headers.get("cache-control", ""))
    return max(int(match[1]) - _number(header(response, "age")), 0) if match else None


def retry_after(response: httpx.Response) -> int | None:
    value = header(response, "retry-after")
    if seconds := _number(value.partition(".")[0]):
        return seconds
    until = _instant(value)
    # Against the server's clock where it gives one, as ours may differ.
    return None if until is None else max(round(until - (_instant(header(response, "date")) or time.time())), 0)


def _number(text: str) -> int:
    return int(text[:18]) if text.isascii() and text.isdigit() else 0


def _instant(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
