"""Skip-gram word2vec (Mikolov et al. 2013), trained by gensim."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from pipeline.base.compute import cores
from pipeline.base.console import progress
from pipeline.embeddings.base import Report, Trained
from pipeline.embeddings.loss import LossSample
from pipeline.embeddings.stream import BREAK, Stream
from pipeline.embeddings.vectors import Vectors

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.text.documents import Tokens

_PIECE = 10_000  # gensim ignores the rest of a longer sentence


class Word2Vec(Trained):
    """Skip-gram over whole words."""

    width: int = Field(200, ge=1, le=4096)
    """Numbers in a vector."""
    learning_rate: float = Field(0.025, gt=0, le=1)
    """The first rate. It falls linearly to zero."""
    subsample: float = Field(1e-3, ge=0, lt=1)
    """Words more frequent than this are skipped at random. 0 keeps all."""

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Train vectors on `tokens`, and report the loss after each epoch."""
        from gensim import models
        from gensim.models.callbacks import CallbackAny2Vec

        stream = Stream.write(tokens, self.min_count_for(len(tokens.ids)), scratch)
        epochs = self.epochs_for(len(tokens.ids))
        model = models.Word2Vec(
            sg=1,
            vector_size=self.width,
            window=self.window,
            negative=self.negatives,
            alpha=self.learning_rate,
            min_alpha=self.learning_rate * 1e-4,
            sample=self.subsample,
            min_count=1,
            sorted_vocab=0,
            workers=self.threads or cores(),
            seed=self.seed,
        )
        model.build_vocab_from_freq(dict(zip(stream.words, stream.counts.tolist(), strict=True)))
        sample = LossSample.draw(stream, self.window, self.negatives, self.subsample)

        class EachEpoch(CallbackAny2Vec):
            def on_epoch_end(self, model: models.Word2Vec) -> None:
                report(sample.row(model.wv.vectors[sample.centres], model.syn1neg))
                advance(1)

        with progress("Training word2vec", epochs) as advance:
            total = int(stream.counts.sum())
            model.train(_Sentences(stream), total_words=total, epochs=epochs, callbacks=[EachEpoch()])
        return Vectors(list(model.wv.index_to_key), model.wv.vectors)


@dataclass(frozen=True)
class _Sentences:
    """The stream as lists of words, which gensim reads once an epoch."""

    stream: Stream

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array(self.stream.words, dtype=object)
        for first in range(0, len(self.stream.ids), _PIECE):
            ids = self.stream.ids[first : first + _PIECE]
            piece = words[ids].tolist()
            start = 0
            for end in [*np.flatnonzero(ids == BREAK).tolist(), len(ids)]:
                yield piece[start:end]
                start = end + 1
