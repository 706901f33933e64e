import logging
import re

from pipeline.base import console


def test_a_log_gets_progress_as_lines_and_only_from_slow_work(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "munseo")
    with console.progress("Quick", 4) as advance:
        advance(4)
    assert caplog.messages == []
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", 1e-9)
    with console.progress("읽기 {0} 100%", 4, done=1) as advance:
        advance(1)
    with console.progress("Rows") as advance:
        advance(1200)
    assert re.fullmatch(r"읽기 \{0\} 100%: 50%, [\d:]+ left", caplog.messages[0])
    assert caplog.messages[1:] == ["Rows: 1,200"]
