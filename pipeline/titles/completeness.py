"""What a complete title looks like, learned from the training titles.

Two logistic regressions read a title's text, in any language. One tells the end of a true title from that of a
title or a body cut short. The other tells a whole title from the tail of one, or a quotation or span of a body.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pipeline.titles.marks import closed, tidy

MIN_TITLES = 200
"""With fewer, most good endings are unseen, and would count against a title."""
_MAX_TITLES = 20_000
_BODY_LETTERS = 1500
_QUOTED_SHARE = 0.2  # of body spans, which are put in quotation marks
_BIAS = ""
_QUOTATION = re.compile(r'“[^”]{4,80}”|"[^"]{4,80}"|‘[^’]{8,80}’')
_WHOLLY_QUOTED = re.compile(r"""[“"‘'][^“”"‘’']*[”"’']""")
_WORD = re.compile(r"[^\W_]+")

Weights = dict[str, float]


def _words(title: str) -> list[str]:
    return _WORD.findall(re.sub(r"\d+", "0", title.lower()))


def ending_features(title: str) -> list[str]:
    """The last two words, their last letters, and the mark that follows them."""
    *_, before, last = ["", "", *_words(title)]
    mark = re.sub(r"[”’']", '"', title.rstrip()[-1:] if not title.rstrip()[-1:].isalnum() else "")
    return [
        f"word {last}",
        f"before {before}",
        f"pair {before[-1:]} {last}",
        f"joint {before[-1:]} {last[-1:]}",
        f"size {min(len(last), 4)} {last[-1:]}",
        f"mark {mark}",
        f"marked {last[-1:]}{mark}",
        *(f"suffix {last[-n:]}" for n in (1, 2, 3, 4) if len(last) >= n),
    ]


def whole_features(title: str) -> list[str]:
    """How it opens, how long it is, whether it is a bare quotation, and the words that it uses."""
    words = _words(title)
    first, length = words[0] if words else "", min(len(words), 8)
    return [
        f"first {first}",
        f"first prefix {first[:1]}",
        f"first suffix {first[-1:]}",
        f"first suffixes {first[-2:]}",
        f"words {length}",
        f"quoted {bool(_WHOLLY_QUOTED.fullmatch(title))}",
        *{f"word {word}" for word in words},
        *{f"suffix {word[-1]}" for word in words},
    ]


def _cut_short(title: str, rng: random.Random) -> Iterator[str]:
    if len(words := title.split()) > 1:
        yield tidy(closed(" ".join(words[: rng.randrange(1, len(words))])))


def _tail(title: str, rng: random.Random) -> Iterator[str]:
    if len(words := title.split()) > 1:
        yield tidy(" ".join(words[rng.randrange(len(words) // 2, len(words)) :]))


def _span(body: str, length: int, rng: random.Random) -> Iterator[str]:
    if words := body.split():
        start = rng.randrange(max(len(words) - length, 1))
        span = tidy(" ".join(words[start : start + length]))
        yield f"“{span}”" if rng.random() < _QUOTED_SHARE else span


def _fit(features: Callable[[str], list[str]], good: Sequence[str], bad: Sequence[str]) -> Weights:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    rows = [features(text) for text in [*good, *bad]]
    counts = Counter(feature for row in rows for feature in row)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform({key: 1 for key in row if counts[key] > 1} for row in rows)
    model = LogisticRegression(C=0.5, class_weight="balanced", max_iter=1000)
    model.fit(matrix, [1] * len(good) + [0] * len(bad))
    weights = zip(vectorizer.feature_names_, model.coef_[0].round(3).tolist(), strict=True)
    return {_BIAS: float(model.intercept_[0]), **{key: value for key, value in weights if abs(value) >= 0.01}}


def _probability(weights: Weights, features: list[str]) -> float:
    logit = weights[_BIAS] + sum(weights.get(feature, 0.0) for feature in features)
    return 0.5 + 0.5 * math.tanh(logit / 2)


@dataclass(frozen=True)
class Completeness:
    ending: Weights
    whole: Weights

    @classmethod
    def learn(cls, titles: Sequence[str], bodies: Sequence[str], seed: int) -> "Completeness":
        rng = random.Random(seed)
        pairs = list(zip(titles, bodies, strict=True))
        pairs = rng.sample(pairs, min(len(pairs), _MAX_TITLES))
        cut, fragments = [], []
        for title, body in pairs:
            opening = body[:_BODY_LETTERS]
            spans = list(_span(opening, len(title.split()), rng))
            cut += [*_cut_short(title, rng), *_cut_short(title, rng), *spans]
            fragments += [*_tail(title, rng), *spans, *_QUOTATION.findall(opening)[:1]]
        good = [title for title, _ in pairs]
        return cls(_fit(ending_features, good, cut), _fit(whole_features, good, fragments))

    def __call__(self, title: str) -> float:
        """1 for a title that both regressions take for a true one, falling to 0 as either grows sure that it isn't.

        Among titles that pass, the more typical one is not the better one, so it gains nothing.
        """
        ending = _probability(self.ending, ending_features(title))
        whole = _probability(self.whole, whole_features(title))
        return min(2 * ending, 1.0) * min(2 * whole, 1.0)
