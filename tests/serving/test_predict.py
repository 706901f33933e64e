"""`munseo predict`, with a model's folder outside any workspace."""

import csv
import io
import json
import logging
import shutil
import sys
import threading
import zipfile
from dataclasses import replace
from datetime import timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.cli.predict import predict
from pipeline.corpus.write import write_rows
from pipeline.runtime.folder import Manifest
from pipeline.runtime.model import TrainedModel
from pipeline.serving.answers import Answers, Detail
from tests import toy
from tests.corpus.support import prepared, save
from tests.corpus.test_exports import merged_header
from tests.project import Project
from tests.serving.support import COLUMNS, assert_same, saved


@pytest.fixture
def run(linear, tmp_path, monkeypatch, capsys, caplog):
    """Runs the command in this process, and returns its JSON lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("munseo"), "propagate", True)
    caplog.set_level(logging.INFO, "munseo")

    def run(path, model=linear, **options):
        predict(str(model), str(path), **options)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_piped_line_imports_little(linear):
    code = """import sys, pipeline.cli
try:
    pipeline.cli.main()
finally:
    print(*sys.modules)"""
    done = Project(linear).run(sys.executable, "-c", code, "predict", linear, stdin="환불 취소\n")
    answer, modules = done.stdout.splitlines()
    assert json.loads(answer)["label"] == "교환·반품(단순변심)"
    assert {"pipeline.corpus", "pyarrow", "scipy", "torch", "jpype", "mlflow"}.isdisjoint(modules.split())


def test_the_users_columns_and_every_row_are_kept(run, tmp_path):
    rows = [("=1+1", "환불 취소 요청", "x"), ("007", "", "y"), ("아주 긴 메모가 적혀 있습니다", "택배", "z")]
    run(
        toy.write_csv(tmp_path / "new.csv", rows, ("메모", "내용", "label"), "cp949"),
        out=tmp_path / "out.csv",
    )
    written = read_csv(tmp_path / "out.csv")
    assert list(written[0]) == ["메모", "내용", "label", "predicted_label", "confidence", "score", "scores"]
    assert [row["label"] for row in written] == ["x", "y", "z"]
    assert [written[i]["predicted_label"] for i in (0, 2)] == ["교환·반품(단순변심)", "배송,지연"]
    assert not written[0]["메모"].startswith("=")


@pytest.mark.parametrize(
    ("header", "read", "warning"),
    [
        (("내용", "제목", "text"), "카드\n환불 취소", None),
        (("text", "제목", "x"), "환불 취소", None),
        (("x", "제목", "y"), "카드", "only part of the text columns"),
        (("본문", "x", "y"), "환불 취소", "The model reads 제목 + 내용"),
    ],
)
def test_a_model_remembers_its_text_columns(run, linear, tmp_path, caplog, header, read, warning):
    answers = run(toy.write_csv(tmp_path / "new.csv", [("환불 취소", "카드", "택배")], header), header="1")
    assert_same(answers, pipeline.load(linear).predict(read))
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert [warning in message for message in warnings] == ([True] if warning else [])


def test_top_gives_the_next_best_labels(run, linear, tmp_path):
    source = toy.write_csv(tmp_path / "new.csv", [("환불 취소 환불", "카드")], COLUMNS)
    [whole] = run(source, top=9, scores=True, precision=0.9)
    ranked = sorted(whole["scores"].items(), key=lambda pair: -pair[1])
    assert [(whole[f"label{n}"], whole[f"score{n}"]) for n in ("", "_2", "_3")] == ranked
    assert list(run(source, scores=False)[0]) == ["label", "confidence", "score"]
    run(source, top=2, precision=0.9, out=tmp_path / "out.csv")
    [row] = read_csv(tmp_path / "out.csv")
    assert list(row)[2:] == [
        "label",
        "confidence",
        "needs_review",
        "score",
        "label_2",
        "score_2",
        "review_reason",
    ]


def test_scores_too_long_for_a_cell_are_noticed_before_the_work(linear, tmp_path):
    model = TrainedModel.load(linear)
    model.model.labels = [f"a class named {number}" for number in range(1000)]
    assert Detail.choose(model, None, None, tmp_path / "out.csv").scores
    assert not Detail.choose(model, None, None, tmp_path / "out.xlsx").scores
    with pytest.raises(MunseoError, match="--top"):
        Detail.choose(model, 3, True, tmp_path / "out.xlsx")


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("메모").write("A1", 3)
        sheet = book.add_worksheet("문의")
        sheet.write("A1", "3월 문의")
        names = ["제목", "내용", "우편", "비율", "시간", "오류", "합", "번호"]
        sheet.add_table("A3:H6", {"columns": [{"header": name} for name in names]})
        for row, text in ((3, "환불 취소"), (5, "택배 도착")):
            sheet.write_row(row, 0, [text, "문의"])
            for column, (value, pattern) in enumerate(
                [(1234, "00000"), (0.125, "0.0%"), (1.25, "[h]:mm")], 2
            ):
                sheet.write(row, column, value, book.add_format({"num_format": pattern}))
            sheet.write_formula(row, 5, "=NA()", None, "#N/A")
            sheet.write_formula(row, 6, "=1+2", None, 3)
            sheet.write(row, 7, 1234567890123456)
            for column in (9, 25):
                sheet.write_blank(row, column, None, book.add_format({"bold": True}))
    return path


def test_xlsx_to_xlsx_keeps_the_users_cells(run, tmp_path):
    source, out = write_workbook(tmp_path / "in.xlsx"), tmp_path / "out.xlsx"
    several = saved(tmp_path / "several", documents=toy.mixed)
    answers = run(source, several, precision=0.5)
    run(source, several, precision=0.5, out=out)

    for values_only in (False, True):
        before, after = (
            openpyxl.load_workbook(path, data_only=values_only)["문의"] for path in (source, out)
        )
        kept = [
            [(cell.value, cell.number_format, cell.data_type) for row in sheet["A1:H6"] for cell in row]
            for sheet in (before, after)
        ]
        assert kept[0] == kept[1]
    assert [cell.value for cell in after[4][2:8]] == [
        1234,
        0.125,
        timedelta(hours=30),
        "#N/A",
        3,
        1234567890123456,
    ]
    assert after["Z4"].font.bold

    header, *rows = CalamineWorkbook.from_path(out).get_sheet_by_name("문의").to_python()[2:]
    assert header[8:] == ["label", "labels", "confidence", "needs_review", "score", "scores", "review_reason"]
    for row, answer in zip(rows, answers, strict=True):  # the empty row too
        assert (row[8], json.loads(row[9]), row[10], row[11]) == tuple(map(answer.get, header[8:12]))
    [table] = after.tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names) == ("A3:O6", "A3:O6", header)
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(out) as copy:
        changed = [name for name in original.namelist() if original.read(name) != copy.read(name)]
    assert sorted(changed) == ["xl/tables/table1.xml", "xl/worksheets/sheet2.xml"]


def test_a_label_stays_text_in_a_workbook_of_several_sheets(run, tmp_path, monkeypatch):
    label = "=1+1 _x0041_ \x07"
    answers = lambda model, detail, texts: Answers({"label": [label] * len(texts)}, 0)  # noqa: E731
    monkeypatch.setattr("pipeline.serving.batch.answer_texts", answers)
    book = openpyxl.Workbook()
    for name in ("a", "b"):
        sheet = book.create_sheet(name)
        for row in (["text", "Label"], ["환불 취소", name]):
            sheet.append(row)
        sheet.auto_filter.ref = "A1:B2"
    book.save(tmp_path / "in.xlsx")
    run(tmp_path / "in.xlsx", sheet=["a", "b"], out=tmp_path / "out.xlsx")
    for name in ("a", "b"):
        rows = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_name(name).to_python()
        assert rows == [["text", "Label", "predicted_label"], ["환불 취소", name, label]]
        sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")[name]
        assert (sheet["C2"].data_type, sheet.auto_filter.ref) == ("s", "A1:C2")


def test_answers_land_in_visible_columns(run, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "secret"])
        sheet.write_row(1, 0, ["환불 취소", "x"])
        sheet.set_column("B:XFD", None, None, {"hidden": True})
    run(tmp_path / "in.xlsx", out=tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    spans = [(span.min, span.max, span.hidden) for span in sheet.column_dimensions.values()]
    assert spans == [(2, 2, True), (3, sheet.max_column, False), (sheet.max_column + 1, 16384, True)]


def test_a_second_header_row_gets_no_answer(run, tmp_path):
    run(merged_header(tmp_path / "in.xlsx"), out=tmp_path / "out.xlsx")
    answers = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["E"]]
    assert answers[:2] == ["label", None] and all(answers[2:]) and len(answers) == 14


@pytest.mark.parametrize(
    ("keys", "trained_on", "new", "encoding"),
    [
        ({"separator": "^"}, "no^말\n1^택배 도착\n", "no^말\n1^환불, 취소\n2^카드\n", "utf-8"),
        ({"encoding": "johab"}, "no,text\n1,택배 도착\n", 'no,text\n1,"환불, 취소"\n2,카드\n', "johab"),
        ({"header": "none", "text": 2}, "a;택배 도착\n", "b;환불, 취소\nc;카드\n", "utf-8"),
    ],
)
def test_the_models_own_way_of_reading_comes_first(run, linear, tmp_path, keys, trained_on, new, encoding):
    card = prepared(tmp_path, save(tmp_path / "old.csv", trained_on, encoding), **keys)[0]
    model = Path(shutil.copytree(linear, tmp_path / "model"))
    read_as = {"text_columns": card["text_columns"], "way_of_reading": card["way_of_reading"]}
    replace(Manifest.read(model), **read_as).seal(model)
    expected = pipeline.load(linear).predict(["환불, 취소", "카드"])
    assert_same(run(save(tmp_path / "new.csv", new, encoding), model), expected)
    assert_same(run(save(tmp_path / "other.csv", [["text"], ["환불, 취소"], ["카드"]]), model), expected)
    assert_same(run(save(tmp_path / "one.csv", "text\n환불, 취소\n카드"), model), expected)


def test_an_endless_line_of_standard_input_is_refused(run, monkeypatch):
    piped = io.BytesIO(b"fine\n" + b"a" * 30_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    with pytest.raises(MunseoError, match="Line 2 of standard input is longer than 10,000,000"):
        run("-")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_input_without_rows_leaves_an_earlier_output(run, tmp_path, name):
    (tmp_path / name).write_text("yesterday's answers")
    with pytest.raises(MunseoError, match="has no rows"):
        run(toy.write_csv(tmp_path / "new.csv", [], ["id", "text"]), out=tmp_path / name)
    assert (tmp_path / name).read_text() == "yesterday's answers"


def test_a_url_is_fetched_afresh(run, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        for count in (1, 2):
            toy.write_csv(tmp_path / "new.csv", toy.rows(count), ("text", "label"))
            assert len(run(f"http://127.0.0.1:{site.server_port}/new.csv")) == count
        site.shutdown()


def test_drift_late_in_a_long_file_is_noticed(run, tmp_path, caplog):
    rows = toy.rows(2100) + [(text, "") for text in toy.gibberish(30_000)]
    run(toy.write_csv(tmp_path / "new.csv", rows, ("text", "label")), scores=False)
    assert "common training words" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".txt"])
def test_a_long_file_is_answered_in_order_as_the_model_answers(run, linear, tmp_path, monkeypatch, suffix):
    texts = [f"{text} {number}" for number, (text, _) in enumerate(toy.rows(50) * 120)]
    source = tmp_path / f"new{suffix}"
    if suffix == ".txt":
        save(source, "\n".join(texts))
    else:
        write_rows(source, ({"no": number, "text": text} for number, text in enumerate(texts)))
    if suffix == ".csv":  # in two more processes
        monkeypatch.setattr("pipeline.serving.batch.cores", lambda: 2)
        monkeypatch.setattr("pipeline.serving.batch.SECONDS_ALONE", 0)
    answers = run(source, precision=0.9)
    expected = pipeline.load(linear).predict(texts, 0.9)
    assert [list(answer.items()) for answer in answers] == [list(answer.items()) for answer in expected]


def test_a_problem_late_in_a_long_file_gets_its_column(run, tmp_path):
    lines = ["no,text", *(f"{number},환불 취소 {number}" for number in range(12_000))]
    lines[11_001] += ",stray"
    run(save(tmp_path / "new.csv", "\n".join(lines)), out=tmp_path / "out.csv", scores=False)
    rows = read_csv(tmp_path / "out.csv")
    assert [row["no"] for row in rows] == list(map(str, range(12_000)))
    assert [row["problem"] for row in rows] == [""] * 11_000 + ["more cells than columns"] + [""] * 999
