"""Tags and stock phrases: what an editor adds to a title to file it, and no body can predict."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.metrics.rouge import is_word, letters
from pipeline.text.documents import Documents
from pipeline.titles.spans import locate

Span = tuple[int, int]

_BRACKETED = re.compile(
    r"\[[^\[\]]*\]|\([^()]*\)|<[^<>]*>|【[^【】]*】|〈[^〈〉]*〉|〔[^〔〕]*〕|［[^［］]*］"
)
_SET_APART = re.compile(r"""(?=[\[(<【〈〔［「『《｢‘“'"]([^\])>】〉〕］」』》｣’”'"]{1,40}))""")
_BEFORE_SEPARATOR = re.compile(r"[^:|/\]]{1,40}?(?:\s?[:|/\]]\s?|\s[-–—]\s|(?<=[A-Z\d])-(?=[A-Z]))")
_AFTER_SEPARATOR = re.compile(r"\s(?:[|/–—-]|::?)\s[^:|/]{1,40}$")
_OPENING_WORDS = [re.compile(rf"(?:[^\s,]+\s+){{{count}}}") for count in (4, 3, 2, 1)]
_MIN_USES = 5
_MIN_SHARE = 0.01  # of all titles, for a phrase that no separator sets off
_MAX_GROUNDED = 0.3  # bodies state a subject more often than this, even where titles abbreviate it
_MAX_STACKED = 3


def _bare(text: str) -> str:
    return "".join(letters(text))


def _key(phrase: str) -> str:
    """The same for `UPDATE 1-` and `Update 12-`."""
    return re.sub(r"\d+", "0", " ".join(phrase.lower().split()))


def _is_gloss(match: re.Match[str]) -> bool:
    """Round brackets inside a title explain the word before them, as in 유럽연합(EU) 대표."""
    sides = match.string[: match.start()], match.string[match.end() :]
    return match[0].startswith("(") and all(is_word(_BRACKETED.sub("", side)) for side in sides)


def _has_ground(tag: str, body: str) -> bool:
    """Any body may use a common word, so a tag of one word must stand there in brackets or quotes too."""
    inside = _bare(tag)
    if len(tag[1:-1].split()) > 1 or not inside.isalpha():
        return inside in _bare(body)
    return any(inside == _bare(found) for found in _SET_APART.findall(body))


def _stock_candidates(title: str) -> Iterator[re.Match[str]]:
    """What may be a stock phrase, the likeliest first."""
    matches = [_BEFORE_SEPARATOR.match(title), _AFTER_SEPARATOR.search(title)]
    matches += [pattern.match(title) for pattern in _OPENING_WORDS]
    return (match for match in matches if match and is_word(match[0]))


@dataclass(frozen=True)
class Tags:
    """Finds bracketed tags by their form, and stock phrases by a list."""

    stock: frozenset[str] = frozenset()
    """Phrases that open or close many titles, and that their bodies seldom state: `속보:`, `UPDATE 1-`."""

    @classmethod
    def learn(cls, documents: Documents) -> "Tags":
        """From true titles. Each round finds the phrases that those of the last round hid."""
        tags = cls()
        for _ in range(_MAX_STACKED):
            titles = [
                tags.strip(t or "", body) for t, body in zip(documents.titles, documents.texts, strict=True)
            ]
            if not (found := _stock_phrases(titles, documents.texts) - tags.stock):
                break
            tags = cls(tags.stock | found)
        return tags

    def ungrounded(self, title: str, body: str) -> list[Span]:
        """Where a title has tags that its body gives no ground for. One that is nothing but tags has none."""
        spans = [
            m.span() for m in _BRACKETED.finditer(title) if not (_is_gloss(m) or _has_ground(m[0], body))
        ]
        for _ in range(_MAX_STACKED if self.stock else 0):
            rest = _blanked(title, spans)
            start = len(rest) - len(rest.lstrip())
            stock = (match for match in _stock_candidates(rest.strip()) if _key(match[0]) in self.stock)
            found = next(stock, None)
            if not found or _bare(found[0]) in _bare(body):
                break
            spans.append((start + found.start(), start + found.end()))
        return spans if is_word(_blanked(title, spans)) else []

    def strip(self, title: str, body: str) -> str:
        """The title without its ungrounded tags."""
        return _without(title, self.ungrounded(title, body))

    def strip_all(self, documents: Documents) -> Documents:
        """The documents with no ungrounded tags in their titles, or in their titles' tokens."""
        titles, title_tokens = list(documents.titles), list(documents.title_tokens)
        for i, (title, body) in enumerate(zip(documents.titles, documents.texts, strict=True)):
            if title and (spans := self.ungrounded(title, body)):
                tokens, rest = title_tokens[i] or [], _blanked(title, spans)
                located = zip(tokens, locate(title, tokens).tolist(), strict=True)
                title_tokens[i] = [token for token, (start, end) in located if rest[start:end].strip()]
                titles[i] = _without(title, spans)
        return replace(documents, titles=titles, title_tokens=title_tokens)


def _blanked(title: str, spans: list[Span], blank: str = " ") -> str:
    for start, end in spans:
        title = title[:start] + blank * (end - start) + title[end:]
    return title


def _without(title: str, spans: list[Span]) -> str:
    if not spans:
        return title
    # A Korean particle follows its word directly, but two English words need a space.
    parted = re.sub(r"\0+(?=[A-Za-z\d])", " ", _blanked(title, spans, "\0"))
    return " ".join(parted.replace("\0", "").split())


def _stock_phrases(titles: list[str], bodies: Sequence[str]) -> frozenset[str]:
    uses: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    separated: set[str] = set()
    for title, body in zip(titles, bodies, strict=True):
        matches = list(_stock_candidates(title))
        separated.update(_key(match[0]) for match in matches if match.re not in _OPENING_WORDS)
        for key, phrase in {_key(match[0]): match[0] for match in matches}.items():
            uses[key].append((phrase, body))
    word_counts = Counter(word for title in titles for word in _key(title).split())

    def stands_alone(key: str) -> bool:
        """A subject such as 美 is seldom in bodies either, but titles use it in other places too."""
        count, first = len(uses[key]), key.split()[0]
        return count >= max(2 * _MIN_USES, _MIN_SHARE * len(titles), 0.9 * word_counts[first])

    def is_ungrounded(key: str) -> bool:
        stride = math.ceil(len(uses[key]) / 100)
        sample = uses[key][::stride]
        return sum(_bare(phrase) in _bare(body) for phrase, body in sample) < _MAX_GROUNDED * len(sample)

    common = [key for key, found in uses.items() if len(found) >= _MIN_USES]
    stock = {key for key in common if (key in separated or stands_alone(key)) and is_ungrounded(key)}

    def is_part(key: str) -> bool:
        return any(
            other.startswith(f"{key} ") and len(uses[other]) >= 0.9 * len(uses[key]) for other in stock
        )

    return frozenset(key for key in stock if not is_part(key))
