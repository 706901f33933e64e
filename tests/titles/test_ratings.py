"""The scores here are test input, and rate nothing."""

from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from pipeline.base.errors import MunseoError
from pipeline.cli.ratings import app
from pipeline.titles.predictions import BASELINES, write_predictions
from pipeline.titles.ratings import read_sheets

MARKS = {"가": 1, "나": 2, "다": 3, "=": 2}


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, mark in (("old-model", "가"), ("new-model", "나")):
        starts = {
            "id": "",
            "text": "본문",
            "title": "다",
            "generated": mark,
            "first_sentence": "=",
            "textrank": "=",
        }
        columns = {column: [f"{start}{i}" for i in range(12)] for column, start in starts.items()}
        write_predictions(Path("reports/models", name, "details/predictions.parquet"), columns)
    run("export", "old-model", "new-model", "--out", "sheet.xlsx", "--documents", "8")


def filled(name, **cells):
    book = openpyxl.load_workbook("sheet.xlsx")
    for row in book.active.iter_rows(min_row=2):
        row[4].value, row[5].value = MARKS[row[3].value[0]], "3"
    for cell, value in cells.items():
        book.active[cell] = value
    book.save(name)
    return Path(name)


def test_the_sheet_is_blind_shuffled_and_empty():
    rows = list(openpyxl.load_workbook("sheet.xlsx").active.values)
    assert len(rows) == 1 + 8 * 4  # the two baselines agree, so they share a row
    assert "model" not in str(rows)
    assert {row[4:] for row in rows[1:]} == {(None, None)}
    assert len({row[3][0] for row in rows[1::4]}) > 1


def test_filled_sheets_give_each_system_its_scores():
    table = run("read", str(filled("a.xlsx")), str(filled("b.xlsx")), "--out", "table.csv")
    assert "| old-model | 16 | 1.00 | 3.00 | 16 | 0 | 0 | 0 | 0 | 16 |" in table
    for start in ("new-model | 16 | 2.00", "true title | 16 | 3.00", "TextRank | 16 | 2.00"):
        assert start in table
    assert "first sentence,16,2.0,3.0" in Path("table.csv").read_text(encoding="utf-8")


def test_a_csv_sheet_saved_as_cp949_elsewhere():
    run("export", "old-model", "--out", "sheet.csv")
    Path("back").mkdir()
    text = Path("sheet.csv").read_text(encoding="utf-8-sig")
    Path("back/a.csv").write_text(text.replace(",,\n", ",2, 1\n"), encoding="cp949")
    with pytest.raises(MunseoError, match="--key"):
        run("read", "back/a.csv")
    assert "| old-model | 12 | 2.00 | 1.00 |" in run("read", "back/a.csv", "--key", "sheet.csv.key.json")


def test_ratings_set_the_confidence_above_which_titles_are_good():
    confidence = [row / 100 for row in range(100)]
    columns = {
        name: [f"다{row}" for row in range(100)] for name in ("id", "text", "title", *BASELINES.values())
    }
    columns["generated"] = [f"{'가' if row < 50 else '다'} {row}" for row in range(100)]
    write_predictions(
        Path("reports/models/sure/details/predictions.parquet"), {**columns, "confidence": confidence}
    )
    Path("dvc.yaml").touch()
    Path("params.yaml").write_text("models:\n  sure: {model: titles}  # mine\n", encoding="utf-8")
    old = str(filled("old.xlsx"))
    with pytest.raises(MunseoError, match="no confidence"):
        run("read", old, "--precision", "0.9")
    Path("sheet.xlsx").unlink()
    Path("sheet.xlsx.key.json").unlink()
    run("export", "sure", "--out", "sheet.xlsx", "--documents", "100")
    sheets = [str(filled(f"{rater}.xlsx")) for rater in "abc"]

    with pytest.raises(MunseoError, match="not changed"):  # three raters of 50 good titles are not 150 titles
        run("read", *sheets, "--precision", "0.97", "--write")
    assert "min_confidence" not in Path("params.yaml").read_text(encoding="utf-8")
    run("read", *sheets, "--precision", "0.9", "--write")
    assert "min_confidence: 0.49}" in Path("params.yaml").read_text(encoding="utf-8")


def test_bad_and_missing_scores_are_named_by_row():
    with pytest.raises(MunseoError) as error:
        read_sheets([filled("a.xlsx", E3=4, F5=None, E6=2.5, A7="other")])
    for fault in (
        "row 3: readability is '4'",
        "row 5: relevance is missing",
        "row 6:",
        "row 7: the item 'other'",
    ):
        assert fault in str(error.value)
    assert read_sheets([filled("b.xlsx", E2=None, F2=None)], skip_blank=True)
    with pytest.raises(MunseoError, match="no ratings"):
        read_sheets([Path("sheet.xlsx")], skip_blank=True)


def test_no_sheet_is_overwritten_and_an_unknown_model_is_named():
    with pytest.raises(MunseoError, match="exists"):
        run("export", "old-model", "--out", "sheet.xlsx")
    with pytest.raises(MunseoError, match="one of the filled sheets"):
        run("read", str(filled("a.xlsx")), "--out", "a.xlsx")
    with pytest.raises(MunseoError, match="'other' has no generated titles"):
        run("export", "other", "--out", "other.xlsx")
