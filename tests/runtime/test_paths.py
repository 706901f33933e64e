"""Answers on a tree: the sums, and the promise at each level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.runtime.level_scores import score_levels
from pipeline.runtime.levels import Levels, PathAnswers
from pipeline.runtime.precision import PrecisionCurve
from pipeline.runtime.record import HeldOutAnswers
from pipeline.serving.answers import level_columns
from pipeline.text.tree import LabelTree

PATHS = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple), min_size=1)


@given(PATHS, st.integers(0, 100))
def test_a_parent_s_confidence_is_the_sum_of_its_leaves(paths, seed):
    tree = LabelTree.of(paths)
    labels = list(tree.paths)
    assert sorted(tree.paths.values()) == sorted(
        {path for path in paths if not any(other[: len(path)] == path != other for other in paths)}
    )
    scores = np.random.default_rng(seed).dirichlet(np.ones(len(labels)), 5)
    answers = PathAnswers.of(tree, labels, scores, scores.max(1) / 2)
    for row, confidence in zip(scores, answers.confidence, strict=True):
        path = tree.path(labels[row.argmax()])
        for length in range(1, len(tree.levels) + 1):
            below = [tree.path(label)[:length] == path[:length] for label in labels]
            assert confidence[length - 1] == pytest.approx(row[below].sum() / 2 if length <= len(path) else 0)


def simulated(tree, rows, seed):
    """Probabilities that are too sure, as a model's may be, with the true labels."""
    rng = np.random.default_rng(seed)
    paths = list(tree.paths.values())
    logits = np.zeros((rows, len(paths)))
    for length in (1, 2, 3):
        _, nodes = np.unique([str(path[:length]) for path in paths], return_inverse=True)
        logits += rng.normal(0, 7 - length, (rows, nodes.max() + 1))[:, nodes]
    scores = np.exp(1.5 * logits) / np.exp(1.5 * logits).sum(1, keepdims=True)
    return scores, np.array(list(tree.paths))[(logits + rng.gumbel(size=logits.shape)).argmax(1)]


@pytest.mark.parametrize("precision", [0.9, 0.95])
def test_each_level_keeps_the_promise_on_new_rows_and_parents_automate_more(precision, tmp_path):
    tree = LabelTree.of([(a, b, c) for a in "abc" for b in "xy" for c in "123"] + [("a", "z"), ("d",)])
    labels = np.array(list(tree.paths))
    scores, truth = simulated(tree, 4000, seed=0)
    predicted, confidence = labels[scores.argmax(1)], scores.max(1)
    held_out = HeldOutAnswers(list(map(str, range(4000))), list(truth), list(predicted), list(confidence))
    Levels.of(tree, labels, scores, held_out).save(tmp_path)
    curve = PrecisionCurve.of(confidence, truth == predicted)

    scores, truth = simulated(tree, 20_000, seed=1)
    answers = PathAnswers.of(tree, labels, scores, scores.max(1))
    sure = Levels.load(tmp_path).sure_lengths(answers, precision, curve)
    assert ((sure == answers.lengths) == (scores.max(1) >= curve.threshold(precision))).all()
    true_paths, paths = ([tree.path(label) for label in each] for each in (truth, labels[scores.argmax(1)]))
    for length in (1, 2, 3):
        rows = np.flatnonzero(sure >= length)
        assert np.mean([true_paths[row][:length] == paths[row][:length] for row in rows]) >= precision - 0.005
    top, middle, leaves = score_levels(tree, true_paths, paths, sure)
    assert top.coverage > middle.coverage > leaves.coverage > 0

    all_wrong = curve.with_audits(np.ones(200), np.zeros(200, bool))
    assert not Levels.load(tmp_path).sure_lengths(answers, precision, all_wrong).any()


def test_a_row_that_stops_at_a_parent_is_scored_down_to_there():
    tree = LabelTree.of([("a", "x"), ("a", "y"), ("b",)], ["top", "leaf"])
    truth = [("a", "x"), ("a",), ("b",), ("b",)]
    answers = [("a", "y"), ("a", "x"), ("b",), ("a", "x")]
    top, leaf = score_levels(tree, truth, answers, np.array([1, 2, 1, 0]))
    assert (len(top.rows), top.accuracy, top.coverage, top.precision) == (4, 3 / 4, 3 / 4, 1)
    assert (len(leaf.rows), leaf.accuracy, leaf.coverage, leaf.precision) == (3, 1 / 3, 1 / 3, 1)


def test_a_level_s_column_never_replaces_one_of_the_answer_s_own():
    cells = level_columns({"path": [["a", "x"]], "sure_path": [["a"]]}, ["Label", "중분류", "score_2"])
    assert {name: cell for name, [cell] in cells.items()} == {
        "level_1": "a",
        "중분류": "x",
        "level_3": "",
        "sure_level_1": "a",
        "sure_중분류": "",
        "sure_level_3": "",
    }


def test_a_middle_level_keeps_its_promise_beside_a_poor_leaf_at_the_top():
    tree = LabelTree.of([("other",), ("a", "x", "1"), ("a", "x", "2"), ("a", "y", "3")])
    # 600 sure leaves that are right; 100 sure `other`, half of them wrong; 600 parents that get ever worse.
    lengths = np.repeat([3, 1, 3], [600, 100, 600])
    confidence = np.full((1300, 3), 0.99)
    confidence[700:, 1:] = np.column_stack([np.linspace(0.9, 0.5, 600), np.full(600, 0.3)])
    correct = np.ones((1300, 3), bool)
    correct[600:650] = correct[700:, 2] = False
    correct[700:, 1] = np.random.default_rng(0).random(600) < np.linspace(0.95, 0.5, 600)
    answers = PathAnswers(confidence, lengths)
    curve = PrecisionCurve.of(answers.leaf_confidence(), correct[:, 2])
    sure = Levels(tree, answers, correct, np.arange(1300)).sure_lengths(answers, 0.9, curve)
    assert (sure == 2).any()
    assert correct[sure >= 2, 1].mean() >= 0.9
    assert correct[sure >= np.minimum(2, lengths), 1].mean() >= 0.9
