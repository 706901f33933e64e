"""Text files that may be too large to hold: their encoding, and their lines."""

import codecs
from collections.abc import Iterator

from pipeline.base.encoding import detect_encoding, marked_encoding
from pipeline.base.errors import MunseoError
from pipeline.corpus.readers.table import BLOCK_CHARACTERS, File, over_limit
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
    _check_bytes(file, encoding)
    return encoding


def cut_off(file: File, inside: str) -> MunseoError:
    """The error for a file that ends inside a character or a cell."""
    return MunseoError(
        f"{file.name} is cut off: it ends inside {inside}.",
        "Copy or export it again, or wait until it is written whole.",
    )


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


def line_blocks(file: File, encoding: str, limits: ReadLimits) -> Iterator[list[str] | None]:
    """Yield the lines in blocks, without their ends. It ends with None at a block that needs `read_lines`."""
    with file.path.open(encoding=encoding) as stream:
        text = stream.read(BLOCK_CHARACTERS).removeprefix("\ufeff")
        while text:
            text += stream.readline(limits.cell_characters)
            if len(text) >= limits.cell_characters or "\ufeff" in text or "\x1a" in text:
                yield None
                return
            yield text.removesuffix("\n").split("\n")
            text = stream.read(BLOCK_CHARACTERS)


def count_lines(file: File) -> int:
    """Count the lines without decoding them, so only roughly in UTF-16."""
    with file.path.open("rb") as stream:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: stream.read(_CHUNK), b""))


def _non_ascii_lines(file: File) -> bytes:
    """Whole lines only, if there are any: half a character would count against the right encoding."""
    sample = bytearray()
    with file.path.open("rb") as stream:
        while len(sample) < _SAMPLE_BYTES and (line := stream.readline(_CHUNK)):
            if not line.isascii() and (line.endswith(b"\n") or len(sample) < len(line)):
                sample += line
    return bytes(sample)


def _check_bytes(file: File, encoding: str) -> None:
    """Raise an error that names the line, unless the whole file is valid in this encoding."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    with file.path.open("rb") as stream:
        try:
            while chunk := stream.read(_CHUNK):
                line += decoder.decode(chunk).count("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise MunseoError(
                f"{file.name}, line {line}, has a byte that is not valid {encoding.upper()}.",
                "Fix that line or, if the file has another encoding, set `encoding` (--encoding).",
            ) from None
    try:
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise cut_off(file, f"a character, on line {line}") from None
