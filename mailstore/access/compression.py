"""Both directions of a connection as raw DEFLATE streams (RFC 4978)."""

import asyncio
import zlib

_LEVEL = 3
_IN_A_THREAD_FROM = 2**15


class Compression:
    def __init__(self, received: bytes) -> None:
        self.received = bytearray(received)
        """What has not been inflated yet."""
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._deflater = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
        self._is_whole = True

    def inflate(self, limit: int) -> bytes:
        """Returns up to so many bytes, or none if more must be received. Raises ValueError for a damaged stream."""
        if self._inflater.eof and self.received:
            raise ValueError("data after the end")
        try:
            inflated = self._inflater.decompress(self.received, limit)
        except zlib.error as error:
            raise ValueError(str(error)) from None
        self.received[:] = self._inflater.unused_data or self._inflater.unconsumed_tail
        return inflated

    async def deflate(self, data: bytes) -> bytes:
        if len(data) < _IN_A_THREAD_FROM:
            return self._deflate(data)
        self._is_whole = False
        deflated = await asyncio.to_thread(self._deflate, data)
        self._is_whole = True
        return deflated

    def deflate_last(self, data: bytes) -> bytes:
        """Returns nothing if an earlier piece was never sent, as the client could not read on from there."""
        return self._deflate(data) if self._is_whole else b""

    def _deflate(self, data: bytes) -> bytes:
        return self._deflater.compress(data) + self._deflater.flush(zlib.Z_SYNC_FLUSH) if data else b""
