"""Skip-gram vectors learned from all the team's own text, labelled or not, averaged, with a light head."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from pydantic import Field

from pipeline.base.locate import Locator
from pipeline.classify.kernel_ridge import VectorClassifier, VectorSettings
from pipeline.embeddings.kiwi_vectors import kiwi_vectors
from pipeline.embeddings.skipgram import SkipGram
from pipeline.embeddings.vectors import Vectors
from pipeline.runtime.mean_vectors import VIEWS, MeanVectorScorer
from pipeline.text.documents import Documents, Tokens
from pipeline.training.model import FitContext

MAX_CHARACTERS = 20_000_000
"""Of more text than this, an even sample is read."""
TOKENS_TRAINED = 6_000_000
"""Epochs are chosen to come to about this."""
_SUBWORDS = {"ko": (1, 3), "en": (3, 5)}
_ONE_THREAD = 1_000_000  # tokens. One thread gives the same vectors each time


class MeanVectorSettings(VectorSettings):
    SPACE: ClassVar[dict[str, Any]] = {"width": [50, 100, 200], "window": [5, 15, 30]}
    GRID: ClassVar[dict[str, list[Any]]] = SPACE

    width: int = Field(100, ge=1, le=4096)
    """Numbers in a vector."""
    window: int = Field(15, ge=1, le=100)
    """The farthest context word, on each side. A wide window learns topics."""
    kiwi: bool = False
    """For Korean, also read Kiwi's pretrained vectors. They add 45 MB to the model."""

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        return False


def pretraining_texts(train: Documents, validation: Documents, context: FitContext) -> list[str]:
    """The distinct texts outside test, in an order that doesn't depend on the source's."""
    texts = sorted({*train.texts, *validation.texts, *context.unlabelled().texts})
    stride = sum(map(len, texts)) // MAX_CHARACTERS + 1
    return texts[::stride]


def train_skip_gram(tokens: Tokens, **settings: Any) -> Vectors:
    """Train vectors for about `TOKENS_TRAINED` tokens."""
    count = max(len(tokens.ids), 1)
    method = SkipGram(
        epochs=min(max(round(TOKENS_TRAINED / count), 2), 20),
        threads=1 if count < _ONE_THREAD else None,
        subsample=1e-3,
        max_memory_mb=256,
        **settings,
    )
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return method.build(tokens, Locator(Path(), Path()), Path(scratch), lambda row: None)


class MeanVectors(VectorClassifier[MeanVectorSettings], MeanVectorScorer):
    settings_class = MeanVectorSettings

    def start(self, train: Documents, validation: Documents, context: FitContext) -> bool:
        shared = self.settings.model_dump(include={"width", "window", "seed"})
        key = f"mean-vectors {shared}"
        if key not in context.pretrained:
            texts = pretraining_texts(train, validation, context)
            words = VIEWS["words"](texts)
            context.pretrained[key] = {
                "pairs": train_skip_gram(VIEWS["pairs"](texts), **shared),
                "words": train_skip_gram(
                    words,
                    syllable_ngrams=_SUBWORDS[context.language],
                    learning_rate=0.1,
                    min_count=1 if len(words.ids) < _ONE_THREAD else None,
                    **shared,
                ),
            }
        self.vectors = context.pretrained[key]
        self.kiwi = kiwi_vectors() if self.settings.kiwi and context.language == "ko" else None
        return False

    def write(self, folder: Path) -> None:
        for view, vectors in self.vectors.items():
            vectors.save(folder / view)
        if self.kiwi:
            self.kiwi.save(folder / "kiwi")
        self.head.save(folder)
