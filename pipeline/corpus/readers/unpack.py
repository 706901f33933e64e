"""Turn a file, folder or archive into a list of plain files.

Archives unpack into a scratch folder under numbers. A member's own name is never used as a path and links
are never made, so nothing can land outside that folder.
"""

import bz2
import errno
import gzip
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from pipeline.base.encoding import detect_encoding
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.walk import data_files, is_junk, is_workspace
from pipeline.corpus.readers.table import File, over_limit
from pipeline.corpus.settings import ReadLimits
from pipeline.corpus.values import readable

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOK_MEMBER = re.compile(r"(?:[^/]+/)?workbook\.(?:xml|bin)|content\.xml")
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError)
_ANY_RATIO_BELOW = 100_000_000
_DEEPEST = 4


def unpack(path: Path, scratch: Path, limits: ReadLimits) -> list[File]:
    """Every file of a source, sorted by name, each name starting with the source's own."""
    name = readable(Path(os.path.abspath(path)).name)  # noqa: PTH100 (resolve would follow a link)
    if is_workspace(path):
        name = "."  # the workspace may be renamed
    files: list[File] = []
    for found in data_files(path):
        file = File(found, "/".join([name, *map(readable, found.relative_to(path).parts)]))
        try:
            files += _Unpacker(file, scratch, limits).expand(file, 0)
        except _DAMAGE as error:
            raise MunseoError(f"{file.name} is damaged ({error}).", "Copy or download it again.") from None
        except (OSError, RuntimeError) as error:  # zipfile's error for a password or an unknown method
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise TransientError(
                    f"The disk is full, so {file.name} could not be unpacked into {scratch.parent}.",
                    "Free some space, or set TMPDIR to a larger disk, and run again.",
                ) from None
            raise MunseoError(
                f"Could not read {file.name} ({error}).", "Give a plain, readable copy."
            ) from None
    return sorted(files, key=lambda file: file.name)


def check_unpacked_size(file: File, packed: int, unpacked: int, limits: ReadLimits) -> None:
    """Refuse a file that unpacks to more bytes than the limits allow."""
    if unpacked > limits.unpacked_gb * 1e9:
        raise over_limit(f"The unpacked size of {file.name}", "unpacked_gb", limits)
    if unpacked > max(_ANY_RATIO_BELOW, packed * limits.unpack_ratio):
        raise over_limit(f"The unpacked size of {file.name}", "unpack_ratio", limits)


class _Unpacker:
    """Unpacks one file, and whatever is packed inside it, within one budget."""

    def __init__(self, outer: File, scratch: Path, limits: ReadLimits) -> None:
        self.outer = outer
        self.scratch = scratch
        self.limits = limits
        self.packed = outer.path.stat().st_size
        self.bytes = self.files = 0

    def expand(self, file: File, depth: int) -> Iterator[File]:
        """The plain files in `file`, which lies inside `depth` archives."""
        members = self._members(file)
        if members is None:
            yield file
            return
        if depth == _DEEPEST:
            raise MunseoError(f"{self.outer.name} holds archives within archives.", "Unpack it first.")
        for member in members:
            yield from self.expand(member, depth + 1)
        if depth:
            file.path.unlink()

    def _members(self, file: File) -> list[File] | None:
        with file.path.open("rb") as stream:
            start = stream.read(512)
        for magic, opener in _COMPRESSED.items():
            if start.startswith(magic):
                with opener(file.path) as stream:
                    return [self._copy(stream, re.sub(r"(?i)\.(gz|xz|bz2)$", "", file.name))]
        if start[257:263] in (b"ustar\0", b"ustar "):
            return list(self._tar(file))
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(file.path) as archive:
                if not any(map(_WORKBOOK_MEMBER.fullmatch, archive.namelist())):
                    return list(self._zip(file, archive))
        return None

    def _tar(self, file: File) -> Iterator[File]:
        with tarfile.open(file.path, "r:", encoding="utf-8") as archive:
            for member in archive:
                name = _inside(member.name)
                if member.isfile() and not is_junk(name) and (stream := archive.extractfile(member)):
                    yield self._copy(stream, f"{file.name}/{name}")

    def _zip(self, file: File, archive: zipfile.ZipFile) -> Iterator[File]:
        declared = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(self.outer, self.packed, self.bytes + declared, self.limits)
        for member, name in zip(archive.infolist(), _zip_names(archive), strict=True):
            if member.flag_bits & 1:
                raise MunseoError(f"{file.name} has a password.", "Unpack it first.")
            name = _inside(name)
            if not member.is_dir() and not is_junk(name):
                with archive.open(member) as stream:
                    yield self._copy(stream, f"{file.name}/{name}")

    def _copy(self, stream: IO[bytes], name: str) -> File:
        self.files += 1
        if self.files > self.limits.archive_files:
            raise over_limit(f"The number of files in {self.outer.name}", "archive_files", self.limits)
        handle, path = tempfile.mkstemp(dir=self.scratch)
        with os.fdopen(handle, "wb") as target:
            while chunk := stream.read(1 << 20):
                self.bytes += len(chunk)
                check_unpacked_size(self.outer, self.packed, self.bytes, self.limits)
                target.write(chunk)
        return File(Path(path), name)


def _zip_names(archive: zipfile.ZipFile) -> list[str]:
    """The members' names. A zip doesn't say its encoding unless that is UTF-8, and zipfile assumes CP437."""
    names = [member.filename for member in archive.infolist() if not member.flag_bits & 0x800]
    unmarked = {name: name.encode("cp437", "replace") for name in names}
    encoding = detect_encoding(b"\n".join(unmarked.values()))
    return [unmarked[n].decode(encoding, "replace") if n in unmarked else n for n in archive.namelist()]


def _inside(name: str) -> str:
    return "/".join(step for step in re.split(r"[/\\]", readable(name)) if step not in ("", ".", ".."))
