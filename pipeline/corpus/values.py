"""What cells and names mean, however they were typed."""

import json
import math
import re
import unicodedata
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from pipeline.base.encoding import decode
from pipeline.text.normalize import normalize

PARTS = ("train", "validation", "test")

_PART_NAMES = {
    name: part
    for part, names in {
        "train": "train training trn tr trainset trainingset 학습 학습용 훈련 훈련용 학습데이터 훈련데이터",
        "validation": "validation valid val dev development devset validate validationset 검증 검증용 개발",
        "test": "test testing tst te testset holdout eval evaluation 테스트 테스트용 시험 평가 평가용",
    }.items()
    for name in names.split()
}
# As words of a file's name these are usually something else: 강의_평가.csv, reviews_tr.csv.
_ONLY_IN_CELLS = {"tr", "te", "평가", "시험", "개발", "development", "evaluation"}
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?%?")
_CODE = re.compile(r"https?://\S+|\S+@\S+|[A-Za-z_/-]*\d[\w/.-]*", re.ASCII)
_DATE = re.compile(r"\d{1,4} ?[-./년] ?\d{1,2} ?[-./월] ?\d{1,4}[\d\s:.,+TZAPM오전후일시분초-]*")
_TIME_ZONE = re.compile(r"(?<=[\d\s])(?:GMT|UTC|[A-Z]{1,3}[SDE]T)(?:[-+][\d:]+)?$")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without case, spaces or punctuation: ` Review_Text` and `review text` are one."""
    name = unicodedata.normalize("NFKC", normalize(name)).casefold()
    return re.sub(r"[\W_]", "", name) or name.strip()


def readable(name: str) -> str:
    """A file's name or an argument as it was meant, whatever the locale: Korean Windows leaves CP949."""
    return normalize(decode(name.encode("utf-8", "surrogateescape"), errors="replace"))


def as_text(value: Any) -> str:
    """A cell as text. A list of texts is one on each line, and other nested data is JSON."""
    if type(value) is str:
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat(" ") if isinstance(value, datetime) else value.isoformat()
    if isinstance(value, list) and _holds_only_text(value):
        return "\n".join(map(as_text, value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def is_structure(value: Any) -> bool:
    """Whether a cell is nested data that is neither text nor a plain list."""
    if isinstance(value, list):
        return any(isinstance(item, list | dict) for item in value) and not _holds_only_text(value)
    return isinstance(value, dict)


def _holds_only_text(items: list[Any]) -> bool:
    return all(isinstance(item, str) or (isinstance(item, list) and _holds_only_text(item)) for item in items)


@lru_cache(maxsize=4096)
def as_name(text: str) -> str:
    """A label or a group: trimmed, and `1.0` is `1`. `NA` and `007` stay as typed."""
    name = " ".join(normalize(text).split())
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name


def is_figure(text: str) -> bool:
    """Whether a cell is a number or a date, and so neither a document nor a column's name."""
    return bool(_NUMBER.fullmatch(text) or _DATE.fullmatch(_TIME_ZONE.sub("", text)))


def is_code(text: str) -> bool:
    """Whether a cell is a number, a date, an address or a code such as `A-102`, and so not prose.

    Stored row keys depend on this, so what it accepts must not change.
    """
    return bool(_NUMBER.fullmatch(text) or _DATE.fullmatch(text) or _CODE.fullmatch(text))


def part_named(value: str) -> str | None:
    """The part that a cell of a split column names."""
    return _PART_NAMES.get(fold(value))


def parts_in_name(name: str) -> set[str]:
    """The parts that the words of a file's or folder's name stand for."""
    words = re.findall(
        r"[A-Z]?[a-z]+|[A-Z]+|[가-힣]+", re.sub(r"(?i)(?<=train)(?=val|dev)", "_", normalize(name))
    )
    return {part for word in words if word.lower() not in _ONLY_IN_CELLS and (part := part_named(word))}


def part_in_name(name: str) -> str | None:
    """The part that a file or folder is named after, as in `ratings_train.txt` or `20news-bydate-test`.

    One that holds train and validation together, such as `train_val`, is train.
    """
    found = parts_in_name(name)
    if found == {"train", "validation"}:
        return "train"
    return found.pop() if len(found) == 1 else None
