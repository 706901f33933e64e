from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.traffic.log import Feedback, Request, log_files, new_file_name, read_log
from pipeline.traffic.writer import LogWriter

NOW = datetime.now(UTC)


def lines(start, count):
    requests = [
        Request(f"{i:05}", NOW, "배송 문의", "m", "1", "배송", 0.9) for i in range(start, start + count)
    ]
    return "".join(request.line() for request in requests).encode()


@given(st.text(), st.sampled_from(["배송", "교환\n환불"]), st.booleans())
def test_any_text_is_read_back(tmp_path_factory, text, label, unsure):
    request = Request("a", NOW, text, "m", "1", label, 0.5, unsure, 0.9, unsure)
    feedback = Feedback(text, NOW, label)
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_bytes((request.line() + feedback.line() + request.line()).encode())
    log = read_log([path])
    assert (log.requests, log.feedback, log.damaged) == ([request], [feedback], [])


def test_the_log_stays_within_its_size_and_keeps_the_newest_lines(tmp_path):
    writer = LogWriter(tmp_path, 30, 0.05, lambda lost: None)
    for start in range(0, 1000, 10):
        assert writer.write(lines(start, 10))
        assert sum(path.stat().st_size for path in log_files(tmp_path)) <= 50_000
    ids = [int(request.id) for request in read_log(log_files(tmp_path)).requests]
    assert len(ids) > 150
    assert set(ids) >= set(range(850, 1000))


def test_old_files_are_deleted_and_other_files_never(tmp_path):
    old, recent = (tmp_path / new_file_name(NOW - timedelta(days=days)) for days in (8, 6))
    others = [tmp_path / "log-mine.jsonl", tmp_path / "notes.txt"]
    for path in (old, recent, *others):
        path.write_bytes(lines(0, 1))
    with LogWriter(tmp_path, 7, 1, lambda lost: None):
        pass
    assert set(tmp_path.iterdir()) == {recent, *others}


def test_a_half_written_last_line_is_passed_over_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(lines(0, 1) + b'{"format": 1}\n[]\n' + lines(1, 2)[:-30])
    log = read_log([path, tmp_path / "rotated away.jsonl"])
    assert (len(log.requests), log.damaged) == (2, ["a.jsonl, line 2", "a.jsonl, line 3"])
    path.write_bytes(b'{"format": 2}\n')
    with pytest.raises(MunseoError, match="Upgrade"):
        read_log([path])


def test_a_folder_that_cannot_be_made_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file" / "log"):
        with pytest.raises(MunseoError, match="folder"), LogWriter(folder, 1, 1, print):
            pass
