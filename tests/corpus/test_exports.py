"""Model-written tables in the layouts of real exports, on which a guess once went wrong without a word."""

import csv
from datetime import UTC, datetime

import openpyxl
import pytest
import xlsxwriter
from hypothesis import assume, given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.corpus.dates import parse_dates
from pipeline.corpus.guess import look
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from tests.corpus.support import HEADER, ROWS, as_csv, entry, pairs, prepared, save, sentences, warned

PRODUCTS = ["Loans", "Savings", "Cards"] * 4
COMPLAINTS = [list(pair) for pair in zip(sentences(12, words=6), PRODUCTS, strict=True)]
QUESTIONS = [
    "Please tell us in your own words what went wrong, in as much detail as you like.",
    "Which product?",
]


def looked(path, **keys):
    return look(entry(path, **keys), Locator(path.parent, path.parent))


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("paragraphs", [2, 7, 400])  # the sample of lines ends at, in, and before a row's end
def test_cells_that_hold_paragraphs_with_commas(tmp_path, name, paragraphs):
    rows = [
        [text + "\nOn that day, I rang the branch." * paragraphs, label] for text, label in COMPLAINTS
    ] * 4
    table = [["Case", "What happened", "Product"], *[[f"C-{n}", *row] for n, row in enumerate(rows)]]
    assert pairs(save(tmp_path / name, table)) == rows


@pytest.mark.parametrize("separator", ",;|")
def test_a_named_column_finds_the_separator_and_the_header(tmp_path, separator):
    table = [["Survey"], ["made by", "us"], QUESTIONS, *COMPLAINTS]
    path = save(tmp_path / "a.txt", as_csv(table, delimiter=separator))
    assert pairs(path, label=QUESTIONS[1]) == pairs(path, text=QUESTIONS[0]) == COMPLAINTS


def test_a_named_column_that_stands_alone_is_not_divided(tmp_path):
    lines = ["slow;broken", "late;lost", "fine;thanks"]
    path = save(tmp_path / "a.csv", "\n".join(["what they said", *lines]))
    assert [text for text, _ in pairs(path, text="what they said")] == lines


@pytest.mark.parametrize(("question", "reply"), [("문의내용", "답변내용"), ("질문", "답변")])
def test_a_long_reply_is_not_the_text(tmp_path, question, reply):
    rows = [[long, *row] for long, row in zip(sentences(12, 90, seed=1), COMPLAINTS, strict=True)]
    path = save(tmp_path / "a.csv", [[reply, question, "유형"], *rows])
    assert pairs(path) == COMPLAINTS
    assert looked(path).preview.rivals[0].startswith(f"  --text {reply} ")


def test_a_text_that_is_empty_where_the_label_is_draws_a_warning(tmp_path, caplog):
    replied = [[long, *row] for long, row in zip(sentences(12, seed=1), COMPLAINTS, strict=True)]
    waiting = [["", text, ""] for text in sentences(4, seed=2)]
    path = save(tmp_path / "a.csv", [["reply", "asked", "label"], *replied, *waiting])
    for text in ("reply", ["asked", "reply"]):
        assert warned(prepared(tmp_path, path, text=text)[0], "'reply' is empty exactly where the label is")
    assert not warned(prepared(tmp_path, path, text="asked")[0], "leakage")
    caplog.clear()
    looked(path, text="reply")
    assert "leakage" in caplog.text
    unused_rows = [["no", "text", "label"], *[[n, *row] for n, row in enumerate(COMPLAINTS + [["", ""]] * 5)]]
    assert not warned(prepared(tmp_path, save(path, unused_rows))[0], "leakage")


def test_a_long_class_name_does_not_hide_the_label(tmp_path):
    long = "Cards, prepaid cards, gift cards, or any other kind of payment card"
    rows = [[text, label.replace("Cards", long), "WP"[n % 2]] for n, (text, label) in enumerate(COMPLAINTS)]
    with pytest.raises(MunseoError, match="could be the label: Product, Submitted via"):
        pairs(save(tmp_path / "a.csv", [["Text", "Product", "Submitted via"], *rows]))


def test_a_column_that_never_varies_is_not_the_label_by_its_name_alone(tmp_path):
    table = [["Response Type", *QUESTIONS], *[["IP Address", *row] for row in COMPLAINTS]]
    with pytest.raises(MunseoError, match=r"could be the label: Which product\?, Response Type"):
        pairs(save(tmp_path / "a.csv", table))


def test_a_label_that_stands_in_for_an_empty_text_column_draws_a_warning(tmp_path):
    path = save(
        tmp_path / "a.csv", [["no", *QUESTIONS], *[[n, "", label] for n, label in enumerate(PRODUCTS)]]
    )
    assert warned(prepared(tmp_path, path)[0], "'Which product?' is taken as the text for want of another")


@pytest.mark.parametrize("half", ["PM", "오후"])
def test_google_forms(tmp_path, half):
    stamps = [f"2025/03/{day:02} 2:10:11 {half} GMT+9" for day in range(1, 13)]
    rows = [[stamp, *row] for stamp, row in zip(stamps, COMPLAINTS, strict=True)]
    assert pairs(save(tmp_path / "a.csv", [["타임스탬프", *QUESTIONS], *rows])) == COMPLAINTS
    assert parse_dates(stamps[:1], None) == [datetime(2025, 3, 1, 5, 10, 11, tzinfo=UTC).timestamp()]


@pytest.mark.parametrize(
    "header",
    [
        [["StartDate", "Q2", "Q1"], ["Start Date", *QUESTIONS], [f'{{"ImportId":"{n}"}}' for n in "abc"]],
        [["Start Date", *QUESTIONS], ["", "Open-Ended Response", "Response"]],
    ],
    ids=["qualtrics", "surveymonkey"],
)
def test_further_header_rows(tmp_path, header):
    path = save(tmp_path / "a.csv", [*header, *[["2025-03-01 10:00", *row] for row in COMPLAINTS]])
    assert pairs(path) == pairs(path, text=QUESTIONS[0]) == COMPLAINTS
    assert looked(path).guesses["header"] == f"1-{len(header)}"
    assert warned(prepared(tmp_path, path)[0], f"Rows 1 to {len(header)} of a.csv are taken as the header")
    assert len(pairs(path, header=1, text=2, label=3)) == 11 + len(header)
    save(path, path.read_text(encoding="utf-8") + "Total,,\n")
    assert pairs(path) == COMPLAINTS


@pytest.mark.parametrize(
    "first",
    [
        ["", "", "no date or id", "Loans"],
        [1, "2025-03-01", "a rare one", "Other"],
        ["A-1", "unknown", "odd", "Other"],
    ],
)
def test_an_unusual_first_row_is_still_data(tmp_path, first):
    rows = [[n, "2025-03-01", *row] for n, row in enumerate(COMPLAINTS)]
    path = save(tmp_path / "a.csv", [["id", "date", "text", "label"], first, *rows])
    assert pairs(path) == [first[2:], *COMPLAINTS]


def merged_header(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for cells, name in (("A1:A2", "연번"), ("B1:B2", "문의 내용"), ("C1:D1", "유형")):
            sheet.merge_range(cells, name)
        sheet.write_row("C2", ["대", "중"])
        for n, (text, label) in enumerate(COMPLAINTS):
            sheet.write_row(n + 2, 0, [n, text, label, f"{label}-{n % 2}"])
    return path


def test_a_header_of_merged_cells(tmp_path):
    path = merged_header(tmp_path / "a.xlsx")
    assert pairs(path) == COMPLAINTS
    assert pairs(path, label="유형 중")[0][1] == "Loans-0"


def test_init_shows_rows_and_names_every_other_label(tmp_path):
    rows = [[text, "카페" if n < 6 else "의류", label] for n, (text, label) in enumerate(COMPLAINTS)]
    path = save(tmp_path / "a.csv", [["발화문", "카테고리", "세부 인텐트"], *rows])
    shown = "\n".join(looked(path).preview.lines())
    assert f"row 2  text: '{COMPLAINTS[0][0]}'  label: '카페'" in shown
    assert "--label '세부 인텐트'  3 values in 12 rows" in shown
    assert warned(prepared(tmp_path, path)[0], "'카테고리' is taken as the label, and not 세부 인텐트")


def test_init_offers_levels_and_no_label_at_all(tmp_path):
    paths = [["배송", "지연"], ["배송", "분실"], ["결제", "카드"]]
    rows = [[text, "전화" if n % 2 else "웹", *paths[n % 3]] for n, (text, _) in enumerate(COMPLAINTS)]
    path = save(tmp_path / "a.csv", [["text", "채널", "대분류", "소분류"], *rows])
    offered = [line for line in looked(path).preview.rivals if "--level" in line]
    assert [line.split("  ")[1] for line in offered] == ["--level 대분류 --level 소분류"]
    save(path, [["text", "채널"], *(row[:2] for row in rows)])
    assert looked(path).preview.rivals[0].startswith("  --label none  ")
    assert not looked(path, label="채널").preview.rivals
    with pytest.raises(MunseoError, match="no column '대분류' for `levels`"):
        looked(path, levels=["대분류", "소분류"])


def test_what_init_wrote_down_holds_on_a_night_that_would_be_guessed_otherwise(tmp_path):
    path = save(tmp_path / "a.csv", as_csv([row[::-1] for row in COMPLAINTS], delimiter=";"))
    written = looked(path).guesses
    tonight = [["text", "label"], ["a,b,c", "Loans"]]
    save(path, as_csv([row[::-1] for row in tonight], delimiter=";"))
    assert pairs(path, **written) == tonight != pairs(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "utf-16"])
def test_a_file_that_ends_inside_a_character(tmp_path, encoding):
    data = as_csv([HEADER, *ROWS]).rstrip().encode(encoding)
    with pytest.raises(MunseoError, match=r"a\.csv is cut off: it ends inside a character, on line 6"):
        pairs(save(tmp_path / "a.csv", data[:-1]))


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("end", ["Sadly", "Sadly, nobody rang.\nAnd so", "Sadly, nobody rang.\nAnd so\n"])
def test_a_file_that_ends_inside_a_quoted_cell(tmp_path, separator, end):
    whole = as_csv([row[::-1] for row in [HEADER, *ROWS]], delimiter=separator)
    with pytest.raises(MunseoError, match="cut off: it ends inside a quoted cell of row 6"):
        pairs(save(tmp_path / "a.csv", f'{whole}배송{separator}"{end}'))


def test_a_stray_quote_before_whole_rows_is_no_cut(tmp_path):
    assert pairs(save(tmp_path / "a.csv", 'text,label\n"open,a\none,b\ntwo,a')) == [
        ["one", "b"],
        ["two", "a"],
    ]


CELLS = st.text("가똠ab1 ,;|\t\"\n\\'=.", max_size=8)
NAMES = st.lists(
    st.text("나다xy?", min_size=1, max_size=70),
    min_size=2,
    max_size=4,
    unique_by=lambda n: n.replace("?", ""),
)


@st.composite
def tables(draw):
    """Any names, and any cells beside a column of numbers."""
    names = draw(NAMES)
    rows = draw(st.lists(st.lists(CELLS, min_size=len(names), max_size=len(names)), min_size=1, max_size=8))
    return [["n", *names], *[[str(number), *row] for number, row in enumerate(rows)]]


def read_back(path, settings):
    rows = list(read_rows(path, settings))
    assert not any(row.problem for row in rows)
    return [list(rows[0].columns), *[list(row.columns.values()) for row in rows]]


@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\r\n", "\n"]),
    by_name=st.booleans(),
)
def test_any_table_that_csv_writes_reads_back(tmp_path_factory, table, separator, quoting, line_end, by_name):
    # Such a cell is also two rows of a TSV without quoting, whose texts open and close a quotation.
    assume(separator != "\t" or not any("\t" in "".join(row) and "\n" in "".join(row) for row in table))
    content = as_csv(table, delimiter=separator, quoting=quoting, lineterminator=line_end)
    path = save(tmp_path_factory.mktemp("trip") / "a.csv", content)
    assert read_back(path, ReadSettings(text=table[0][1] if by_name else "2")) == table


@given(table=tables(), library=st.sampled_from(["openpyxl", "xlsxwriter"]))
def test_any_table_that_a_workbook_library_writes_reads_back(tmp_path_factory, table, library):
    path = tmp_path_factory.mktemp("trip") / "a.xlsx"
    if library == "openpyxl":
        book = openpyxl.Workbook()
        # It doesn't mark a cell of only spaces as such, so no reader gets those back.
        table = [[cell if cell.strip() else "" for cell in row] for row in table]
        for row in table:
            book.active.append(row)
            for cell in book.active[book.active.max_row]:
                cell.data_type = "s"
        book.save(path)
    else:
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(table):
                sheet.write_row(number, 0, row)
    assert read_back(path, ReadSettings(text="2")) == table
