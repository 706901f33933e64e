"""Training the linear model. numba and SciPy are imported late, since checking settings needs neither."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.classify.base import Classifier, HeldOutLogits
from pipeline.classify.linear.candidates import Candidate, Scored, ngram_candidates, vector_candidates
from pipeline.classify.linear.rows import TrainingRows
from pipeline.classify.linear.settings import LinearSettings
from pipeline.embeddings.kiwi_vectors import kiwi_vectors, morphemes_of
from pipeline.runtime.linear import Features, LinearScorer
from pipeline.runtime.morpheme_weights import MorphemeWeights
from pipeline.runtime.ngrams import Ngrams
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext

if TYPE_CHECKING:
    from pipeline.classify.linear.one_vs_rest import Fit
    from pipeline.classify.linear.search import Search

_LETTERS = 4
_WORD_SHARE = 0.4
_SPACED_KOREAN_SHARE = 0.15  # a Korean word with its particles seldom comes twice
_FEW_DOCUMENTS = 5000
_MAX_LABELS_FOR_VECTORS = 20_000  # with more, they gain too little to halve the speed for
_KIWI_MORPHEMES = 70_000  # each is a feature, so a lower `max_features` asks for a smaller model
_OTHER_FILES = 135_000  # bytes of a size budget that are left for the folder's other files
_DICTIONARY_MEGABYTES = 0.7  # Kiwi's morphemes, compressed
_MEGABYTES_PER_CLASS = 0.08  # their weights for one class, compressed

S = TypeVar("S", bound=LinearSettings)


@dataclass(frozen=True, eq=False)
class SearchResult:
    rows: TrainingRows
    features: Features
    search: "Search"
    tried: list[Scored]
    """The chosen candidate is first."""

    @property
    def chosen(self) -> Candidate:
        return self.tried[0].candidate


class Linear(Classifier[S], LinearScorer):
    settings_class = LinearSettings
    stored: bytes
    """weights.npz."""
    cross_validates: bool = True
    """Whether it predicts few rows out of fold, and not only its validation rows."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        named = self.labels if self.settings.class_names else []
        rows = TrainingRows.of(train, validation, named, context.soft_targets)
        result = self._search_ngrams(rows, context)
        if self._tries_vectors(rows, context):
            result = self._search_vectors(result, rows)
        search, chosen = result.search, result.chosen
        if len(result.tried) > 1:
            words = ", morphemes: true" if result.features.ngrams.morphemes else ""
            log.info("Chose %s%s, which scored %.4f in the search.", chosen, words, result.tried[0].score)

        # A pruned model's confidence is its own, and not that of the folds' whole models.
        logits = None if self.settings.max_megabytes else search.out_of_fold(chosen)
        if logits is None:
            self._fit_weights(result, search.fit(chosen, search.in_train))
            held_out = HeldOutLogits(validation, self.logits(validation), method="validation")
        else:
            held_out = HeldOutLogits(rows.labelled, logits, search.by_size(chosen, logits))
        if logits is not None or context.refit:
            final_rows = np.ones_like(search.in_train) if context.refit else search.in_train
            self._fit_weights(result, search.fit(chosen, final_rows))

        tried = result.tried
        if len(tried) == 1:
            metrics = self.validation_metrics(held_out.logits, self.targets(held_out.documents))
            tried = [Scored(chosen, metrics["validation_score"])]
        # The chosen one comes last, since MLflow's tables show a metric's last value.
        for each in reversed(tried):
            context.report({"validation_score": each.score, **each.candidate.metrics()})
        return held_out

    def _search_ngrams(self, rows: TrainingRows, context: FitContext) -> SearchResult:
        """Choose where words come from, and the SVM's settings, on n-grams alone."""
        candidates = ngram_candidates(self.settings, taught=rows.taught is not None)
        sources = self.settings.word_sources(context.named_tokenizer)
        results = []
        for morphemes in sources:
            features = self._choose_features(rows, morphemes, context)
            search = self._set_up(rows, features)
            only_choice = len(sources) * len(candidates) == 1
            tried = [Scored(candidates[0], np.nan)] if only_choice else search.rank(candidates)
            results.append(SearchResult(rows, features, search, tried))
        best = max(results, key=lambda result: result.tried[0].score)
        others = [each for result in results if result is not best for each in result.tried]
        return replace(best, tried=best.tried + others)

    def _tries_vectors(self, rows: TrainingRows, context: FitContext) -> bool:
        settings = self.settings
        if settings.kiwi_vectors is not None:
            return settings.kiwi_vectors
        megabytes = _DICTIONARY_MEGABYTES + _MEGABYTES_PER_CLASS * len(self.labels)
        fits_budget = settings.max_megabytes is None or megabytes <= settings.max_megabytes / 2
        has_room = fits_budget and settings.max_features >= _KIWI_MORPHEMES
        return context.language == "ko" and len(rows.train) <= _MAX_LABELS_FOR_VECTORS and has_room

    def _search_vectors(self, ngrams: SearchResult, rows: TrainingRows) -> SearchResult:
        """Put Kiwi's vectors beside the n-grams, and keep them if they do better on held-out rows."""
        vectors = kiwi_vectors()
        pooled = morphemes_of(vectors).pool(rows.texts, vectors.table)
        search = replace(ngrams.search, problem=ngrams.search.problem.with_vectors(pooled))
        candidates = vector_candidates(ngrams.chosen, self.settings, taught=rows.taught is not None)
        tried = search.rank(candidates) if len(candidates) > 1 else [Scored(candidates[0], np.nan)]
        if not tried[0].candidate.vector_weight:
            return ngrams
        if len(tried) > 1:
            tried += ngrams.tried[1:]
        return replace(ngrams, search=search, tried=tried)

    def _choose_features(self, rows: TrainingRows, morphemes: bool, context: FitContext) -> Features:
        from pipeline.classify.linear.features import choose_features

        settings = self.settings
        letters = _LETTERS if settings.letter_ngrams is None else settings.letter_ngrams
        share = _SPACED_KOREAN_SHARE if context.language == "ko" and not morphemes else _WORD_SHARE
        ngrams = Ngrams(letters, settings.word_ngrams, morphemes, share)
        trained = rows.parts if context.refit else [rows.train, *rows.further]
        min_documents = settings.min_documents or (1 if rows.in_train.sum() < _FEW_DOCUMENTS else 2)
        return choose_features(ngrams, trained, min_documents, settings.max_features)

    def _set_up(self, rows: TrainingRows, features: Features) -> "Search":
        from pipeline.classify.linear.features import tfidf_matrix
        from pipeline.classify.linear.search import Search

        matrix = tfidf_matrix(features, rows.parts)
        search = Search.of(self, matrix, rows.train, rows.validation, rows.further_membership(self.labels))
        # A teacher has seen the labelled rows, so with soft targets no fold would be truly held out.
        return replace(search, folds=None) if rows.taught or not self.cross_validates else search

    def _fit_weights(self, result: SearchResult, fit: "Fit") -> None:
        """Under a size budget, keep the n-grams that move the margins most, and train again on those."""
        from pipeline.classify.linear.features import tfidf_matrix
        from pipeline.classify.linear.packing import pack, serialized, weight_norms

        features, problem = result.features, result.search.problem
        budget = self.settings.max_megabytes and self.settings.max_megabytes * 1e6 - _OTHER_FILES
        while True:
            columns = problem.membership.shape[1]
            arrays, vector_weights = pack(features, problem.weights([fit]), columns, one_byte=bool(budget))
            if problem.vector_width:
                arrays |= MorphemeWeights.fold(kiwi_vectors(), vector_weights).arrays()
            self.stored = serialized(arrays, compressed=bool(budget))
            if not budget or len(self.stored) <= budget:
                return self.unpack(features.ngrams, arrays)
            max_features = int(len(features.buckets) * 0.95 * budget / len(self.stored))
            if not max_features:
                alternative = ", or set `kiwi_vectors: false`" if problem.vector_width else ""
                raise MunseoError(
                    f"{len(self.labels)} classes don't fit the budget.",
                    f"Raise `max_megabytes`{alternative}.",
                )
            importance = weight_norms(arrays) * problem.ngram_lengths()  # [features]
            most_important_first = np.argsort(-importance[1:], kind="stable")  # feature 0 has no bucket
            kept = np.sort(most_important_first[:max_features])
            idf_steps = features.idf_steps[np.append(0, kept + 1)]
            features = Features(features.ngrams, features.buckets[kept], idf_steps)
            problem = problem.with_ngrams(tfidf_matrix(features, result.rows.parts))

    def read(self, folder: Path) -> None:
        super().read(folder)
        self.stored = (folder / "weights.npz").read_bytes()

    def write(self, folder: Path) -> None:
        write_json(folder / "ngrams.json", asdict(self.features.ngrams))
        (folder / "weights.npz").write_bytes(self.stored)
