"""Opening the files that users name, which may be compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pipeline.base.errors import MunseoError
from pipeline.text.normalize import normalize

CODECS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """The content of a plain, gzip, bzip2 or xz file, or of one `member` of a zip file."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_member(archive, member)) as file:
                yield file
        elif member:
            raise MunseoError(f"{path} is not a .zip file, so it has no members.", "Remove `member`.")
        else:
            with CODECS.get(path.suffix.lower(), open)(path, "rb") as file:
                yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise MunseoError(f"Could not read {path} ({error}).", "Name a complete, readable file.") from None


def _member(archive: zipfile.ZipFile, wanted: str | None) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    raise MunseoError(
        f"{archive.filename} holds: {', '.join(names)}.", "Name one of them as `member`, or unpack it."
    )


def read_text(path: Path) -> str:
    """A small file in UTF-8, UTF-16 with a byte-order mark, or CP949, normalized like all other text."""
    with open_bytes(path) as file:
        raw = file.read()
    failures = []
    for encoding in ["utf-16"] if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf-8", "cp949"]:
        try:
            return normalize(raw.decode(encoding))
        except UnicodeDecodeError as error:
            failures.append(error.start)
    line = raw.count(b"\n", 0, max(failures)) + 1
    raise MunseoError(f"{path}, line {line}, is not valid text.", "Save the file as UTF-8.")
