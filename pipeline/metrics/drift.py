"""Whether new documents still look like the ones that a model was trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np

from pipeline.base.files import read_json, write_json
from pipeline.base.messages import message
from pipeline.metrics.repeats import without_copies, without_near_copies
from pipeline.metrics.topics import Topics
from pipeline.text.documents import Documents, Tokens, offsets
from pipeline.text.labels import split_labels

_COMMON_WORDS = 5000
_MAX_REFERENCE_DOCUMENTS, _MAX_REFERENCE_CHARACTERS = 10_000, 1_000_000
_MIN_DOCUMENTS = 20
# A shift must be both large and beyond chance: with enough documents, any shift is significant.
_MIN_SHIFTS = np.array([1.0, 0.5])  # in standard deviations, of familiar words and of length
_MIN_Z = 4.0
_MIN_CLASS_SHIFT, _MAX_P = 0.15, 0.001
LOW_CONFIDENCE_SHARE = 0.1
"""A confidence is low if at most this share of the model's held-out answers fall below it."""
# About half of the texts of an unknown class get a low confidence. So this is a tenth or so of new traffic,
# which is enough to break a promise.
_MIN_LOW_CONFIDENCE_SHARE = 0.14
_MIN_CONFIDENCE_Z = 5.0


def topic_drift(topics: Topics | None, texts: Sequence[str]) -> str | None:
    """Return a warning if these cleaned texts are about other things than the reference."""
    if topics is None or not topics.differ_from(texts):
        return None
    return _warning(message("drift_topic", "their topics or wording differ"))


def confidence_drift(texts: Sequence[str], is_low: np.ndarray, held_out_rows: int) -> str | None:
    """Return a warning if far more of these texts get a low confidence than held-out rows did.

    This notices new topics that are only a part of the traffic. The excess must show both with near-copies, which
    the held-out rows have too, and without them, since many of one unsure text are no topic.
    """
    of_distinct = is_low[without_copies(texts)]
    if not _is_excess(of_distinct, held_out_rows):
        return None
    if not _is_excess(is_low[without_near_copies(texts)], held_out_rows):
        return None
    return _warning(
        message(
            "drift_confidence",
            "{now:.0%} of them get a low confidence, against {before:.0%}",
            now=float(of_distinct.mean()),
            before=LOW_CONFIDENCE_SHARE,
        )
    )


def _is_excess(is_low: np.ndarray, held_out_rows: int) -> bool:
    if len(is_low) < _MIN_DOCUMENTS or not held_out_rows:
        return False
    usual = LOW_CONFIDENCE_SHARE
    standard_error = (usual * (1 - usual) * (1 / len(is_low) + 1 / held_out_rows)) ** 0.5
    return bool(is_low.mean() >= max(_MIN_LOW_CONFIDENCE_SHARE, usual + _MIN_CONFIDENCE_Z * standard_error))


def _warning(how: str) -> str:
    return message("drift", "The new documents drift from the training data: {how}.", how=how)


def _sample(documents: Documents) -> Documents:
    """Evenly spaced documents, enough for a reference."""
    characters = sum(map(len, documents.texts))
    step = ceil(max(len(documents) / _MAX_REFERENCE_DOCUMENTS, characters / _MAX_REFERENCE_CHARACTERS))
    return documents.take(range(0, len(documents), step)) if step > 1 else documents


def _measure(tokens: Tokens, common: set[str]) -> np.ndarray:
    """[documents that aren't empty, 2]: the share of common words, and the log of the length."""
    hits = offsets(np.array([word in common for word in tokens.words], dtype=bool)[tokens.ids])
    lengths = tokens.lengths[tokens.lengths > 0]
    return np.column_stack(
        [np.diff(hits[tokens.token_starts])[tokens.lengths > 0] / lengths, np.log(lengths)]
    )


@dataclass(frozen=True)
class Profile:
    """The reference. It is measured on validation documents, since training words are all familiar."""

    words: list[str]
    documents: int
    mean: list[float]
    spread: list[float]
    classes: dict[str, int]

    @classmethod
    def of(cls, train: Documents, validation: Documents) -> "Profile":
        classes = Counter(label for cell in train.labels for label in split_labels(cell))
        train, validation = _sample(train), _sample(validation)
        words = [
            train.tokens.words[i] for i in np.argsort(-train.tokens.counts(), kind="stable")[:_COMMON_WORDS]
        ]
        measures = _measure(validation.tokens, set(words))
        measures = measures if len(measures) else np.zeros((1, 2))
        return cls(words, len(measures), measures.mean(0).tolist(), measures.std(0).tolist(), dict(classes))

    def without_tokens(self) -> "Profile":
        """A reference for class shares only."""
        return replace(self, words=[])

    def save(self, path: Path) -> None:
        write_json(path, asdict(self), indent=None)

    @classmethod
    def load(cls, path: Path) -> "Profile":
        return cls(**read_json(path))


class DriftWatch:
    """Takes documents a batch at a time, in constant memory."""

    def __init__(self, profile: Profile) -> None:
        self.profile, self._common = profile, set(profile.words)
        self._count, self._sums = 0, np.zeros(2)
        self._classes: Counter[str] = Counter()

    def add(self, documents: Documents) -> None:
        measures = _measure(documents.tokens, self._common)
        self._count += len(measures)
        self._sums += measures.sum(0)
        self._classes.update(label for cell in documents.labels for label in split_labels(cell))

    def warnings(self) -> list[str]:
        """Only of change for the worse: less familiar words, shorter texts, or more skewed classes."""
        if self._count < _MIN_DOCUMENTS:
            return []
        before, now = np.array(self.profile.mean), self._sums / self._count
        shift = (before - now) / np.maximum(self.profile.spread, 0.02)
        words, length = (shift > _MIN_SHIFTS) & (
            shift > _MIN_Z * (1 / self._count + 1 / self.profile.documents) ** 0.5
        )
        found: list[str] = []
        if words and self.profile.words:
            found.append(
                message(
                    "drift_words",
                    "{now:.0%} of their tokens are common training words, against {before:.0%}",
                    now=now[0],
                    before=before[0],
                )
            )
        if length and self.profile.words:
            found.append(
                message(
                    "drift_length",
                    "a typical one has {now:.0f} tokens, against {before:.0f}",
                    now=np.exp(now[1]),
                    before=np.exp(before[1]),
                )
            )
        return [_warning(how) for how in found + self._class_drift()]

    def _class_drift(self) -> list[str]:
        if not self.profile.classes or self._classes.total() < _MIN_DOCUMENTS:
            return []
        from scipy.special import chdtrc  # predicting imports this module, and needs no SciPy

        labels = sorted({*self.profile.classes, *self._classes})
        table = np.array(
            [[side.get(label, 0) for label in labels] for side in (self.profile.classes, self._classes)]
        )
        before, now = table / table.sum(1, keepdims=True)
        expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
        chance = chdtrc(len(labels) - 1, ((table - expected) ** 2 / expected).sum())
        if np.abs(now - before).sum() / 2 < _MIN_CLASS_SHIFT or chance > _MAX_P:
            return []
        together = table.sum(0) / table.sum()
        if together @ together <= before @ before:  # they fill up the rarer classes
            return []
        most = int(np.abs(now - before).argmax())
        return [
            message(
                "drift_class",
                "the class '{label}' is {now:.0%} of them, against {before:.0%}",
                label=labels[most],
                now=now[most],
                before=before[most],
            )
        ]
