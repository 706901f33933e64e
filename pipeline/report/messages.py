"""Korean for what other stages write in English: their messages, and the names of their counts."""

from pipeline.base.messages import JOINED, Message
from pipeline.report.korean import data, models, promotion, reading, service
from pipeline.report.phrases import Phrase

KOREAN = data.KOREAN | models.KOREAN | promotion.KOREAN | reading.KOREAN | service.KOREAN
_TERMS = {
    "train": "학습",
    "validation": "검증",
    "test": "테스트",
    "out-of-fold": "교차 검증",
    "transductive": "트랜스덕티브",
    "seeds": "시드",
    "folds": "폴드",
    "first sentence": "첫 문장",
    "labelled": "레이블 있음",
    "unlabelled": "레이블 없음",
    "characters": "글자",
    "words": "단어",
    "min": "최소",
    "median": "중앙값",
    "max": "최대",
    "dropped": "제거됨",
    "duplicate": "중복",
    "copies": "완전 중복",
    "near copies": "유사 중복",
    "exact": "완전 일치",
    "near": "유사",
    "similarity": "유사도",
}


def translated(text: str) -> Phrase:
    """Give a message in both languages.

    A plain string is shown as it is. So is a message whose id only an earlier release had.
    """
    return Phrase(str(text), _korean(text))


def _korean(text: str) -> str:
    if not isinstance(text, Message):
        return text
    if text.id == JOINED:
        return str(text.values["separator"]).join(map(_korean, text.values["parts"]))
    if text.id not in KOREAN:
        return str(text)
    values = {
        name: _korean(value) if isinstance(value, str) else value for name, value in text.values.items()
    }
    return KOREAN[text.id].format(**values)


def term(key: str) -> Phrase:
    """The name of a part, a method or a count, from its key in a stored record."""
    words = key.replace("_", " ")
    return Phrase(words, _TERMS.get(words, words))
