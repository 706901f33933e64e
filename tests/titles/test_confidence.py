"""A title's confidence, and `needs_review`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import munseo
from pipeline.base.errors import MunseoError
from pipeline.cli.app import app
from pipeline.config import parse_config
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.titles.confidence import Confidence, Signals, count_spans, coverage_curve
from pipeline.training.saving import save_model
from pipeline.workspace.plan import plan
from tests.titles.news import articles, documents, trained

BODY = "산림청은 사유림 742ha를 매수한다고 밝혔다. 접수는 다음 달부터다."


@pytest.mark.parametrize(
    ("title", "spans"),
    [("사유림 742ha", 1), ("산림청, 사유림 742ha 매수", 3), ("다음달부터", 1), ("산불 조심", 2), ("", 0)],
)
def test_spans_are_counted_whatever_the_spacing(title, spans):
    assert count_spans(title, BODY) == spans


def test_it_learns_the_signal_that_tells_and_ignores_the_other():
    rng = np.random.default_rng(0)
    telling, idle = rng.random((2, 2000))
    rows = [
        Signals({"telling": a, "idle": b, "constant": 1.0}, 1) for a, b in zip(telling, idle, strict=True)
    ]
    confidence = Confidence.fit(rows, 0.2 + 0.5 * telling + rng.normal(0, 0.1, 2000))
    assert confidence(Signals({"telling": 0.8, "idle": 0.1, "constant": 1.0}, 1)) == pytest.approx(
        0.6, abs=0.02
    )
    assert confidence(Signals({"telling": 5.0, "idle": 0.1, "constant": 1.0}, 0.5)) == 0.5
    assert [confidence.curve[0].rougeL, confidence.curve[-1].rougeL] == pytest.approx([0.675, 0.45], abs=0.02)


def test_the_validation_curve_promises_nothing_where_the_signals_are_noise():
    rng = np.random.default_rng(0)
    gains = []
    for _ in range(20):
        rows = [Signals(dict(zip("abcdefgh", row, strict=True)), 1) for row in rng.random((40, 8))]
        curve = Confidence.fit(rows, rng.random(40)).curve
        gains.append(curve[2].rougeL - curve[-1].rougeL)
    assert np.mean(gains) < 0.03


@given(st.lists(st.tuples(st.sampled_from([0.1, 0.4, 0.7]), st.floats(0, 1)), min_size=1, max_size=20))
def test_each_point_of_the_curve_is_of_the_titles_that_reach_it(pairs):
    curve = coverage_curve(*np.array(pairs).T)
    assert curve[-1].coverage == 1
    for point in curve:
        kept = [score for confidence, score in pairs if confidence >= point.min_confidence]
        assert (point.coverage, point.rougeL) == pytest.approx((len(kept) / len(pairs), np.mean(kept)))


def test_a_body_that_is_hardly_longer_than_its_title_is_a_fault():
    model, article = trained(), articles(1, 5)
    bodies = [article.texts[0], "12345", "오늘 날씨가 맑습니다"]
    usual, *odd = (answer["confidence"] for answer in model.answer(documents(bodies)))
    assert max(odd) <= 0.5 < usual


def test_a_threshold_flags_the_titles_below_it(tmp_path):
    text = TextProcessor("en", CleanSettings(), "simple", SimpleTokenizer())
    (folder := tmp_path / "model").mkdir()
    save_model(folder, "titles", trained(), text, articles(5, 0), articles(5, 1))
    texts = [*articles(2, 5).texts, ""]
    assert all("needs_review" not in answer for answer in munseo.load(folder).predict(texts))
    flagged = [answer["needs_review"] for answer in munseo.load(folder, min_confidence=0).predict(texts)]
    assert flagged == [False, False, True]  # an empty title is never good enough

    (tmp_path / "new.txt").write_text("\n".join(texts[:2]), encoding="utf-8")
    words = [
        "predict",
        str(folder),
        str(tmp_path / "new.txt"),
        "--format",
        "lines",
        "--min-confidence",
        "0.5",
    ]
    printed = CliRunner().invoke(app, words, catch_exceptions=False).stdout
    answers = list(map(json.loads, printed.splitlines()))
    assert [(each["confidence"] > 0.5, each["needs_review"]) for each in answers] == [(True, False)] * 2
    with pytest.raises(MunseoError, match="from 0 to 1"):
        munseo.load(folder, min_confidence=50)
    with pytest.raises(MunseoError, match="min_confidence"):
        munseo.load(folder, precision=0.9)


def test_a_classifier_takes_no_min_confidence():
    params = plan("set", {"source": "set.csv"}, ["linear"])
    params["models"]["set-linear"]["min_confidence"] = 0.5
    with pytest.raises(MunseoError, match=r"for title models.*precision"):
        parse_config(params)
