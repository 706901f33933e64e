import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.metrics.rouge import is_word
from pipeline.titles.tags import Tags
from tests.titles.news import documents

BODY = "[현장] 정부는 기획 회의에서 '기생충' 예산을 늘렸다. 주말 과학 교실도 연다."


@pytest.mark.parametrize(
    ("title", "stripped"),
    [
        ("[역사 한 장면] [단독]정부, 예산 확대 (종합)", "정부, 예산 확대"),
        ("[기획] 정부, 예산 확대", "정부, 예산 확대"),  # the body has the word, but by chance
        ("Acme Inc<ACM>1st quarter", "Acme Inc 1st quarter"),
        ("[현장] <기생충> 예산 확대", None),
        ("[주말 과학 교실] 예산 확대", None),
        ("유럽연합(EU)과 예산 확대", None),
        ("[부고]", None),
    ],
)
def test_a_tag_stays_only_where_the_body_gives_ground_for_it(title, stripped):
    assert Tags().strip(title, BODY) == (stripped or title)


def test_stock_phrases_are_learned_and_subjects_are_not():
    forms = [
        "오늘의 경제 {n}: {t}",
        "뉴스 한입 {t}",
        "{t} - 가람일보",
        "美, {t}",
        "美 {t}",
        "{t} 美 우려",
        "정부: {t}",
    ]
    plain = [
        f"{word} 예산 확대"
        for word in ["도로", "철도", "항만", "공항", "학교", "병원", "주택", "하천", "산림", "농지", "국방"]
    ]
    titles = [form.format(n=n, t=title) for form in forms for n, title in enumerate(plain)]
    given = documents([f"정부는 미국처럼 {title}를 밝혔다." for title in plain] * len(forms), titles)
    stripped = Tags.learn(given).strip_all(given)
    assert stripped.titles == plain * 3 + titles[3 * len(plain) :]
    assert stripped.title_tokens == documents(given.texts, stripped.titles).title_tokens


@given(st.text("[]()<>: 가나a1", max_size=16))
def test_stripping_leaves_a_word_and_adds_no_letter(title):
    stripped = Tags(frozenset({"가:"})).strip(title, "나")
    remaining = iter(title)
    assert is_word(stripped) == is_word(title)
    assert all(letter in remaining for letter in stripped.replace(" ", ""))
