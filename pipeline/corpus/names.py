"""The names that people give their columns, most telling first, in folded form."""

import re
from collections.abc import Container, Iterable

from pipeline.corpus.values import fold

_NAMES = {
    "text": "text 텍스트 document body 본문 content contents 내용 review 리뷰 sentence 문장 "
    "article 기사 message 메시지 inquiry 문의 question 질문 comment 댓글 후기 tweet "
    "utterance 발화 문서 description abstract 원문 의견",
    "label": "label labels 라벨 레이블 class target 정답 category 카테고리 분류 유형 범주 sentiment "
    "감정 감성 polarity topic 주제 intent 의도 section 섹션 분야 genre 장르 종류 구분 choices type "
    "tag 태그 rating stars 평점 별점",
    "title": "title 제목 headline 헤드라인 타이틀 subject",
    "id": "id docid documentid 번호 no 순번 연번 문의번호 접수번호 문서번호 글번호 idx index uid guid",
    "split": "split set subset partition part fold 분할 용도 구분 dataset",
    "date": "date 날짜 일자 일시 datetime timestamp published publishedat createdat "
    "created time 작성일 등록일 접수일",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}
_ALL = {name for names in NAMES.values() for name in names}
_BODY_NAMES = ("text", "body", "content", "contents", "article", "본문", "내용", "원문", "기사")
_LEVEL_HEADER = re.compile(r"(?P<prefix>.*?)(?:분류|카테고리|유형|category|level)(?P<number>\d?)명?")
_LEVEL_PREFIXES = ("상위", "대", "1차", "", "중", "2차", "소", "3차", "하위", "sub", "세", "세부", "4차")
"""From the top level down."""


def rank(column: str, role: str) -> int | None:
    """How well a column's name fits a role, 0 being best. `문의 내용` and `review_text` fit by their ends."""
    names = NAMES[role]
    name = fold(column)
    if name in names:
        return names.index(name)
    if role in ("id", "split") or name in _ALL:
        return None
    stem = name.removesuffix("name").removesuffix("명")
    return next((len(names) + place for place, known in enumerate(names) if stem.endswith(known)), None)


def by_rank(columns: Iterable[str], role: str, last: Container[str]) -> list[str]:
    """The columns whose names fit a role, the best first. Those in `last` come after all others."""
    ranks = {column: place for column in columns if (place := rank(last_step(column), role)) is not None}
    return sorted(ranks, key=lambda column: (column in last, ranks[column]))


def usual_levels(columns: Iterable[str]) -> list[str]:
    """The columns that are named like levels of a tree, such as 대분류 and 소분류, from the top level down."""
    depths = {
        column: (_LEVEL_PREFIXES.index(match["prefix"]), match["number"])
        for column in columns
        if (match := _LEVEL_HEADER.fullmatch(fold(column))) and match["prefix"] in _LEVEL_PREFIXES
    }
    return sorted(depths, key=depths.__getitem__)


def last_step(column: str) -> str:
    """The name at the end of a path such as `meta.label`."""
    return column.rsplit(".", 1)[-1] or column


def starts_as_text(column: str) -> bool:
    """Whether the name begins with a name for the text, as `문의 내용` and `question_body` do."""
    return fold(last_step(column)).startswith(tuple(NAMES["text"]))


def is_listed(column: str) -> bool:
    """Whether it is one of the names above, or the plural of one for the text."""
    return fold(column) in _ALL or fold(column).removesuffix("s") in NAMES["text"]


def is_body_name(column: str) -> bool:
    """Whether it names a document's own text, and could not be a remark on a whole file."""
    return fold(last_step(column)).endswith(_BODY_NAMES)


def is_known(column: str) -> bool:
    """Whether it is a listed name, or a short one that ends in a listed name."""
    return is_listed(column) or (len(column.split()) <= 2 and any(rank(column, r) is not None for r in NAMES))
