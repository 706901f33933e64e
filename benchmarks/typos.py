"""How much accuracy HAN loses on NSMC, with jamo vectors and with word2vec, when the test text is damaged.

A typo swaps one jamo of a syllable for a neighbouring key or a sound-alike.
No such noise is added in training.
"""

import random
import re
from collections.abc import Callable

from benchmarks.classifier_data import classifier_arguments, corpus
from benchmarks.classifiers import GROUPS, parse_run, place, train
from benchmarks.corpora import WORK, splits
from benchmarks.measure import print_table
from pipeline.base.files import read_json, write_json
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor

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
    parser = classifier_arguments(__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--prepare-only", action="store_true", help="tokenize the damaged text, which needs Java"
    )
    parser.set_defaults(keep_models=True)
    options = parser.parse_args()
    folder, path = corpus("nsmc", options), WORK / "typos.json"
    test = splits(folder)[2].take(range(_DOCUMENTS))
    if not path.exists():
        rng, tokenize = random.Random(0), TextProcessor.load(folder).tokenizer.tokenize
        write_json(
            path,
            {name: tokenize([harm(text, rng) for text in test.texts]) for name, harm in DAMAGE.items()},
            indent=None,
        )
    if options.prepare_only:
        return
    damaged = [Documents.of(test.texts, tokens, test.labels) for tokens in read_json(path).values()]
    rows = []
    for run in GROUPS["nsmc"]:
        if not place(run, 0, "models").exists():
            train(run, 0, options)
        _, kind, _, settings = parse_run(run, 0)
        model = kind.load(place(run, 0, "models"), settings)
        model.use_device(options.device)
        clean, *others = map(model.score, damaged)
        rows.append(
            [run, f"{clean:.4f}", *(f"{score:.4f} ({100 * (score - clean):+.1f})" for score in others)]
        )
    print_table([f"First {_DOCUMENTS:,} test reviews", *DAMAGE], rows)


if __name__ == "__main__":
    main()
