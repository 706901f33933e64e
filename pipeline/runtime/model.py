"""A trained model: one self-contained folder, which takes raw text."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.metrics.drift import Profile
from pipeline.metrics.topics import Topics
from pipeline.runtime.folder import TRAINING, DamagedModel, Manifest
from pipeline.runtime.levels import Levels, PathAnswers
from pipeline.runtime.novelty import Novelty
from pipeline.runtime.precision import PrecisionCurve, check_precision
from pipeline.runtime.prediction import Prediction, review_reason
from pipeline.runtime.predictor import open_predictor
from pipeline.runtime.record import DataRows, HeldOut, HeldOutAnswers
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.identity import text_hashes
from pipeline.text.processor import TextProcessor

BATCH = 512


@dataclass(frozen=True)
class TrainedModel:
    """A model with its text processing and its thresholds. Several threads may `predict` and `explain` at once."""

    folder: Path
    kind: str
    text: TextProcessor
    model: Any
    """A `Predictor`; for a classifier, a `Scorer`."""
    manifest: Manifest
    curve: PrecisionCurve | None
    """None for a title model, and for a classifier that an earlier release stored."""
    novelty: Novelty | None
    """Measures how familiar a text is. None where there is no `curve`, or no row was held out."""
    precision: float | None
    """The default target precision."""
    _lock: AbstractContextManager[Any]
    levels: Levels | None = None
    """The tree of its labels, with what each level can promise. None if they are flat."""
    min_confidence: float | None = None
    """For a title model: a title with less confidence needs review."""
    _thresholds: dict[float, float] = field(default_factory=dict)

    @classmethod
    def load(
        cls,
        folder: str | Path,
        device: str = "cpu",
        precision: float | None = None,
        min_confidence: float | None = None,
    ) -> "TrainedModel":
        """Open a model's folder, and verify its checksums.

        Args:
            folder: A folder such as `models/NAME`.
            device: `cpu`, `cuda`, `mps` or `auto`.
            precision: The default target precision, such as 0.95. With one, answers have `needs_review`.
            min_confidence: For a title model, the confidence below which a title has `needs_review`.

        Raises:
            MunseoError: If the folder holds no model or a damaged one, or the precision can't apply to it.
        """
        folder = Path(folder)
        manifest = Manifest.read(folder)
        manifest.verify(folder)
        try:
            model = open_predictor(manifest.model, folder, manifest.settings)
            text = TextProcessor.load(folder / "text", model.reads_tokens)
        except (MunseoError, ImportError, MemoryError, PermissionError):
            raise
        except Exception as error:
            if manifest.checksums:  # the files are whole, so the fault is in the code
                raise
            raise DamagedModel(folder, f"{type(error).__name__}: {error}") from error
        model.use_device(device)
        curve, novelty = None, None
        if "precision.json" in manifest.checksums:
            curve = PrecisionCurve.load(folder / "precision.json")
        if "novelty.npz" in manifest.checksums:
            novelty = Novelty.load(folder / "novelty.npz")
        lock = nullcontext() if model.thread_safe else RLock()
        loaded = cls(
            folder,
            manifest.model,
            text,
            model,
            manifest,
            curve,
            novelty,
            precision,
            lock,
            Levels.load(folder),
            min_confidence,
        )
        loaded.threshold()  # a target that can't be used fails here, not at the first text
        loaded._check_min_confidence()
        return loaded

    def _check_min_confidence(self) -> None:
        if self.min_confidence is None:
            return
        if not 0 <= self.min_confidence <= 1:
            raise MunseoError(f"`min_confidence` is {self.min_confidence}.", "Give a number from 0 to 1.")
        if self.model.target == "label":
            raise MunseoError("`min_confidence` is for title models.", "Give a classifier a `precision`.")
        if self.model.confidence is None:
            raise MunseoError(
                f"The titles of the model in {self.folder} have no confidence.",
                "Train it again with `dvc repro`, or give no `min_confidence`.",
            )

    def predict(self, texts: str | Iterable[str], precision: float | None = None) -> list[Prediction]:
        """Clean, tokenize and answer raw texts.

        Args:
            texts: One text, or any iterable of texts.
            precision: A target precision in place of the model's default. It adds `needs_review`.

        Returns:
            For each text, `label`, `confidence` and `scores`; or, from a title model, `title` and `confidence`.
        """
        self.threshold(precision)
        predictions = []
        for batch in _batches(texts):
            predictions += self.answer(self.text(batch), precision)
        return predictions

    def answer(self, documents: Documents, precision: float | None = None) -> list[Prediction]:
        """Like `predict`, for documents that `text` has already cleaned and tokenized."""
        if self.model.target != "label":
            self.threshold(precision)  # raises if a precision was given
            with self._lock:
                answers = self.model.answer(documents)
            if self.min_confidence is not None:
                for answer in answers:
                    answer["needs_review"] = not answer["title"] or answer["confidence"] < self.min_confidence
            return answers
        scores, confidence = self.assess(documents)
        return self.conclude(scores, confidence, precision)

    def conclude(
        self,
        scores: np.ndarray,
        confidence: np.ndarray,
        precision: float | None = None,
        with_scores: bool = True,
    ) -> list[Prediction]:
        """Turn a classifier's probabilities into answers.

        Args:
            scores: The probabilities from `assess`, [documents, labels].
            confidence: The confidences from `assess`, [documents].
            precision: A target precision in place of the model's default.
            with_scores: Whether each answer lists every class's probability, which is most of its cost.

        Returns:
            One prediction for each document.
        """
        threshold = self.threshold(precision)
        predictions = self.model.predictions(scores, confidence, with_scores)
        if threshold is not None:
            needs_review = confidence < threshold  # [documents] bool
            for prediction, is_flagged in zip(predictions, needs_review.tolist(), strict=True):
                prediction["needs_review"] = is_flagged
            probability = self.model.decisions.probability(scores)
            for row in np.flatnonzero(needs_review).tolist():
                reason = review_reason(probability[row], confidence[row], threshold)
                predictions[row]["review_reason"] = reason
        if self.levels:
            self.levels.add_paths(predictions, self.sure_lengths(scores, confidence, precision))
        return predictions

    def sure_lengths(
        self, scores: np.ndarray, confidence: np.ndarray, precision: float | None = None
    ) -> np.ndarray | None:
        """The length of each `sure_path`, from what `assess` gives. None without a tree or a precision."""
        precision = self.precision if precision is None else precision
        if not (self.levels and self.curve and precision):
            return None
        answers = PathAnswers.of(self.levels.tree, self.model.labels, scores, confidence)
        return self.levels.sure_lengths(answers, precision, self.curve)

    def assess(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Run a classifier on cleaned documents.

        Returns:
            The probabilities, [documents, labels], and the confidence in each answer, [documents].
            A confidence is the answer's probability times the familiarity of its text.
        """
        with self._lock:
            scores = self.model.predict(documents)
            vectors = self.model.sentence_vectors(documents) if len(documents) else None
        if self.novelty and len(documents):
            familiarity = self.novelty.familiarity(documents.texts, vectors)
        else:
            familiarity = np.array([bool(text) for text in documents.texts], bool)
        return scores, self.model.decisions.probability(scores) * familiarity

    def threshold(self, precision: float | None = None) -> float | None:
        """Find the minimum confidence at which an answer needs no review.

        Args:
            precision: A target precision in place of the model's default.

        Returns:
            The threshold, or None without a target. It is infinite if the target can't be met, which is logged once.
        """
        precision = self.precision if precision is None else precision
        if precision is None:
            return None
        check_precision(precision)
        if self.model.target != "label":
            raise MunseoError(
                f"A {self.kind} model has no right answers, so a precision does not apply to it.",
                "Give it a `min_confidence`, or name a classifier.",
            )
        if self.curve is None:
            raise MunseoError(
                f"The model in {self.folder} was stored by an earlier release, without a precision curve.",
                "Train it again with `dvc repro`, or ask for no precision.",
            )
        if precision not in self._thresholds:
            self._thresholds[precision] = self.curve.threshold(precision)
            if self.curve.point(precision) is None:
                log.warning(self.curve.shortfall(precision))
        return self._thresholds[precision]

    def predict_proba(self, texts: str | Iterable[str]) -> np.ndarray:
        """A classifier's probabilities for raw texts, [texts, labels], in the order of `model.labels`."""
        self._require_classifier("has no probabilities")
        scores = [np.empty((0, len(self.model.labels)))]
        for batch in _batches(texts):
            with self._lock:
                scores.append(self.model.predict(self.text(batch)))
        return np.concatenate(scores)

    def explain(self, text: str) -> Explanation:
        """Weigh the words and sentences of one raw text by how much they drove a classifier's label."""
        self._require_classifier("can't be explained")
        with self._lock:
            return self.model.explain(self.text([text]))

    def _require_classifier(self, otherwise: str) -> None:
        if self.model.target != "label":
            raise MunseoError(f"A {self.kind} model {otherwise}.", "Name a classifier.")

    @property
    def is_unmeasured(self) -> bool:
        """Whether it is a classifier that was trained before there were enough random rows to hold any out."""
        # Familiarity is fitted only beside held-out predictions, so a model that had some has that file.
        return self.curve is not None and not self.curve.rows and "novelty.npz" not in self.manifest.checksums

    def profile(self) -> Profile:
        """Load the statistics of the training text, against which drift is measured."""
        profile = Profile.load(self.folder / "profile.json")
        if self.manifest.format < 3 and not self.model.reads_tokens:
            return profile.without_tokens()  # they were a tokenizer's, which this model doesn't start
        return profile

    @cached_property
    def topics(self) -> Topics | None:
        """The reference for a change of topic. None if it had few texts, or an earlier release stored it."""
        return Topics.load(self.folder / "topics.npz") if "topics.npz" in self.manifest.checksums else None

    @cached_property
    def rows(self) -> DataRows | None:
        """The rows that it was made from. None for a model that was stored without keys."""
        return DataRows.load(self.folder / TRAINING) if self._has_record("rows.parquet") else None

    @cached_property
    def held_out(self) -> HeldOut | None:
        """Its held-out probabilities. None for a title model, and for one that was stored without keys."""
        return HeldOut.load(self.folder / TRAINING) if self._has_record("held_out.npz") else None

    @cached_property
    def held_out_answers(self) -> HeldOutAnswers | None:
        """The held-out answers that `curve` was measured on. None if the folder has none."""
        return HeldOutAnswers.load(self.folder / TRAINING) if self._has_record("answers.json") else None

    def _has_record(self, name: str) -> bool:
        self.manifest.verify(self.folder, training=True)
        return f"{TRAINING}/{name}" in self.manifest.checksums

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether each cleaned text was a training document, [texts] bool."""
        if self.rows:
            return np.isin(text_hashes(texts), self.rows.hashes[self.rows.trained])
        if self.manifest.format >= 3:
            raise MunseoError(f"The model in {self.folder} has no training record.", "Use the workspace's.")
        with np.load(self.folder / "trained_on.npz") as stored:
            return np.isin(text_hashes(texts), stored["hashes"])


def _batches(texts: str | Iterable[str]) -> Iterator[list[str]]:
    if hasattr(texts, "columns"):  # iterating would give the names of its columns
        raise MunseoError(
            "This takes texts, not a table.", "Give one column, or open the model with munseo.load."
        )
    waiting = iter([texts] if isinstance(texts, str) else texts)
    while batch := list(islice(waiting, BATCH)):
        if wrong := [text for text in batch if not isinstance(text, str)]:
            raise MunseoError(f"A text must be a string, not {wrong[0]!r}.", "Give '' for a missing one.")
        yield batch
