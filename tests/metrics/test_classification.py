import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from pipeline.metrics import classification as ours


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.sampled_from("가나다"), st.sampled_from("나다라")), min_size=1))
def test_scores_match_scikit_learn(pairs):
    truth, said = map(np.array, zip(*pairs, strict=True))
    assert ours.accuracy(truth, said) == pytest.approx(oracle.accuracy_score(truth, said))
    assert ours.macro_f1(truth, said) == pytest.approx(oracle.f1_score(truth, said, average="macro"))
    np.testing.assert_array_equal(ours.confusion(truth, said)[1], oracle.confusion_matrix(truth, said))
    table = [list(scores.values()) for scores in ours.per_class(truth, said).values()]
    np.testing.assert_allclose(
        np.transpose(table), oracle.precision_recall_fscore_support(truth, said, zero_division=0)
    )


def test_wilson_interval():
    assert ours.accuracy_interval(np.arange(100) < 90) == pytest.approx((0.8256, 0.9448), abs=1e-4)


def test_mcnemar_counts_only_disagreements():
    first, second = np.array([True] * 56 + [False]), np.array([True] * 50 + [False] * 6 + [True])
    assert ours.mcnemar(first, second) == pytest.approx(2 * (1 + 7) / 2**7)
    assert ours.mcnemar(first, first) == 1


def test_calibration_error():
    assert ours.calibration_error(
        np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 1, 1, 0])
    ) == pytest.approx(0.05)


@given(st.lists(st.integers(0, 30), min_size=1))
def test_length_bins_cover_every_document(lengths):
    bins = ours.accuracy_by_length(np.array(lengths), np.array(lengths) > 10)
    assert sum(b["documents"] for b in bins) == len(lengths)
    assert sum(b["documents"] * b["accuracy"] for b in bins) == pytest.approx(sum(n > 10 for n in lengths))
