"""How much accuracy models lose on NSMC when the test text is damaged.

A typo swaps one jamo of a syllable for a neighbouring key or a sound-alike.
No such noise is added in training.
"""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pipeline
from benchmarks.corpora import arguments, splits, tokenized
from benchmarks.measure import print_table

_INITIALS, _VOWELS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ", "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"
_FINALS = " ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"
# Neighbours within a string are confused: rows of the 2-set keyboard, shifted keys, and sound-alikes.
_CONFUSED = [
    "ㅂㅈㄷㄱㅅ",
    "ㅁㄴㅇㄹㅎ",
    "ㅋㅌㅊㅍ",
    "ㅛㅕㅑㅐㅔ",
    "ㅗㅓㅏㅣ",
    "ㅠㅜㅡ",
    "ㅂㅃ",
    "ㅈㅉ",
    "ㄷㄸ",
    "ㄱㄲ",
    "ㅅㅆ",
    "ㅒㅖㅔ",
    "ㅚㅙㅞ",
    "ㅢㅣ",
    "ㄴㄶ",
    "ㅂㅄ",
]
_TYPO_RATE, _SPACE_LOSS = 0.1, 0.5
_DOCUMENTS = 10_000


def typos(text: str, rng: random.Random) -> str:
    def mistype(syllable: re.Match[str]) -> str:
        code = ord(syllable[0]) - 0xAC00
        slots = [(_INITIALS, code // 588, 588), (_VOWELS, code // 28 % 21, 28), (_FINALS, code % 28, 1)]
        shifts = [
            (letters.index(other) - index) * stride
            for letters, index, stride in slots
            for row in _CONFUSED
            if (at := row.find(letters[index])) >= 0
            for other in row[max(at - 1, 0) : at] + row[at + 1 : at + 2]
            if other in letters
        ]
        return (
            chr(ord(syllable[0]) + rng.choice(shifts))
            if shifts and rng.random() < _TYPO_RATE
            else syllable[0]
        )

    return re.sub("[가-힣]", mistype, text)


def lost_spaces(text: str, rng: random.Random) -> str:
    return re.sub(" ", lambda _: "" if rng.random() < _SPACE_LOSS else " ", text)


DAMAGE: dict[str, Callable[[str, random.Random], str]] = {
    "clean": lambda text, rng: text,
    "typos in 10% of syllables": typos,
    "half the spaces lost": lost_spaces,
    "both": lambda text, rng: lost_spaces(typos(text, rng), rng),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="folders of models trained on NSMC")
    options = parser.parse_args()
    test, rng = splits(tokenized("nsmc", options.data_dir))[2].take(range(_DOCUMENTS)), random.Random(0)
    damaged = [[harm(text, rng) for text in test.texts] for harm in DAMAGE.values()]

    def row(folder: Path) -> list[str]:
        model = pipeline.load(folder)
        clean, *others = (
            model.model.score(replace(model.text(texts), labels=test.labels)) for texts in damaged
        )
        return [
            folder.name,
            f"{clean:.4f}",
            *(f"{score:.4f} ({100 * (score - clean):+.1f})" for score in others),
        ]

    print_table([f"First {_DOCUMENTS:,} test reviews", *DAMAGE], map(row, options.models))


if __name__ == "__main__":
    main()
