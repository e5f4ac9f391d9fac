"""The part of an Actions job's log that ends with its failure, read in bounded memory."""

import re
from collections.abc import Iterable, Iterator

from harness.text import printable

LOG_BYTES = 64 * 1024
_TIMESTAMP = re.compile(rb"\A(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CLEAN_UP = (b"Post job cleanup.", b"Cleaning up orphan processes")


def extract_failure_log(chunks: Iterable[bytes]) -> str:
    """Through the last error before the clean-up; failing that, all before the clean-up."""
    failure, since = bytearray(), bytearray()
    before_clean_up = b""
    for stamped in _split_lines(chunks):
        line = _TIMESTAMP.sub(b"", stamped)
        if line.startswith(_CLEAN_UP):
            if failure:
                break
            before_clean_up = before_clean_up or bytes(since)
        since += line + b"\n"
        del since[:-LOG_BYTES]
        if line.startswith(b"##[error]"):
            failure += since
            del failure[:-LOG_BYTES]
            since.clear()
    return _trim_log((failure or before_clean_up or since).decode(errors="replace"))


def _trim_log(log: str) -> str:
    return printable(log).strip().encode()[-LOG_BYTES:].decode(errors="ignore")


def _split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest[-LOG_BYTES:] + chunk).split(b"\n")
        yield from whole
    yield rest
