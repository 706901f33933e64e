"""From a classifier's held-out probabilities to the answers by which its precision and its scores are measured."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.runtime.folder import TRAINING
from pipeline.runtime.novelty import Novelty
from pipeline.runtime.precision import PrecisionCurve
from pipeline.runtime.record import DataRows, HeldOut, HeldOutAnswers
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.labels import split_labels
from pipeline.text.words import split_words

_MAX_TRAINING_TEXTS = 20_000  # enough to tell what is familiar


@dataclass(frozen=True)
class Judgement:
    novelty: Novelty
    answers: HeldOutAnswers
    curve: PrecisionCurve


def judge_held_out(
    model: Scorer,
    held_out: HeldOut,
    train: Documents,
    validation: Documents,
    reviewed: dict[str, Any],
    teacher: Path | None,
) -> Judgement:
    """Give the held-out rows the confidence that they would get as new text, and measure the precision curve.

    Args:
        model: The fitted classifier.
        held_out: Its held-out probabilities.
        train: Its training documents, which tell what text is familiar.
        validation: Its validation documents.
        reviewed: The data set's reviewed.json, which tells which rows are a random sample.
        teacher: For a student, its teacher's folder.
    """
    leaked = set()
    if held_out.method == "validation":
        # A split that the user gave may have one group on both sides.
        leaked = set(compress(validation.keys, np.isin(validation.groups, train.groups)))
        train = train.take(range(0, len(train), 1 + len(train) // _MAX_TRAINING_TEXTS))
    documents = Documents.joined(*(replace(part, token_source=split_words) for part in (train, validation)))
    novelty, familiarity = Novelty.fit(documents, model.labels, model.sentence_vectors(documents))

    fair = fair_truth(held_out, model.labels, reviewed)
    truth = {row: label for row, label in fair.items() if held_out.keys[row] not in leaked}
    keys = [held_out.keys[row] for row in truth]
    scores = held_out.scores[list(truth)]
    position_of = {key: position for position, key in enumerate(documents.keys)}
    positions = [position_of[key] for key in keys]
    confidence = model.decisions.probability(scores.astype(np.float64)) * familiarity[positions]
    _, groups = np.unique(documents.groups[positions], return_inverse=True)
    answers = HeldOutAnswers(
        keys, list(truth.values()), model.decide(scores).tolist(), confidence.tolist(), groups.tolist()
    )
    if teacher:
        answers = without_leaks(answers, teacher / TRAINING)
    curve = PrecisionCurve.of(np.array(answers.confidence), answers.correct(), answers.group_numbers())
    if served := reviewed.get("served"):
        held_out_familiarity = familiarity[[position_of[key] for key in held_out.keys]]
        curve = curve.with_audits(*_audited_answers(model, held_out, held_out_familiarity, served))
    return Judgement(novelty, answers, curve)


def _audited_answers(
    model: Scorer, held_out: HeldOut, familiarity: np.ndarray, served: list[dict[str, Any]]
) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of the answer to each audited request, and whether it is right.

    It is this model's held-out answer where there is one, and else the answer that was served.
    """
    row_of = {text_hash: row for row, text_hash in enumerate(held_out.hashes.tolist())}
    confidence = np.array([audit["confidence"] for audit in served])
    correct = np.array([audit["is_right"] for audit in served])
    found = [number for number, audit in enumerate(served) if audit["text_hash"] in row_of]
    if rows := [row_of[served[number]["text_hash"]] for number in found]:
        scores = held_out.scores[rows].astype(np.float64)
        confidence[found] = model.decisions.probability(scores) * familiarity[rows]
        correct[found] = model.decide(scores) == np.array(held_out.truth)[rows]
    return confidence, correct


def without_leaks(student: HeldOutAnswers, teacher_record: Path) -> HeldOutAnswers:
    """Give a student no credit where its teacher trained on a row, and was wrong without it.

    Such a label can reach the student through the teacher's answers for similar text.
    """
    teacher, rows = HeldOutAnswers.load(teacher_record), DataRows.load(teacher_record)
    trained = set(compress(rows.keys, rows.trained))
    errors = dict(compress(zip(teacher.keys, teacher.predicted, strict=True), ~teacher.correct()))
    predicted = [
        errors.get(key, answer) if key in trained and answer == truth else answer
        for key, truth, answer in zip(student.keys, student.truth, student.predicted, strict=True)
    ]
    return replace(student, predicted=predicted)


def fair_truth(held_out: HeldOut, labels: list[str], reviewed: dict[str, Any]) -> dict[int, str]:
    """The label to judge each row by, by its position, for the rows that are a random sample.

    A row that was labelled from the queue was picked for being hard. It would lower the scores, and is left out.
    A corrected row was picked because a model disagreed with its label, so only errors could turn into hits.
    Its new label would raise the scores, and so would leaving it out: it is judged by the source's label.
    Where that is no class, as with a misspelt name, no model could have agreed, and the new label stands.
    """
    queued = set(reviewed.get("labelled", ()))
    corrected = reviewed.get("corrected", {})
    classes = set(labels)
    truth = {}
    for row, (key, label) in enumerate(zip(held_out.keys, held_out.truth, strict=True)):
        if key not in queued:
            source = corrected.get(key, label)
            truth[row] = source if classes.issuperset(split_labels(source)) else label
    return truth
