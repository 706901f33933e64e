import html
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from tests.corpus.support import HEADER, ROWS, items, pairs, rejections, save

RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_xlsx_line_breaks_numbers_and_formatted_empty_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:C1", "3월 문의")
        for number, row in enumerate(
            [HEADER, ["첫 줄\r\n둘째 줄", 1], ["다른 글", "1.0"], ["셋째 글", "007"]], 2
        ):
            sheet.write_row(number, 1, row)
        for number in range(6, 506):
            sheet.write_blank(number, 1, None, book.add_format({"border": 1}))
    assert pairs(tmp_path / "a.xlsx") == [["첫 줄\n둘째 줄", "1"], ["다른 글", "1"], ["셋째 글", "007"]]
    assert [item.row for item in items(tmp_path / "a.xlsx")] == [4, 5, 6]


def test_a_merged_label_covers_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_column(1, 0, ["안 왔어요", "늦어요"])
        sheet.merge_range("B2:B3", "배송")
    assert pairs(tmp_path / "a.xlsx") == [["안 왔어요", "배송"], ["늦어요", "배송"]]


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("문의")
    for number, row in enumerate([HEADER, *ROWS]):
        for place, value in enumerate(row):
            sheet.write(number, place, value)
    book.save(tmp_path / "a.xls")
    assert pairs(tmp_path / "a.xls") == ROWS


def test_sheet_choice(tmp_path):
    one = workbook(tmp_path / "one.xlsx", 안내=[["읽어 보세요"]], 빈칸=[], 자료=[HEADER, *ROWS])
    assert pairs(one) == ROWS
    two = workbook(tmp_path / "two.xlsx", 일월=[HEADER, *ROWS[:2]], 이월=[HEADER, *ROWS[2:]])
    with pytest.raises(MunseoError, match=r"일월, 이월.*--sheet"):
        pairs(two)
    with pytest.raises(MunseoError, match="no sheet '삼월'"):
        pairs(two, sheet="삼월")
    assert pairs(two, sheet=2) == ROWS[2:]
    assert pairs(two, sheet=["일월", "이월"]) == ROWS
    parts = workbook(tmp_path / "parts.xlsx", Train=[HEADER, *ROWS[:2]], Test=[HEADER, *ROWS[2:]])
    assert [item.part for item in items(parts)] == ["train", "train", "test", "test"]


@pytest.mark.parametrize(("cell", "setting"), [("XFD1048576", "columns"), ("ZZ1048576", "sheet_cells")])
def test_a_far_cell_is_refused_before_memory_is_spent(tmp_path, cell, setting):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[cell] = "text"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(MunseoError, match=f"limits.{setting}"):
        pairs(tmp_path / "a.xlsx")


def test_web_page_and_xml_named_xls(tmp_path):
    def rows(row, cell, line_break):
        cells = ["".join(cell % html.escape(value) for value in values) for values in [HEADER, *ROWS]]
        return "".join(row % each for each in cells).replace("\n", line_break)

    page = f"<html><body><table>{rows('<tr>%s</tr>', '<td>%s</td>', '<br>')}</table></body></html>"
    assert pairs(save(tmp_path / "page.xls", page, "cp949")) == ROWS
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    xml = (
        f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Worksheet ss:Name="a"><Table>'
        f"{rows('<Row>%s</Row>', '<Cell><Data>%s</Data></Cell>', '&#10;')}</Table></Worksheet></Workbook>"
    )
    assert pairs(save(tmp_path / "xml.xls", xml)) == ROWS


@pytest.mark.parametrize(
    "value",
    [
        RECORDS,
        [*RECORDS[:3], RECORDS[3] | {"score": float("nan")}],
        {"version": 1, "data": RECORDS},
        {"result": {"items": RECORDS}},
        {"train": RECORDS[:2], "test": RECORDS[2:]},
        {"columns": HEADER, "data": ROWS},
        {key: [record[key] for record in RECORDS] for key in RECORDS[0]},
        {key: {n: record[key] for n, record in enumerate(RECORDS)} for key in RECORDS[0]},
        {f"doc-{n}": record for n, record in enumerate(RECORDS)},
        [{"text": text, "meta": {"label": [label]}} for text, label in ROWS],
        [*RECORDS[:3], {" Text": ROWS[3][0], "LABEL": ROWS[3][1]}],
    ],
)
@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8-sig"), (1, "cp949"), (1, "utf-16")])
def test_json_layouts(tmp_path, value, indent, encoding):
    assert (
        pairs(save(tmp_path / "a.json", json.dumps(value, ensure_ascii=False, indent=indent), encoding))
        == ROWS
    )


def test_bad_json_lines_are_rejected_by_line(tmp_path):
    lines = [json.dumps(RECORDS[0]), "", '{"text": "cut', "7", '{"text": "x y", "label": ["a", "b"]}']
    path = save(tmp_path / "a.jsonl", "\n".join([*lines, '{"text": "a\\ud800\\u0000b", "label": NaN}']))
    assert pairs(path) == [ROWS[0], ["ab", None]]
    assert rejections(path) == [(3, "not valid JSON"), (4, "not a JSON object"), (5, "several labels")]


def test_a_json_field_that_first_comes_late(tmp_path):
    path = save(tmp_path / "a.jsonl", '{"text": "no label yet"}\n' * 1500 + json.dumps(RECORDS[0]))
    assert pairs(path)[-1] == pairs(path, label="label")[-1] == ROWS[0]


def test_fasttext(tmp_path):
    path = save(
        tmp_path / "a.txt", "__label__a one, two\n__label__b\tthree\n__label__a __label__b both\nnone\n"
    )
    assert pairs(path) == [["one, two", "a"], ["three", "b"], ["none", None]]
    assert rejections(path) == [(3, "several labels")]


def test_plain_text_has_a_row_for_each_line(tmp_path):
    path = save(tmp_path / "a.txt", '첫 줄\n\n"둘째\u2028줄\n')
    assert [row.text for row in read_rows(path, ReadSettings())] == ["첫 줄", "", '"둘째\u2028줄']


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"text": "a"},\n{"text": oops}]', "line 3"),
        ("a.parquet", b"PAR1\x15" + bytes(40), "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        ("a.xlsx", b"PK\x03\x04" + bytes(60), "damaged"),
        ("a.pdf", b"%PDF-1.7", "a PDF"),
        ("a.prn", "cut   short", "cuts long cells"),
        ("a.csv", bytes(range(8)) * 99, "not text"),
    ],
)
def test_unreadable_files(tmp_path, name, content, message):
    with pytest.raises(MunseoError, match=message):
        pairs(save(tmp_path / name, content))


@given(st.lists(st.text(min_size=1), min_size=1, max_size=6), st.sampled_from(["json", "jsonl", "parquet"]))
def test_round_trip(tmp_path_factory, texts, kind):
    records = [{"id": n, "text": text} for n, text in enumerate(texts)]
    path = tmp_path_factory.mktemp("trip") / f"a.{kind}"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        save(
            path,
            "\n".join(json.dumps(v, ensure_ascii=False) for v in ([records] if kind == "json" else records)),
        )
    assert [row.columns for row in read_rows(path, ReadSettings())] == records
