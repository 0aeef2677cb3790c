"""The stream in which a job's messages wait on its host, from the moment that its command may start.

Each entry is sealed with a key that the controller made for that job, and that the host has only in memory. The seal
covers the entry's offset, so entries cannot be edited, reordered or removed unseen.
"""

import hmac
import struct
from typing import List, NamedTuple, Optional, Tuple

from fp.protocol.messages import MAX_PAYLOAD
from fp.util.errors import FpError

KEPT_SECONDS = 7 * 86400  # for which a host keeps a result that nobody comes for
OFFSET = struct.Struct(">Q")
_SEAL_SIZE = 32
_HEADER = struct.Struct(">BIQ")  # the sizes of the kind and of the payload, and the bytes of output before this entry


class StreamEntry(NamedTuple):
    kind: str
    payload: bytes
    output_before: int
    end: int = 0  # the offset that follows it


class SealBroken(FpError):
    """The stream is not as the collector wrote it."""


def _seal(key: str, offset: int, body: bytes) -> bytes:
    return hmac.new(key.encode(), OFFSET.pack(offset) + body, "sha256").digest()


def encode(key: str, offset: int, entry: StreamEntry) -> bytes:
    kind = entry.kind.encode()
    body = _HEADER.pack(len(kind), len(entry.payload), entry.output_before) + kind + entry.payload
    return body + _seal(key, offset, body)


class SealedReader:
    """Turns pieces of the stream into entries. It may skip ahead to the start of one, where output was dropped."""

    def __init__(self, key: str, offset: int) -> None:
        self._key = key
        self._offset = offset  # of the buffer
        self._buffer = bytearray()

    def feed(self, offset: int, data: bytes) -> Tuple[List[StreamEntry], bool]:
        """Return the entries that are now whole, and whether a part of the stream is missing before them."""
        expected = self._offset + len(self._buffer)
        if offset < expected:
            raise SealBroken
        if offset > expected:
            self._offset, self._buffer = offset, bytearray()
        self._buffer += data
        return list(iter(self._take, None)), offset > expected

    def _take(self) -> Optional[StreamEntry]:
        if len(self._buffer) < _HEADER.size:
            return None
        kind_size, size, output_before = _HEADER.unpack_from(self._buffer)
        if size > MAX_PAYLOAD:
            raise SealBroken
        kind_end = _HEADER.size + kind_size
        end = kind_end + size + _SEAL_SIZE
        if len(self._buffer) < end:
            return None
        body = bytes(self._buffer[: end - _SEAL_SIZE])
        if not hmac.compare_digest(_seal(self._key, self._offset, body), bytes(self._buffer[len(body) : end])):
            raise SealBroken
        del self._buffer[:end]
        self._offset += end
        return StreamEntry(body[_HEADER.size : kind_end].decode(), body[kind_end:], output_before, self._offset)
