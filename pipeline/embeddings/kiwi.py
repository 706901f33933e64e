"""The `kiwi` method: the pretrained vectors in Kiwi's package."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.embeddings.base import Method, Report

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens


class KiwiVectors(Method):
    """Pretrained vectors of Korean morphemes. Any other Korean word gets those of the morphemes in it."""

    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """Take the vectors as they are."""
        from pipeline.embeddings.kiwi_vectors import kiwi_vectors_for

        return kiwi_vectors_for(tokens)
