import json
import os
import subprocess
import sys

import typer
from typer.testing import CliRunner

from pipeline.cli.inspect import inspect
from tests.corpus.support import HEADER, ROWS, save
from tests.project import needs_ascii_checkout


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_summary_and_card(tmp_path):
    path = save(tmp_path / "a.csv", [["3월 문의"], HEADER, *ROWS, ["", "배송"]], "cp949")
    summary = " ".join(run(path).split())
    for fact in (
        "encoding cp949",
        "header row 2",
        "label 유형",
        "4 documents, 1 rejected",
        "4 labelled, 0 unlabelled",
        "row 7: empty text",
    ):
        assert fact in summary
    assert json.loads(run(path, "--json", "--label", "none"))["classes"] == {}


@needs_ascii_checkout
def test_rows_under_a_locale_that_is_not_utf8(tmp_path):
    path = save(tmp_path / "문의 자료" / "삼월.csv", [HEADER, *ROWS], "cp949")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    program = "from pipeline.cli import main; main()"
    command = [sys.executable, "-c", program, "inspect", "--rows", path]
    done = subprocess.run(
        [*command, "--text", HEADER[0]], env=os.environ | locale, capture_output=True, check=True
    )
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        {"id": str(n), "text": text, "label": label, "title": None} for n, (text, label) in enumerate(ROWS, 1)
    ]


def test_label_may_be_repeated(tmp_path):
    path = save(tmp_path / "a.csv", [["text", "a", "b"], ["one thing", 1, 1], ["another", 0, 1]])
    lines = run(path, "--rows", "--label", "a", "--label", "b").splitlines()
    assert [json.loads(line)["label"] for line in lines] == [["a", "b"], ["b"]]
