"""A data set's `context`: reviewers see it, and models don't."""

import pytest

from tests.review.support import Desk, inquiries

HEADER = ("text", "유형", "직전 발화", "Key")


@pytest.fixture(scope="module")
def with_context(tmp_path_factory):
    table = [[*row, f"before {row[0]}", "=a@b.example"] for row in inquiries(60, 10)]
    keys = {"context": ["직전 발화", "Key"], "clean": {"mask_emails": True}}
    return Desk.of(tmp_path_factory.mktemp("context"), table, HEADER, **keys).train()


def test_the_sheet_shows_it_and_still_comes_back(with_context, tmp_path):
    desk = with_context.copy(tmp_path / "desk")
    rows = desk.sheet()
    assert list(rows[0])[2:5] == ["text", "직전 발화", "context: Key"]
    assert all(row["직전 발화"] == f"before {row['text']}" for row in rows)
    assert "[EMAIL]" in rows[0]["context: Key"]
    rows[0]["correct_label"] = rows[0]["suggested"]
    desk.read(rows)
    assert desk.decided() == {rows[0]["key"]: rows[0]["suggested"]}


def test_it_changes_neither_texts_nor_keys(with_context, tmp_path):
    desk = with_context.copy(tmp_path / "desk")
    before = {key: row["text"] for key, row in desk.prepare().items()}
    desk.configure()
    assert {key: row["text"] for key, row in desk.prepare().items()} == before
