"""`munseo evaluate`."""

import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.cli.evaluate import evaluate
from pipeline.metrics.promise import PrecisionCheck
from pipeline.runtime.folder import Manifest
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.whitespace import WhitespaceTokenizer
from pipeline.training.saving import save_model
from tests import toy
from tests.project import Project
from tests.serving.support import saved

LATE, REFUND, PAYMENT = toy.CUES


@pytest.fixture
def run(linear, tmp_path, capsys):
    """Runs the command in this process. The result has its `exit` code too."""

    def run(rows, header=("문의내용", "유형"), model=linear, **options):
        path, code = toy.write_csv(tmp_path / "new.csv", rows, header, "cp949"), 0
        try:
            evaluate(str(model), str(path), as_json=True, **options)
        except typer.Exit as stop:
            code = stop.exit_code
        return {**json.loads(capsys.readouterr().out), "exit": code}

    return run


def test_the_scores_are_those_of_the_models_own_answers(run, linear):
    rows = [*toy.rows(60, 7), *[(text, LATE) for text, _ in toy.rows(9, 8)], ("회원 탈퇴", "탈퇴")]
    result = run([*rows, ("택배", ""), ("", LATE)], precision=0.8)
    answers = pipeline.load(linear, precision=0.8).predict([text for text, _ in rows])
    truth, said = np.array([label for _, label in rows]), np.array([answer["label"] for answer in answers])
    sure = np.array([not answer["needs_review"] for answer in answers])

    assert result["rows"] == 70
    assert result["metrics"] == pytest.approx(
        {"accuracy": accuracy_score(truth, said), "macro_f1": f1_score(truth, said, average="macro")}
    )
    assert result["promise"]["precision"] == pytest.approx((truth == said)[sure].mean())
    assert result["promise"]["coverage"] == pytest.approx(sure.mean())
    assert result["left_out"] == {"no label": 1, "empty text": 1}
    assert result["unknown_classes"] == {"탈퇴": 1}
    assert {"label": LATE, "predicted": REFUND, "rows": 3} in result["confused"]
    assert result["exit"] == 0


def test_trained_rows_are_counted_and_left_out_on_request(run):
    rows = toy.rows(90)[:20] + toy.rows(30, 7)
    assert [run(rows)[key] for key in ("rows", "trained_rows")] == [50, 20]
    assert [run(rows, exclude_trained=True)[key] for key in ("rows", "left_out")] == [30, {"trained on": 20}]
    with pytest.raises(MunseoError, match="every row"):
        run(rows[:20], exclude_trained=True)


def test_one_shop_that_breaks_the_promise_has_an_exit_code_of_its_own(linear, tmp_path):
    good = [(*row, "강남점") for row in toy.rows(400, 7)]
    bad = [(text, LATE, "부산점") for text, _ in toy.rows(30, 8)]
    toy.write_csv(tmp_path / "new.csv", good + bad, ("문의내용", "유형", "지점"))
    options = ["--precision", "0.9", "--by", "지점"]
    done = Project(tmp_path).run("munseo", "evaluate", linear, "new.csv", *options, ok=False)
    assert done.returncode == 3
    overall, gangnam, busan = done.stdout.split("\n\n")
    assert ["90% held" in overall, "90% held" in gangnam, "90% is BROKEN" in busan] == [True] * 3
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


def test_dates_are_scored_by_month(run):
    dates = ["2026-01-31 23:00", "2026. 2. 1.", "2026-02-01T03:00:00+09:00", ""]
    rows = [(*row, dates[i % 4]) for i, row in enumerate(toy.rows(40, 7))]
    result = run(rows, ("문의내용", "유형", "접수일"), by="접수일")
    assert {month: part["rows"] for month, part in result["by"].items()} == {
        "2026-01": 10,
        "2026-02": 20,
        "(empty)": 10,
    }
    assert set(run(rows, ("문의내용", "유형", "접수일"), by="유형", label=["유형"])["by"]) == set(toy.CUES)
    with pytest.raises(MunseoError, match="no column '접수'"):
        run(rows, ("문의내용", "유형", "접수일"), by="접수")


@pytest.mark.parametrize(
    "spelling", ["%Y%m%d", "%Y%m%d%H%M%S", "%d %b %Y", "%y.%m.%d", "%d.%m.%y", "%y/%m/%d"]
)
def test_months_are_found_in_any_spelling_and_despite_a_stray_cell(run, spelling):
    dates = [f"{datetime(2026, 1, 12) + timedelta(days=days):{spelling}}" for days in range(39)]
    rows = [(*row, date) for row, date in zip(toy.rows(40, 7), [*dates, "미상"], strict=True)]
    result = run(rows, ("문의내용", "유형", "접수일"), by="접수일")
    rows_of = {month: part["rows"] for month, part in result["by"].items()}
    assert rows_of == {"2026-01": 20, "2026-02": 19, "(no date)": 1}


def test_numbers_of_shops_are_no_dates(run):
    shops = ["10001", "10000102", "1-2-3"]
    rows = [(*row, shops[i % 3]) for i, row in enumerate(toy.rows(30, 7))]
    assert set(run(rows, ("문의내용", "유형", "지점"), by="지점")["by"]) == set(shops)


def test_a_package_brings_its_version_and_precision(run, linear, tmp_path):
    package = tmp_path / "service"
    shutil.copytree(linear, package / "model", ignore=shutil.ignore_patterns("training"))
    Manifest.read(package / "model").seal(package / "model")
    write_json(package / "service.json", {"format": 1, "name": "문의", "version": "4", "precision": 0.9})
    result = run(toy.rows(30, 7), model=package)
    assert result["model"] == {"name": "문의", "version": "4"}
    assert (result["promise"]["target"], result["trained_rows"]) == (0.9, None)
    with pytest.raises(MunseoError, match="no record of its training rows"):
        run(toy.rows(30, 7), model=package, exclude_trained=True)


def test_several_labels(run, tmp_path):
    model = saved(tmp_path / "mixed", documents=toy.mixed)
    test = toy.mixed(40, 7)
    rows = [(text, cell.replace("\n", "|")) for text, cell in zip(test.texts, test.labels, strict=True)]
    result = run(rows, model=model, label_separator="|")
    assert (result["unknown_classes"], result["metrics"]["micro_f1"] > 0.9) == ({}, True)


def test_titles(run, tmp_path):
    from tests.titles.news import articles, trained

    test, text = articles(10, 2), TextProcessor("en", CleanSettings(), "whitespace", WhitespaceTokenizer())
    (folder := tmp_path / "titles").mkdir()
    save_model(folder, "titles", trained(), text, articles(30, 0), articles(10, 1))
    written = [answer["title"] for answer in pipeline.load(folder).predict(test.texts)]
    rows = zip(test.texts, [*written[:5], *["Nothing alike"] * 5], strict=True)
    result = run(rows, ("body", "title"), model=folder)
    assert (result["rows"], result["metrics"]["rougeL"], result["rouge_unit"]) == (10, 0.5, "whitespace")


@given(st.integers(0, 200), st.integers(0, 40), st.floats(0.5, 0.99))
def test_a_promise_is_broken_when_the_exact_binomial_test_says_so(right, wrong, target):
    check = PrecisionCheck.of(np.arange(right + wrong) < right, target)
    if not right + wrong:
        assert check.verdict == "unknown"
        return
    assert check.interval == pytest.approx(tuple(binomtest(right, right + wrong).proportion_ci()), abs=1e-6)
    assert (check.verdict == "broken") == (binomtest(right, right + wrong, target, "less").pvalue < 0.025)
