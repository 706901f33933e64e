"""Documents as a network reads them: rows of the word table, cut to the model's limits."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pipeline.nn.words import UNKNOWN, WordTable
from pipeline.text.documents import Tokens, offsets, ranges


@dataclass(frozen=True)
class Batch:
    rows: np.ndarray
    """[tokens], for `WordTable`."""
    extra: Tensor
    sentence_lengths: np.ndarray
    """[sentences], each at least 1."""
    sentence_counts: np.ndarray
    """[documents], each at least 1."""


class EncodedDocuments:
    """Documents as sentences of word-table rows. One with no tokens is read as one unknown word."""

    def __init__(
        self, tokens: Tokens, words: WordTable, max_words: int, max_sentences: int | None = None
    ) -> None:
        """With `max_sentences`, a sentence over `max_words` is read as several.

        Without it, each document is one sentence: its first `max_words` tokens.
        """
        encoded = words.encode(tokens)
        self.rows, self.extra = np.append(encoded.rows, UNKNOWN), encoded.extra
        if max_sentences is None:
            starts, lengths = tokens.token_starts[:-1], np.minimum(tokens.lengths, max_words)
            owners = np.arange(len(tokens))
            keep = lengths > 0
        else:
            sentence_lengths = np.diff(tokens.sentence_starts)
            parts = -(-sentence_lengths // max_words)
            sentence = np.repeat(np.arange(len(parts)), parts)
            skipped = ranges(np.zeros_like(parts), parts) * max_words
            starts = tokens.sentence_starts[sentence] + skipped
            lengths = np.minimum(sentence_lengths[sentence] - skipped, max_words)
            owners = np.searchsorted(tokens.document_starts, sentence, side="right") - 1
            keep = np.arange(len(owners)) - np.searchsorted(owners, owners) < max_sentences
        empty = np.flatnonzero(tokens.lengths == 0)
        owners = np.concatenate([owners[keep], empty])
        order = np.argsort(owners, kind="stable")
        self.starts = np.concatenate([starts[keep], np.full_like(empty, len(self.rows) - 1)])[order]
        self.sentence_lengths = np.concatenate([lengths[keep], np.ones_like(empty)])[order]
        self.sentence_counts = np.bincount(owners, minlength=len(tokens))
        self.first_sentences = offsets(self.sentence_counts)
        self.lengths = np.diff(offsets(self.sentence_lengths)[self.first_sentences])

    def batch(self, documents: np.ndarray) -> Batch:
        """The documents at these positions."""
        counts = self.sentence_counts[documents]
        sentences = ranges(self.first_sentences[documents], counts)
        lengths = self.sentence_lengths[sentences]
        return Batch(self.rows[ranges(self.starts[sentences], lengths)], self.extra, lengths, counts)
