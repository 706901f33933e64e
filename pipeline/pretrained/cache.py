"""Sentence vectors already computed, kept by encoder and text."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import xxhash

from pipeline.base.console import log, progress

_TEXTS_AT_ONCE = 512  # what a crash can lose
_folder: ContextVar[Path | None] = ContextVar("vector cache", default=None)


@contextmanager
def cached_in(folder: Path | None) -> Iterator[None]:
    """Within the block, sentence encoders keep their vectors in `folder`, and reuse those that are there."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def through_cache(identity: str, texts: list[str], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """`encode(texts)`. Under `cached_in`, it is given only the texts that this encoder has not seen."""
    folder = _folder.get()
    if folder is None:
        return encode(texts)
    folder.mkdir(parents=True, exist_ok=True)
    keys = {text: xxhash.xxh3_128_digest(text.encode("utf-8", "surrogatepass")) for text in texts}
    with closing(sqlite3.connect(folder / f"vectors-{identity}.db", timeout=120)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS vectors_v1 (text BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        found = {}
        for text, key in keys.items():
            if row := db.execute("SELECT vector FROM vectors_v1 WHERE text = ?", (key,)).fetchone():
                found[text] = np.frombuffer(row[0], "<f4")
        # Sorted by length, so that batches need no padding.
        missing = sorted((text for text in keys if text not in found), key=len)
        if len(missing) > _TEXTS_AT_ONCE // 8:
            log.info("Encoding %s texts; %s are in the cache.", f"{len(missing):,}", f"{len(found):,}")
        with progress("Encoding", len(missing), shown=len(missing) > _TEXTS_AT_ONCE) as advance:
            for first in range(0, len(missing), _TEXTS_AT_ONCE):
                batch = missing[first : first + _TEXTS_AT_ONCE]
                found.update(zip(batch, encode(batch).astype("<f4"), strict=True))
                with db:
                    rows = ((keys[text], found[text].tobytes()) for text in batch)
                    db.executemany("INSERT OR REPLACE INTO vectors_v1 VALUES (?, ?)", rows)
                advance(len(batch))
    return np.array([found[text] for text in texts])
