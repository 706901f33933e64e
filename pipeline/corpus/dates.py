"""Dates in their usual spellings, as seconds since 1970."""

import re
import warnings
from datetime import UTC, datetime, timedelta

from pipeline.base.errors import MunseoError

_YEAR_LAST = re.compile(r"(\d{1,2})[-./] ?(\d{1,2})[-./] ?(?:\d{4}|\d\d)(?!\d)")
_SHORT_YEAR_FIRST = re.compile(r"\d\d(?:년|\. ?\d{1,2}\. ?\d{1,2}\.)")
_SHORT_DATE = re.compile(r"(\d\d)[-./] ?\d{1,2}[-./] ?(\d\d)(?!\d)")
_SPELLINGS = [
    (re.compile(r"\(?[월화수목금토일]요일\)?|\([월화수목금토일]\)"), " "),
    (re.compile(r"^(\d{4}) ?[.년] ?(\d{1,2}) ?[.월] ?(\d{1,2}) ?[.일]?"), r"\1-\2-\3 "),
    (re.compile(r"(\d+)시 ?(?:(\d+)분)? ?(?:(\d+)초)?"), lambda m: f"{m[1]}:{m[2] or 0:0>2}:{m[3] or 0:0>2}"),
    (re.compile(r"오전 ?([\d:]+)"), r"\1 AM"),
    (re.compile(r"오후 ?([\d:]+)"), r"\1 PM"),
    (re.compile("오전"), "AM"),
    (re.compile("오후"), "PM"),
    (re.compile(r"(?:GMT|UTC)(?=[-+]\d)"), ""),  # dateutil reads GMT+9 as POSIX does: nine hours behind
]
_ZONES = {"KST": 9, "JST": 9, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_EXCEL_EPOCH = datetime(1899, 12, 30)


def parse_dates(values: list[str], day_first: bool | None) -> list[float | None]:
    """None for a value that is no date. The column as a whole settles whether the day comes first."""
    if day_first is None:
        if _short_year_comes_first(values):
            values = [f"20{value}" if _SHORT_DATE.match(value) else value for value in values]
        day_first = _day_comes_first(values)
    return [_seconds(value, day_first) for value in values]


def _short_year_comes_first(values: list[str]) -> bool:
    """Whether 26.01.31 is in 2026, as in Korea. Such a column begins with few years, and ends with many days."""
    dates = [match for value in values if (match := _SHORT_DATE.match(value))]
    firsts, lasts = {int(date[1]) for date in dates}, {int(date[2]) for date in dates}
    return len(firsts) < len(lasts) and min(firsts) > 12


def _day_comes_first(values: list[str]) -> bool:
    pairs = [m for value in values if not _SHORT_YEAR_FIRST.match(value) and (m := _YEAR_LAST.match(value))]
    days = any(int(pair[1]) > 12 for pair in pairs)
    months = any(int(pair[2]) > 12 for pair in pairs)
    if pairs and days == months:
        raise MunseoError(
            f"The dates, such as {pairs[0].string}, could have the day or the month first.",
            "Set `split.day_first` to true or false, or write them as 2024-02-01.",
        )
    return days


def _seconds(value: str, day_first: bool) -> float | None:
    try:
        moment = _parse(value, day_first)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, Warning):
        return None


def _parse(value: str, day_first: bool) -> datetime:
    if re.fullmatch(r"\d{5}(?:\.\d+)?", value):
        return _EXCEL_EPOCH + timedelta(days=float(value))
    if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", value):
        return datetime.fromtimestamp(float(value) / (1000 if float(value) > 1e11 else 1), UTC)
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        pass
    from dateutil import parser

    if _SHORT_YEAR_FIRST.match(value):
        value = "20" + value
    for pattern, replacement in _SPELLINGS:
        value = pattern.sub(replacement, value)  # type: ignore[call-overload]
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # dateutil only warns of a time zone that it does not know
        moment = parser.parse(
            value,
            default=datetime(4, 1, 1),
            dayfirst=day_first and bool(_YEAR_LAST.match(value)),
            tzinfos={zone: hours * 3600 for zone, hours in _ZONES.items()},
        )
    if moment.year == 4:
        raise ValueError("no year")
    return moment
