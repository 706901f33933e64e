"""Skip-gram word2vec (Mikolov et al. 2013)."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from pipeline.embeddings.base import Report, Trained

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens

# More passes over a small corpus wash the pretrained vectors out. Chosen on `ynat` headlines outside `ynat_500`.
_MAX_PRETRAINED_EPOCHS = 20


class Word2Vec(Trained):
    """Skip-gram over whole words."""

    width: int = Field(200, ge=1, le=4096)
    """Numbers in a vector."""
    learning_rate: float = Field(0.025, gt=0, le=1)
    """The first rate. It falls linearly to zero."""
    subsample: float = Field(1e-3, ge=0, lt=1)
    """Words more frequent than this are skipped at random. 0 keeps all."""
    pretrained: Literal["kiwi"] | None = None
    """`kiwi` starts from Kiwi's Korean vectors, and keeps them for the morphemes that the text lacks.
    `epochs` is then at most 20 by default."""

    def epochs_for(self, tokens: int) -> int:
        epochs = super().epochs_for(tokens)
        if self.pretrained and not self.epochs:
            return min(epochs, _MAX_PRETRAINED_EPOCHS)
        return epochs

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Train vectors on `tokens`, and report the loss after each epoch."""
        from scipy import sparse

        from pipeline.embeddings.kiwi_tuning import train_further
        from pipeline.embeddings.kiwi_vectors import kiwi_vectors_for
        from pipeline.embeddings.sgd import Schedule, train
        from pipeline.embeddings.stream import Stream
        from pipeline.embeddings.vectors import Vectors

        stream = Stream.write(tokens, self.min_count_for(len(tokens.ids)), scratch)
        schedule = Schedule.of(self, len(tokens.ids), share_negatives=True)
        if self.pretrained:
            return train_further(kiwi_vectors_for(tokens), stream, schedule, report)
        parts = sparse.eye_array(len(stream.words), format="csr")
        return Vectors(stream.words, train(stream, parts, schedule, report))
