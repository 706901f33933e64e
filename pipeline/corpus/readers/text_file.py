"""Text files that may be too large to hold: their encoding, and their lines."""

from collections.abc import Iterator

from pipeline.base.encoding import detect_encoding, marked_encoding
from pipeline.base.errors import MunseoError
from pipeline.corpus.readers.table import File, over_limit
from pipeline.corpus.settings import ReadLimits

_START_BYTES = 4096
_SAMPLE_BYTES = 200_000
_CHUNK = 1 << 20


def find_encoding(file: File, given: str | None) -> str:
    """The encoding in which the whole file is valid: the one marked in it, given, or detected."""
    with file.path.open("rb") as stream:
        start = stream.read(_START_BYTES)
    encoding = marked_encoding(start) or given
    if not encoding and start.count(0) > len(start) / 100:
        encoding = detect_encoding(start)
        if not encoding.startswith("utf-16") and start.count(0) > len(start) / 20 + 2:
            raise MunseoError(f"{file.name} is not text or a known kind of table.", "Save it as CSV or xlsx.")
    encoding = encoding or detect_encoding(_non_ascii_lines(file))
    if line := _first_invalid_line(file, encoding):
        raise MunseoError(
            f"{file.name}, line {line}, has a byte that is not valid {encoding.upper()}.",
            "Fix that line or, if the file has another encoding, set `encoding` (--encoding).",
        )
    return encoding


def read_lines(file: File, encoding: str, limits: ReadLimits) -> Iterator[str]:
    """Lines with their ends, without byte-order marks, which joined files also have in the middle."""
    with file.path.open(encoding=encoding, newline="") as stream:
        number = 0
        while line := stream.readline(limits.cell_characters + 3):
            number += 1
            if len(line) > limits.cell_characters + 2:
                raise over_limit(f"{file.name}, line {number},", "cell_characters", limits)
            if line != "\x1a":  # the end-of-file mark of DOS
                yield line.lstrip("\ufeff")


def _non_ascii_lines(file: File) -> bytes:
    sample = bytearray()
    with file.path.open("rb") as stream:
        while len(sample) < _SAMPLE_BYTES and (line := stream.readline(_CHUNK)):
            if not line.isascii():
                sample += line
    return bytes(sample)


def _first_invalid_line(file: File, encoding: str) -> int | None:
    line = 1
    with file.path.open(encoding=encoding, errors="surrogateescape") as stream:
        try:
            while text := stream.read(_CHUNK):
                text.encode()  # fails at the first escaped byte
                line += text.count("\n")
        except UnicodeEncodeError as error:
            return line + text.count("\n", 0, error.start)
        except UnicodeError:  # UTF-16 can't be escaped byte by byte
            return line
    return None
