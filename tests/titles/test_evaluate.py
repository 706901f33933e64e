import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from pipeline.titles.evaluate import evaluate
from tests.titles.news import articles, documents, tokenize, trained


def test_scores_baselines_and_files(tmp_path):
    test = articles(12, 8)
    result = evaluate(trained(), replace(test, titles=["x", *test.titles[1:]]), tokenize, tmp_path)
    json.dumps(result, allow_nan=False)
    assert result["metrics"]["rougeL"] == 1
    assert result["metrics"]["rougeL_letters"] == pytest.approx(11 / 12, abs=0.01)
    assert result["interval"] == [1, 1]
    assert [scores.keys() for scores in result["baselines"].values()] == [result["metrics"].keys()] * 2
    assert [sample["generated"] for sample in result["samples"]] == test.titles[:10]
    table = pq.read_table(tmp_path / "predictions.parquet")
    assert table.column_names == ["id", "text", "title", "generated", "first_sentence", "textrank"]
    assert table["first_sentence"].to_pylist() == [text.split(".")[0] + "." for text in test.texts]


def test_baselines_by_hand_and_text_stays_text(tmp_path):
    texts = ["Red fox. Blue hen. Red hen runs <script>. Dog runs.", ""]
    result = evaluate(trained(), documents(texts, ["Red fox sleeps", "<b>"]), tokenize, tmp_path)
    assert result["baselines"]["first sentence"]["rouge1"] == pytest.approx((2 * 2 / 5 + 0) / 2)
    assert pq.read_table(tmp_path / "predictions.parquet")["textrank"].to_pylist() == [
        "Red hen runs <script>.",
        "",
    ]
    page = (tmp_path / "titles.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "Red fox sleeps" in page
    assert not any(part in page for part in ("<script", "<b>", "http"))
