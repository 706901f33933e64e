"""From held-out answers to a threshold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from pipeline.runtime.decisions import MultiLabel
from pipeline.runtime.precision import PrecisionCurve

ANSWERS = st.lists(st.tuples(st.sampled_from([0, 0.2, 0.5, 0.9, 1]) | st.floats(0, 1), st.booleans()))


def calibrated(rng, count):
    confidence = rng.beta(4, 1, count)
    return confidence, rng.random(count) < confidence


@given(ANSWERS, st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_the_curve_counts_what_its_thresholds_accept(answers, one, other):
    confidence = np.array([sure for sure, _ in answers], float)
    correct = np.array([right for _, right in answers], bool)
    curve = PrecisionCurve.of(confidence, correct)
    assert curve == curve.checked_on(confidence, correct)
    assert curve.threshold(max(one, other)) >= curve.threshold(min(one, other)) > 0
    accepted = correct[confidence >= curve.threshold(one)]
    assert not len(accepted) or accepted.mean() > one


def test_the_promise_is_the_lower_end_of_a_wilson_interval():
    curve = PrecisionCurve.of(*calibrated(np.random.default_rng(0), 5000))
    assert len(curve.thresholds) == 200
    level = 0.9
    ends = [
        binomtest(k, n).proportion_ci(level, "wilson").low
        for k, n in zip(curve.right, curve.accepted, strict=True)
    ]
    assert curve.promised() == pytest.approx(ends, abs=1e-4)


@pytest.mark.parametrize("rows", [150, 500, 5000])
def test_the_promise_mostly_holds_on_new_answers(rows):
    rng = np.random.default_rng(0)
    new = rng.beta(4, 1, 20_000)
    thresholds = [PrecisionCurve.of(*calibrated(rng, rows)).threshold(0.9) for _ in range(100)]
    precisions = np.array([new[new >= each].mean() for each in thresholds if each <= 1])
    assert precisions.mean() > 0.9
    assert (precisions < 0.88).sum() <= 5


def test_a_few_rows_promise_little_even_if_all_are_right():
    curve = PrecisionCurve.of(np.linspace(0.9, 1, 10), np.ones(10, bool))
    assert curve.threshold(0.95) == np.inf
    assert curve.threshold(curve.highest()) < 1
    assert "10 held-out rows support at most 76.8%" in curve.shortfall(0.95)


def test_a_model_that_never_errs_still_doubts_its_least_sure_answers():
    confidence = np.append(np.linspace(0.9, 1, 99), 0.1)
    assert PrecisionCurve.of(confidence, np.ones(100, bool)).threshold(0.5) >= 0.9


def test_a_multi_label_answer_is_as_probable_as_all_its_decisions_together():
    decisions = MultiLabel(thresholds=[0.5, 0.5, 0.5])
    scores = np.array([[0.9, 0.8, 0.3], [0.4, 0.1, 0.2]])
    assert decisions.probability(scores) == pytest.approx([0.9 * 0.8 * 0.7, 0.4 * 0.9 * 0.8])
