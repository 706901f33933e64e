"""The spreadsheet, out and back."""

import json
import os
import random
import time

import pytest
from openpyxl import load_workbook

from pipeline.base.errors import MunseoError
from tests import toy
from tests.review.support import PAYMENT, RETURNS, SHIPPING, Desk, inquiries

COLUMNS = ["key", "task", "text", "label", "suggested", "suggested_2", "suggested_3", "correct_label", "note"]


@pytest.fixture(scope="module")
def written(trained_desk, tmp_path_factory):
    return trained_desk.copy(tmp_path_factory.mktemp("sheet") / "desk").sheet()


@pytest.fixture
def rows(written):
    return [dict(row) for row in written]


def test_a_sheet_comes_back_sorted_filtered_and_partly_filled(desk, rows, told):
    assert list(rows[0]) == COLUMNS
    assert [row["task"] for row in rows] == sorted("check" if row["label"] else "label" for row in rows)
    assert not any(row["correct_label"] for row in rows)
    for row in rows[::2]:
        row["correct_label"] = row["suggested"]
    random.Random(0).shuffle(rows)
    back = [{"메모": "", **{name.upper(): row[name] for name in reversed(COLUMNS)}} for row in rows[:30]]
    desk.read(back)
    answers = {row["key"]: row["correct_label"] for row in rows[:30] if row["correct_label"]}
    assert desk.decided() == answers
    saved = desk.lines()
    desk.read(back)
    assert desk.lines() == saved
    assert f"{len(answers)} saved before" in told.text
    assert answers.keys().isdisjoint(row["key"] for row in desk.sheet())


def test_jsonl_goes_round_and_read_needs_no_model(desk, rows):
    desk.review("--out", "queue.jsonl", name="set-linear")
    path = desk.root / "queue.jsonl"
    assert [json.loads(line) for line in path.read_bytes().splitlines()] == rows
    desk.workspace.model("set-linear").rename(desk.root / "away")
    lines = [{**rows[0], "correct_label": None}, {"key": rows[1]["key"], "correct_label": [SHIPPING]}]
    path.write_text("\n".join(map(json.dumps, lines)))
    desk.review("--read", path)
    assert desk.decided() == {rows[1]["key"]: SHIPPING}


def test_a_workbook_has_a_drop_down_and_text_stays_text(tmp_path):
    names = {SHIPPING: "=1+1", RETURNS: "007", PAYMENT: "a,b"}
    table = [[f"={text}", names.get(label, "")] for text, label in inquiries()]
    desk = Desk.of(tmp_path, table).train()
    desk.review("--out", "queue.xlsx")
    book = load_workbook(tmp_path / "queue.xlsx")
    sheet = book.active
    assert [cell.value for cell in sheet[1]] == COLUMNS
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.type, rule.formula1, rule.sqref) == ("list", "classes!$A$1:$A$5", f"H2:H{sheet.max_row}")
    assert [cell.value for cell in book["classes"]["A"]] == ["keep", "skip", *sorted(names.values())]
    assert "keep" in sheet["I2"].value
    assert [each.sheet_state for each in book] == ["visible", "hidden", "visible"]
    assert {cell.data_type for each in book for row in each for cell in row if cell.value} == {"s"}
    assert sheet["C2"].value in dict(table)
    for number, typed in enumerate([7, "'=1+1", " A,B "], 2):
        sheet[f"H{number}"] = typed
    book.save(tmp_path / "queue.xlsx")
    desk.review("--read", "queue.xlsx")
    assert list(desk.decided().values()) == ["007", "=1+1", "a,b"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"correct_label": "배송,지현"}, f"Row 3: .*Did you mean '{SHIPPING}'"),
        ({"correct_label": "OK"}, "Row 3: 'OK' is no class"),
        ({"correct_label": "맞습니다"}, "Row 3: '맞습니다' is no class. Write a class, `keep` or `skip`"),
        ({"correct_label": "I am not sure"}, "Row 3: 'I am not sure' is no class"),
        ({"correct_label": "교환"}, "Row 3: '교환' is no class. Did you mean '교환·반품"),
        ({"correct_label": f"{RETURNS}\n{PAYMENT}"}, "Row 3 has several classes"),
        ({"correct_label": "#N/A"}, "Row 3: '#N/A' is no class"),
        ({"correct_label": f"{RETURNS}, {PAYMENT}"}, "Row 3 has several classes"),
        ({"correct_label": RETURNS, "key": ""}, "Row 3 has an answer but no key"),
    ],
)
def test_one_faulty_row_saves_nothing(desk, rows, change, fault):
    with pytest.raises(MunseoError, match=fault):
        desk.read([{**rows[0], "correct_label": SHIPPING}, {**rows[1], **change}])
    assert not desk.lines()


def test_a_sheet_that_contradicts_itself_or_is_another_s_is_refused(desk, rows):
    answered = {**rows[0], "correct_label": SHIPPING}
    for faulty, fault in [
        ([answered, {**answered, "correct_label": RETURNS}], "Rows 2 and 3 give different labels"),
        ([{**answered, "key": rows[1]["key"]}], "only some columns sorted"),
        ([{**answered, "key": "k" + "0" * 16}], "has a key of the data set 'set'"),
        ([{name: answered[name] for name in COLUMNS[:-2]}], "no column 'correct_label'"),
        ([{name: answered[name] for name in COLUMNS[1:]}], "key"),
    ]:
        with pytest.raises(MunseoError, match=fault):
            desk.read(faulty)
    assert not desk.lines()


def test_new_classes_lost_rows_and_answers_in_the_wrong_column_are_told(desk, rows, told):
    rows[-3]["correct_label"] = "회원 탈퇴"
    rows[-2]["correct_label"] = "회원_탈퇴"
    rows[1]["correct_label"] = "배송,지현"
    rows[2].update(key="k" + "0" * 16, correct_label=RETURNS)
    rows[-1]["label"] = RETURNS
    desk.read(rows, "--new-class", "배송,지현")
    assert list(desk.decided().values()) == ["배송,지현", "회원 탈퇴", "회원 탈퇴"]
    assert f"New class '회원 탈퇴' (rows {len(rows) - 1}, {len(rows)})" in told.text
    assert "no row has their key any more (row 4)" in told.text
    assert f"`label` differs from the data's (row {len(rows) + 1})" in told.text


def test_out_replaces_only_a_sheet_whose_answers_are_saved(desk, rows):
    rows[0]["correct_label"] = SHIPPING
    sheet = toy.write_csv(desk.root / "queue.csv", [row.values() for row in rows], COLUMNS)
    for path, cause in [(sheet, "not saved yet"), (desk.root / "set.csv", "would be read as data")]:
        before = path.read_bytes()
        with pytest.raises(MunseoError, match=cause):
            desk.review("--out", path)
        assert path.read_bytes() == before
    desk.review("--read", sheet, "--out", sheet)
    assert rows[0]["key"] not in sheet.read_text(encoding="utf-8")
    with pytest.raises(MunseoError, match=r"End it with \.xlsx"):
        desk.review("--out", "queue.xls")
    desk.configure(source=".")
    with pytest.raises(MunseoError, match="would be read as data"):
        desk.review("--out", "other.csv")


@pytest.mark.parametrize(
    ("column", "cause"), [("correct_label", "not saved yet"), ("label", "column `label`")]
)
def test_out_never_wipes_an_answer_that_was_typed_after_reading(desk, rows, column, cause):
    rows[-1]["correct_label"] = SHIPPING
    desk.read(rows)
    rows[-1 if column == "correct_label" else -2][column] = RETURNS
    sheet = toy.write_csv(desk.root / "filled.csv", [row.values() for row in rows], COLUMNS)
    with pytest.raises(MunseoError, match=cause):
        desk.review("--out", sheet)


def test_keep_skip_and_three_suggestions(desk, rows):
    check, other, unlabelled = rows[0], rows[1], rows[-1]
    suggestions = {unlabelled[column] for column in ("suggested", "suggested_2", "suggested_3")}
    assert suggestions == {SHIPPING, RETURNS, PAYMENT}
    for word, fault in [("keep", "no label to keep"), ("모르겠음", "is no class")]:
        with pytest.raises(MunseoError, match=fault):
            desk.read([{**unlabelled, "correct_label": word}])
    desk.read([{**check, "correct_label": "Keep"}, {**other, "correct_label": "건너뛰기"}])
    assert desk.decided() == {check["key"]: check["label"], other["key"]: None}


def test_a_later_decision_from_the_page_stands_and_both_answers_are_listed(desk, rows, told):
    first, second = (row["key"] for row in rows[:2])
    desk.decide({first: RETURNS})
    filled = [{**row, "correct_label": SHIPPING} for row in rows[:2]]
    desk.read(filled, "--reviewer", "sheet filler")
    assert desk.decided() == {first: RETURNS, second: SHIPPING}
    assert f"Row 2: '{SHIPPING}' in the sheet, '{RETURNS}' from the page" in told.text
    desk.read([{**rows[1], "correct_label": PAYMENT}], "--reviewer", "another")
    assert f"'{SHIPPING}' from filled.csv by sheet filler" in told.text
    desk.read(filled, "--replace")
    assert desk.decided() == {first: SHIPPING, second: SHIPPING}


def test_blanking_a_cell_takes_its_answer_back_but_another_copy_of_the_sheet_does_not(desk, rows, told):
    def read(*answers):
        desk.read([{**row, "correct_label": answer} for row, answer in zip(rows[-3:], answers, strict=True)])
        return [desk.decided().get(row["key"]) for row in rows[-3:]]

    assert read("실수", SHIPPING, "") == ["실수", SHIPPING, None]
    assert read("다른 착오", RETURNS, "") == ["다른 착오", RETURNS, None]
    assert read("", RETURNS, "") == [None, RETURNS, None]
    assert desk.corrections_file().read().classes() == sorted([SHIPPING, RETURNS, PAYMENT])
    assert read("", "", PAYMENT) == [None, RETURNS, PAYMENT]
    assert "another person's copy" in told.text


def test_an_older_copy_of_a_sheet_undoes_nothing(desk, rows, told):
    def save(folder, *answers):
        (desk.root / folder).mkdir()
        cells = [[row["key"], answer] for row, answer in zip(rows[-3:], answers, strict=True)]
        return toy.write_csv(desk.root / folder / "queue.csv", cells, ["key", "correct_label"])

    monday = save("monday", RETURNS, "", "")
    os.utime(monday, (time.time() - 60,) * 2)
    desk.review("--read", save("tuesday", SHIPPING, SHIPPING, PAYMENT))
    desk.review("--read", monday)
    assert list(desk.decided().values()) == [SHIPPING, SHIPPING, PAYMENT]
    assert f"Row 2: '{RETURNS}' in the sheet, '{SHIPPING}' from queue.csv" in told.text
    desk.review("--read", monday, "--replace")
    assert list(desk.decided().values()) == [RETURNS]


@pytest.mark.parametrize("tree", [{}, {"parents": {"고객": ["탈회", SHIPPING]}}])
def test_a_sheet_from_before_a_rename_is_read_under_the_new_names(desk, rows, told, tree):
    rows[-1]["correct_label"] = "탈퇴"
    desk.read(rows)
    desk.configure(rename={"탈퇴": "탈회", PAYMENT: "청구"}, **tree)
    desk.prepare()
    assert "`rename` names" not in told.text
    told.clear()
    check = next(row for row in rows if row["label"] not in (PAYMENT, ""))
    check["correct_label"] = PAYMENT
    desk.read(rows)
    assert [line["label"] for line in desk.lines()] == ["탈퇴", "청구"]
    assert "Warning" not in told.text.title()


def test_an_answer_that_relabels_copies_says_so_before_and_after(tmp_path, told):
    table = inquiries()
    desk = Desk.of(tmp_path, [*table, table[0], [table[0][0], PAYMENT]]).train()
    conflict = desk.sheet()[0]
    assert f"{SHIPPING} ×2, {PAYMENT} ×1" in conflict["note"]
    desk.read([{**conflict, "correct_label": "keep"}])
    assert f"Row 2: '{SHIPPING}' ×2 to '{PAYMENT}'" in told.text


@pytest.mark.parametrize("typed", ["기쁨,행복", "행복\n기쁨", " 기쁨 | 행복 ", "기쁨,\r\n행복"])
def test_several_labels_in_a_cell_are_never_one_class(tmp_path, typed):
    table = [[text, ["기쁨", "행복|슬픔"][number % 2]] for number, (text, _) in enumerate(inquiries(30, 0))]
    desk = Desk.of(tmp_path, table, label_separator="|")
    key = next(iter(desk.prepare()))
    desk.read([{"key": key, "correct_label": typed}])
    assert desk.decided() == {key: "기쁨\n행복"}


def test_dvc_repro_applies_a_sheet(project):
    project.run("munseo", "review", "toy-han", "--out", "queue.jsonl")
    desk = Desk(project.root)
    key, row = next(
        (k, r) for k, r in desk.corrections_file("toy").dataset.rows.items() if r.label == SHIPPING
    )
    toy.write_csv(project.root / "filled.csv", [[key, RETURNS]], ["key", "correct_label"])
    desk.review("--read", "filled.csv", name="toy")
    assert "prepare@toy" in project.repro("prepare")
    assert project.json("data/prepared/toy/reviewed.json") == {"labelled": [], "corrected": {key: row.label}}
    assert "corrections/toy.jsonl" in project.run("git", "status", "--porcelain", "-uall").stdout
