import csv
import gc
import json
from contextlib import nullcontext
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.write import write_rows

RISKY = ["=1+1", "+82 10", "-하하", "@SUM(A1)", "\t=1"]
ROW = {"글": "똠\n방", "n": 7, "x": -0.5, "none": None, "day": date(2024, 3, 1), "scores": {"배송": 0.5}}


def test_csv_has_a_mark_and_no_formulas(tmp_path):
    assert write_rows(tmp_path / "a.csv", ({"=글": text} for text in [*RISKY, "-5", -5])) == 7
    text = (tmp_path / "a.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeff'=글")
    assert [row[0] for row in csv.reader(text.splitlines()[1:])] == [*("'" + t for t in RISKY), "-5", "-5"]


def test_xlsx_keeps_text_as_text_and_values_as_values(tmp_path):
    texts = [*RISKY, "007", "{=1}", "<r>a & b</r>"]
    write_rows(tmp_path / "a.xlsx", [ROW, *({"글": text, "n": 2**60} for text in texts)])
    _, first, *rest = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert [cell.value for cell in first] == ["똠\n방", 7, -0.5, None, datetime(2024, 3, 1), '{"배송": 0.5}']
    assert [(row[0].value, row[0].data_type, row[1].value) for row in rest] == [
        (t, "s", str(2**60)) for t in texts
    ]


def test_jsonl_nests(tmp_path):
    write_rows(tmp_path / "a.jsonl", [ROW | {"none": float("nan")}])
    assert json.loads((tmp_path / "a.jsonl").read_text(encoding="utf-8")) == ROW | {"day": "2024-03-01"}


def test_parquet_takes_late_columns_and_mixed_values(tmp_path):
    write_rows(tmp_path / "a.parquet", [*[ROW] * 5000, {"n": "A-7", "x": 2, "late": True, "글": "\ud800"}])
    first, *_, last = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert first == ROW | {"n": "7", "scores": '{"배송": 0.5}', "late": None}
    assert (last["n"], last["x"], last["late"]) == ("A-7", 2.0, True)


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(b"old")
    with pytest.raises(MunseoError, match="longer than an Excel cell"):
        write_rows(path, [{"text": "a" * 40_000}])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_one_error_and_leaves_no_open_zip_file(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.corpus.write.atomic_file", lambda _: nullcontext(Path("/dev/full")))
    monkeypatch.setattr(Path, "touch", lambda _: None)
    with pytest.raises(OSError, match="No space left"):
        write_rows(tmp_path / "a.xlsx", [ROW])
    gc.collect()


def test_an_unknown_suffix_consumes_nothing(tmp_path):
    rows = iter([ROW])
    with pytest.raises(MunseoError, match=r"\.csv"):
        write_rows(tmp_path / "a.doc", rows)
    assert list(rows) == [ROW]


@given(
    st.lists(st.text('가똠a1 ,\t"\n<&😀').map("글{}.".format), max_size=5),
    st.sampled_from(["csv", "tsv", "xlsx", "jsonl", "parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.mktemp("trip") / f"a.{suffix}"
    rows = [{"id": f"00{n}", "text": text} for n, text in enumerate(texts)]
    assert write_rows(path, rows) == len(rows)
    assert [row.columns for row in read_rows(path, ReadSettings())] == rows
