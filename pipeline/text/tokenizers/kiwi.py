"""Korean morphemes from Kiwi, which needs no Java and reads text that lacks its spaces."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

from pipeline.base.compute import cores
from pipeline.text.sentences import split_sentences
from pipeline.text.tokenizers.base import Sentences, Tokenizer
from pipeline.text.tokenizers.dictionary import dictionary_pattern

_PIECE = re.compile(r".{1,2000}(?:\s|$)|.{2000}", re.DOTALL)  # bounds the time that one sentence can take


class KiwiTokenizer(Tokenizer):
    """Korean morphemes."""

    FILES: ClassVar[tuple[str, ...]] = ("dictionary",)
    PACKAGES: ClassVar[tuple[str, ...]] = ("kiwipiepy", "kiwipiepy_model")

    stem: bool = False
    """Give underlying morphemes (`했다` is `하 었 다`). By default tokens are as written (`했 다`), as titles need."""
    dictionary: str | None = None
    """A UTF-8 file with a word or phrase on each line. Each is always one token."""

    @cached_property
    def _kiwi(self) -> Any:
        from kiwipiepy import Kiwi

        # Its table of several-word names would make tokens with spaces in them.
        kiwi = Kiwi(num_workers=cores(), load_multi_dict=False)
        if pattern := dictionary_pattern(self.dictionary):
            kiwi.add_re_word(pattern, "NNP")
        return kiwi

    def split(self, texts: list[str]) -> list[Sentences]:
        documents = [[piece for s in split_sentences(text) for piece in _PIECE.findall(s)] for text in texts]
        distinct = list(dict.fromkeys(chain.from_iterable(documents)))
        analyses = zip(distinct, self._kiwi.tokenize(distinct) if distinct else [], strict=True)
        tokens = {
            sentence: [m.form for m in morphemes] if self.stem else list(_as_written(sentence, morphemes))
            for sentence, morphemes in analyses
        }
        return [[list(tokens[sentence]) for sentence in document] for document in documents]


def _as_written(sentence: str, morphemes: list[Any]) -> Iterator[str]:
    """Morphemes that share a syllable make one token."""
    spans: list[list[int]] = []
    for morpheme in morphemes:
        if spans and morpheme.start < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], morpheme.end)
        else:
            spans.append([morpheme.start, morpheme.end])
    return filter(None, (sentence[start:end].strip() for start, end in spans))
