"""Opening the files that users name, which may be compressed."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import smart_open

from pipeline.base.encoding import decode
from pipeline.base.errors import MunseoError
from pipeline.text.normalize import normalize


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
            with smart_open.open(path.absolute(), "rb") as file:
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
    """A small text file, normalized like all other text."""
    with open_bytes(path) as file:
        return normalize(decode(file.read(), str(path)))
