"""A classifier's scores on the test documents, and the papers' analyses of it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import log
from pipeline.base.files import write_text
from pipeline.classify.base import Classifier
from pipeline.metrics import classification as metrics
from pipeline.metrics import multi_label
from pipeline.report import figures
from pipeline.report.heat_map import heat_map_fragment, heat_map_page
from pipeline.text.documents import Documents
from pipeline.text.labels import indicators, is_multilabel, split_labels

_ERRORS_SHOWN, _HEAT_MAPS, _LONGEST_MAPPED = 10, 4, 400
_DOCUMENTS_PER_WORD = 200


def evaluate(model: Classifier, test: Documents, tokenize: object, folder: Path) -> dict[str, Any]:
    """Write predictions, figures and heat maps into `folder`, and return the scores."""
    for label in sorted({label for cell in test.labels for label in split_labels(cell)} - set(model.labels)):
        log.warning(
            "The label '%s' occurs in test but not in train, so all its documents count as errors.", label
        )
    scores = model.predict(test)
    truth, predicted, confidence = np.array(test.labels), model.decide(scores), scores.max(1)
    if model.decisions.multilabel:  # an answer is as sure as its least sure label
        confidence = np.where(model.decisions.chosen(scores), scores, 1 - scores).min(1)
    correct = truth == predicted
    columns = {"id": test.ids, "label": truth, "predicted": predicted, "confidence": confidence}
    pq.write_table(pa.table(columns), folder / "predictions.parquet")

    if model.decisions.multilabel or is_multilabel(test.labels):
        result = _several_labels(truth, predicted, scores, model.labels)
    else:
        result = _one_label(truth, predicted, confidence, folder)
    by_length = metrics.accuracy_by_length(test.tokens.lengths, correct)
    figures.draw_accuracy_by_length(folder / "accuracy_by_length.png", by_length)
    if model.attends and (found := word_attention(model, test)):
        figures.draw_word_attention(folder / "word_attention.png", *found)
    examples = [model.explain(test.take([row])) for row in _examples(test)]
    write_text(folder / "heat_maps.html", heat_map_page(examples))

    surest_errors = [row for row in np.argsort(-confidence, kind="stable") if not correct[row]][
        :_ERRORS_SHOWN
    ]
    return {
        **result,
        "accuracy_by_length": by_length,
        "errors": [
            {**{key: values[row] for key, values in columns.items()}, "text": test.texts[row][:300]}
            for row in surest_errors
        ],
        "heat_maps": [heat_map_fragment(example) for example in examples],
    }


def _one_label(
    truth: np.ndarray, predicted: np.ndarray, confidence: np.ndarray, folder: Path
) -> dict[str, Any]:
    labels, counts = metrics.confusion(truth, predicted)
    figures.draw_confusion(folder / "confusion.png", labels, counts)
    return {
        "metrics": {
            "accuracy": metrics.accuracy(truth, predicted),
            "macro_f1": metrics.macro_f1(truth, predicted),
            "calibration_error": metrics.calibration_error(confidence, truth == predicted),
        },
        "interval": metrics.accuracy_interval(truth == predicted),
        "classes": metrics.per_class(truth, predicted),
        "confusion": {"labels": labels, "counts": counts.tolist()},
    }


def _several_labels(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, known: list[str]
) -> dict[str, Any]:
    """`accuracy` is the share of documents with all their labels right. The interval is micro-F1's."""
    labels, wanted, said = multi_label.tables(truth, predicted)
    return {
        "metrics": {
            "micro_f1": multi_label.micro_f1(wanted, said),
            "macro_f1": multi_label.macro_f1(wanted, said),
            "accuracy": metrics.accuracy(truth, predicted),
            "calibration_error": metrics.calibration_error(scores.ravel(), indicators(truth, known).ravel()),
        },
        "interval": multi_label.micro_f1_interval(wanted, said),
        "classes": metrics.class_scores(labels, (wanted & said).sum(0), said.sum(0), wanted.sum(0)),
    }


def _examples(test: Documents) -> list[int]:
    """Of each of the first classes, the document nearest to a length that reads well."""
    wanted = min(np.quantile(test.tokens.lengths, 0.75), _LONGEST_MAPPED / 2)
    chosen: dict[str | None, int] = {}
    for row in np.argsort(np.abs(test.tokens.lengths - wanted), kind="stable").tolist():
        chosen.setdefault(test.labels[row], row)
    return list(chosen.values())[:_HEAT_MAPS]


def word_attention(
    model: Classifier, test: Documents, word: str | None = None
) -> tuple[str, dict[str, list[float]]] | None:
    """A word's attention weights by the true class of its documents (Yang et al., figures 3 and 4).

    By default the word is the one whose documents say most about the class, by χ².
    """
    tokens = test.tokens
    owners = np.repeat(np.arange(len(test)), tokens.lengths)
    pairs = np.unique(tokens.ids.astype(np.int64) * len(test) + owners)
    words, documents = np.divmod(pairs, len(test))
    if word is None and len(pairs):
        _, classes = np.unique([split_labels(cell)[0] for cell in test.labels], return_inverse=True)
        seen = np.zeros((len(tokens.words), classes.max() + 1))
        np.add.at(seen, (words, classes[documents]), 1)
        expected = seen.sum(1, keepdims=True) * np.bincount(classes) / len(test)
        word = tokens.words[int(((seen - expected) ** 2 / expected).sum(1).argmax())]
    if word not in tokens.words:
        return None
    rows = documents[words == tokens.words.index(word)]
    weights: dict[str, list[float]] = defaultdict(list)
    for row in rows[:: -(-len(rows) // _DOCUMENTS_PER_WORD)]:
        explanation = model.explain(test.take([row]))
        for sentence, of_words in zip(explanation.sentences, explanation.word_weights, strict=True):
            for label in split_labels(test.labels[row]):
                weights[label] += [w for token, w in zip(sentence, of_words, strict=True) if token == word]
    return word, dict(weights)
