"""Unpacking compressed replies and files, within a cap on their size."""

import zlib

from pipeline.crawl.records import Failure, Retry

GZIP_MAGIC = b"\x1f\x8b"


def inflate(packed: bytes, max_bytes: int) -> bytes:
    """Unpack gzip or zlib data, never holding more than `max_bytes` of the result."""
    body = b""
    while packed:
        unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
        try:
            body += unpacker.decompress(packed, max_bytes + 1 - len(body))
        except zlib.error as error:
            raise Failure("bad compression", Retry.LATER, str(error)) from None
        if len(body) > max_bytes:
            raise Failure("too large")
        if not unpacker.eof:
            raise Failure("cut off", Retry.SOON)
        packed = unpacker.unused_data if unpacker.unused_data.startswith(GZIP_MAGIC) else b""
    return body
