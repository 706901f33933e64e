"""Korean morphemes from Okt (Open Korean Text), as KoNLPy gives them.

Okt analyses each space-separated word, and within it each run of Hangul, without looking at the
rest. So each distinct piece goes to Java once, many to a call, on several threads.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

from pipeline.base.compute import cores
from pipeline.text.sentences import split_sentences
from pipeline.text.tokenizers.base import Sentences, Tokenizer
from pipeline.text.tokenizers.dictionary import dictionary_pattern
from pipeline.text.tokenizers.jvm import start_jvm

_DIVIDER = "\x01"  # normalized text never holds it
_PIECES_PER_CALL = 128
_MAX_REMEMBERED = 1_000_000
# Okt's time grows with the square of a run of Hangul, and its patterns overflow the stack on long words.
_LONG_RUN, _CUT_RUN = re.compile("[가-힣]{81,}"), re.compile(".{1,32}")
_SHORT_WORD = re.compile(r"\S{1,500}")
# Numbers take their Korean unit, and tags and addresses may hold Hangul: such words go to Okt whole.
_BINDS_HANGUL = re.compile("[0-9A-Za-z#@$＃＠ㄱ-ㅣ]")
_RUNS = re.compile("[가-힣]+|[^가-힣]+")
_STOP_WITHOUT_SPACE = re.compile(r"(?<=[다요죠까네음함임][.!?])(?=[가-힣])|(?<=[.!?]{2})(?=[가-힣])")


class OktTokenizer(Tokenizer):
    """Korean morphemes. Java comes through pip."""

    FILES: ClassVar[tuple[str, ...]] = ("dictionary",)
    PACKAGES: ClassVar[tuple[str, ...]] = ("konlpy",)

    normalize: bool = False
    """Fix informal spelling (`입니닼ㅋㅋ` becomes `입니다 ㅋㅋ`)."""
    stem: bool = False
    """Reduce verbs and adjectives to their dictionary form (`먹었다` becomes `먹다`)."""
    dictionary: str | None = None
    """A UTF-8 file with a word or phrase on each line. Each is always one token."""

    @cached_property
    def _okt(self) -> Any:
        start_jvm()
        import jpype

        return jpype.JClass("kr.lucypark.okt.OktInterface")()

    @cached_property
    def _morphemes(self) -> dict[str, tuple[str, ...]]:
        return {}

    @cached_property
    def _user_words(self) -> re.Pattern[str] | None:
        return dictionary_pattern(self.dictionary)

    def split(self, texts: list[str]) -> list[Sentences]:
        if len(self._morphemes) > _MAX_REMEMBERED:
            del self.__dict__["_morphemes"]
        known = self._morphemes  # bound once: another thread may start a new table meanwhile
        documents = [[self._words(sentence) for sentence in _sentences(text)] for text in texts]
        words = dict.fromkeys(chain.from_iterable(chain.from_iterable(documents)))
        new = {word: _pieces(word) for word in words if word not in known}
        pieces = [piece for piece in dict.fromkeys(chain.from_iterable(new.values())) if piece not in known]
        known.update(zip(pieces, self._analyse(pieces), strict=True))
        known.update(
            {word: tuple(chain.from_iterable(known[p] for p in parts)) for word, parts in new.items()}
        )
        return [
            [[m for word in sentence for m in known[word]] for sentence in document] for document in documents
        ]

    def _words(self, sentence: str) -> list[str]:
        """Words to analyse. One from the user's dictionary is marked by a leading divider."""
        if self._user_words is None:
            return _SHORT_WORD.findall(sentence)
        parts = enumerate(self._user_words.split(sentence))
        return [
            word for i, part in parts for word in ([_DIVIDER + part] if i % 2 else _SHORT_WORD.findall(part))
        ]

    def _analyse(self, pieces: list[str]) -> list[tuple[str, ...]]:
        asked = [piece for piece in pieces if piece[0] != _DIVIDER]
        calls = [asked[i : i + _PIECES_PER_CALL] for i in range(0, len(asked), _PIECES_PER_CALL)]
        if len(calls) > 1:
            self._okt  # noqa: B018 (the JVM starts on this thread, before the others need it)
            with ThreadPoolExecutor(cores(), initializer=_attach_as_daemon) as pool:
                results = list(pool.map(self._call, calls))
        else:
            results = [self._call(call) for call in calls]
        answers = chain.from_iterable(results)
        return [(piece[1:],) if piece[0] == _DIVIDER else next(answers) for piece in pieces]

    def _call(self, pieces: list[str]) -> list[tuple[str, ...]]:
        okt = self._okt
        import jpype

        tagged = okt.tokenize(
            f" {_DIVIDER} ".join(pieces),
            jpype.java.lang.Boolean(self.normalize),
            jpype.java.lang.Boolean(self.stem),
        )
        answers: list[list[str]] = [[]]
        for token in jpype.java.lang.String.join("\n", tagged).split("\n"):
            morpheme = token.rpartition("/")[0].strip()
            if morpheme == _DIVIDER:
                answers.append([])
            elif morpheme:
                answers[-1].append(morpheme)
        if len(answers) != len(pieces):
            raise RuntimeError(f"Okt returned {len(answers)} analyses for {len(pieces)} words")
        return [tuple(answer) for answer in answers]


def _attach_as_daemon() -> None:
    import jpype

    jpype.java.lang.Thread.attachAsDaemon()


def _sentences(text: str) -> list[str]:
    return [part for sentence in split_sentences(text) for part in _STOP_WITHOUT_SPACE.split(sentence)]


def _pieces(word: str) -> list[str]:
    if word[0] == _DIVIDER:
        return [word]
    parts = _LONG_RUN.sub(lambda run: " ".join(_CUT_RUN.findall(run[0])), word).split(" ")
    return [
        piece for part in parts for piece in ([part] if _BINDS_HANGUL.search(part) else _RUNS.findall(part))
    ]
