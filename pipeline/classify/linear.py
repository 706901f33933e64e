"""The baseline: TF-IDF over word and letter n-grams, and a linear support vector machine."""

import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext
from pipeline.training.search import Span

_LETTERS_READ = 20_000  # of one document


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
    """The longest run of tokens that is a feature; 0 for none."""
    letter_ngrams: int | None = Field(None, ge=0, le=8)
    """The longest run of letters that is a feature; 0 for none. By default 4 for Korean and 0 for English."""
    min_documents: int = Field(2, ge=1)
    """A feature must occur in this many training documents. Ignored under 200 documents."""
    max_features: int = Field(1_000_000, ge=1)
    """The most features of each kind; the most frequent are kept."""
    c: Annotated[float, Field(gt=0)] | None = None
    """The SVM's C. By default the best of 0.125, 0.5 and 2 on validation data."""
    naive_bayes: bool | None = None
    """Scale features by their log-count ratio (Wang and Manning 2012). By default validation data decides."""


def _word_ngrams(documents: Documents, longest: int) -> Iterator[list[str]]:
    for tokens in map(documents.tokens.flat, range(len(documents))):
        yield [" ".join(tokens[i : i + n]) for n in range(1, longest + 1) for i in range(len(tokens) - n + 1)]


def _letter_ngrams(documents: Documents, longest: int) -> Iterator[list[str]]:
    for text in (f" {text[:_LETTERS_READ].lower()} " for text in documents.texts):
        yield [text[i : i + n] for n in range(1, longest + 1) for i in range(len(text) - n + 1)]


_NGRAMS = {"words": _word_ngrams, "letters": _letter_ngrams}


class Linear(Classifier[LinearSettings]):
    settings_class = LinearSettings
    longest: dict[str, int]
    counters: dict[str, CountVectorizer]

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        counts = self._count_training(train, context.language)
        frequency = np.concatenate([block.getnnz(0) for block in counts])
        self.idf = (np.log((1 + len(train)) / (1 + frequency)) + 1).astype(np.float32)
        features, targets = self._tfidf(counts), self.targets(train)
        del counts
        held_out, held_out_targets = self._features(validation), self.targets(validation)

        scalings = [False, True] if self.settings.naive_bayes is None else [self.settings.naive_bayes]
        candidates = list(product(scalings, [self.settings.c] if self.settings.c else [0.5, 2, 0.125]))
        best = -1.0
        with progress("Fitting", len(candidates)) as advance:
            for naive_bayes, c in candidates:
                weight, bias = self._fit_machines(features, targets, c, naive_bayes)
                metrics = self.validation_metrics(held_out @ weight + bias, held_out_targets)
                score = metrics["validation_score"]
                context.report({"validation_score": score, "c": c, "naive_bayes": float(naive_bayes)})
                if score > best:
                    best, self.weight, self.bias, chosen = score, weight, bias, (c, naive_bayes)
                advance(1)
        log.info("Chose c: %s, naive_bayes: %s, with a validation score of %.4f.", *chosen, best)

    def _count_training(self, train: Documents, language: str) -> list[sparse.csr_matrix]:
        settings = self.settings
        letters = {"ko": 4, "en": 0}[language] if settings.letter_ngrams is None else settings.letter_ngrams
        self.longest = {kind: n for kind, n in (("words", settings.word_ngrams), ("letters", letters)) if n}
        if not self.longest:
            raise MunseoError(
                "The linear model has no features.", "Set `word_ngrams` or `letter_ngrams` above 0."
            )
        least = settings.min_documents if len(train) >= 200 else 1
        self.counters = {
            kind: CountVectorizer(
                analyzer=list, min_df=least, max_features=settings.max_features, dtype=np.float32
            )
            for kind in self.longest
        }
        try:
            return [
                self.counters[kind].fit_transform(_NGRAMS[kind](train, n)) for kind, n in self.longest.items()
            ]
        except ValueError:
            raise MunseoError(
                f"No n-gram occurs in {least} training documents.",
                "Check the data set's `text` column with `munseo inspect`, or lower `min_documents`.",
            ) from None

    def _fit_machines(
        self, features: sparse.csr_matrix, targets: np.ndarray, c: float, naive_bayes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each class against the rest: weights [features, labels] and biases [labels]."""
        several, class_weights = self.decisions.multilabel, self.class_weights(targets)
        binary = len(self.labels) == 2 and not several
        weight = np.zeros((features.shape[1], len(self.labels)), np.float32)
        bias = np.zeros(len(self.labels), np.float32)
        everywhere = features.getnnz(0)
        for label in range(binary, len(self.labels)):
            member, scaled, ratio = targets[:, label] if several else targets == label, features, np.ones(1)
            if member.all():  # a label that every document has
                bias[label] = 1
                continue
            importance = np.where(member, class_weights[label], 1) if several else class_weights[targets]
            if naive_bayes:
                inside = features[member].getnnz(0) + 1.0
                outside = everywhere - inside + 2.0
                ratio = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
                scaled = sparse.csr_matrix(
                    (features.data * ratio[features.indices], features.indices, features.indptr),
                    features.shape,
                )
            with warnings.catch_warnings(
                action="ignore", category=ConvergenceWarning
            ):  # validation judges it
                machine = LinearSVC(C=c, dual=True, tol=0.01, random_state=self.settings.seed)
                machine.fit(scaled, member, sample_weight=importance)
            weight[:, label], bias[label] = machine.coef_[0] * ratio, machine.intercept_[0]
        return weight, bias

    def _tfidf(self, counts: list[sparse.csr_matrix]) -> sparse.csr_matrix:
        """(1 + ln count) × IDF. Each kind of feature is scaled to the same length, and the whole to 1."""
        idfs = np.split(self.idf, np.cumsum([block.shape[1] for block in counts])[:-1])
        for block, idf in zip(counts, idfs, strict=True):
            block.data = (1 + np.log(block.data)) * idf[block.indices]
            normalize(block, copy=False)
            block.data /= np.float32(len(counts) ** 0.5)
        return sparse.hstack(counts, format="csr")

    def _features(self, documents: Documents) -> sparse.csr_matrix:
        return self._tfidf(
            [self.counters[k].transform(_NGRAMS[k](documents, n)) for k, n in self.longest.items()]
        )

    def logits(self, documents: Documents) -> np.ndarray:
        return self._features(documents) @ self.weight + self.bias

    def write(self, folder: Path) -> None:
        ngrams = {
            kind: {"longest": n, "ngrams": self.counters[kind].get_feature_names_out().tolist()}
            for kind, n in self.longest.items()
        }
        write_json(folder / "vocabulary.json", ngrams, indent=None)
        np.savez(folder / "weights.npz", idf=self.idf, weight=self.weight, bias=self.bias)

    def read(self, folder: Path) -> None:
        stored = read_json(folder / "vocabulary.json")
        self.longest = {kind: part["longest"] for kind, part in stored.items()}
        self.counters = {
            kind: CountVectorizer(analyzer=list, vocabulary=part["ngrams"], dtype=np.float32)
            for kind, part in stored.items()
        }
        with np.load(folder / "weights.npz") as arrays:
            self.idf, self.weight, self.bias = arrays["idf"], arrays["weight"], arrays["bias"]
