"""Mark the last report as out of date when a run fails, since the report stage then never runs.

The marked files differ from dvc.lock, so the next run that ends well replaces them.
"""

import re
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

from pipeline.base.files import read_json, write_json, write_text
from pipeline.report.phrases import Phrase, say

_NOTICE = re.compile(r'<aside id="failure".*?</aside>', re.DOTALL)
_MAX_REASON = 500  # characters


class Failure(TypedDict):
    """As summary.json holds it."""

    date: str
    stages: dict[str, str]
    """The error of each stage that failed."""


def now() -> str:
    """The local time in ISO 8601, with its offset from UTC."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def shown_date(date: str) -> str:
    """Format what `now` returned for a reader."""
    return datetime.fromisoformat(date).strftime("%Y-%m-%d %H:%M %Z")


def failure_text(failure: Failure) -> Phrase:
    """Say that the last run failed, when, and why."""
    errors = " ".join(f"{stage}: {reason[:_MAX_REASON]}" for stage, reason in failure["stages"].items())
    return say(
        "The last run failed, at {}. These results are from before it. {}",
        "마지막 실행({})이 실패했습니다. 아래는 그 이전의 결과입니다. {}",
        shown_date(failure["date"]),
        errors,
    )


def last_failure(summary: list[dict[str, Any]]) -> Failure | None:
    """The failure that the entries of summary.json are marked with, if any."""
    return summary[0].get("last_run_failed") if summary else None


def mark_failed(reports: Path, failure: Failure) -> list[Path]:
    """Put a failure into index.html and summary.json, in place of any earlier one.

    Returns:
        The files that were changed. Before the first report there are none.
    """
    page, summary = reports / "index.html", reports / "summary.json"
    if not (page.exists() and summary.exists()):
        return []
    notice = f'<aside id="failure" class="warning bad">{failure_text(failure).markup("span")}</aside>'
    unmarked = _NOTICE.sub("", page.read_text(encoding="utf-8"))
    write_text(page, unmarked.replace("</h1>", f"</h1>{notice}", 1))
    write_json(summary, [{**entry, "last_run_failed": failure} for entry in read_json(summary)])
    return [page, summary]
