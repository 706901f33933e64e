"""Sources on this machine: saved pages and files of addresses."""

import os
import time
from pathlib import Path

from pipeline.base.encoding import decode
from pipeline.base.errors import MunseoError
from pipeline.base.files import digest
from pipeline.base.walk import data_files
from pipeline.crawl.addresses import resolve
from pipeline.crawl.compression import GZIP_MAGIC, inflate
from pipeline.crawl.records import Failure, Link, Page, Retry, Tally
from pipeline.crawl.settings import CrawlSource
from pipeline.crawl.store import Entry, Store
from pipeline.text.normalize import normalize

_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml")


def is_saved_page(path: Path) -> bool:
    """Whether the file is named like an HTML page, gzipped or not."""
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def read_saved_pages(path: Path, source: CrawlSource, store: Store, max_bytes: int, tally: Tally) -> int:
    """Copy the new and changed pages at `path` into the store, and return how many it holds in all."""
    files = {path.name: path} if path.is_file() else _pages_under(path)
    prefix = _key_prefix(source.address)
    stamps = store.file_stamps(source.address)
    others = [_key_prefix(address) for address in store.sources() if address != source.address]
    entries = {name: Entry(prefix + name, source.address, Link(normalize(name))) for name in files}
    store.add_links([entry for entry in entries.values() if entry.key not in stamps], time.time())
    for name, entry in entries.items():
        try:
            status = files[name].stat()
            stamp = f"{status.st_size} {status.st_mtime_ns}"
            if stamps.get(entry.key) == stamp:
                continue
            page = Page(entry.link.url, _read(files[name], max_bytes))
            # If the folder was renamed, its earlier articles keep their ids and follow the new options.
            copies = [other + name for other in others if store.holds(other + name, page)]
            store.adopt(Entry(key, source.address, entry.link) for key in copies)
            store.add_page(entry.key, page, stamp)
        except OSError as error:
            tally.fail(entry.link.url, Failure("unreadable file", Retry.LATER, error.strerror or ""))
        except Failure as failure:
            tally.fail(entry.link.url, Failure(failure.reason, detail=failure.detail))
    return len(files)


def _key_prefix(source: str) -> str:
    return f"file:{digest(source)}/"


def _pages_under(folder: Path) -> dict[str, Path]:
    found = {}
    for file in data_files(folder):
        relative = file.relative_to(folder)
        # The frames and advertisements that a browser saves beside a page.
        aside = any(part.endswith("_files") for part in relative.parts)
        if is_saved_page(file) and not aside:
            # By way of bytes, so that a name is the same under any locale, and when an old zip left it CP949.
            found[decode(os.fsencode(relative.as_posix()), errors="replace")] = file
    return dict(sorted(found.items()))


def _read(file: Path, max_bytes: int) -> bytes:
    if file.stat().st_size > max_bytes:
        raise Failure("too large")
    body = file.read_bytes()
    return inflate(body, max_bytes) if body.startswith(GZIP_MAGIC) else body


def read_addresses(path: Path) -> list[Link]:
    """A file with an article's address on each line. Blank lines and those starting with # are skipped."""
    try:
        lines = decode(path.read_bytes(), errors="replace").splitlines()
    except OSError as error:
        raise MunseoError(f"{path} cannot be read ({error.strerror}).", "Check its permissions.") from None
    links = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        url = resolve(line)
        if url is None:
            raise MunseoError(
                f"{path}, line {number}: {line[:80]!r} is not an http or https address.",
                "A file to crawl is a saved .html page, or has one address on each line.",
            )
        links.append(Link(url))
    return links
