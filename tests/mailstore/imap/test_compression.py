"""COMPRESS=DEFLATE."""

import zlib

import pytest

from tests.support.imap import literal, mail


class Compressed:
    def __init__(self, client, pipelined=b""):
        self._socket, self._buffer, self.received = client.socket, b"", 0
        self._deflater, self._inflater = zlib.compressobj(wbits=-15), zlib.decompressobj(-15)
        self._socket.sendall(b"c COMPRESS DEFLATE\r\n" + self.deflated(pipelined))
        while not self._buffer.endswith(b"\r\n"):
            self._buffer += self._socket.recv(1)
        assert self._buffer.startswith(b"c OK")
        self._buffer = b""

    def deflated(self, data):
        return self._deflater.compress(data) + self._deflater.flush(zlib.Z_SYNC_FLUSH)

    def send(self, data):
        self._socket.sendall(self.deflated(data))

    def until(self, mark):
        while not self._buffer.partition(mark)[2].endswith(b"\r\n"):
            data = self._socket.recv(65536)
            assert data, self._buffer
            self.received += len(data)
            self._buffer += self._inflater.decompress(data)
        found, self._buffer = self._buffer, b""
        return found


@pytest.fixture
def client(feedpost):
    with feedpost.serving(), feedpost.login().bare() as connection:
        yield connection


def test_both_ways_are_compressed_from_the_first_byte(client):
    assert "COMPRESS=DEFLATE" in client("CAPABILITY").text and client("COMPRESS GZIP", expect="BAD")
    large = mail("Large") + b"A line of text.\r\n" * 100_000
    link = Compressed(client, b"a APPEND Drafts " + literal(large) + b"\r\n")
    link.until(b"a OK")
    link.send(b"b SELECT Drafts\r\nd FETCH 1 BODY[]\r\ne COMPRESS DEFLATE\r\n")
    assert large in link.until(b"e NO [COMPRESSIONACTIVE]") and link.received < len(large) / 50
    link.send(b"f IDLE\r\n")
    link.until(b"+ ")
    link.send(b"DONE\r\ng LOGOUT\r\n")
    link.until(b"g OK")


def test_the_limits_count_what_is_inflated(client):
    Compressed(client, b"a NOOP " + b"x" * 50 * 2**20).until(b"* BYE The line is too long")


def test_a_damaged_stream_ends_the_connection(client):
    link = Compressed(client)
    client.send(b"\xff" * 100)
    link.until(b"* BYE The compressed data is damaged")
