"""The words that the decoder can say by itself, and the ids of those that it can copy."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.metrics.rouge import is_word
from pipeline.titles.grounding import Body, Grounding
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.titles.pointer.source import SelectedBody
from pipeline.titles.spans import locate

END, UNKNOWN, RESERVED = 0, 1, 2  # END also stands before the first token
_LONGEST_TITLE = 100


@dataclass(frozen=True, slots=True)
class Title:
    """A training title: its tokens, and how its text spells and spaces them."""

    tokens: list[str]
    spellings: list[str]
    spaced: list[bool]
    """Whether a space stands before each token."""

    @classmethod
    def read(cls, text: str, tokens: list[str], punctuation: bool) -> "Title":
        """Align a title's tokens with its text. Without `punctuation`, only its words are kept."""
        tokens = tokens[:_LONGEST_TITLE]
        pairs = zip(tokens, locate(text, tokens).tolist(), strict=True)
        kept = [(token, span) for token, span in pairs if punctuation or is_word(token)]
        ends = [0, *(end for _, (_, end) in kept)]
        return cls(
            [token for token, _ in kept],
            [spelled(token, text[start:end]) for token, (start, end) in kept],
            [start > end for (_, (start, _)), end in zip(kept, ends, strict=False)],
        )


def spelled(token: str, original: str) -> str:
    """The text's own form of a token, unless the alignment gave it nothing or a whole passage."""
    return original if 0 < len(original) <= 2 * len(token) + 8 else token


def is_content(token: str) -> bool:
    """Whether saying it twice counts as a repeat."""
    return len(token) > 1 and is_word(token)


@dataclass(frozen=True)
class TitleVocabulary:
    """Ids below `len(self)` are words. A body word outside them is `len(self)` + its first position."""

    words: list[str]
    spellings: list[str]
    """Each word's commonest form in the training titles."""
    names: list[str]
    """The words that may be said only where the body supports them."""
    longest: int
    """Tokens enough for nearly every training title."""

    @classmethod
    def build(
        cls, titles: Sequence[Title], grounding: Grounding, settings: TitleSettings
    ) -> "TitleVocabulary":
        """From the training titles."""
        counts = Counter(token for title in titles for token in set(title.tokens))
        common = [word for word, count in counts.items() if count >= settings.min_title_count]
        words = sorted(common, key=lambda word: (-counts[word], word))[: settings.title_words]
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for title in titles:
            for place, (token, spelling) in enumerate(zip(title.tokens, title.spellings, strict=True)):
                forms[token][spelling] += 1 if place else 0  # the first word's capital is not its own
        return cls(
            words,
            [forms[word].most_common(1)[0][0] for word in words],
            sorted(filter(grounding.needs_support, words)),
            int(np.ceil(np.quantile([len(title.tokens) for title in titles], 0.95))),
        )

    def __len__(self) -> int:
        return RESERVED + len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words, RESERVED)}

    @cached_property
    def content(self) -> np.ndarray:
        """Whether each id is a content word, which may not be repeated, [ids] bool."""
        return np.array([False] * RESERVED + [is_content(word) for word in self.words])

    def source_ids(self, source: SelectedBody) -> np.ndarray:
        """The id by which each of a body's tokens is copied, [tokens]."""
        first: dict[str, int] = {}
        index = self.index
        size = len(self)
        ids = [index.get(word) or first.setdefault(word, size + i) for i, word in enumerate(source.words)]
        return np.array(ids, np.int32)

    def title_ids(self, tokens: list[str], copyable: dict[str, int]) -> np.ndarray:
        """A title's target ids, with END. `copyable` has the ids of its body's words."""
        return np.array([*(self.index.get(t) or copyable.get(t, UNKNOWN) for t in tokens), END], np.int32)

    def tokens(self, ids: Sequence[int], source: SelectedBody) -> list[str]:
        """The tokens up to the first END. UNK, which only sampling can give, becomes a word that matches nothing."""
        size = len(self)
        found = []
        for i in ids:
            if i == END:
                break
            if i >= size:
                found.append(source.words[i - size])
            else:
                found.append(self.words[i - RESERVED] if i >= RESERVED else "<unk>")
        return found

    def unsupported_names(self, body: Body) -> list[int]:
        """The ids of the names that a body does not support."""
        return [self.index[name] for name in self.names if not body.supports(name)]
