"""Tokens already made, kept between runs so that only new documents are tokenized."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import xxhash

from pipeline.text.tokenizers.base import Sentences, Tokenizer


class TokenCache:
    """One file serves one tokenizer: the caller names it after the tokenizer's settings, files and code."""

    def __init__(
        self,
        path: Path,
        tokenizer: Tokenizer,
        spread: Callable[[Sequence[str]], list[Sentences]] | None = None,
    ) -> None:
        """`spread` does the tokenizer's work elsewhere."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._tokenize = spread or tokenizer.tokenize
        self._db = sqlite3.connect(path, timeout=120)
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS tokens_v1 (text BLOB PRIMARY KEY, sentences TEXT NOT NULL)"
        )
        self.tokenized = 0
        self.reused = 0

    def tokenize(self, texts: Sequence[str]) -> list[Sentences]:
        keys = [xxhash.xxh3_128_digest(text.encode("utf-8", "surrogatepass")) for text in texts]
        found: dict[bytes, Sentences] = {}
        missing: dict[bytes, str] = {}
        for key, text in zip(keys, texts, strict=True):
            row = self._db.execute("SELECT sentences FROM tokens_v1 WHERE text = ?", (key,)).fetchone()
            if row:
                found[key] = json.loads(row[0])
            else:
                missing[key] = text
        if missing:
            found.update(zip(missing, self._tokenize(list(missing.values())), strict=True))
            rows = (
                (key, json.dumps(found[key], ensure_ascii=False, separators=(",", ":"))) for key in missing
            )
            with self._db:
                self._db.executemany("INSERT OR REPLACE INTO tokens_v1 VALUES (?, ?)", rows)
        self.tokenized += len(missing)
        self.reused += len(texts) - len(missing)
        return [found[key] for key in keys]

    def close(self) -> None:
        self._db.close()
