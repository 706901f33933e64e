"""The queues of a data set that starts with no labels."""

import pytest

from pipeline.review.start import start_session
from tests import toy
from tests.review.support import Desk

TRUTH = dict(toy.rows(120))
NEEDED = len(TRUTH) // 4


@pytest.fixture
def desk(tmp_path):
    desk = Desk.of(tmp_path / "desk", [[text] for text in TRUTH], ["text"], classes=["없는 분류", *toy.CUES])
    desk.prepare()
    return desk


def session_of(desk, size):
    return start_session(desk.workspace, desk.corrections_file(), None, size)


def answer(desk, items):
    with desk.corrections_file().edit() as corrections:
        for item in items:
            corrections.decide(item.row, TRUTH[item.row.text], item.task)
    return desk.prepare()


def test_only_enough_audits_make_validation_and_test(desk):
    session = session_of(desk, NEEDED)
    picked, audit = session.queues["label"], session.queues["audit"]
    assert (len(picked), len(audit)) == (NEEDED, NEEDED)
    assert {item.row.key for item in picked}.isdisjoint(item.row.key for item in audit)
    assert "없는 분류" in desk.corrections_file().read().classes()

    with desk.corrections_file().edit() as corrections:
        corrections.decide(audit[0].row, None, "audit")
    assert {row["split"] for row in answer(desk, picked + audit[1:]).values()} == {"train"}

    session = session_of(desk, 5)
    replacement = session.waiting("audit", session.file.read())
    assert len(replacement) == 1
    assert not any(item.row.label for item in session.queues["label"])
    documents = answer(desk, replacement)
    audited = set(desk.prepared("reviewed.json")["audited"])
    assert audited == {item.row.key for item in audit[1:] + replacement}
    held_out = {
        key: row["split"] for key, row in documents.items() if row["label"] and row["split"] != "train"
    }
    assert set(held_out.values()) == {"validation", "test"}
    assert held_out.keys() <= audited


def test_the_label_queue_ends_only_when_every_row_was_offered(desk):
    session = session_of(desk, 40)
    while session.has_more("label"):
        session.draw("label")
    keys = [item.row.key for queue in session.queues.values() for item in queue]
    assert sorted(keys) == sorted(session.file.dataset.rows)


def test_audits_count_from_a_sheet_that_has_only_keys_and_answers(desk, told):
    session = session_of(desk, NEEDED)
    items = session.queues["label"] + session.queues["audit"]
    desk.read([{"key": item.row.key, "correct_label": TRUTH[item.row.text]} for item in items])
    desk.prepare()
    assert desk.prepared("reviewed.json")["audited"] == sorted(item.row.key for item in items[NEEDED:])
    assert f"Corrections: {NEEDED} labelled, {NEEDED} audited," in told.text
