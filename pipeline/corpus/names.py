"""The names that people give their columns, most telling first, in folded form."""

from pipeline.corpus.values import fold

_NAMES = {
    "text": "text 텍스트 document body 본문 content contents 내용 review 리뷰 sentence 문장 "
    "article 기사 message 메시지 inquiry 문의 question 질문 comment 댓글 후기 tweet "
    "utterance 발화 문서 description abstract 원문 의견",
    "label": "label labels 라벨 레이블 class target 정답 category 카테고리 분류 유형 범주 sentiment "
    "감정 감성 polarity topic 주제 intent 의도 section 섹션 분야 genre 장르 종류 구분 type "
    "tag 태그 rating stars 평점 별점",
    "title": "title 제목 headline 헤드라인 타이틀 subject",
    "id": "id docid documentid 번호 no 순번 연번 문의번호 접수번호 문서번호 글번호 idx index uid guid",
    "split": "split set subset partition part fold 분할 용도 구분 dataset",
    "date": "date 날짜 일자 일시 datetime timestamp published publishedat createdat "
    "created time 작성일 등록일 접수일",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}
_ALL = {name for names in NAMES.values() for name in names}


def rank(column: str, role: str) -> int | None:
    """How well a column's name fits a role, 0 being best. `문의 내용` and `review_text` fit by their ends."""
    names, name = NAMES[role], fold(column)
    if name in names:
        return names.index(name)
    if role in ("id", "split") or name in _ALL:
        return None
    stem = name.removesuffix("name").removesuffix("명")
    return next((len(names) + place for place, known in enumerate(names) if stem.endswith(known)), None)


def is_listed(column: str) -> bool:
    return fold(column) in _ALL


def is_known(column: str) -> bool:
    """Whether it is a listed name, or a short one that ends in a listed name."""
    return is_listed(column) or (len(column.split()) <= 2 and any(rank(column, r) is not None for r in NAMES))
