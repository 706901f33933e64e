"""The `kiwi` method: the pretrained vectors in Kiwi's package."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.embeddings.base import Method, Report

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens


class KiwiVectors(Method):
    """Pretrained vectors of Korean morphemes. Any other Korean word gets those of the morphemes in it."""

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Take the vectors, and say how many of the training tokens they cover."""
        from pipeline.embeddings.kiwi_vectors import kiwi_vectors, morphemes_of

        vectors = kiwi_vectors()
        starts = morphemes_of(vectors).find(tokens.words).starts
        covered = tokens.counts()[starts[1:] > starts[:-1]].sum() / max(len(tokens.ids), 1)
        if not covered:
            raise MunseoError(
                "Kiwi's vectors are for Korean, and the training text has none.",
                "Use `method: word2vec`, or `method: file` with vectors for this language.",
            )
        log.info("Kiwi has vectors for %s of the training tokens.", f"{covered:.0%}")
        return vectors
