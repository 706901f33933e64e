"""Reading and writing in column batches gives what going row by row, or the standard library, gives."""

import csv
import io
import json
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.columns import float_texts, json_lines, to_columns, to_rows
from pipeline.base.errors import MunseoError
from pipeline.corpus.batches import expected_rows, read_batches
from pipeline.corpus.read import open_text_tables, read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.write import spreadsheet_text, write_batches
from tests.corpus.support import as_csv, save

CELLS = st.text('가a ,\t"\n\r=-1%', max_size=5)
VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False, allow_nan=False) | CELLS
ODD_LINES = ["", " , ", "no,text", "\ufeff1,a", '1,"a', '1, "a,b"', "1,a,b", "1", '1,"a\\"b"', '1,a"', "\x1a"]


def outcome(read):
    try:
        return list(read())
    except MunseoError as error:
        return str(error)


def assert_read_alike(path):
    """With a sample of two rows and tiny blocks, a short file takes the path of a long one."""
    reading = ReadSettings(text="text")

    def in_batches():
        for opened in open_text_tables(path, reading):
            for batch in read_batches(opened):
                own = list(to_rows(batch.columns)) or [{}] * len(batch)
                yield from zip(batch.texts, own, batch.problems or [""] * len(batch), strict=True)

    by_row = outcome(lambda: ((row.text, row.columns, row.problem) for row in read_rows(path, reading)))
    with (
        patch("pipeline.corpus.read.SAMPLE_ROWS", 2),
        patch("pipeline.corpus.batches.SAMPLE_ROWS", 2),
        patch("pipeline.corpus.readers.regular_csv.BLOCK_CHARACTERS", 40),
        patch("pipeline.corpus.readers.text_file.BLOCK_CHARACTERS", 40),
    ):
        assert outcome(in_batches) == by_row


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), max_size=20),
    separator=st.sampled_from(",\t"),
    title=st.sampled_from(["", "\ufeff", "March\n\n"]),
    odd=st.lists(st.tuples(st.integers(0, 20), st.sampled_from(ODD_LINES)), max_size=2),
)
def test_csv(tmp_path_factory, rows, separator, title, odd):
    lines = [as_csv([row], delimiter=separator) for row in rows]
    for place, line in odd:
        lines.insert(place, line.replace(",", separator) + "\n")
    top = as_csv([["no", "text"], *[[1, "some words"]] * 3], delimiter=separator)
    assert_read_alike(save(tmp_path_factory.mktemp("csv") / "a.csv", title + top + "".join(lines)))


@given(
    st.lists(
        st.dictionaries(st.sampled_from(["text", "Text", "x"]), VALUES | st.lists(CELLS)).map(json.dumps)
        | CELLS.map(lambda text: json.dumps({"text": text}))
        | st.sampled_from(["", "7", "{"]),
        max_size=12,
    )
)
def test_json_lines(tmp_path_factory, lines):
    top = ['{"text": "some words", "x": 1}'] * 20
    assert_read_alike(save(tmp_path_factory.mktemp("jsonl") / "a.jsonl", "\n".join(top + lines)))


@given(st.text("가a \n\r\ufeff\u2028", max_size=120))
def test_plain_lines(tmp_path_factory, text):
    assert_read_alike(save(tmp_path_factory.mktemp("lines") / "a.txt", "one\ntwo\n" + text))


def test_a_regular_file_is_read_in_blocks_to_its_end_and_its_rows_are_counted(tmp_path):
    path = save(
        tmp_path / "a.csv", as_csv([["no", "text"], *[[n, 'two,\n"lines"'] for n in range(3000)]]) + "\n\n"
    )
    for opened in open_text_tables(path, ReadSettings()):
        assert sum(len(block["no"]) for block in opened.table.regular_blocks()) == 3000
        assert abs(expected_rows(opened) - 3000) <= 2


@given(
    st.lists(st.lists(st.dictionaries(st.sampled_from(["a", "%s", "=b"]), VALUES, min_size=1), min_size=1))
)
def test_writing_matches_the_standard_library(tmp_path_factory, batches):
    rows = [row for batch in batches for row in batch]
    lines = b"".join(json_lines(to_columns(batch)) for batch in batches).split(b"\n")[:-1]
    assert list(map(json.loads, lines)) == rows

    path = tmp_path_factory.mktemp("write") / "a.csv"
    assert write_batches(path, map(to_columns, batches)) == len(rows)
    names = list(to_columns(rows))
    expected = io.StringIO()
    table = [names, *([row.get(name) for name in names] for row in rows)] if rows else []
    csv.writer(expected).writerows(map(spreadsheet_text, row) for row in table)
    assert path.read_bytes().decode("utf-8-sig") == expected.getvalue()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1)))
def test_floats_are_written_as_python_writes_them(values):
    assert float_texts(np.array(values)) == list(map(repr, values))
