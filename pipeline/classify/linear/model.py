"""Training the linear model. numba and SciPy are imported late, since checking settings needs neither."""

from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.classify.base import Classifier, HeldOutLogits
from pipeline.classify.linear.settings import LinearSettings
from pipeline.runtime.linear import Features, LinearScorer
from pipeline.runtime.ngrams import Ngrams
from pipeline.text.documents import Documents
from pipeline.training.folds import Folds
from pipeline.training.model import FitContext

if TYPE_CHECKING:
    from pipeline.classify.linear.features import Batches
    from pipeline.classify.linear.one_vs_rest import Fit, OneVsRest
    from pipeline.classify.linear.search import Candidate, Search

_LETTERS = 4
_WORD_SHARE = 0.4
_SPACED_KOREAN_SHARE = 0.15  # a Korean word with its particles seldom comes twice
_FEW_DOCUMENTS = 5000
_C_WHEN_TAUGHT = 0.25
_OTHER_FILES = 135_000  # bytes of a size budget that are left for the folder's other files

S = TypeVar("S", bound=LinearSettings)


class Linear(Classifier[S], LinearScorer):
    settings_class = LinearSettings
    stored: bytes
    """weights.npz."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        from pipeline.classify.linear.one_vs_rest import Fit

        labelled = Documents.joined(train, validation)
        candidates = self._candidates(context)
        sources = self.settings.word_sources(context.named_tokenizer)
        searched = len(sources) * len(candidates) > 1
        best = None
        tried: list[tuple[float, Candidate]] = []
        for morphemes in sources:
            features, counts, search = self._set_up(labelled, len(train), morphemes, context)
            ranked = search.rank(candidates) if searched else [(0.0, candidates[0])]
            if best is None or ranked[0][0] > best[0]:
                best, tried = (*ranked[0], features, counts, search), ranked + tried
            else:
                tried += ranked
        assert best
        score, chosen, features, counts, search = best
        if searched:
            words = ", morphemes: true" if features.ngrams.morphemes else ""
            log.info("Chose c: %s, naive_bayes: %s%s, with a held-out score of %.4f.", *chosen, words, score)
        # A pruned model's confidence is its own, and not that of the folds' whole models.
        logits = None if self.settings.max_megabytes else search.out_of_fold(chosen)
        if logits is None:
            self._fit_weights(features, counts, search.problem, Fit(*chosen, search.in_train))
            held_out = HeldOutLogits(validation, self.logits(validation), method="validation")
        else:
            held_out = HeldOutLogits(labelled, logits, search.by_size(chosen, logits))
        if logits is not None or context.refit:
            self._fit_weights(features, counts, search.problem, Fit(*chosen, search.in_train | context.refit))
        if not searched:
            metrics = self.validation_metrics(held_out.logits, self.targets(held_out.documents))
            tried = [(metrics["validation_score"], chosen)]
        # The chosen one comes last, since MLflow's tables show a metric's last value.
        for score, (c, naive_bayes) in reversed(tried):
            context.report({"validation_score": score, "c": c, "naive_bayes": float(naive_bayes)})
        return held_out

    def _candidates(self, context: FitContext) -> "list[Candidate]":
        settings = self.settings
        if context.soft_targets:  # the few validation rows would choose by chance
            return [(settings.c or _C_WHEN_TAUGHT, bool(settings.naive_bayes))]
        scalings = [False, True] if settings.naive_bayes is None else [settings.naive_bayes]
        return [(c, bayes) for bayes, c in product(scalings, [settings.c] if settings.c else [0.5, 2, 0.125])]

    def _set_up(
        self, labelled: Documents, trained: int, morphemes: bool, context: FitContext
    ) -> "tuple[Features, Batches, Search]":
        """The training problem. Its rows are the train, the validation and any softly labelled documents."""
        from pipeline.classify.linear.features import choose_features, count_ngrams, tfidf_matrix
        from pipeline.classify.linear.one_vs_rest import OneVsRest
        from pipeline.classify.linear.search import Search

        settings, soft = self.settings, context.soft_targets
        letters = _LETTERS if settings.letter_ngrams is None else settings.letter_ngrams
        share = _SPACED_KOREAN_SHARE if context.language == "ko" and not morphemes else _WORD_SHARE
        ngrams = Ngrams(letters, settings.word_ngrams, morphemes, share)
        own = count_ngrams(ngrams, labelled.take(range(trained)))
        held_out = count_ngrams(ngrams, labelled.take(range(trained, len(labelled))))
        taught = count_ngrams(ngrams, soft.documents) if soft else []
        in_train = np.ones(len(labelled) + (len(soft.documents) if soft else 0), bool)
        in_train[trained : len(labelled)] = False
        least = settings.min_documents or (1 if in_train.sum() < _FEW_DOCUMENTS else 2)
        features = choose_features(
            ngrams, own + taught + (held_out if context.refit else []), least, settings.max_features
        )

        targets = self.targets(labelled)
        class_weights = self.class_weights(targets[:trained])
        row_weights, positive_weights = np.ones(len(in_train)), np.ones(len(self.labels))
        if self.criterion.multilabel:
            membership, positive_weights = targets, class_weights
        else:
            membership = targets[:, None] == np.arange(len(self.labels))
            row_weights[: len(labelled)] = class_weights[targets]
        if soft:
            membership = np.vstack([membership, soft.for_labels(self.labels)], dtype=np.float32)
        first = int(len(self.labels) == 2 and not self.criterion.multilabel)  # one column serves two classes
        counts = own + held_out + taught
        problem = OneVsRest(
            tfidf_matrix(features, counts),
            membership[:, first:],
            row_weights,
            positive_weights[first:],
            settings.seed,
        )
        # A teacher has seen the labelled rows, so with soft targets no fold would be truly held out.
        folds = None if soft else Folds.if_small(labelled)
        return features, counts, Search(problem, targets, in_train, folds, self.criterion, settings.monitor)

    def _fit_weights(self, features: Features, counts: "Batches", problem: "OneVsRest", fit: "Fit") -> None:
        """Under a size budget, keep the features that move the margins most, and train again on those."""
        from pipeline.classify.linear.features import tfidf_matrix
        from pipeline.classify.linear.packing import pack, serialized, weight_norms

        budget = self.settings.max_megabytes and self.settings.max_megabytes * 1e6 - _OTHER_FILES
        while True:
            arrays = pack(
                features, problem.weights([fit]), problem.membership.shape[1], one_byte=bool(budget)
            )
            self.stored = serialized(arrays, compressed=bool(budget))
            if not budget or len(self.stored) <= budget:
                return self.unpack(features.ngrams, arrays)
            room = int(len(features.buckets) * 0.95 * budget / len(self.stored))
            if not room:
                raise MunseoError(
                    f"{len(self.labels)} classes don't fit the budget.", "Raise `max_megabytes`."
                )
            matrix = problem.matrix
            lengths = np.sqrt(np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]))
            kept = np.sort(np.argsort(-(weight_norms(arrays) * lengths)[1:], kind="stable")[:room])
            idf_steps = features.idf_steps[np.append(0, kept + 1)]
            features = Features(features.ngrams, features.buckets[kept], idf_steps)
            problem = replace(problem, matrix=tfidf_matrix(features, counts))

    def read(self, folder: Path) -> None:
        super().read(folder)
        self.stored = (folder / "weights.npz").read_bytes()

    def write(self, folder: Path) -> None:
        write_json(folder / "ngrams.json", asdict(self.features.ngrams))
        (folder / "weights.npz").write_bytes(self.stored)
