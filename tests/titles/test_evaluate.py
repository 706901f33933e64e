import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from pipeline.titles.dangling import is_incomplete
from pipeline.titles.evaluate import evaluate
from tests.titles.news import articles, documents, tokenize, trained


def test_scores_baselines_and_files(tmp_path):
    test = articles(12, 8)
    result = evaluate(trained(), replace(test, titles=["x", *test.titles[1:]]), tokenize, tmp_path, "simple")
    json.dumps(result, allow_nan=False)
    assert result["metrics"]["rougeL"] == 1
    assert result["metrics"]["rougeL_letters"] == pytest.approx(11 / 12, abs=0.01)
    assert result["interval"] == [1, 1]
    assert [scores.keys() for scores in result["baselines"].values()] == [result["metrics"].keys()] * 2
    assert [sample["generated"] for sample in result["samples"]] == test.titles[:10]
    table = pq.read_table(tmp_path / "predictions.parquet")
    assert table.column_names == [
        "id",
        "text",
        "title",
        "generated",
        "first_sentence",
        "textrank",
        "confidence",
    ]
    assert result["confidence_curves"]["test"][-1]["rougeL"] == 1
    assert table["first_sentence"].to_pylist() == [text.split(".")[0] + "." for text in test.texts]


def test_baselines_by_hand_and_text_stays_text(tmp_path):
    texts = ["Red fox. Blue hen. Red hen runs <script>. Dog runs.", ""]
    result = evaluate(trained(), documents(texts, ["Red fox sleeps", "<b>"]), tokenize, tmp_path, "simple")
    assert result["baselines"]["first sentence"]["rouge1"] == pytest.approx((2 * 2 / 5 + 0) / 2)
    assert pq.read_table(tmp_path / "predictions.parquet")["textrank"].to_pylist() == [
        "Red hen runs <script>.",
        "",
    ]
    page = (tmp_path / "titles.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "Red fox sleeps" in page
    assert not any(part in page for part in ("<script", "<b>", "http"))


class Fixed:
    """Gives these titles, and owns up to nothing."""

    def __init__(self, titles):
        self.answer = lambda _: [{"title": title} for title in titles]


def test_the_evaluator_finds_faults_that_a_model_does_not_report(tmp_path):
    test = articles(5, 8)
    titles = [
        test.titles[0],
        "McNobody buys it",
        f"[Markets] {test.titles[2]}",
        "The firm said it had",
        "12345",
    ]
    result = evaluate(Fixed(titles), test, tokenize, tmp_path, "simple")
    rates = [result["metrics"][f"{name}_rate"] for name in ("unsupported", "unsupported_tag", "incomplete")]
    assert rates == pytest.approx([2 / 5, 1 / 5, 1 / 5])
    assert result["rouge_unit"] == "simple"
    page = (tmp_path / "titles.html").read_text(encoding="utf-8")
    assert all(f'class="flag">{fault}<' in page for fault in ("McNobody", "[Markets]", "Incomplete"))
    assert "<code>simple</code>" in page


@pytest.mark.parametrize(
    ("title", "incomplete"),
    [
        ("김 위원장 “새 제도를 익히기 위해 학교에 갈”", True),
        ("“그래서 그런가 보다”", True),
        ("정부, 예산 편성을", True),
        ("「고용보험법 입법예고", True),
        ("Bank cuts rates in", True),
        ("정부,", True),
        ("", True),
        ("김 위원장 “새 제도 배우러 학교 간다”", False),
        ("살고 싶은 농촌 마을", False),
        ("가장 싼 아파트는?", False),
        ("Bank cuts rates", False),
    ],
)
def test_what_counts_as_incomplete(title, incomplete):
    assert is_incomplete(title) == incomplete
