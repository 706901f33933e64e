"""For text that is tokenized already."""

from pipeline.text.sentences import split_sentences
from pipeline.text.tokenizers.base import Sentences, Tokenizer


class WhitespaceTokenizer(Tokenizer):
    """Splits at spaces and nowhere else."""

    def split(self, texts: list[str]) -> list[Sentences]:
        return [[sentence.split() for sentence in split_sentences(text)] for text in texts]
