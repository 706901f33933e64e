"""The words that tell one group of texts from the others."""

from collections import Counter
from collections.abc import Sequence
from math import log

from pipeline.text.normalize import Language
from pipeline.text.words import split_words

MAX_CHARACTERS = 500
"""Read from the start of each text."""
_KOREAN_CONTENT_TAGS = {"NNG", "NNP", "XR", "SL", "SH"}  # nouns, roots, and Latin or Chinese words
_KOREAN_PREDICATE_TAGS = {"VV", "VA"}
_KOREAN_STOP_WORDS = {"하다", "있다", "없다", "되다", "같다", "보다", "주다", "그렇다", "어떻다", "드리다"}


def content_words(texts: Sequence[str], language: Language) -> list[set[str]]:
    """Each text's whole words, or for Korean its morphemes, without those that only serve the grammar."""
    texts = [text[:MAX_CHARACTERS] for text in texts]
    return _korean_morphemes(texts) if language == "ko" else _english_words(texts)


def keywords(groups: Sequence[Sequence[str]], language: Language, count: int = 6) -> list[list[str]]:
    """Find the most telling words of each group of texts.

    With p the share of a group's texts that have a word, and q its mean share over all groups,
    the word's score is p · ln(p / q). So it must be both common in the group and rare outside it.

    Args:
        groups: The texts of each group, or a sample of them.
        language: The language of the texts.
        count: The most keywords for a group.

    Returns:
        Each group's keywords, the most telling first.
    """
    words = iter(content_words([text for group in groups for text in group], language))
    shares = []
    overall: dict[str, float] = {}
    for group in groups:
        counts = Counter(word for _ in group for word in next(words))
        shares.append({word: found / len(group) for word, found in counts.items()})
        for word, share in shares[-1].items():
            overall[word] = overall.get(word, 0) + share / len(groups)

    def best(own: dict[str, float]) -> list[str]:
        scores = {word: share * log(share / overall[word]) for word, share in own.items()}
        return sorted(scores, key=lambda word: (-scores[word], -own[word], word))[:count]

    return [best(own) for own in shares]


def _english_words(texts: list[str]) -> list[set[str]]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def is_content(word: str) -> bool:
        return len(word) > 1 and word.isalpha() and word not in stop_words

    # The tokenizer cuts `can't` into `ca` and `n't`. scikit-learn's list has some words that name topics.
    stop_words = (ENGLISH_STOP_WORDS - {"top", "bill", "interest", "amount"}) | {"ca", "wo", "did", "does"}
    return [
        {word for sentence in sentences for word in sentence if is_content(word)}
        for sentences in split_words(texts)
    ]


def _korean_morphemes(texts: list[str]) -> list[set[str]]:
    """Verbs and adjectives are given in their dictionary form."""
    from kiwipiepy import Kiwi

    found = []
    for morphemes in Kiwi(num_workers=1, load_multi_dict=False).tokenize(texts):
        nouns = {each.form for each in morphemes if each.tag in _KOREAN_CONTENT_TAGS}
        predicates = {each.lemma for each in morphemes if each.tag[:2] in _KOREAN_PREDICATE_TAGS}
        found.append((nouns | predicates) - _KOREAN_STOP_WORDS)
    return found
