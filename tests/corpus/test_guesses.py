import zipfile

import pytest
import xlsxwriter

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.corpus.guess import look, parts_by_name
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from tests.corpus.support import (
    HEADER,
    ROWS,
    as_csv,
    entry,
    labelled,
    pairs,
    prepared,
    save,
    sentences,
    warned,
)


@pytest.mark.parametrize("name", ["shop_train_val.txt", "trainval.txt", "TrainDev.txt"])
def test_train_and_validation_in_one_file_beside_a_test_file(tmp_path, name):
    rows = [row[::-1] for row in labelled(120)]
    save(tmp_path / "set" / name, as_csv(rows[:90], delimiter="\t"))
    save(tmp_path / "set" / "shop_test.txt", as_csv(rows[90:], delimiter="\t"))
    paths = [f"set/{name}", "set/shop_test.txt"]
    for source in ("set", parts_by_name(paths)):
        card, documents, _ = prepared(tmp_path, source)
        assert [d["text"] for d in documents if d["split"] == "test"] == [text for _, text in rows[90:]]
        assert card["split"]["made"] == ["validation"]
    assert warned(prepared(tmp_path, paths)[0], "shop_test.txt is named like a held-out part")
    assert not warned(prepared(tmp_path, paths, split="hash")[0], "held-out")


def test_train_val_beside_val_is_no_split(tmp_path):
    for name in ("train_val", "val", "test"):
        save(tmp_path / "set" / f"{name}.csv", [HEADER, *ROWS])
    with pytest.raises(MunseoError, match=r"also train_val\.csv"):
        pairs(tmp_path / "set")


@pytest.mark.parametrize("other", ["test.tsv", "test.txt"])
def test_a_file_without_the_named_label_column_is_unlabelled(tmp_path, other):
    save(tmp_path / "train.csv", [["comments", "tone"], *labelled(40)])
    save(tmp_path / other, "\n".join(["comments", *sentences(5, seed=1)][other.endswith("txt") :]))
    card = prepared(tmp_path, {"train": "train.csv", "test": other}, text="comments", label="tone")[0]
    assert (card["counts"]["labelled"], card["counts"]["unlabelled"]) == (40, 5)
    assert warned(card, f"{other} has no column 'tone'")
    for attempt in (prepared, lambda base, *given, **keys: look(entry(*given, **keys), Locator(base, base))):
        with pytest.raises(MunseoError, match="Did you mean 'tone'"):
            attempt(tmp_path, ["train.csv", other], label="tones")


@pytest.mark.parametrize("header", [["comments", "flagged", "rude"], ["words", "flagged", "rude"]])
def test_a_header_word_may_also_be_a_label(tmp_path, header):
    tones = ["rude", "polite", "plain"] * 10
    rows = [[text, n % 2 == 0, tones[n]] for n, text in enumerate(sentences(30))]
    assert pairs(save(tmp_path / "a.csv", [header, *rows]), label=3) == [[row[0], row[2]] for row in rows]
    assert len(pairs(save(tmp_path / "a.csv", rows), label=3)) == 30


def test_a_lone_header_in_the_plural(tmp_path):
    path = save(tmp_path / "a.tsv", "\n".join(["comments", *sentences(5)]))
    assert [row.text for row in read_rows(path, ReadSettings())] == sentences(5)


def test_a_second_column_of_prose_is_named_once_for_all_files(tmp_path):
    for seed in range(3):
        rows = zip(sentences(9, 5, seed), sentences(9, 12, seed + 5), "abc" * 3, strict=True)
        save(tmp_path / "set" / f"{seed}.csv", [["Q", "A", "label"], *rows])
    [warning] = [w for w in prepared(tmp_path, "set")[0]["warnings"] if "taken as" in w]
    assert "'A' is taken as the text, and not Q" in warning and "2 more" in warning
    assert not warned(prepared(tmp_path, "set", text="Q")[0], "taken as")


def test_the_subject_is_read_with_the_body_only_when_there_are_labels(tmp_path):
    def text(**keys):
        return look(entry(path, **keys), Locator(tmp_path, tmp_path)).guesses["text"]

    rows = [[f"제목 {number}", *row] for number, row in enumerate(ROWS)]
    path = save(tmp_path / "a.csv", [["제목", *HEADER], *rows])
    assert text() == ["제목", "문의 내용"]
    assert text(label="none") == text(title="none") == text(text="문의 내용") == "문의 내용"
    assert pairs(path) == ROWS  # an entry without `text` reads the body alone


@pytest.mark.parametrize(
    ("header", "text"),
    [(["내용", "메모"], "one two"), (["제목", "메모"], "one two"), (["제목", "본문"], "one two\nsix")],
)
def test_prediction_can_go_on_with_some_of_the_text_columns(tmp_path, caplog, header, text):
    for name in ("a.csv", "b.csv"):
        save(tmp_path / "set" / name, [header, ["one two", "six"]])
    settings = ReadSettings(text=["제목", "내용"])
    assert [row.text for row in read_rows(tmp_path / "set", settings, allow_missing=True)] == [text] * 2
    assert caplog.text.count("only part of the text columns 제목 + 내용") == 1
    with pytest.raises(MunseoError, match="has no column"):
        list(read_rows(tmp_path / "set", settings))
    with pytest.raises(MunseoError, match="has no column"):
        list(read_rows(tmp_path / "set", ReadSettings(text=["x", "y"]), allow_missing=True))


def test_an_xlsx_whose_parts_are_not_under_xl(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "usual.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
    with zipfile.ZipFile(tmp_path / "usual.xlsx") as usual, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as flat:
        for name in usual.namelist():
            flat.writestr(
                name.removeprefix("xl/"), usual.read(name).replace(b'"xl/', b'"').replace(b"/xl/", b"/")
            )
    assert pairs(tmp_path / "a.xlsx") == pairs(tmp_path / "a.xlsx", format="excel") == ROWS
    with pytest.raises(MunseoError, match="sheet_cells"):
        pairs(tmp_path / "a.xlsx", limits={"sheet_cells": 3})
