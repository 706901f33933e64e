"""The `file` method: vectors that were trained elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from pipeline.base.console import log
from pipeline.embeddings.base import Method, Report

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens


class OutsideVectors(Method):
    """Vectors read from a file."""

    source: str
    """A path or URL: GloVe text, word2vec text or binary, or fastText .vec; also .gz, .bz2, .xz or .zip."""
    member: str | None = None
    """The file to read from a .zip that holds several."""
    width: int | None = Field(None, ge=1)
    """If given, a file of another width is refused."""
    max_words: int | None = Field(None, ge=1)
    """Read only this many words. Published files list the most frequent first."""

    def side_files(self) -> list[str]:
        """The files that the result depends on: the vectors, and those that evaluate them."""
        return [self.source, *super().side_files()]

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Import the file, and say how many of the training tokens it covers."""
        from pipeline.embeddings.exchange import import_vectors

        vectors = import_vectors(locate(self.source), self.width, self.max_words, self.member)
        covered = tokens.counts()[vectors.rows(tokens.words) >= 0].sum() / max(len(tokens.ids), 1)
        message = f"{self.source} has vectors for {covered:.0%} of the training tokens."
        if covered < 0.5:
            log.warning("%s Check that its language and tokenizer are the data set's.", message)
        else:
            log.info("%s", message)
        return vectors
