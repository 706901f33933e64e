import csv
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from tests.corpus.support import HEADER, ROWS, as_csv, items, labelled, pairs, prepared, rejections, save

TABLE = [HEADER, *ROWS]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp949", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_documents(tmp_path, encoding, separator, line_end):
    text = as_csv(TABLE, delimiter=separator).replace("\r\n", line_end)
    assert pairs(save(tmp_path / "문의.txt", text, encoding)) == ROWS


def test_decomposed_hangul(tmp_path):
    path = save(tmp_path / "mac.csv", unicodedata.normalize("NFD", as_csv(TABLE)))
    assert pairs(path) == pairs(path, text="문의 내용", label="유형") == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("latin-1", "A £5 café in Zürich"),
        ("cp1252", "I don’t mind"),  # also valid CP949
        ("cp1252", "“Good” – they said…"),
        ("mac-roman", "The café isn’t open"),
        ("cp850", "The café in Zürich"),
    ],
)
def test_western_encodings(tmp_path, encoding, text):
    assert pairs(save(tmp_path / "a.csv", [["text"], [text]], encoding)) == [[text, None]]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("shift_jis", "配送はいつですか。早くお願いします、ゼリーと本"),
        ("gbk", "我的订单什么时候发货，请尽快处理。这个商品质量不好，我要退款"),
        ("cp1251", "Где мой заказ"),
    ],
)
def test_other_encodings_must_be_named(tmp_path, encoding, text):
    path = save(tmp_path / "a.csv", [["text"], [text]], encoding)
    with pytest.raises(MunseoError, match="--encoding"):
        pairs(path)
    assert pairs(path, encoding=encoding) == [[text, None]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_a_corrupt_byte_is_named_by_file_and_line(tmp_path, encoding):
    data = as_csv(TABLE).encode(encoding).replace("원합".encode(encoding), b"\xff")
    with pytest.raises(MunseoError, match=r"bad\.csv, line 3"):
        pairs(save(tmp_path / "bad.csv", data))


@pytest.mark.parametrize("byte", [b"\xff", b"\xfe", b"\x80", b"\x81", b"\x8e"])
def test_a_corrupt_byte_in_ascii_is_not_taken_for_an_encoding(tmp_path, byte):
    with pytest.raises(MunseoError, match="line 3"):
        pairs(save(tmp_path / "a.csv", b"text\nfine\nbro" + byte + b"ken"))


def test_unquoted_commas_without_a_header_lose_no_words(tmp_path):
    path = save(tmp_path / "a.csv", "a,one thing\nb,two, then three\na,four of them\nb,five more\n")
    assert rejections(path) == [(2, "more cells than columns")]
    assert len(pairs(path)) == 3


def test_hangul_after_a_long_ascii_start(tmp_path):
    path = save(tmp_path / "a.csv", [["text", "label"], *labelled(3000), ["배송 문의", "c1"]], "cp949")
    assert pairs(path)[-1] == ["배송 문의", "c1"]


@pytest.mark.parametrize(
    "table",
    [
        [["3월 문의 내역"], ["담당:", "고객센터"], [], *TABLE],
        [["3월 문의", ""], ["", ""], *TABLE, ["", ""], []],
        [["", *row, ""] for row in TABLE],
        [[" 문의내용 ", "유형 "], *ROWS],
        [["sep=,"], *TABLE],
        [HEADER, *ROWS[:2], [], HEADER, *ROWS[2:]],
        [["고객의 말", "처리 부서"], *ROWS],
        [row[::-1] for row in ROWS],
    ],
)
def test_layouts(tmp_path, table):
    assert pairs(save(tmp_path / "a.csv", table)) == ROWS


def test_labels_as_typed(tmp_path):
    typed = ["1", "1.0", " 배송 ", "NA", "007", "1.10", ""]
    path = save(tmp_path / "a.csv", [["Text", "LABEL"], *[["some words", label] for label in typed]])
    assert [label for _, label in pairs(path)] == ["1", "1", "배송", "NA", "007", "1.10", None]


def test_a_label_that_is_also_a_column_name_does_not_make_a_header(tmp_path):
    rows = [["review", "nice one"], ["question", "how much"], ["review", "too slow"], ["question", "when"]]
    path = save(tmp_path / "r8.txt", as_csv(rows, delimiter="\t"))
    assert pairs(path) == [row[::-1] for row in rows]


def test_zhang_csv_joins_its_columns(tmp_path):
    rows = [[str(n % 2 + 1), f"title no {n}", f'first line\\nthe \\"second\\" of {n}'] for n in range(6)]
    path = save(tmp_path / "train.csv", as_csv(rows, quoting=csv.QUOTE_ALL))
    assert pairs(path)[0] == ['title no 0\nfirst line\nthe "second" of 0', "1"]


def test_unquoted_tsv_keeps_stray_quotes_and_all_rows(tmp_path):
    texts = ['"opens a quote', "plain words", 'closes it"', '"Hi" she said', 'a 5" nail', '"never closed']
    path = save(tmp_path / "a.tsv", "id\ttext\tlabel\n" + "".join(f"7\t{text}\tx\n" for text in texts))
    assert pairs(path) == [[text, "x"] for text in texts]


def test_broken_rows_are_rejected_alone(tmp_path):
    path = save(tmp_path / "a.csv", 'text,label\n"never closed,a\nfine,b\nloose, comma,a\n"also, fine",b\n')
    assert pairs(path) == [["fine", "b"], ["also, fine", "b"]]
    assert rejections(path) == [(2, "a quote is never closed"), (4, "more cells than columns")]


def test_backslash_escapes(tmp_path):
    path = save(tmp_path / "a.csv", 'text,label\n"a \\"big\\", red bus",x\n')
    assert pairs(path) == [['a "big", red bus', "x"]]


def test_short_rows_are_reported(tmp_path):
    card, _, _ = prepared(tmp_path, save(tmp_path / "a.csv", [*TABLE, ["라벨이 없는 문의"]]))
    assert any("fewer cells" in warning and "row 6" in warning for warning in card["warnings"])


@pytest.mark.parametrize(("name", "top"), [("a.txt", ""), ("a.csv", ""), ("a.csv", "text\n")])
def test_commas_in_prose_are_not_separators(tmp_path, name, top):
    lines = ["Well, it works", "No, it does not", "Yes, sometimes"]
    assert [text for text, _ in pairs(save(tmp_path / name, top + "\n".join(lines)))] == lines


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("line", ["배송 문의, 환불 문의", "환불 문의", "문의"])
def test_a_short_text_is_not_taken_for_the_header(tmp_path, name, line):
    lines = ["언제 도착하나요", line, "아직 안 왔어요", "취소해 주세요", "색이 달라요"]
    assert [text for text, _ in pairs(save(tmp_path / name, "\n".join(lines)))] == lines


@pytest.mark.parametrize("separator", ",;\t")
def test_a_text_file_without_a_header(tmp_path, separator):
    assert pairs(save(tmp_path / "a.txt", as_csv([row[::-1] for row in ROWS], delimiter=separator))) == ROWS


def test_columns_by_number_and_joined(tmp_path):
    path = save(tmp_path / "a.csv", [["a", "b", "c"], ["one", "x", "two"]])
    assert pairs(path, text=["c", 1], label=2, header=1) == [["two\none", "x"]]


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (TABLE, {"text": "문의내욤"}, "Did you mean '문의 내용'"),
        (TABLE, {"header": 99}, "Row 99"),
        (TABLE, {"limits": {"columns": 1}}, "limits.columns"),
        (TABLE, {"limits": {"cell_characters": 9}}, "limits.cell_characters"),
        ([["id", "label"], [1, "yes"], [2, "no"]], {}, "looks like text"),
        ([HEADER, ["", "배송"]], {"title": "제목"}, "no column '제목'"),
        ([["x", "y"], [1, 2], [3, 4]], {}, "looks like text"),
        ([["text", "label", "label"], ["some words", "a", "b"]], {}, "two columns named 'label'"),
        (
            [["text", "team", "city"], *[[*row, row[1] * 2] for row in labelled(9, 2)]],
            {},
            "team, city.*--label",
        ),
    ],
)
def test_refusals_name_the_remedy(tmp_path, table, keys, message):
    with pytest.raises(MunseoError, match=message):
        items(save(tmp_path / "a.csv", table), **keys)


def test_a_two_megabyte_cell(tmp_path):
    text = "긴 글입니다.\n" * 130_000
    assert pairs(save(tmp_path / "a.csv", [HEADER, [text, "배송"]])) == [[text.strip(), "배송"]]


def test_prediction_gets_every_row_with_its_columns_as_typed(tmp_path):
    path = save(tmp_path / "a.csv", "No,Text,A,B\n007, hi there ,x,y\n008,,x,y\n\n009,a,b,c,d\n010,bye,x,y\n")
    rows = list(read_rows(path, ReadSettings()))
    assert [row.text for row in rows] == [" hi there ", "", "", "", "bye"]
    assert rows[0].columns == {"No": "007", "Text": " hi there ", "A": "x", "B": "y"}


@given(
    texts=st.lists(st.text("가똠ㅋab ,;|\t\"\n\\'", min_size=1).filter(str.strip), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp949"]),
)
def test_round_trip(tmp_path_factory, texts, separator, quoting, encoding):
    table = [["번호", "내용", "분류"], *[[str(n), text, "배송"] for n, text in enumerate(texts)]]
    content = as_csv(table, delimiter=separator, quoting=quoting)
    path = save(tmp_path_factory.mktemp("trip") / "a.csv", content, encoding)
    assert [row.text for row in read_rows(path, ReadSettings())] == texts
