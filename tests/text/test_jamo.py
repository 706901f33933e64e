import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.jamo import FILLER, compose, decompose


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("강아지", "ㄱㅏㅇㅇㅏ_ㅈㅣ_"),
        ("ㅋㅠㄳ", "ㅋ___ㅠ___ㄳ"),
        ("3월달에", "3ㅇㅝㄹㄷㅏㄹㅇㅔ_"),
        ("e메일", "eㅁㅔ_ㅇㅣㄹ"),
    ],
)
def test_each_jamo_takes_its_own_slot(text, expected):
    assert decompose(text) == expected.replace("_", FILLER)


def test_every_syllable_splits_as_unicode_says():
    def names(jamo):
        return [unicodedata.name(letter).split()[-1] for letter in jamo]

    for syllable in map(chr, range(ord("가"), ord("힣") + 1)):
        assert names(decompose(syllable).rstrip(FILLER)) == names(unicodedata.normalize("NFD", syllable))


@given(st.text(st.characters(min_codepoint=0xAC00, max_codepoint=0xD7A3) | st.sampled_from("ㅋㄳㅏㅠe3 <😀")))
def test_nothing_is_lost(text):
    assert compose(decompose(text)) == text
