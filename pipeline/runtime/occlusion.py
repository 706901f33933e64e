"""Word importance for any classifier, by leaving words out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from pipeline.text.align import Span, align
from pipeline.text.documents import Documents, Sentences
from pipeline.text.explanation import Explanation

WORK = 160_000  # bytes of text, which a network reads in a few seconds
_PASSAGE_TOKENS = 16


@dataclass(frozen=True)
class _Passage:
    """A text and its tokens, which the model reads once whole and once without each distinct word."""

    text: str
    sentences: Sentences
    spans: list[Span]

    @property
    def tokens(self) -> list[str]:
        return list(chain.from_iterable(self.sentences))

    @property
    def work(self) -> int:
        """The bytes of text that the model must read to weigh every word."""
        return len(set(self.tokens)) * len(self.text.encode(errors="replace"))

    def without(self, word: str) -> tuple[str, Sentences]:
        pieces, position = [], 0
        for token, (start, end) in zip(self.tokens, self.spans, strict=True):
            if token == word:
                pieces.append(self.text[position:start])
                position = end
        sentences = [[token for token in sentence if token != word] for sentence in self.sentences]
        return "".join(pieces) + self.text[position:], sentences

    def parts(self, work: int) -> Iterator["_Passage"]:
        """Yield short passages from the start, until they add up to `work` bytes of reading."""
        tokens = self.tokens
        for first in range(0, len(tokens), _PASSAGE_TOKENS):
            own = slice(first, first + _PASSAGE_TOKENS)
            begin, end = self.spans[own][0][0], self.spans[own][-1][1]
            spans = [(left - begin, right - begin) for left, right in self.spans[own]]
            part = _Passage(self.text[begin:end], [tokens[own]], spans)
            work -= part.work
            if work < 0:
                return
            yield part


def occlusion(
    document: Documents,
    labels: list[str],
    predict: Callable[[Documents], np.ndarray],
    multilabel: bool = False,
    work: int = WORK,
) -> Explanation:
    """Take each distinct word out of the text and the tokens, and see how far the label's log-odds fall.

    Args:
        document: Exactly one document.
        labels: The names of `predict`'s columns.
        predict: Gives probabilities, [documents, labels].
        multilabel: Whether those are independent, and so need not sum to 1.
        work: About the maximum bytes of text to read. Where the whole document would cost more, a word is
            weighed within its own short passage, and the words past the budget get no weight.

    Returns:
        The most probable label, with a weight for each word and each sentence's share of the support.
    """
    text, sentences = document.texts[0], document.tokens.sentences(0)
    whole = _Passage(text, sentences, align(text, document.tokens.flat(0)))
    passages = [whole] if whole.work <= work else list(whole.parts(work))
    counts = [Counter(passage.tokens) for passage in passages]
    variants = []
    for passage, words in zip(passages, counts, strict=True):
        variants += [(passage.text, passage.sentences), *map(passage.without, words)]
    scores = predict(document)  # by itself, or a network would pad every short passage to its length
    best = int(scores[0].argmax())
    variant_scores = scores[:0]  # [variants, labels]
    if variants:
        variant_texts, variant_sentences = zip(*variants, strict=True)
        variant_scores = predict(Documents.of(variant_texts, variant_sentences))

    odds = iter(_log_odds(variant_scores, best, multilabel).tolist())
    falls: list[float] = []
    for passage, words in zip(passages, counts, strict=True):
        intact = next(odds)
        fall = {word: (intact - next(odds)) / count for word, count in words.items()}
        falls += [fall[token] for token in passage.tokens]

    unread_tokens = len(whole.spans) - len(falls)
    token_weights = iter(falls + [0.0] * unread_tokens)
    weights = [list(islice(token_weights, len(sentence))) for sentence in sentences]
    support = np.array([max(sum(row), 0.0) for row in weights])
    shares = (support / (support.sum() or 1)).tolist()
    return Explanation(text, labels[best], float(scores[0, best]), "occlusion", sentences, weights, shares)


def _log_odds(scores: np.ndarray, label: int, multilabel: bool) -> np.ndarray:
    against = 1 - scores[:, label] + 1e-16 if multilabel else np.delete(scores, label, axis=1).sum(1)
    return np.log(scores[:, label] + 1e-300) - np.log(against + 1e-300)
