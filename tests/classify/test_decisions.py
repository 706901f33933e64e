"""Several labels: the loss against torch's, the scores against scikit-learn's, and the thresholds."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import f1_score

from pipeline.classify.criteria import Sigmoid, Softmax
from pipeline.classify.losses import label_loss
from pipeline.metrics import multi_label
from pipeline.metrics.classification import monitored
from pipeline.text.labels import join_labels

CELLS = st.sets(st.sampled_from(["배송", "환불", "a,b", "1"]), min_size=1)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=20))
def test_f1_is_scikit_learns(pairs):
    labels = sorted(set().union(*(a | b for a, b in pairs)))
    sides = [np.array([[label in pair[i] for label in labels] + [False] for pair in pairs]) for i in (0, 1)]
    cells = [np.array([join_labels(pair[i]) for pair in pairs]) for i in (0, 1)]
    for average in ("micro", "macro"):
        wanted = f1_score(*sides, average=average, labels=range(len(labels)))
        assert monitored(f"{average}_f1", *cells) == pytest.approx(wanted)


@pytest.mark.parametrize("criterion", [Softmax(), Sigmoid()])
def test_the_loss_and_its_gradient_are_torchs(criterion):
    rng = np.random.default_rng(0)
    logits = torch.tensor(rng.normal(size=(9, 4)), dtype=torch.float32, requires_grad=True)
    targets = rng.random((9, 4)) < 0.4 if criterion.multilabel else rng.integers(4, size=9)
    (theirs := label_loss(logits, torch.tensor(targets), torch.ones(4))).backward()
    value, gradient = criterion.loss(logits.detach().numpy(), targets)
    assert value == pytest.approx(theirs.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, logits.grad, atol=1e-6)


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 2, (5000, 3))
    decisions = Sigmoid().calibrate(4 * odds + 3, rng.random(odds.shape) < expit(odds), "micro_f1")
    np.testing.assert_allclose(decisions.scores(4 * odds + 3), expit(odds), atol=0.02)


@pytest.mark.parametrize("monitor", ["micro_f1", "macro_f1"])
def test_a_label_with_low_scores_gets_a_threshold_of_its_own(monitor):
    targets = np.random.default_rng(0).random((300, 3)) < [1.1, 0.5, 0.5]
    logits = np.where(targets, [9, 3, -1], [0, 1, -3]).astype(float)  # no one threshold separates both
    decisions = Sigmoid().calibrate(logits, targets, monitor)
    assert (decisions.chosen(decisions.scores(logits)) == targets).all()


def test_the_interval_is_wilsons_with_one_label_each():
    truth = np.eye(2, dtype=bool)[np.zeros(1000, int)]
    said = np.eye(2, dtype=bool)[(np.arange(1000) < 200).astype(int)]
    assert multi_label.micro_f1_interval(truth, said) == pytest.approx((0.774, 0.824), abs=0.004)
