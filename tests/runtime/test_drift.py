"""Drift in topic and confidence, and the reasons for review."""

import math

import numpy as np
import pytest

import pipeline
from pipeline.metrics.drift import confidence_drift
from pipeline.metrics.topics import Topics, _vectors
from pipeline.runtime.drift import MAX_TEXTS, DriftSample
from pipeline.runtime.prediction import review_reason
from tests import toy
from tests.serving.support import saved


def texts(count, seed, label=None):
    return [text for text, own in toy.rows(count, seed) if label in (None, own)]


def test_the_shift_is_the_unbiased_squared_distance_of_the_means():
    reference, batch = toy.gibberish(60), texts(30, 1)
    ours, theirs = (_vectors(each).astype(np.float64) for each in (reference, batch))
    within = [(side @ side.T)[~np.eye(len(side), dtype=bool)].mean() for side in (ours, theirs)]
    topics = Topics.of(reference)
    expected = sum(within) - 2 * (ours @ theirs.T).mean()
    assert topics.shift(batch) * topics.spread == pytest.approx(expected, abs=1e-5)


def test_another_topic_in_familiar_words_is_noticed_and_repeats_are_not(tmp_path):
    Topics.of(texts(600, 0)).save(tmp_path / "topics.npz")
    topics = Topics.load(tmp_path / "topics.npz")
    assert not any(topics.differ_from(texts(count, seed)) for seed in range(1, 9) for count in (21, 200))
    assert topics.differ_from(texts(300, 1, "배송,지연"))
    assert not topics.differ_from(texts(100, 1) + ["상담원 연결", ""] * 100)
    assert Topics.of(["같은 글"] * 100) is None


def test_near_copies_are_no_topic_on_either_side():
    def in_groups(some):
        return [
            near_copy
            for text in some
            for near_copy in (text, f"{text}?!", f"저기요 {text}", f"{text} ㅠㅠ", f"{text} 1234")
        ]

    topics, [template] = Topics.of(texts(600, 0)), texts(1, 2)
    assert not topics.differ_from(in_groups(texts(30, 1)))
    assert not topics.differ_from(texts(100, 1) + [f"{template} 주문번호 {n * 7919}" for n in range(40)])
    assert not Topics.of(in_groups(texts(30, 0))).differ_from(texts(200, 1))
    assert topics.differ_from(in_groups(texts(200, 1, "배송,지연")))


def test_a_file_of_many_repeats_draws_no_warning(tmp_path):
    model, sample = pipeline.load(saved(tmp_path / "model")), DriftSample()
    batch = texts(150, 4) + ["네"] * 200 + [f"인증번호는 {n * 7919}입니다" for n in range(30)]
    sample.add(batch, [answer["confidence"] for answer in model.predict(batch)])
    assert sample.warnings(model) == []


def test_low_confidence_must_be_both_common_and_beyond_chance():
    def drifts(low, count, held_out):
        return bool(confidence_drift(toy.gibberish(count), np.arange(count) < low, held_out))

    assert drifts(250, 1000, 1000)
    assert drifts(160, 1000, 5000)  # as when a seventh of the traffic is new, and half of that is unsure
    assert not any([drifts(6, 24, 1000), drifts(250, 1000, 30), drifts(13_000, 100_000, 100_000)])


def test_near_copies_raise_no_alarm_of_confidence_whether_they_are_sure_or_not():
    batch = toy.gibberish(200) + [f"주문번호 {number} 언제 와요" for number in range(300)]
    position = np.arange(len(batch))
    assert not confidence_drift(batch, position >= 180, 1000)
    assert not confidence_drift(batch, position < 50, 1000)  # a tenth of all, as of the held-out rows


def test_the_sample_of_a_long_stream_is_uniform():
    sample = DriftSample()
    for start in range(0, 50_000, 500):
        sample.add([""] * 500, range(start, start + 500))
    positions = [position for _, _, position in sorted(sample._kept)[:MAX_TEXTS]]
    assert np.bincount(np.array(positions) // 10_000) == pytest.approx([200] * 5, abs=45)


@pytest.mark.parametrize(
    ("probability", "familiarity", "threshold", "reason"),
    [
        (0.5, 1.0, 0.8, "torn"),
        (0.5, 0.9, 0.8, "torn"),
        (0.5, 0.2, 0.8, "unfamiliar"),
        (0.85, 0.9, 0.8, "unfamiliar"),
        (0.99, 1.0, math.inf, "no_threshold"),
    ],
)
def test_the_reason_for_review_is_what_lowered_the_confidence(probability, familiarity, threshold, reason):
    assert review_reason(probability, probability * familiarity, threshold) == reason
