"""What the network reads of a body: the selected tokens, where they stand, and their features."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from pipeline.metrics.rouge import is_word
from pipeline.text.documents import Documents, Sentences, offsets
from pipeline.titles.marks import enclosures
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.titles.spans import locate
from pipeline.titles.textrank import select

_LETTERS = 2048  # buckets for a token's first letter, and for its last
_SIZES = {
    "position": 32,
    "sentence": 12,
    "from_sentence_start": 8,
    "to_sentence_end": 12,
    "count": 10,
    "occurrence": 4,
    "pair_count": 6,
    "enclosure": 4,
    "gap_before": 3,
    "gap_after": 3,
    "capital": 2,
    "shape": 32,
    "first_letter": _LETTERS,
    "last_letter": _LETTERS,
}
_LARGEST = np.array(list(_SIZES.values())) - 1
_STARTS = offsets(_LARGEST + 1)
FEATURE_ROWS = int(_STARTS[-1])


@dataclass(frozen=True, slots=True, eq=False)
class SelectedBody:
    text: str
    """The whole body."""
    words: list[str]
    spans: np.ndarray
    """[tokens, 2], in `text`."""
    opens_sentence: np.ndarray
    """[tokens] bool."""
    features: np.ndarray
    """[tokens, features], rows of one table."""


def read_sources(documents: Documents, settings: TitleSettings) -> list[SelectedBody]:
    """`read_source` of each document."""
    return [read_source(*pair, settings) for pair in zip(documents.texts, documents.tokens, strict=True)]


def read_source(text: str, sentences: Sentences, settings: TitleSettings) -> SelectedBody:
    """Select a body's tokens within the budget, and compute their features."""
    tokens = list(chain.from_iterable(sentences))
    if settings.punctuation:
        chosen = select(sentences, settings.budget, settings.selection)
    else:
        bare = [[token for token in sentence if is_word(token)] for sentence in sentences]
        places = np.flatnonzero([is_word(token) for token in tokens])
        chosen = places[select(bare, settings.budget, settings.selection)]
    if not len(chosen):
        return SelectedBody(
            text, [], np.empty((0, 2), np.int32), np.empty(0, bool), np.empty((0, len(_SIZES)))
        )
    spans = locate(text, tokens[: chosen[-1] + 2])[chosen]
    words = [tokens[i] for i in chosen.tolist()]
    starts = offsets([len(sentence) for sentence in sentences])
    sentence = np.searchsorted(starts, chosen, side="right") - 1
    opens = chosen == starts[sentence]
    if not settings.token_features:
        return SelectedBody(text, words, spans, opens, np.empty((len(words), 0), np.int16))

    counts, pairs = Counter(tokens), Counter(pairwise(tokens))
    seen: dict[str, int] = {}
    occurrence = []
    for word in words:
        seen[word] = seen.get(word, -1) + 1
        occurrence.append(seen[word])
    begins, ends = spans.T.tolist()
    columns = [
        2 * np.sqrt(chosen),
        sentence,
        chosen - starts[sentence],
        2 * np.log2(starts[sentence + 1] - chosen),
        2 * np.log2([counts[word] for word in words]),
        occurrence,
        [pairs[pair] for pair in zip(["", *words], words, strict=False)],
        enclosures(words, opens.tolist()),
        [_GAPS.get(text[begin - 1 : begin], 0) for begin in begins],
        [_GAPS.get(text[end : end + 1], 0) for end in ends],
        [text[begin : begin + 1].isupper() for begin in begins],
        *zip(*map(_spelling, words), strict=True),
    ]
    features = np.minimum(np.array(columns).T, _LARGEST).astype(np.int16) + _STARTS[:-1].astype(np.int16)
    return SelectedBody(text, words, spans, opens, features)


_GAPS = {" ": 1, "\n": 2, "": 2}


@lru_cache(maxsize=2**17)
def _spelling(word: str) -> tuple[int, int, int]:
    """A token's kind and length, and its first and last letter: all that is known of an unseen word."""
    if word[0].isdigit():
        kind = 0
    elif word[0].isascii() and word[0].isalpha():
        kind = 1
    else:
        kind = 2 if is_word(word) else 3
    return 8 * kind + min(len(word), 8) - 1, ord(word[0]) % _LETTERS, ord(word[-1]) % _LETTERS
