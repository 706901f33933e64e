import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.boilerplate import strip_news_boilerplate
from pipeline.text.clean import clean, clean_all
from pipeline.text.settings import CleanSettings

ALL = CleanSettings(boilerplate=True, mask_emails=True, mask_phones=True)
NONE = CleanSettings(html=False, whitespace=False, repeats=0, mask_resident_numbers=False)
KOREAN = "시는 내년 예산안을 발표했다.\n한 기자가 이유를 물었다."
ENGLISH = "The council passed the budget.\nBy Monday it was law."


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("one<br /><br />two <B>bold</B>", "one\ntwo bold"),
        ('<p class="x">a</p><script>if (a<b) x()</script><!-- note -->b', "a\nb"),
        ("Tom &amp;amp; Jerry&#39;s&nbsp;&lt;b&gt;", "Tom & Jerry's <b>"),
        (" a \u3000 b\r\n\r\n c ", "a b\nc"),
        ("ㅋㅋㅋㅋㅋㅋ soooooo!!!!! 1000000원", "ㅋㅋㅋ sooo!!! 1000000원"),
        ("메일은kim.a@example.com으로", "메일은[EMAIL]으로"),
        ("010-0000-0000로, 01000000000, (02) 000-0000, 1588-0000", "[PHONE]로, [PHONE], [PHONE], [PHONE]"),
        ("+82 10-0000-0000 or (212) 555-0100", "[PHONE] or [PHONE]"),
        ("900101-1000000입니다 900101-2******", "[RRN]입니다 [RRN]"),
    ],
)
def test_steps(raw, cleaned):
    assert clean(raw, ALL) == cleaned
    assert clean(raw, NONE) == raw.replace("\r\n", "\n")


@pytest.mark.parametrize(
    "text",
    [
        "영화 <기생충>과 <I am Sam>, <A Team>, a < b > c <3",
        "page?a=1&copy=2; R&D; AT&T",
        "2024-03-15, 1592-1598, 1,000,000원, 주문 20240315-0001234, 송장 6099123456789",
    ],
)
def test_look_alikes_stay(text):
    assert clean(text, ALL) == text


@pytest.mark.parametrize(
    ("top", "body", "tail"),
    [
        ("(서울=가람뉴스) 홍길동 기자 = ", KOREAN, "\nhong@example.com\n(끝)"),
        ("[가람일보 홍길동 기자] ", KOREAN, "\n<저작권자 ⓒ 가람일보, 무단 전재 및 재배포 금지>"),
        ("", KOREAN, " 홍길동 기자 hong@example.com ⓒ 가람일보 무단전재 금지"),
        ("홍길동 기자\n", KOREAN, "\n가람일보 콘텐츠의 무단 전재 및 재배포를 금지합니다."),
        ("By Jane Doe, Staff Writer\n", ENGLISH, "\nCopyright 2024 Example News. All rights reserved."),
        ("LONDON (Reuters) - ", ENGLISH, " (Reporting by Jane Doe; Editing by John Doe)"),
        ("", "법원은 무단 전재를 금지한다고 밝혔다.", ""),
        ("", "They argued over copyright 2024 being the year it lapsed.", ""),
        ("", "오늘 발표가 있었다.\n질문하는 기자", ""),
    ],
)
def test_boilerplate(top, body, tail):
    assert strip_news_boilerplate(top + body + tail) == body


@given(st.text())
def test_any_text_comes_out_tidy(text):
    cleaned = clean(text, CleanSettings())
    assert cleaned == cleaned.strip() and "  " not in cleaned and "\n\n" not in cleaned


@pytest.mark.parametrize("piece", ["<a ", "<!--", "<script>", "&amp", "a", "1", "가 ", "a@", "<a b='", "©"])
def test_time_is_linear(piece):
    start = time.process_time()
    clean(piece * 50_000, ALL)
    assert time.process_time() - start < 2


PIECES = [
    "가",
    "ㅋ",
    "ㅋㅋㅋ",
    ".",
    "...",
    " ",
    "a",
    "1",
    "0101",
    "-",
    "\n",
    "<br>",
    "&amp;",
    "a@b.co",
    "😀",
    "\u200b",
    "\0",
    "“",
]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=8, max_size=12),
    st.builds(CleanSettings, repeats=st.integers(0, 4), mask_phones=st.booleans(), mask_emails=st.booleans()),
)
def test_cleaning_many_texts_at_once_changes_no_result(texts, settings):
    for batch in (texts, [text.replace("\0", "") for text in texts]):
        assert clean_all(batch, settings) == [clean(text, settings) for text in batch]


def test_every_letter_is_cleaned_the_same_at_once():
    texts = [f"e{chr(code) * 5}가" for code in range(1, 0xE000)]
    assert clean_all(texts, CleanSettings()) == [clean(text, CleanSettings()) for text in texts]


def test_masks_find_full_width_letters_and_digits_and_leave_the_rest_as_typed():
    raw = "ＶＩＰ ９００１０１－１２３４５６７, ０１０-１２３４-５６７８로, ａｂ＠ｅｘａｍｐｌｅ．ｃｏｍ ３번"
    assert clean(raw, ALL) == "ＶＩＰ [RRN], [PHONE]로, [EMAIL] ３번"
