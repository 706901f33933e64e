"""A classifier's scores on the test documents and on held-out rows, and the papers' analyses of it."""

import math
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import log
from pipeline.base.files import write_json, write_text
from pipeline.base.messages import list_some
from pipeline.metrics import classification as metrics
from pipeline.report import figures
from pipeline.report.heat_map import heat_map_fragment, heat_map_page
from pipeline.report.phrases import excerpt
from pipeline.runtime.level_scores import score_levels
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.occlusion import occlusion
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.labels import indicators, is_multilabel, split_labels

_ERRORS_SHOWN = 10
_PAIRS_SHOWN = 10
_HEAT_MAPS = 4
_HEAT_MAP_TOKENS = 200
_MIN_ATTENTION_DOCUMENTS = 30  # in which one word's attention is measured
_MAX_ATTENTION_DOCUMENTS = 200
_ATTENTION_TOKENS = 20_000
LEVEL_PRECISIONS = (0.8, 0.85, 0.9, 0.95, 0.97, 0.98, 0.99)
"""The targets at which each level is checked on test. The entry's own is not among this stage's inputs."""


def evaluate(trained: TrainedModel, test: Documents, folder: Path) -> dict[str, Any]:
    """Score a classifier on the test documents.

    Args:
        trained: The stored classifier.
        test: Labelled documents that it did not train on.
        folder: An existing folder, for the predictions, figures and heat maps.

    Returns:
        The scores and examples that the report shows, by the names of `ModelResult`'s fields.
    """
    model: Scorer = trained.model
    if unseen := {label for cell in test.labels for label in split_labels(cell)} - set(model.labels):
        log.warning(
            "Labels that occur in test but not in train, so that their documents count as errors: %s.",
            list_some([f"'{label}'" for label in sorted(unseen)], 10),
        )
    scores, confidence = trained.assess(test)
    truth, predicted = np.array(test.labels), model.decide(scores)
    correct = truth == predicted
    columns: dict[str, Any] = {
        "id": test.ids,
        "label": truth,
        "predicted": predicted,
        "confidence": confidence,
    }
    table = pa.table({**columns, "confidence": confidence.astype(np.float64)})
    pq.write_table(table, folder / "predictions.parquet")

    multilabel = model.decisions.multilabel or is_multilabel(test.labels)
    result = metrics.classification_scores(truth, predicted, multilabel, test.groups)
    if multilabel:
        error = metrics.calibration_error(scores.ravel(), indicators(truth, model.labels).ravel())
    else:
        error = metrics.calibration_error(scores.max(1), correct)
        labels, counts = metrics.confusion(truth, predicted)
        figures.draw_confusion(folder / "confusion.png", labels, counts)
        result["confusion"] = {"labels": labels, "counts": counts.tolist()}
    result["metrics"]["calibration_error"] = error
    if trained.curve:
        result["precision_curve"] = asdict(trained.curve)
        result["test_precision_curve"] = asdict(trained.curve.checked_on(confidence, correct, test.groups))
        if trained.curve.rows:
            result["held_out"] = _held_out(trained, multilabel, folder)
    if trained.levels:
        result["test_levels"] = _level_scores(trained, truth.tolist(), scores, confidence)

    by_length = metrics.accuracy_by_length(test.tokens.lengths, correct)
    figures.draw_accuracy_by_length(folder / "accuracy_by_length.png", by_length)
    if model.attends and (found := word_attention(model, test)):
        figures.draw_word_attention(folder / "word_attention.png", *found)
        write_json(folder / "word_attention.json", {"word": found[0], "weights": found[1]}, indent=None)
    explained = _examples(test)
    examples = [_explain(model, test.take([row])) for row in explained]
    true_labels = [test.labels[row] for row in explained]
    write_text(folder / "heat_maps.html", heat_map_page(examples, true_labels))

    surest_first = np.argsort(-confidence, kind="stable")
    surest_errors = surest_first[~correct[surest_first]][:_ERRORS_SHOWN]
    return {
        **result,
        "accuracy_by_length": by_length,
        "errors": [
            {**{key: values[row] for key, values in columns.items()}, "text": excerpt(test.texts[row], 300)}
            for row in surest_errors
        ],
        "heat_maps": list(map(heat_map_fragment, examples, true_labels)),
    }


def _held_out(trained: TrainedModel, multilabel: bool, folder: Path) -> dict[str, Any]:
    """The scores of the held-out rows. Their answers go into `folder`, for the report to compare models by."""
    held_out, answers = trained.held_out, trained.held_out_answers
    assert held_out
    assert answers
    answers.save(folder)
    truth, predicted = np.array(answers.truth), np.array(answers.predicted)
    pairs = metrics.confused_pairs(truth, predicted)[:_PAIRS_SHOWN]
    return {
        "method": held_out.method,
        "rows": len(truth),
        "queued": len(held_out.keys) - len(truth),
        **metrics.classification_scores(truth, predicted, multilabel, answers.group_numbers()),
        "confused": [{"label": label, "predicted": given, "rows": rows} for (label, given), rows in pairs],
        "learning_curve": held_out.learning_curve,
    }


def _level_scores(
    trained: TrainedModel, truth: list[str], scores: np.ndarray, confidence: np.ndarray
) -> dict[str, Any]:
    """`ModelResult.test_levels`, from the test rows' labels and what `assess` gave for them."""
    assert trained.levels
    tree = trained.levels.tree
    true_paths = [tree.path(label) for label in truth]
    answers = [tree.path(label) for label in trained.model.decide(scores).tolist()]
    by_level: dict[str, Any] = {}
    for precision in LEVEL_PRECISIONS:
        sure_lengths = trained.sure_lengths(scores, confidence, precision)
        assert sure_lengths is not None
        for score in score_levels(tree, true_paths, answers, sure_lengths):
            level = by_level.setdefault(score.level, {"accuracy": score.accuracy, "automated": {}})
            level["automated"][str(precision)] = {"coverage": score.coverage, "precision": score.precision}
    return by_level


def _explain(model: Scorer, document: Documents) -> Explanation:
    """Explain one document, with so little work that all the heat maps cost half of one `munseo explain`."""
    if model.attends:
        return model.explain(document)
    work = model.occlusion_work // (2 * _HEAT_MAPS)
    return occlusion(document, model.labels, model.predict, model.decisions.multilabel, work)


def _examples(test: Documents) -> list[int]:
    """Pick the documents for the heat maps: one a class, of a length that reads well."""
    wanted = min(np.quantile(test.tokens.lengths, 0.75), _HEAT_MAP_TOKENS)
    chosen: dict[str | None, int] = {}
    for row in np.argsort(np.abs(test.tokens.lengths - wanted), kind="stable").tolist():
        chosen.setdefault(test.labels[row], row)
    return list(chosen.values())[:_HEAT_MAPS]


def word_attention(
    model: Scorer, test: Documents, word: str | None = None
) -> tuple[str, dict[str, list[float]]] | None:
    """A word's attention weights by the true class of its documents (Yang et al., figures 3 and 4).

    By default the word is the one whose documents say most about the class, by χ².
    """
    tokens = test.tokens
    owners = np.repeat(np.arange(len(test)), tokens.lengths)  # [tokens], the document of each
    pairs = np.unique(tokens.ids.astype(np.int64) * len(test) + owners)  # each (word, document) once
    words, documents = np.divmod(pairs, len(test))
    if word is None and len(pairs):
        _, classes = np.unique([split_labels(cell)[0] for cell in test.labels], return_inverse=True)
        seen = np.zeros((len(tokens.words), classes.max() + 1))  # [words, classes], in documents
        np.add.at(seen, (words, classes[documents]), 1)
        expected = seen.sum(1, keepdims=True) * np.bincount(classes) / len(test)
        chi_squared = ((seen - expected) ** 2 / expected).sum(1)  # [words]
        word = tokens.words[int(chi_squared.argmax())]
    if word not in tokens.words:
        return None
    rows = documents[words == tokens.words.index(word)]
    weights: dict[str, list[float]] = defaultdict(list)
    affordable = _ATTENTION_TOKENS / tokens.lengths[rows].mean()
    sample_size = np.clip(affordable, _MIN_ATTENTION_DOCUMENTS, _MAX_ATTENTION_DOCUMENTS)
    stride = math.ceil(len(rows) / sample_size)
    for row in rows[::stride]:
        explanation = model.explain(test.take([row]))
        for sentence, of_words in zip(explanation.sentences, explanation.word_weights, strict=True):
            for label in split_labels(test.labels[row]):
                weights[label] += [w for token, w in zip(sentence, of_words, strict=True) if token == word]
    return word, dict(weights)
