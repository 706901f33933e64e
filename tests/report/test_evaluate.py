"""A classifier's evaluation."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.classify.evaluate import evaluate
from pipeline.metrics.classification import confused_pairs
from tests import toy
from tests.runtime.test_model import saved


def test_confused_pairs_join_a_missed_label_to_the_one_given_in_its_place():
    truth = np.array(["a", "a", "b", "a\nb", "a\nb", "c"])
    predicted = np.array(["b", "b", "a", "a\nc", "a", "c"])
    assert confused_pairs(truth, predicted) == [(("a", "b"), 2), (("b", "a"), 1), (("b", "c"), 1)]


def test_a_multi_label_model_is_judged_on_its_fair_rows_and_keeps_its_promise(tmp_path):
    train, validation, test = toy.mixed(150), toy.mixed(30, 1), toy.mixed(100, 2)
    reviewed = {"labelled": train.keys[:40]}
    folder = saved(tmp_path / "model", "linear", parts=(train, validation), reviewed=reviewed)
    model = pipeline.load(folder, precision=0.8)
    result = evaluate(model, test, tmp_path)
    assert (result["held_out"]["rows"], result["held_out"]["queued"], model.curve.rows) == (140, 40, 140)
    assert result["held_out"]["metrics"]["micro_f1"] > 0.8

    answers = model.predict(test.texts)
    written = pq.read_table(tmp_path / "predictions.parquet").to_pydict()
    assert written["label"] == test.labels
    assert written["confidence"] == pytest.approx([answer["confidence"] for answer in answers])
    accepted = [
        sorted(answer["labels"]) == label.split("\n")
        for answer, label in zip(answers, test.labels, strict=True)
        if not answer["needs_review"]
    ]
    assert len(accepted) > 50
    assert np.mean(accepted) >= 0.8
