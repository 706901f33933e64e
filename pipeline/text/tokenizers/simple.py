"""The default for English: Penn Treebank style, by one regular expression."""

import re

from pipeline.text.sentences import split_sentences
from pipeline.text.tokenizers.base import Sentences, Tokenizer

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


class SimpleTokenizer(Tokenizer):
    """Runs of letters and digits are words, and punctuation stands alone. Korean words stay whole."""

    lowercase: bool = True
    """Lower-case every token."""

    def split(self, texts: list[str]) -> list[Sentences]:
        return [[_TOKEN.findall(sentence) for sentence in split_sentences(text)] for text in texts]
