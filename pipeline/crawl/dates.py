"""Dates as Korean and English pages and feeds write them."""

import re
from datetime import date
from email.utils import parsedate

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:일|st|nd|rd|th)?"
_MONTH = (
    r"(?P<month>(?<!\d)\d\d?(?= ?월)|\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?"
    r"|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b)(?: ?월|\.)?"
)
_FORMS = [
    re.compile(form, re.I)
    for form in (
        rf"{_YEAR}\s*[-./년]\s*(?P<month>\d\d?)\s*[-./월]\s*(?P<day>\d\d?)일?",  # 2024년 5월 30일
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",  # 20240530
        rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",  # 30 May 2024, 30 5월 2024
        rf"{_MONTH} ?{_DAY},? (?:[\d:]{{5,8}} (?:[A-Z]{{3}} )?)?{_YEAR}",  # May 30, 2024; 5월 30 11:40 KST 2024
        rf"^[월화수목금토일](?:요일)?, {_DAY} (?P<month>\d\d?) {_YEAR}",  # 목, 30 5 2024
    )
]
# What may stand beside a date on a line of its own: a label, the weekday, the time and its zone.
_BESIDE_A_DATE = re.compile(
    r"(?i:\b(?:published|posted|updated|last|on|at|[ap]\.?m|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|mon|tue|wed|thu|fri|sat|sun)\b)|\b[A-Z]{1,3}T\b|\bUTC\b|오전|오후|[월화수목금토일](?:요일)?|\d\d?:\d\d(?::\d\d)?|\W"
)


def iso_date(text: str | None) -> str | None:
    """The day, in the writer's time zone, in `2024-05-30T11:40`, `2024년 5월 30일`, `May 30, 2024` or an RSS date."""
    text = " ".join((text or "").split())
    try:
        if rfc_822 := parsedate(text.replace("Sept ", "Sep ")):
            return date(*rfc_822[:3]).isoformat()
        found = _find_date(text)
        if not found:
            return None
        month = found["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        return date(int(found["year"]), number, int(found["day"])).isoformat()
    except (ValueError, OverflowError):
        return None


def is_timestamp(line: str) -> bool:
    """Whether the line is a date and nothing else, such as `Posted on March 4, 2031 at 9:00 AM`."""
    found = _find_date(line) if len(line) <= 80 else None
    return found is not None and not _BESIDE_A_DATE.sub("", line.replace(found[0], " "))


def _find_date(text: str) -> re.Match[str] | None:
    """The leftmost date in any of the forms."""
    matches = filter(None, (form.search(text) for form in _FORMS))
    return min(matches, key=lambda found: found.start(), default=None)
