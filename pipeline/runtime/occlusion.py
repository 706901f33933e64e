"""Word importance for any classifier, by leaving words out."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from pipeline.text.align import align
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation

_MOST_WORDS = 600  # each costs one prediction; a longer document's earliest words are the ones tried


def occlusion(
    document: Documents,
    labels: list[str],
    predict: Callable[[Documents], np.ndarray],
    multilabel: bool = False,
) -> Explanation:
    """Take each distinct word out of the text and the tokens, and see how far the label's log-odds fall."""
    text, sentences, tokens = document.texts[0], document.tokens.sentences(0), document.tokens.flat(0)
    counts, spans = Counter(tokens), align(text, tokens)
    words = list(counts)[:_MOST_WORDS]

    def text_without(word: str) -> str:
        cuts = [
            0,
            *(edge for token, span in zip(tokens, spans, strict=True) if token == word for edge in span),
        ]
        return "".join(text[a:b] for a, b in zip(cuts[::2], [*cuts[1::2], len(text)], strict=True))

    variants = Documents.of(
        [text, *map(text_without, words)],
        [sentences, *([[t for t in sentence if t != word] for sentence in sentences] for word in words)],
    )
    scores = predict(variants)
    best = int(scores[0].argmax())
    against = 1 - scores[:, best] if multilabel else np.delete(scores, best, axis=1).sum(1)
    odds = np.log(scores[:, best] + 1e-300) - np.log(against + (1e-16 if multilabel else 1e-300))
    fall = dict(zip(words, (odds[0] - odds[1:]).tolist(), strict=True))
    weights = [[fall.get(token, 0.0) / counts[token] for token in sentence] for sentence in sentences]
    support = np.array([max(sum(row), 0.0) for row in weights])
    shares = (support / (support.sum() or 1)).tolist()
    return Explanation(text, labels[best], float(scores[0, best]), "occlusion", sentences, weights, shares)
