"""Score a stored model on labelled rows. The result is what `munseo evaluate --json` prints."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from pipeline.base.console import progress
from pipeline.base.errors import MunseoError
from pipeline.evaluation.labelled_file import LabelledFile
from pipeline.evaluation.levels import level_result
from pipeline.metrics.classification import classification_scores, confused_pairs
from pipeline.metrics.promise import PrecisionCheck
from pipeline.runtime.drift import MAX_TEXTS, text_drift
from pipeline.runtime.level_scores import score_levels
from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.text.documents import Documents, Tokenize
from pipeline.text.identity import text_hashes
from pipeline.text.labels import is_multilabel, split_labels
from pipeline.text.tree import LabelPath, ancestors

Result = dict[str, Any]
_MAX_PAIRS = 10
_MAX_PARTS = 200


class _Answers(Protocol):
    def score(self, rows: np.ndarray, checks: int) -> Result:
        """The scores of these rows, as one of `checks` parts that are judged side by side."""


def score_file(
    model: TrainedModel, file: LabelledFile, by: str | None, exclude_trained: bool, tokenize: Tokenize
) -> Result:
    """Score all rows together and, with `by`, each part. ROUGE is counted over the tokens of `tokenize`."""
    trained = _trained_on(model, file.texts)
    left_out = Counter(file.left_out)
    rows = np.arange(len(file.texts))
    if exclude_trained:
        if trained is None:
            raise MunseoError(
                "This model has no record of its training rows, as a package has none.",
                "Evaluate the workspace's model, or leave out --exclude-trained.",
            )
        rows = rows[~trained]
        left_out["trained on"] = int(trained.sum())
        if not len(rows):
            raise MunseoError("The model trained on every row of this file.", "Give it other rows.")
    parts = np.array(file.parts)[rows]
    names = sorted(set(parts.tolist()))
    if len(names) > _MAX_PARTS:
        raise MunseoError(f"'{by}' has {len(names):,} values.", f"Name a column with at most {_MAX_PARTS}.")

    texts, targets = [file.texts[row] for row in rows], [file.targets[row] for row in rows]
    paths = [file.paths[row] for row in rows] if file.paths else []
    is_classifier = model.model.target == "label"
    answers: _Answers = (
        _Labels.of(model, texts, targets, paths)
        if is_classifier
        else _Titles.of(model, texts, targets, tokenize)
    )
    result = {
        **answers.score(np.arange(len(rows)), 1),
        "trained_rows": None if trained is None else int(trained.sum()),
        "left_out": dict(+left_out),
    }
    if by:
        result["by"] = {name: answers.score(np.flatnonzero(parts == name), len(names)) for name in names}
    if isinstance(answers, _Labels):
        sample = np.random.default_rng(0).permutation(len(texts))[:MAX_TEXTS]
        drift = text_drift(model, [texts[row] for row in sample], answers.confidence[sample].tolist())
        result["drift"] = list(drift.values())
    return result


def is_broken(result: Result) -> bool:
    """Whether the precision is below its target beyond chance, on all rows, on any part or at any level."""
    parts = [result, *result.get("by", {}).values()]
    parts += [level for part in parts for level in part.get("levels", [])]
    return any(part.get("promise", {}).get("verdict") == "broken" for part in parts)


def _trained_on(model: TrainedModel, texts: list[str]) -> np.ndarray | None:
    has_record = model.rows is not None or (model.folder / "trained_on.npz").exists()
    return model.trained_on(texts) if has_record else None


def _batches(model: TrainedModel, texts: list[str]) -> Iterator[Documents]:
    with progress("Predicting", len(texts)) as advance:
        for start in range(0, len(texts), BATCH):
            batch = Documents.of(texts[start : start + BATCH], model.text.tokenizer.tokenize)
            yield batch
            advance(len(batch))


@dataclass(frozen=True)
class _Labels:
    """A classifier's answers. Each array has a value for each row."""

    model: TrainedModel
    truth: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    copies: np.ndarray
    """The same for copies of a text, which are not independent evidence."""
    paths: list[LabelPath]
    """The true paths. Empty if the model has no tree."""
    sure_lengths: np.ndarray
    """Of each `sure_path`; 0 without a tree or a precision."""

    @classmethod
    def of(
        cls, model: TrainedModel, texts: list[str], labels: list[str], paths: list[LabelPath]
    ) -> "_Labels":
        predicted, confidence = [], []
        sure_lengths: list[int] = []
        for batch in _batches(model, texts):
            scores, batch_confidence = model.assess(batch)
            predicted += model.model.decide(scores).tolist()
            confidence += batch_confidence.tolist()
            lengths = model.sure_lengths(scores, batch_confidence)
            sure_lengths += [0] * len(batch) if lengths is None else lengths.tolist()
        copies = text_hashes(texts)
        return cls(
            model,
            np.array(labels),
            np.array(predicted),
            np.array(confidence),
            copies,
            paths,
            np.array(sure_lengths),
        )

    def score(self, rows: np.ndarray, checks: int) -> Result:
        if not self.model.levels:
            return self._score_leaves(rows, checks)
        tree = self.model.levels.tree
        checks *= len(tree.levels)
        truth = [self.paths[row] for row in rows]
        answers = [tree.path(label) for label in self.predicted[rows].tolist()]
        levels = [
            level_result(score, self.model.precision, self.copies[rows], checks)
            for score in score_levels(tree, truth, answers, self.sure_lengths[rows])
        ]
        parents = ancestors(tree.paths.values())
        with_leaf = rows[[path not in parents for path in truth]]
        leaves = self._score_leaves(with_leaf, checks) if len(with_leaf) else {"metrics": {}}
        return {**leaves, "rows": len(rows), "parent_only": len(rows) - len(with_leaf), "levels": levels}

    def _score_leaves(self, rows: np.ndarray, checks: int) -> Result:
        scorer = self.model.model
        truth, predicted, copies = self.truth[rows], self.predicted[rows], self.copies[rows]
        multilabel = scorer.decisions.multilabel or is_multilabel(truth.tolist())
        counts = Counter(label for cell in truth.tolist() for label in split_labels(cell))
        known = set(scorer.labels)
        result = {
            "rows": len(rows),
            **classification_scores(truth, predicted, multilabel, copies),
            "confused": [
                {"label": label, "predicted": given, "rows": count}
                for (label, given), count in confused_pairs(truth, predicted)[:_MAX_PAIRS]
            ],
            "unknown_classes": {label: count for label, count in counts.most_common() if label not in known},
        }
        if (threshold := self.model.threshold()) is not None:
            automated = self.confidence[rows] >= threshold
            correct = (truth == predicted)[automated]
            check = PrecisionCheck.of(correct, self.model.precision, copies[automated], checks)
            result["promise"] = {**asdict(check), "coverage": float(automated.mean())}
        return result


@dataclass(frozen=True)
class _Titles:
    """A title model's answers."""

    measures: dict[str, np.ndarray]
    """Each metric's value for each row."""

    @classmethod
    def of(cls, model: TrainedModel, texts: list[str], titles: list[str], tokenize: Tokenize) -> "_Titles":
        from pipeline.titles.evaluate import Yardstick, retokenized

        written = [answer["title"] for batch in _batches(model, texts) for answer in model.answer(batch)]
        documents = Documents.of(texts, tokenize, titles=titles, title_tokens=retokenized(titles, tokenize))
        return cls(Yardstick(documents).measure(written, retokenized(written, tokenize)))

    def score(self, rows: np.ndarray, checks: int) -> Result:
        from pipeline.titles.evaluate import interval, means

        measures = {name: values[rows] for name, values in self.measures.items()}
        return {"rows": len(rows), "metrics": means(measures), "interval": interval(measures["rougeL"])}
