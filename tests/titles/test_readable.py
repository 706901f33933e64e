import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.titles.dangling import trimmed
from pipeline.titles.marks import capitalized, tidy, unmatched
from pipeline.titles.pointer.lexicon import Title, TitleVocabulary
from pipeline.titles.pointer.readable import Detokenizer
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.titles.pointer.source import read_source
from tests.titles.news import tokenize


def speller(text, sentences, words=()):
    return Detokenizer(
        read_source(text, sentences, TitleSettings()), TitleVocabulary(list(words), list(words), [], 10)
    )


def test_the_bodys_spacing_overrules_the_guess():
    sentences = [["산림청", "은", "사유", "림", "742", "ha", "를", "매수", "한다", "."]]
    detokenize = speller("산림청은 사유림 742ha를 매수한다.", sentences, [","])
    assert (
        detokenize(["산림청", ",", "사유", "림", "742", "ha", "매수"], [True] * 7)
        == "산림청, 사유림 742ha 매수"
    )


def test_a_footnote_mark_is_left_behind():
    tokens = ["교육", "(", "TVET", "*)", "3", "*", "4"]
    assert speller("교육(TVET*) 3*4", [tokens])(tokens, [True] * 7) == "교육(TVET) 3*4"


def test_a_name_cut_in_two_is_noticed():
    detokenize = speller("영주박물관이 행선지를", [["영", "주", "박물관", "이", "행선", "지", "를"]])
    titles = (["주", "박물관"], ["박물관", "행선"], ["영", "주", "박물관", "행선", "지"], ["박물관"])
    assert [detokenize.breaks_a_word(t, [True] * len(t)) for t in titles] == [True, True, False, False]
    detokenize = speller("12m 버디", [["12", "m", "버디"]])
    assert detokenize.breaks_a_word(["버디", "12"], [True, True])
    assert not detokenize.breaks_a_word(["버디", "12", "m"], [True, True, True])


def test_a_modifier_or_particle_without_what_it_leans_on_is_noticed():
    body = (
        "공관 에 알리고 가용 가능한 헬기 를 모두 보내 어 조기 에 끄기 위 한 논의 를 하고 또 뒤 이어 진화 회의"
    )
    detokenize = speller(body, [body.split()])
    titles = (
        "가용 가능한 진화",
        "공관 에 회의",
        "가용 가능한 헬기",
        "조기 에 끄기 위 한 회의",
        "헬기 에 회의",
    )
    assert [detokenize.strands_a_word(title.split()) for title in titles] == [True, True, False, False, False]


def test_english_gets_its_case_back_and_numbers_never_merge():
    text = "Sales of the iPod rose 12 points in 2004, the BBC said. It's true."
    detokenize = speller(text, tokenize([text])[0], ["sales"])
    title = detokenize(["bbc", "ipod", "sales", "2004", "12"], [False] * 5)
    assert title == "BBC iPod sales 2004 12"
    assert [capitalized(t) for t in ("iPod sales", "'big' day", "10m fine")] == [
        "iPod sales",
        "'Big' day",
        "10m fine",
    ]


def test_a_title_without_its_punctuation_keeps_its_gaps():
    title = Title.read("한·미 회담을", ["한", "·", "미", "회담", "을"], punctuation=False)
    assert (title.tokens, title.spaced) == (["한", "미", "회담", "을"], [False, True, True, False])


@pytest.mark.parametrize(
    ("raw", "mended"),
    [
        ("「고용보험법 입법예고(10.2.)", "고용보험법 입법예고(10.2.)"),
        ("환경부(장관, 누리집 개설,", "환경부 장관, 누리집 개설"),
        ("별별상회'를 운영 ()", "별별상회를 운영"),
        ("정원식물'로 '억새", "정원식물로 억새"),
        ("'25년 '별별상회' 운영", "'25년 '별별상회' 운영"),
        ("Players' union says it's 'over'", "Players' union says it's 'over'"),
    ],
)
def test_marks_are_balanced(raw, mended):
    assert tidy(raw) == mended


@given(st.text("()「」'\" ,가s2", max_size=14))
def test_mending_leaves_no_mark_alone_and_keeps_every_letter(raw):
    assert not unmatched(tidy(raw))
    assert list(filter(str.isalnum, tidy(raw))) == list(filter(str.isalnum, raw))


def test_nothing_dangles():
    tokens = [",", "를", "예산", "의", "편성", "을", "위한", "·"]
    assert tokens[trimmed(tokens)] == ["예산", "의", "편성"]
    assert trimmed(["deficit", "is", "$"]) == slice(0, 1)
