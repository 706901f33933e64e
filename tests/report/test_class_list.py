"""Proposals for a class list, and the part of a confusion matrix that is shown."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from sklearn.metrics import f1_score

from pipeline.report.class_advice import merge_advice, merge_setting, parents_advice, parents_setting
from pipeline.report.class_list import Predictions, propose
from pipeline.report.confusion import shown_matrix
from pipeline.report.phrases import excerpt


def predictions(meanings, rows_per_class=40, signal=6.0):
    """A model's probabilities for classes of which those with the same meaning can't be told apart."""
    rng = np.random.default_rng(0)
    meanings = np.array(meanings)
    truth = np.repeat(np.arange(len(meanings)), rows_per_class)
    logits = signal * (meanings[truth][:, None] == meanings) + rng.normal(size=(len(truth), len(meanings)))
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    classes = [f"c{index}" for index in range(len(meanings))]
    return Predictions(classes, truth, probabilities, np.ones(len(truth)), np.arange(len(truth)))


def result(found, learning_curve=((100, 0.5), (200, 0.51))):
    proposals = propose(found, 0.9, found.classes)
    return {"class_list": asdict(proposals), "held_out": {"learning_curve": learning_curve}}


def test_synonyms_are_merged_and_the_gain_is_that_of_adding_their_probabilities():
    found = predictions([0, 0, 1, 2, 3, 3, 3, 4])
    proposals = propose(found, 0.9, found.classes)
    assert proposals.rename.keys() | proposals.rename.values() == {"c0", "c1", "c4", "c5", "c6"}
    assert len(proposals.rename) == len(proposals.merges) == 3
    assert proposals.today.coverage < 0.5 < 0.95 < proposals.merged.coverage

    merge = next(merge for merge in proposals.merges if merge.label == "c1")
    summed = found.probabilities.copy()
    summed[:, 0] += summed[:, 1]
    summed[:, 1] = 0
    assert merge.outcome.accuracy == np.mean(summed.argmax(1) == np.where(found.truth == 1, 0, found.truth))
    assert merge.rows[0] == np.sum((found.truth == 1) & (found.probabilities.argmax(1) == 0))
    assert "c1" not in propose(found, 0.9, set(found.classes) - {"c1"}).rename


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_a_weak_model_that_confuses_everything_gets_no_merge(classes):
    found = predictions(range(classes), 200, signal=0.5)
    assert propose(found, 0.9, found.classes).merges == []


def test_the_class_list_is_blamed_only_on_evidence():
    meanings = [0, 0, *range(1, 7)]
    assert "The class list is the limit" in merge_advice(result(predictions(meanings))).english
    few_rows = result(predictions(meanings, 6), learning_curve=[(24, 0.5), (48, 0.8)])
    assert few_rows["class_list"]["merges"]
    assert merge_advice(few_rows) is None


def test_many_classes_get_parents_and_the_lines_are_valid_yaml():
    model = result(predictions(np.arange(25) // 5, 12))
    parents = YAML(typ="safe").load(parents_setting(model))["parents"]
    assert sorted(map(set, parents.values()), key=min) == sorted(
        ({f"c{5 * group + index}" for index in range(5)} for group in range(5)), key=min
    )
    assert "Under 5 parents" in parents_advice(model).english

    label, into = next(iter(model["class_list"]["rename"].items()))
    rename = YAML(typ="safe").load(merge_setting(model, {"old: name": label, "junk": None}))["rename"]
    assert (rename[label], rename["old: name"], rename["junk"]) == (into, into, None)


def test_the_matrix_of_many_classes_shows_the_weakest_and_loses_no_row():
    rng = np.random.default_rng(0)
    truth = rng.integers(60, size=3000)
    predicted = np.where(rng.random(3000) < truth / 70, rng.integers(60, size=3000), truth)
    counts = np.zeros((60, 60), int)
    np.add.at(counts, (truth, predicted), 1)
    matrix = shown_matrix([*map(str, range(60))], counts)
    weakest = np.argsort(f1_score(truth, predicted, average=None))[:10]
    assert matrix.labels[0] == str(weakest[0])
    assert set(map(str, weakest)) <= set(matrix.labels)
    assert (matrix.counts.sum(1) + matrix.elsewhere).tolist() == [
        np.sum(truth == int(c)) for c in matrix.labels
    ]


@given(st.lists(st.text("ab가", min_size=1, max_size=8), max_size=12))
def test_an_excerpt_ends_with_a_whole_word(words):
    shown = excerpt("\n".join(words), 20)
    kept = shown.removesuffix("…").split()
    assert len(shown) <= 20
    assert kept == words[: len(kept)]
    assert shown.endswith("…") == (kept != words)
