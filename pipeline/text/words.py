"""Words and punctuation, in the style of the Penn Treebank, by one regular expression."""

import re
from collections.abc import Sequence

from pipeline.text.sentences import split_sentences

_TOKEN = re.compile(
    r"""
      \w+(?=n['’]t\b) | n['’]t\b        # do n't
    | ['’](?:s|m|d|re|ve|ll)\b          # it 's
    | (?:[a-z]\.){2,}                   # U.S.
    | \d+(?:[.,:]\d+)+\w*               # 3,000.5m
    | \w+
    | \.{2,} | -{2,} | `` | ''
    | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)


def find_words(text: str) -> list[list[str]]:
    """The sentences of a text, each as its words. Korean words stay whole."""
    return [words for sentence in split_sentences(text) if (words := _TOKEN.findall(sentence))]


def split_words(texts: Sequence[str]) -> list[list[list[str]]]:
    """Lower-cased words. For a model that reads raw text, explanations and drift are told in these."""
    return [[[word.lower() for word in sentence] for sentence in find_words(text)] for text in texts]
