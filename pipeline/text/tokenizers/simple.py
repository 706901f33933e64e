"""The default for English: Penn Treebank style, by one regular expression."""

from pipeline.text.tokenizers.base import Sentences, Tokenizer
from pipeline.text.words import find_words


class SimpleTokenizer(Tokenizer):
    """Runs of letters and digits are words, and punctuation stands alone. Korean words stay whole."""

    lowercase: bool = True
    """Lower-case every token."""

    def split(self, texts: list[str]) -> list[Sentences]:
        return [find_words(text) for text in texts]
