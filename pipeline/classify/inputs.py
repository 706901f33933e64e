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
    """The vectors of the words that are not in the table, for `WordTable` too."""
    sentence_lengths: np.ndarray
    """[sentences], each at least 1."""
    sentence_counts: np.ndarray
    """[documents], each at least 1."""


class EncodedDocuments:
    """Documents as sentences of word-table rows. One with no tokens is read as one unknown word."""

    def __init__(
        self, tokens: Tokens, words: WordTable, max_words: int, max_sentences: int | None = None
    ) -> None:
        """Look up the tokens, and cut the documents to size.

        Args:
            tokens: The documents' tokens.
            words: Gives each token's row.
            max_words: The maximum length of a sentence.
            max_sentences: The maximum number of sentences in a document. A sentence over `max_words` is then
                read as several. With None, each document is one sentence: its first `max_words` tokens.
        """
        self.ids = tokens.ids
        self.encoded = words.encode(tokens)
        if max_sentences is None:
            starts, lengths = tokens.token_starts[:-1], np.minimum(tokens.lengths, max_words)
            owners = np.arange(len(tokens))
            keep = lengths > 0
        else:
            sentence_lengths = np.diff(tokens.sentence_starts)
            parts = (sentence_lengths + max_words - 1) // max_words  # [sentences], rounded up
            sentence = np.repeat(np.arange(len(parts)), parts)  # [parts], the sentence of each
            skipped = ranges(np.zeros_like(parts), parts) * max_words  # [parts], the tokens before each
            starts = tokens.sentence_starts[sentence] + skipped
            lengths = np.minimum(sentence_lengths[sentence] - skipped, max_words)
            owners = np.searchsorted(tokens.document_starts, sentence, side="right") - 1
            place_in_document = np.arange(len(owners)) - np.searchsorted(owners, owners)
            keep = place_in_document < max_sentences

        # An empty document gets one sentence: a position past the end, which is read as the unknown word.
        empty = np.flatnonzero(tokens.lengths == 0)
        owners = np.concatenate([owners[keep], empty])
        order = np.argsort(owners, kind="stable")
        self.starts = np.concatenate([starts[keep], np.full_like(empty, len(self.ids))])[order]
        self.sentence_lengths = np.concatenate([lengths[keep], np.ones_like(empty)])[order]
        self.sentence_counts = np.bincount(owners, minlength=len(tokens))
        self.first_sentences = offsets(self.sentence_counts)
        self.lengths = np.diff(offsets(self.sentence_lengths)[self.first_sentences])

    def batch(self, documents: np.ndarray) -> Batch:
        """The documents at these positions."""
        counts = self.sentence_counts[documents]
        sentences = ranges(self.first_sentences[documents], counts)
        lengths = self.sentence_lengths[sentences]
        positions = ranges(self.starts[sentences], lengths)  # [tokens], indices into `ids`
        is_token = positions < len(self.ids)
        rows = np.full(len(positions), UNKNOWN)
        rows[is_token] = self.encoded.rows[self.ids[positions[is_token]]]
        return Batch(rows, self.encoded.extra, lengths, counts)
