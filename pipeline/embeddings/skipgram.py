"""The five models of Park et al. 2018, "Subword-level Word Vector Representations for Korean"."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from pipeline.base.console import log
from pipeline.embeddings.base import Report, Trained

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens


def _ordered(sizes: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= sizes[0] <= sizes[1] <= 12:
        raise ValueError(f"{list(sizes)} is no range of sizes. Write [least, greatest], between 1 and 12.")
    return sizes


Sizes = Annotated[tuple[int, int], AfterValidator(_ordered)] | None


class SkipGram(Trained):
    """SG: whole words only. The other four add n-grams to it."""

    width: int = Field(300, ge=1, le=4096)
    """Numbers in a vector."""
    syllable_ngrams: Sizes = None
    """The least and greatest size of syllable n-grams, or null for none."""
    jamo_ngrams: Sizes = None
    """The least and greatest size of jamo n-grams, or null for none."""
    learning_rate: float = Field(0.05, gt=0, le=1)
    """The first rate, as in the authors' code (the paper says 0.025). It falls linearly to zero."""
    subsample: float = Field(1e-4, ge=0, lt=1)
    """Words more frequent than this are skipped at random. 0 keeps all."""
    share_negatives: bool = True
    """Let neighbouring centre words reuse each other's noise words, which is faster."""
    max_memory_mb: int = Field(2048, ge=1)
    """A cap on the tables being trained. To keep under it, the rarest n-grams and words are left out."""

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Train vectors on `tokens`, within `max_memory_mb`, and report the loss after each epoch."""
        from scipy import sparse

        from pipeline.base.simd import aligned_zeros
        from pipeline.embeddings.ngrams import index_ngrams
        from pipeline.embeddings.sgd import Schedule, train
        from pipeline.embeddings.stream import Stream
        from pipeline.embeddings.vectors import Vectors

        has_ngrams = bool(self.syllable_ngrams or self.jamo_ngrams)
        max_rows = self.max_memory_mb * 2**20 // aligned_zeros(1, self.width).nbytes
        # A word takes an input and an output row. At least a third of the rows is left to n-grams.
        max_words = max_rows // (3 if has_ngrams else 2)
        min_count = self.min_count_for(len(tokens.ids))
        stream = Stream.write(tokens, min_count, scratch, max_words)
        words = stream.words
        index = None
        parts = sparse.eye_array(len(words), format="csr")
        wanted_rows = len(words)
        if has_ngrams:
            index, parts, wanted_rows = index_ngrams(
                words, stream.counts, self.syllable_ngrams, self.jamo_ngrams, max_rows - len(words)
            )
        if len(words) == max_words or wanted_rows > parts.shape[1]:
            log.warning(
                "To stay within `max_memory_mb: %d`, only the most frequent %d words and %d rows of n-grams "
                "are kept. Raise it to keep more.",
                self.max_memory_mb,
                len(words),
                parts.shape[1] - len(words),
            )
        schedule = Schedule.of(self, len(tokens.ids), self.share_negatives)
        return Vectors(words, train(stream, parts, schedule, report), index)


class Ch(SkipGram):
    """SISG(ch): fastText over syllables."""

    syllable_ngrams: Sizes = (2, 4)
    """The least and greatest size of syllable n-grams, or null for none."""


class Jm(SkipGram):
    """SISG(jm): fastText over jamo."""

    jamo_ngrams: Sizes = (3, 6)
    """The least and greatest size of jamo n-grams, or null for none."""


class Ch4Jm(SkipGram):
    """SISG(ch4+jm): both kinds. This is what `jamo` means."""

    syllable_ngrams: Sizes = (1, 4)
    """The least and greatest size of syllable n-grams, or null for none."""
    jamo_ngrams: Sizes = (3, 5)
    """The least and greatest size of jamo n-grams, or null for none."""


class Ch6Jm(Ch4Jm):
    """SISG(ch6+jm)."""

    syllable_ngrams: Sizes = (1, 6)
    """The least and greatest size of syllable n-grams, or null for none."""
