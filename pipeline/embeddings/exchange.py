"""The formats that other tools use: GloVe text, word2vec text (also fastText's .vec) and word2vec binary."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import smart_open

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file
from pipeline.embeddings.opening import open_bytes
from pipeline.embeddings.vectors import Vectors
from pipeline.text.normalize import normalize

_FORMATS = "Give GloVe text, word2vec text or binary, or a fastText .vec file."
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_HEADER = re.compile(rb"\s*(\d+)\s+([1-9]\d*)\s*")
_SAMPLE_BYTES = 1 << 20
_WORDS_AT_ONCE = 16_384

Rows = Iterator[tuple[bytes, np.ndarray]]


def import_vectors(
    path: Path, width: int | None = None, max_words: int | None = None, member: str | None = None
) -> Vectors:
    """Read a file in any of the formats, which its content decides. Of a repeated word, the first counts."""
    words: dict[str, None] = {}
    table = bytearray()
    read = undecodable = 0
    with open_bytes(path, member) as file:
        promised, found, rows = _open_rows(file, path)
        if width and found != width:
            raise MunseoError(
                f"The vectors in {path} are {found} wide, but `width` is {width}.",
                f"Set `width: {found}`, or name a file of width {width}.",
            )
        with progress(f"Reading {path.name}", promised) as advance:
            for raw, vector in rows:
                read += 1
                advance(1)
                try:
                    word = normalize(raw.decode())
                except UnicodeDecodeError:  # word2vec's own tool cuts long words inside a character
                    undecodable += 1
                    continue
                if not np.isfinite(vector).all():
                    raise MunseoError(f"The vector of '{word}' in {path} is not finite.", "Remove that word.")
                if word and word not in words:
                    words[word] = None
                    table += vector.tobytes()
                if len(words) == max_words:
                    break
    if promised is not None and read != promised and len(words) != max_words:
        raise MunseoError(
            f"{path} announces {promised:,} words and holds {read:,}.", "Download or export it again."
        )
    if undecodable > read / 10:
        raise MunseoError(f"{undecodable:,} words in {path} are not UTF-8.", "Save the file as UTF-8.")
    if not words:
        raise MunseoError(f"{path} holds no vectors.", _FORMATS)
    if len(words) < read:
        log.warning("%s: words left out as repeated, empty or not UTF-8: %d.", path, read - len(words))
    return Vectors(list(words), np.frombuffer(table, "<f4").reshape(len(words), found))


def _open_rows(file: IO[bytes], path: Path) -> tuple[int | None, int, Rows]:
    """How many words the file announces, its width, and its rows."""
    first = file.readline(_SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
    if first.startswith(_FASTTEXT_MODEL):
        raise MunseoError(f"{path} is a whole fastText model.", "Use the .vec file that comes with it.")
    if _PICKLE.match(first):
        raise MunseoError(
            f"{path} is a pickle, as gensim's `.save()` writes. It is not opened, since it could run code.",
            "If you trust it, load it in gensim and call `model.wv.save_word2vec_format('vectors.txt')`.",
        )
    if header := _HEADER.fullmatch(first):
        count, width = int(header[1]), int(header[2])
        second = file.readline(_SAMPLE_BYTES)
        # Packed floats may begin with a digit and a line break, so a very short line proves nothing.
        is_text = _numbers_at_end(second) >= width or re.fullmatch(rb"\S+ [-+.\deE\s]{12,}", second)
        if is_text:
            return count, width, _text_rows(chain([second], file), width, path, first_line=2)
        return count, width, _binary_rows(second, file, width)
    width = _numbers_at_end(first)
    if not width:
        raise MunseoError(f"{path} does not begin like a file of word vectors.", _FORMATS)
    return None, width, _text_rows(chain([first], file), width, path, first_line=1)


def _numbers_at_end(line: bytes) -> int:
    count = 0
    with suppress(ValueError):
        for field in reversed(line.split()[1:]):
            float(field)
            count += 1
    return count


def _text_rows(lines: Iterator[bytes], width: int, path: Path, first_line: int) -> Rows:
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        word, *fields = line.rsplit(None, width)  # from the right, since some GloVe words hold spaces
        try:
            vector = np.array(list(map(float, fields)), "<f4")
        except ValueError:
            vector = np.empty(0)
        if len(vector) != width or re.search(rb"\s-?\d+\.\d+$", word):  # too few, or too many
            raise MunseoError(
                f"{path}, line {number}, ends in {_numbers_at_end(line)} numbers, not {width}.",
                "Correct or remove the line.",
            )
        yield word, vector


def _binary_rows(buffer: bytes, file: IO[bytes], width: int) -> Rows:
    at = 0
    while True:
        space = buffer.find(b" ", at)
        if space < 0 or space + 1 + 4 * width > len(buffer):
            more = file.read(_SAMPLE_BYTES)
            if not more:
                return
            buffer, at = buffer[at:] + more, 0
            continue
        yield buffer[at:space].lstrip(b"\n"), np.frombuffer(buffer, "<f4", width, space + 1)
        at = space + 1 + 4 * width


def export_vectors(vectors: Vectors, path: Path) -> int:
    """Write the vocabulary in word2vec's format, binary if `path` is a .bin, and return its size.

    The format ends a word at a space, so spaces inside a word become `_`.
    """
    spellings = {word: word for word in vectors.words if not re.search(r"\s", word)}
    for word in vectors.words:
        spellings.setdefault(re.sub(r"\s", "_", word), word)
    names = {word: spelling for spelling, word in spellings.items()}
    words = [word for word in vectors.words if word in names]
    if len(words) < len(vectors.words):
        log.warning("Left out %d words that only spaces set apart.", len(vectors.words) - len(words))

    binary = bool(re.search(r"\.bin(?:\.(?:gz|bz2|xz))?$", path.name.lower()))
    numbers = " ".join(["%.7g"] * vectors.width)
    with (
        atomic_file(path) as draft,
        smart_open.open(draft.absolute(), "wb") as file,
        progress(f"Writing {path.name}", len(words)) as advance,
    ):
        file.write(f"{len(words)} {vectors.width}\n".encode())
        for start in range(0, len(words), _WORDS_AT_ONCE):
            some = words[start : start + _WORDS_AT_ONCE]
            for word, vector in zip(some, vectors.lookup(some)[0], strict=True):
                row = (
                    vector.astype("<f4").tobytes() if binary else (numbers % tuple(vector.tolist())).encode()
                )
                file.write(names[word].encode() + b" " + row + b"\n")
            advance(len(some))
    return len(words)
