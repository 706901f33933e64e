"""Hangul syllables as three jamo each: initial, vowel and final (Park et al. 2018)."""

from functools import cache
from itertools import product

INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"
VOWELS = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"
FINALS = "ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"

FILLER = "\ufdd0"
"""Stands in an empty slot. The paper writes `e`; Unicode keeps this code point out of text."""


@cache
def _slots() -> dict[int, str]:
    syllables = product(INITIALS, VOWELS, FILLER + FINALS)
    return {
        **{ord("가") + i: "".join(jamo) for i, jamo in enumerate(syllables)},
        **{ord(final): FILLER * 2 + final for final in FINALS},
        **{ord(initial): initial + FILLER * 2 for initial in INITIALS},  # wins where a consonant can be both
        **{ord(vowel): FILLER + vowel + FILLER for vowel in VOWELS},
    }


@cache
def _characters() -> dict[str, str]:
    return {slots: chr(code) for code, slots in _slots().items()}


def decompose(text: str) -> str:
    """Three symbols for each syllable or lone jamo of NFC text. Any other character stays as it is."""
    return text.translate(_slots())


def compose(jamo: str) -> str:
    """The text that `decompose` was given."""
    characters, at = [], 0
    while at < len(jamo):
        hangul = _characters().get(jamo[at : at + 3])
        characters.append(hangul or jamo[at])
        at += 3 if hangul else 1
    return "".join(characters)
