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
from pipeline.text.processor import TextProcessor

BATCH = 512


@dataclass(frozen=True)
class TrainedModel:
    """`predict` and `explain` may be called from several threads."""

    folder: Path
    kind: str
    text: TextProcessor
    model: Any
    """A `Predictor`; for a classifier, a `Scorer`."""
    manifest: Manifest
    curve: PrecisionCurve | None
    """None for a title model, and for a classifier that an earlier release stored."""
    novelty: Novelty | None
    """Likewise."""
    precision: float | None
    """The target of the calls that name none."""
    _turn: AbstractContextManager[Any]
    levels: Levels | None = None
    """The tree of its labels, with what each level can promise. None if they are flat."""
    _thresholds: dict[float, float] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu", precision: float | None = None) -> "TrainedModel":
        """Open a model's folder. With a `precision`, its answers have `needs_review`."""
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
        turn = nullcontext() if model.thread_safe else RLock()
        loaded = cls(
            folder,
            manifest.model,
            text,
            model,
            manifest,
            curve,
            novelty,
            precision,
            turn,
            Levels.load(folder),
        )
        loaded.threshold()  # a target that can't be used fails here, not at the first text
        return loaded

    def predict(self, texts: str | Iterable[str], precision: float | None = None) -> list[Prediction]:
        """For each raw text, `label`, `confidence` and `scores`, or `title`. A precision adds `needs_review`."""
        self.threshold(precision)
        predictions = []
        for batch in _batches(texts):
            predictions += self.answer(self.text(batch), precision)
        return predictions

    def answer(self, documents: Documents, precision: float | None = None) -> list[Prediction]:
        """`predict` for documents that `text` has already made."""
        if self.model.target != "label":
            self.threshold(precision)  # refuses one
            with self._turn:
                return self.model.answer(documents)
        return self.conclude(*self.assess(documents), precision)

    def conclude(
        self,
        scores: np.ndarray,
        confidence: np.ndarray,
        precision: float | None = None,
        with_scores: bool = True,
    ) -> list[Prediction]:
        """A classifier's answers, from what `assess` gives. They are much cheaper without their `scores`."""
        threshold = self.threshold(precision)
        predictions = self.model.predictions(scores, confidence, with_scores)
        if threshold is not None:
            for prediction, unsure in zip(predictions, (confidence < threshold).tolist(), strict=True):
                prediction["needs_review"] = unsure
            probability = self.model.decisions.probability(scores)
            for row in np.flatnonzero(confidence < threshold).tolist():
                predictions[row]["review_reason"] = review_reason(
                    probability[row], confidence[row], threshold
                )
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
        """A classifier's probabilities, [documents, labels], and its confidence in each answer."""
        with self._turn:
            scores = self.model.predict(documents)
            vectors = self.model.sentence_vectors(documents) if len(documents) else None
        if self.novelty and len(documents):
            familiarity = self.novelty.familiarity(documents.texts, vectors)
        else:
            familiarity = np.array([bool(text) for text in documents.texts], bool)
        return scores, self.model.decisions.probability(scores) * familiarity

    def threshold(self, precision: float | None = None) -> float | None:
        """The least confidence that needs no review, at this precision or else the model's. None without either.

        A target that can't be met has an infinite threshold, and is warned of once.
        """
        precision = self.precision if precision is None else precision
        if precision is None:
            return None
        check_precision(precision)
        self._require_classifier("has no confidence, so a precision does not apply to it")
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
            with self._turn:
                scores.append(self.model.predict(self.text(batch)))
        return np.concatenate(scores)

    def explain(self, text: str) -> Explanation:
        """Which words and sentences drove a classifier's label."""
        self._require_classifier("can't be explained")
        with self._turn:
            return self.model.explain(self.text([text]))

    def _require_classifier(self, otherwise: str) -> None:
        if self.model.target != "label":
            raise MunseoError(f"A {self.kind} model {otherwise}.", "Name a classifier.")

    @property
    def is_unmeasured(self) -> bool:
        """Whether it is a classifier that was trained before there were enough random rows to hold any out."""
        return self.curve is not None and not self.curve.rows and "novelty.npz" not in self.manifest.checksums

    def profile(self) -> Profile:
        """The reference for drift."""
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
        """None for a title model, and for one that was stored without keys."""
        return HeldOut.load(self.folder / TRAINING) if self._has_record("held_out.npz") else None

    @cached_property
    def held_out_answers(self) -> HeldOutAnswers | None:
        """What `curve` was measured on."""
        return HeldOutAnswers.load(self.folder / TRAINING) if self._has_record("answers.json") else None

    def _has_record(self, name: str) -> bool:
        self.manifest.verify(self.folder, training=True)
        return f"{TRAINING}/{name}" in self.manifest.checksums

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether each cleaned text was a training document, [texts] bool."""
        from pipeline.text.identity import text_hashes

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
