"""The corrections file: appended to, merged, and undone."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.corpus.corrections import Correction, Undo, append_corrections, read_corrections, standing
from pipeline.workspace.create import create_workspace
from tests.corpus.support import labelled
from tests.review.support import Desk

KEY = "k0123456789abcdef"


def decision(label, minute, key=KEY):
    at = datetime(2026, 3, 2, tzinfo=UTC) + timedelta(minutes=minute)
    return Correction(key, "check", "배송", label, "줄\u2028바꿈", at, id=f"d{minute}")


@pytest.fixture
def prepared(tmp_path):
    desk = Desk.of(tmp_path, [*labelled(40), ["긴 글 " * 100 + "끝", ""]])
    desk.prepare()
    return desk


@given(
    st.lists(st.tuples(st.sampled_from("01"), st.sampled_from(["a", "b", None]), st.booleans())), st.data()
)
def test_the_newest_label_that_is_not_undone_stands_in_any_order_of_lines(steps, data):
    history, expected = [], {}
    for minute, (digit, label, is_undone) in enumerate(steps):
        made = decision(label, minute, KEY[:-1] + digit)
        history += [made, Undo(made.id)] if is_undone else [made]
        if not is_undone:
            expected[made.key] = label or expected.get(made.key)
    merged = data.draw(st.permutations(history + history[:2]))
    assert {each.key: each.label for each in standing(merged)} == expected


def test_the_file_is_readable_and_outlasts_an_editor(tmp_path):
    path = tmp_path / "set.jsonl"
    append_corrections(path, [decision("환불", 2)])
    assert '"label": "환불"' in path.read_text(encoding="utf-8")
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().rstrip())
    append_corrections(path, [decision("007", 1)])
    assert read_corrections(path) == [decision("환불", 2)]


def test_format_1_opens_and_its_times_count_in_any_zone(tmp_path):
    path = tmp_path / "set.jsonl"
    lines = [
        {"key": KEY, "was": "a", "label": "newer", "at": "2026-03-02T02:00:00+00:00"},
        {"key": KEY, "was": "a", "label": "older", "at": "2026-03-02T10:00:00+09:00"},
        {"key": KEY + "-2", "was": "b", "label": "copy", "at": "yesterday"},
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    newer, copy = read_corrections(path)
    assert (newer.label, newer.format, copy.label) == ("newer", 1, "copy")
    append_corrections(path, [Undo(newer.id)])
    assert [each.label for each in read_corrections(path)] == ["older", "copy"]


def test_git_merges_two_reviewers_work(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    def commit(*decisions):
        append_corrections(path, decisions)
        git("add", "corrections")
        git("commit", "-m", "Review")

    path = tmp_path / "corrections" / "set.jsonl"
    other = decision("other", 2, KEY[:-1] + "0")
    create_workspace(tmp_path, "")
    commit(decision("first", 0))
    git("switch", "-c", "colleague")
    commit(decision("older", 1), other)
    git("switch", "-")
    commit(decision("newer", 3))
    git("merge", "--no-edit", "colleague")
    assert read_corrections(path) == [other, decision("newer", 3)]


def test_undo_appends_and_restores_what_stood_before_also_from_a_fast_clock(prepared):
    file = prepared.corrections_file()
    row = next(iter(file.dataset.rows.values()))
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    append_corrections(file.path, [Correction(row.key, "check", row.label, "first", at=tomorrow)])
    before = file.path.read_bytes()
    with file.edit() as corrections:
        second = corrections.decide(row, "second", reviewer="검토자")
    assert [(each.label, each.reviewer) for each in file.read()] == [("second", "검토자")]
    with file.edit() as corrections:
        corrections.undo(second)
    assert prepared.prepare()[row.key]["label"] == "first"
    assert file.path.read_bytes().startswith(before)
    assert len(prepared.lines()) == 3


def test_a_random_row_stays_one_and_keeps_its_whole_text(prepared):
    file = prepared.corrections_file()
    row = next(row for row in file.dataset.rows.values() if not row.label)
    with file.edit() as corrections:
        corrections.decide(row, "c0", "audit")
        corrections.decide(row, "c1", "check")
    assert [(each.task, each.label, each.text) for each in file.read()] == [("audit", "c1", row.text)]


def test_a_skipped_row_stays_skipped_after_a_rename(prepared):
    key = next(key for key, row in prepared.corrections_file().dataset.rows.items() if row.label == "c0")
    prepared.decide({key: None})
    prepared.configure(rename={"c0": "zero"})
    assert prepared.prepare()[key]["label"] == "zero"
    file = prepared.corrections_file()
    assert file.read().decision_on(file.dataset.rows[key])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        ("[1]", "not a JSON object"),
        ('{"key": "7", "was": null, "label": "a"}', "`key`"),
        (f'{{"key": "{KEY}", "label": "a"}}', "`was`"),
        (f'{{"key": "{KEY}", "was": null, "label": " "}}', "`label`"),
        (f'{{"key": "{KEY}", "was": null, "label": {{"a": 1}}}}', "a name"),
        ('{"format": 2, "undoes": "a", "at": "noon"}', "`at`"),
        ('{"format": 3}', "Upgrade"),
    ],
)
def test_a_damaged_line_is_named(tmp_path, line, cause):
    (path := tmp_path / "set.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(MunseoError, match=f"line 2,.*{cause}"):
        read_corrections(path)
