"""The keys of a `linear` entry."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from pipeline.classify.base import ClassifierSettings
from pipeline.training.search import Span


class LinearSettings(ClassifierSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        "c": Span(0.03, 10.0),
        "naive_bayes": [False, True],
        "word_ngrams": [1, 2, 3],
        "letter_ngrams": [0, 3, 4, 5],
        "min_documents": [1, 2, 3],
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"c": [0.125, 0.5, 2.0, 8.0], "word_ngrams": [1, 2, 3]}

    word_ngrams: int = Field(2, ge=0, le=5)
    """The longest run of words that is a feature; 0 for none."""
    letter_ngrams: int | None = Field(None, ge=0, le=8)
    """The longest run of letters that is a feature; 0 for none. By default 4."""
    morphemes: bool | None = None
    """Take words from the data set's tokenizer, which for Korean starts Java, and not from spaces and punctuation.
    By default so with `letter_ngrams: 0`, or where the data set names a `tokenizer` and it validates better."""
    min_documents: Annotated[int, Field(ge=1)] | None = None
    """A feature must occur in this many training documents. By default 2, or 1 under 5,000 documents."""
    max_features: int = Field(1_000_000, ge=1)
    """The most features of each kind; the most frequent are kept."""
    c: Annotated[float, Field(gt=0)] | None = None
    """The SVM's C. By default the best of 0.125, 0.5 and 2 on held-out data."""
    naive_bayes: bool | None = None
    """Scale features by their log-count ratio (Wang and Manning 2012). By default held-out data decides."""
    kiwi_vectors: bool | None = None
    """Also read Korean by the pretrained vectors of Kiwi's morphemes. By default held-out data decides, for
    up to 20,000 labels and unless `max_features` is under 70,000; a model that has a teacher always does."""
    class_names: bool = True
    """Take the name of a class with up to 100 rows as one more example of it, unless the name is a code."""
    max_megabytes: Annotated[float, Field(ge=0.2)] | None = None
    """A size budget for the files that predicting needs. Weights become 8-bit, and the weakest are pruned."""

    @model_validator(mode="after")
    def _has_features(self) -> Self:
        if self.word_ngrams == self.letter_ngrams == 0:
            raise ValueError(
                "the linear model has no features. Set `word_ngrams` or `letter_ngrams` above 0."
            )
        return self

    def word_sources(self, named_tokenizer: bool) -> list[bool]:
        """The values of `morphemes` to try, the one that wins a tie first."""
        if not self.word_ngrams:
            return [False]
        if self.morphemes is not None:
            return [self.morphemes]
        if self.letter_ngrams == 0:
            return [True]
        return [False, True] if named_tokenizer else [False]

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        return any(self.word_sources(named_tokenizer))

    def reads_unlabelled(self) -> bool:
        return self.self_training
